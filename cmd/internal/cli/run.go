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
