package plantest

import (
	"fmt"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/prompt"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

// prompt returns what a call would send, and the files that it points to by title.
func (p *runner) prompt(c *effect.Call, files sim.Files) (text string, attached map[string]string, _ *run.Failure) {
	attached, names := map[string]string{}, prompt.Names{}
	file := func(documents []prompt.Document) []prompt.Document {
		for i, d := range documents {
			attached[d.Title], documents[i] = d.Text, prompt.Document{Title: d.Title, Path: "/attached/" + names.For(d.Title)}
		}
		return documents
	}
	attachments := file(p.documents(c.Attach, nil))
	s := c.Subject
	if s == nil {
		return prompt.Build(c, attachments, nil), attached, nil
	}

	subject := p.documents(s.Texts, s.Covers)
	if from := p.world.Tree(s.From); s.From != "" || s.Since != "" {
		if s.From == "" {
			from = p.committed // a test has one revision
		}
		subject = append(subject, prompt.Document{Title: "changes.diff", Text: from.Diff(files, s.Covers)})
	}
	size := 0
	for _, d := range subject {
		size += len(d.Text)
	}
	if size == 0 && s.Since != "" {
		return "", nil, &run.Failure{Reason: run.BadValue, Detail: prompt.NothingSince(s.Since)}
	}
	if size > prompt.MaxInline && s.Isolated {
		detail := fmt.Sprintf("the subject is %d KiB, and an isolated review takes at most %d KiB", (size+1023)>>10, prompt.MaxInline>>10)
		return "", nil, &run.Failure{Reason: run.SubjectTooLarge, Detail: detail}
	} else if size > prompt.MaxInline {
		subject = file(subject)
	}
	return prompt.Build(c, attachments, subject), attached, nil
}

func (p *runner) documents(attachments []effect.Attachment, covers []string) (documents []prompt.Document) {
	for _, a := range attachments {
		if a.Patch != nil {
			a.Text = p.world.Tree(a.Patch.Base).Diff(p.world.Tree(a.Patch.Tree), covers)
		}
		documents = append(documents, prompt.Document{Title: a.Name, Text: a.Text})
	}
	return documents
}
