// Package prompt puts together what a model is sent. It adds to the plan's own
// words only what the stage needs, and does I/O only through a [Store]. The
// reply's schema is left to the driver.
package prompt

import (
	"fmt"
	"strconv"
	"strings"

	"dzplan/runtime/internal/effect"
)

// A Document is a text that a prompt holds, or with Path, points to.
type Document struct {
	Title string
	Text  string
	Path  string
}

// Build returns the prompt of a call, given its attachments and, for a review,
// the parts of its subject. A call that needs nothing added gets call.Prompt.
func Build(call *effect.Call, attached, subject []Document) string {
	return build(call, attached, subject, "")
}

func build(call *effect.Call, attached, subject []Document, notes string) string {
	var b builder
	b.retryOpening(call)
	if call.Subject != nil {
		b.review(call, subject, notes)
	} else {
		b.WriteString(call.Prompt)
	}
	if call.Proposal != nil {
		b.planner(call.Proposal.Limits)
	}
	if len(attached) > 0 {
		b.paragraph("These files are attached for you to read:")
		b.paths(attached)
	}
	if len(call.Writes) > 0 {
		b.allowed(call.Writes)
	}
	for _, text := range call.Steers {
		b.paragraph(steerIntro + text)
	}
	b.retryClosing(call)
	return b.String()
}

// Task returns a call's prompt without what it says of earlier attempts, which a transcript does not show.
func Task(call *effect.Call, built string) string {
	var opening, closing builder
	opening.retryOpening(call)
	closing.retryClosing(call)
	task := strings.TrimPrefix(built, opening.String())
	if closing.Len() > 0 {
		task = strings.TrimRight(strings.TrimSuffix(task, closing.String()), "\n")
	}
	return task
}

type builder struct{ strings.Builder }

func (b *builder) retryOpening(call *effect.Call) {
	if call.Unfinished != "" {
		b.paragraph("Your last turn on this task did not give a result. The task follows again; carry on from where you stopped.")
		if call.Continues {
			b.paragraph("First look at which of your changes are in the working directory.")
		}
		b.WriteByte('\n')
	}
}

func (b *builder) retryClosing(call *effect.Call) {
	if call.Continues && call.Unfinished == "" {
		b.paragraph("An earlier conversation on this task ended before it was done. " +
			"Whatever it changed is still in the working directory: look at that first, and carry on from there.")
	}
	if call.Correction != "" {
		b.paragraph("This was asked before, and the reply could not be used: " + call.Correction)
		b.paragraph("Reply again, in the form asked for.")
	}
}

const steerIntro = "Whoever runs this task adds: "

// LiveSteer returns a steer as a message to a running call. If it starts another turn,
// that turn's reply is the stage's.
func LiveSteer(text string) string {
	return steerIntro + text + "\n\nTake that into account, and end with your whole reply to the task, in the form asked for."
}

// paragraph writes text after a blank line.
func (b *builder) paragraph(text string) {
	for b.Len() > 0 && !strings.HasSuffix(b.String(), "\n\n") {
		b.WriteByte('\n')
	}
	b.WriteString(text)
	if !strings.HasSuffix(text, "\n") {
		b.WriteByte('\n')
	}
}

// paths lists files. Names come from plans and models, so they are quoted.
func (b *builder) paths(documents []Document) {
	for _, d := range documents {
		fmt.Fprintf(b, "- %q: %s\n", d.Title, d.Path)
	}
}

func (b *builder) allowed(writes []string) {
	if len(writes) == 1 && writes[0] == "**" {
		b.paragraph("You may change any file in the working directory, and none outside it.")
		return
	}
	b.paragraph("You may change only the files that match these globs, relative to the working directory: " +
		globs(writes) + ".")
}

func globs(patterns []string) string {
	quoted := make([]string, len(patterns))
	note := ""
	for i, p := range patterns {
		quoted[i] = strconv.Quote(p)
		if strings.HasPrefix(p, "!") {
			note = " (a leading ! excludes, and the last match decides)"
		}
	}
	return strings.Join(quoted, ", ") + note
}
