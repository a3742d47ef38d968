package humanize

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

const maxFileGroups = 6 // lines in a summary

// A Note is one line about a run's change, under a label.
type Note struct{ Label, Text string }

// EvidenceNotes says which changed files were tested and reviewed, by whom, and
// which were not. Files with the same evidence share a line.
func EvidenceNotes(e *run.Evidence) (notes []Note) {
	if e == nil {
		return nil
	}
	add := func(label, format string, items []string) {
		if len(items) > 0 {
			notes = append(notes, Note{label, fmt.Sprintf(format, ShortList(items))})
		}
	}
	where := func(test func(run.ChangedFile) bool) (names []string) {
		for _, f := range e.Files {
			if test(f) {
				names = append(names, fileName(f))
			}
		}
		return names
	}

	// What lacks a review comes first, so that it is never among the lines left out.
	files := slices.Clone(e.Files)
	slices.SortStableFunc(files, func(a, b run.ChangedFile) int { return min(len(a.Reviews), 1) - min(len(b.Reviews), 1) })
	var kinds []string
	alike := map[string][]string{}
	for _, f := range files {
		text := describeFile(f)
		if alike[text] == nil {
			kinds = append(kinds, text)
		}
		alike[text] = append(alike[text], fileName(f))
	}
	for i, text := range kinds {
		if i == maxFileGroups {
			notes = append(notes, Note{"evidence", "and more files, which `show --json` lists"})
			break
		}
		notes = append(notes, Note{"evidence", ShortList(alike[text]) + ": " + text})
	}

	add("look at", "%s: a change to existing tests, CI configuration or plans",
		where(func(f run.ChangedFile) bool { return f.JudgesWork }))
	add("look at", "%s: written outside an agent's `writes`", where(func(f run.ChangedFile) bool { return f.Undeclared }))
	add("look at", "%s: binary or ignored, so hidden from reviewers", where(func(f run.ChangedFile) bool { return f.Hidden }))
	exempt := map[string][]string{}
	for _, f := range e.Files {
		for _, invariant := range f.ExemptFrom {
			exempt[invariant] = append(exempt[invariant], fileName(f))
		}
	}
	for _, invariant := range slices.Sorted(maps.Keys(exempt)) {
		notes = append(notes, Note{"exempt", fmt.Sprintf("%s: no verdict of invariant %q covers this",
			ShortList(exempt[invariant]), invariant)})
	}
	add("look at", "%s: the reviewer's family may have written what a command gave it to review", stageNames(e.MaybeOwnWork))
	var dropped []string
	for _, work := range e.Dropped {
		dropped = append(dropped, work.String())
	}
	add("dropped", "%s: the project no longer had this work, and the run went on without it", dropped)
	add("said no", "%s, which stopped nothing", stageNames(e.Unheeded))
	return notes
}

// WarningNotes returns a line for each warning. Stages with the same warning share a line.
func WarningNotes(warnings []run.Warning) (notes []Note) {
	var texts []string
	stages := map[string][]string{}
	for _, w := range warnings {
		text := w.String()
		if stages[text] == nil {
			texts = append(texts, text)
		}
		stages[text] = append(stages[text], string(w.Stage))
	}
	for _, text := range texts {
		// A warning about the whole run has no stage.
		notes = append(notes, Note{"warning", Join(": ", ShortList(stages[text]), text)})
	}
	return notes
}

func fileName(f run.ChangedFile) string {
	if f.Branch == "" {
		return f.Path
	}
	return f.Path + " (on " + f.Branch + ")"
}

func describeFile(f run.ChangedFile) string {
	writers := slices.Clone(f.Authors)
	if f.ByCommand {
		writers = append(writers, "a command")
	}
	if f.ByPerson {
		writers = append(writers, "a person")
	}
	var written string
	if len(writers) > 0 {
		written = "by " + strings.Join(writers, " and ")
	}
	if f.FromRun != "" {
		written = Join(", ", written, "left by run "+f.FromRun)
	}

	tested := "not tested"
	if len(f.Checks) > 0 {
		tested = "tested by " + ShortList(stageNames(f.Checks))
	}
	var reviewers []string
	for _, r := range f.Reviews {
		reviewer := fmt.Sprintf("%s (%s)", r.Stage, r.Family)
		if r.Debt {
			reviewer = fmt.Sprintf("%s (%s, an author)", r.Stage, r.Family)
		}
		reviewers = append(reviewers, reviewer)
	}
	reviewed := "not reviewed"
	if len(reviewers) > 0 {
		reviewed = "reviewed by " + ShortList(reviewers)
	}
	var accepted, waived string
	if f.Accepted {
		accepted = "edit accepted"
	}
	if len(f.Waived) > 0 {
		waived = ShortList(stageNames(f.Waived)) + " waived"
	}
	return Join("; ", written, tested, reviewed, waived, accepted)
}

func stageNames(stages []ir.Address) []string {
	names := make([]string, len(stages))
	for i, stage := range stages {
		names[i] = string(stage)
	}
	return names
}
