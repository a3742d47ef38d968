package showcmd

import (
	"fmt"
	"io"
	"strings"

	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// writeStages prints all that is known of each instance.
func (s *show) writeStages(w io.Writer, v *run.View, stages []*run.Stage) error {
	if err := s.checkTry(stages); err != nil {
		return err
	}
	if v.Settings.Mocked {
		say(w, humanize.Scripted+"\n")
	}
	for i, stage := range stages {
		if i > 0 {
			fmt.Fprintln(w)
		}
		writeDetails(w, v, stage)
		if len(stage.Stages) > 0 {
			fmt.Fprintln(w)
			s.writeTree(w, v, []*run.Stage{stage}, stage)
		}
		if stage.Hold != nil && len(stage.Hold.Show) > 0 {
			say(w, "\n"+humanize.Shown(*stage.Hold))
		}
		if stage.Hold != nil && v.Status == run.Paused {
			resume := func(flags ...string) string { return s.command("resume", v.ID, flags...) }
			hold := *stage.Hold
			hold.Show = nil // printed above
			say(w, "\n"+humanize.Holds([]run.Hold{hold}, v, resume)[0])
		}
		if err := s.writeLogs(w, v, stage); err != nil {
			return err
		}
	}
	return nil
}

func writeDetails(w io.Writer, v *run.View, s *run.Stage) {
	word, detail := humanize.Status(s)
	say(w, safetext.Line(fmt.Sprintf("%s %s: %s", s.Kind, s.Address, humanize.Join(": ", word, detail))))
	field(w, "about", s.Description)
	field(w, "source", s.Range.String())
	if s.Model != "" {
		field(w, "model", humanize.Model(s))
	}
	if !s.StartedAt.IsZero() {
		field(w, "started", humanize.Timestamp(s.StartedAt))
	}
	field(w, "took", took(v, s))
	if s.Spent != (run.Spend{}) {
		field(w, "spent", humanize.Spend(s.Spent))
	}
	for _, a := range s.Attempts {
		field(w, fmt.Sprint("try ", a.Try), humanize.Attempt(a))
	}
	if s.Failure != nil {
		field(w, "failure", s.Failure.Error()+"\n"+s.Failure.Reason.Advice().Next)
	}
	if verdict := s.Verdict; verdict != nil {
		field(w, "authors", strings.Join(verdict.Authors, ", "))
		field(w, "summary", verdict.Summary)
		for _, f := range verdict.Findings {
			field(w, "finding", humanize.Join(": ", f.Severity, humanize.Location(f), f.Title))
		}
	}
	var files []string
	for _, name := range s.Files {
		files = append(files, safetext.Line(name))
	}
	field(w, "files", strings.Join(files, "\n"))
	field(w, "by", s.By)
	field(w, "comment", s.Comment)
	field(w, "patch", s.Patch)
	field(w, "commit", s.Commit)
	field(w, "branch", s.Branch)
}

// writeLogs prints each try's files, or else as much of them as the view holds.
func (s *show) writeLogs(w io.Writer, v *run.View, stage *run.Stage) error {
	files, err := s.logFiles(v, stage)
	if err != nil {
		return err
	}
	if len(files) == 0 && s.try == 0 {
		if stage.Exit != nil && stage.Exit.Log != "" {
			say(w, "\n--- its output, shortened\n"+strings.TrimSuffix(stage.Exit.Log, "\n"))
		} else if stage.Model != "" && stage.Text != "" {
			say(w, "\n--- reply\n"+strings.TrimSuffix(stage.Text, "\n"))
		}
	}
	p := &logPrinter{w: w, escape: true, headings: true}
	for _, file := range files {
		if err := p.printWhole(file); err != nil {
			return err
		}
	}
	p.endLine()
	return nil
}

// field prints a labelled fact, unless it is empty.
func field(w io.Writer, label, text string) {
	const margin = "\n           "
	text = strings.TrimSpace(safetext.Block(text))
	if text != "" {
		fmt.Fprintf(w, "  %-8s %s\n", label, strings.ReplaceAll(text, "\n", margin))
	}
}
