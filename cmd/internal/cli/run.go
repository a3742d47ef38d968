package cli

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// LintOptionsOf returns the inputs and overrides that a run has.
func LintOptionsOf(v *run.View) lint.Options {
	options := lint.Options{
		Inputs: map[string]cty.Value{}, Models: v.Settings.Models, AllowSameFamily: v.Settings.AllowSameFamily,
	}
	for _, in := range v.Program.Plan.Inputs {
		if value, err := values.Decode(in.Type, v.Settings.Inputs[in.Name]); err == nil { // else it was not given
			options.Inputs[in.Name] = value
		}
	}
	return options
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
