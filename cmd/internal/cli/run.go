package cli

import (
	"dzplan/lint"
	"dzplan/runtime/run"
)

// LintOptionsOf returns the inputs and overrides that a run has.
func LintOptionsOf(v *run.View) lint.Options {
	return lint.Options{
		Inputs: v.Program.Plan.DecodeInputs(v.Settings.Inputs), Models: v.Settings.Models, AllowSameFamily: v.Settings.AllowSameFamily,
	}
}

// MarkOpenCallsUnpriced counts a call that has not ended, or that a kill cut short, as
// one of unknown cost: it would otherwise look free.
func MarkOpenCallsUnpriced(v *run.View) { v.Spent.Unpriced += markOpenCalls(v.Stages) }

// markOpenCalls returns how many there are.
func markOpenCalls(stages []*run.Stage) (total int) {
	for _, s := range stages {
		open := markOpenCalls(s.Stages)
		if n := len(s.Attempts); n > 0 && s.Attempts[n-1].EndedAt.IsZero() {
			s.Attempts[n-1].Spent.Unpriced++
			open++
		}
		s.Spent.Unpriced += open
		total += open
	}
	return total
}
