package showcmd

import (
	"io"
	"os"

	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

type runJSON struct {
	Schema string `json:"schema"`
	*run.View
	Mocked bool   `json:"mocked,omitempty"`
	Resume string `json:"resume,omitempty"` // the command that resumes it
}

func (s *show) runJSON(v *run.View) runJSON {
	doc := runJSON{Schema: "dzplan-run/1", View: v, Mocked: v.Settings.Mocked}
	switch {
	case v.Status == run.Paused && len(v.Holds) > 0:
		doc.Resume = s.command("resume", v.ID, humanize.ResumeOptions(v.Holds[0], v)[0].Flags...)
	case v.Status != run.Completed && v.Status != run.Running:
		doc.Resume = s.command("resume", v.ID)
	}
	return doc
}

type stagesJSON struct {
	Schema string      `json:"schema"`
	Run    string      `json:"run"`
	Mocked bool        `json:"mocked,omitempty"`
	Stages []stageJSON `json:"stages"`
}

type stageJSON struct {
	*run.Stage
	Logs []*tryJSON `json:"logs,omitempty"`
}

// A tryJSON only names the logs, which have no bound on their size.
type tryJSON struct {
	Try    int               `json:"try"`
	Prompt string            `json:"prompt,omitempty"`
	Reply  string            `json:"reply,omitempty"`
	Files  map[string]string `json:"files"` // by part
}

func (s *show) writeStagesJSON(w io.Writer, v *run.View, stages []*run.Stage) error {
	if err := s.checkTry(stages); err != nil {
		return err
	}
	doc := stagesJSON{Schema: "dzplan-stages/1", Run: v.ID, Mocked: v.Settings.Mocked}
	for _, stage := range stages {
		files, err := s.logFiles(v, stage)
		if err != nil {
			return err
		}
		var tries []*tryJSON
		for i, file := range files {
			if i == 0 || file.try != files[i-1].try {
				tries = append(tries, &tryJSON{Try: file.try, Files: map[string]string{}})
			}
			try := tries[len(tries)-1]
			try.Files[file.part] = file.path
			if slot := map[string]*string{partPrompt: &try.Prompt, partReply: &try.Reply}[file.part]; slot != nil {
				text, err := os.ReadFile(file.path)
				if err != nil {
					return err
				}
				*slot = string(text)
			}
		}
		doc.Stages = append(doc.Stages, stageJSON{stage, tries})
	}
	return safetext.WriteJSON(w, doc)
}
