package humanize

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

const maxReviews = 4 // lines in a summary

// Summary says how an invocation ended and what the run has cost, then who did what.
func Summary(r *run.Result, v *run.View) string {
	head := fmt.Sprintf("Run %s %s", r.ID, r.Status)
	if r.Stopped != "" {
		head += " early, as " + r.Stopped
	}
	head += ": " + Spend(r.Spent)
	if cash, complete := r.Spent.Cash(); complete && cash == 0 && r.Spent.Calls > 0 && r.Spent.Subscription == 0 {
		head += ", no charge"
	}
	if r.Mocked {
		head += ", with scripted replies"
	}
	lines := append([]string{head}, creditLines(v)...)
	label := ""
	warnings := v.Warnings
	if len(r.Warnings) > len(warnings) { // those of `notify` come after the last record
		warnings = r.Warnings
	}
	for _, note := range append(EvidenceNotes(cmp.Or(r.Evidence, v.Evidence)), WarningNotes(warnings)...) {
		if note.Label == label {
			note.Label = ""
		} else {
			label = note.Label
		}
		lines = append(lines, Entry(note.Label, note.Text))
	}
	for _, m := range v.Messages {
		lines = append(lines, Entry("message", Message(m)))
	}
	if len(r.Accepted) > 0 {
		lines = append(lines, Entry("accepted", ShortList(stageNames(r.Accepted))+", on a person's word"))
	}
	for _, d := range r.Debts {
		lines = append(lines, Entry("debt",
			fmt.Sprintf("%s was reviewed by %s, which wrote part of it", d.Stage, d.Reviewer)))
	}
	return strings.Join(lines, "\n")
}

// creditLines returns the lines that say who wrote, who reviewed, and what changed.
func creditLines(v *run.View) (lines []string) {
	c := credits{writers: set{}, readers: set{}, files: set{}}
	c.add(v.Stages, "", false)
	entry := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, Entry(label, text))
				label = ""
			}
		}
	}
	entry("written by", c.writers.shortList())
	entry("answered by", c.readers.shortList())
	if reviews := c.describeReviews(); len(reviews) > 0 || len(c.writers) == 0 {
		entry("reviewed by", reviews...)
	} else {
		entry("reviewed by", "nobody")
	}
	if v.Evidence != nil {
		clear(c.files)
		for _, f := range v.Evidence.Files {
			c.files[fileName(f)] = true
		}
	}
	entry("files", c.files.shortList())
	entry("patches of", ShortList(c.patches))
	return lines
}

// Entry returns one more line for a [Summary].
func Entry(label, text string) string {
	return fmt.Sprintf("  %-11s  %s", label, strings.ReplaceAll(text, "\n", " "))
}

// credits are who did what in a run.
type credits struct {
	writers, readers set      // the agents' models, by whether they changed a file
	reviews          []review // of each loop, only the latest
	files            set      // that stages list, for a run that has no evidence
	patches          []string // the workspaces that made one
}

type set map[string]bool

func (s set) shortList() string { return ShortList(slices.Sorted(maps.Keys(s))) }

type review struct {
	*run.Stage
	place string // its address, without rounds
}

func (c *credits) add(stages []*run.Stage, scope string, inWorkspace bool) {
	for _, s := range stages {
		place := scope
		if s.Kind != run.Round {
			place += "/" + s.Name
		}
		switch {
		case s.Verdict != nil:
			c.reviews = append(slices.DeleteFunc(c.reviews, func(r review) bool { return r.place == place }),
				review{s, place})
		case kind.Of(s.Kind).Authors() && len(s.Files) > 0:
			c.writers[Model(s)] = true
		case kind.Of(s.Kind).Authors() && s.State == run.StageOK:
			c.readers[Model(s)] = true
		case kind.Of(s.Kind).Body == kind.InWorktree && len(s.Files) > 0:
			c.patches = append(c.patches, string(s.Address))
		}
		if !inWorkspace && kind.Of(s.Kind).Body != kind.InWorktree && !kind.Of(s.Kind).Polls {
			for _, file := range s.Files {
				c.files[strings.TrimSpace(file+" "+onBranch(s))] = true
			}
		}
		c.add(s.Stages, place, inWorkspace || kind.Of(s.Kind).Body == kind.InWorktree)
	}
}

func onBranch(s *run.Stage) string {
	if s.Branch == "" {
		return ""
	}
	return "(on " + s.Branch + ")"
}

// describeReviews returns a line for each model and grade, the worst first.
func (c *credits) describeReviews() (lines []string) {
	slices.SortStableFunc(c.reviews, func(a, b review) int { return strings.Compare(b.Verdict.Grade, a.Verdict.Grade) })
	places := map[string][]string{}
	for _, r := range c.reviews {
		line := Model(r.Stage) + ": grade " + r.Verdict.Grade
		if r.State == run.StageNo {
			line += ", rejected"
		}
		if r.State == run.StageWaived {
			line += ", waived"
		}
		places[line] = append(places[line], string(r.Address))
		if len(places[line]) == 1 {
			lines = append(lines, line)
		}
	}
	for i, line := range lines {
		lines[i] += " at " + ShortList(places[line])
	}
	if rest := len(lines) - maxReviews; rest > 1 {
		lines = append(lines[:maxReviews], fmt.Sprintf("and %d more", rest))
	}
	return lines
}

// Outputs writes each output as NAME = VALUE: a string as its text, and anything
// else as JSON.
func Outputs(outputs map[string]json.RawMessage) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		var text string
		if raw := outputs[name]; raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		text = cmp.Or(strings.TrimRight(text, "\n"), `""`)
		if strings.Contains(text, "\n") {
			fmt.Fprintf(&b, "%s =\n%s\n", name, Indent(text))
		} else {
			fmt.Fprintf(&b, "%s = %s\n", name, text)
		}
	}
	return b.String()
}

// StopReason returns one line on why a run has stopped, or "" if its status says it
// all.
func StopReason(v *run.View) string {
	switch r := v.Result; {
	case r != nil && r.Failure != nil:
		return FirstLine(r.Failure.Error())
	case v.Status == run.Interrupted && r == nil:
		return "its process was killed, or the machine stopped"
	case len(v.Holds) > 0:
		return string(v.Holds[0].Stage) + ": " + Hold(v.Holds[0])
	case r != nil && r.Stopped != "":
		return "stopped early, as " + r.Stopped
	}
	return ""
}
