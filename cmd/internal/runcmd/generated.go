package runcmd

import (
	"slices"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// checkGeneratedRoutes checks a resume's --model flags against the plans that the
// run has admitted. Admission checks them against later plans.
func (rn *runner) checkGeneratedRoutes(v *run.View, program *ir.Program) error {
	for _, o := range rn.request.Models {
		var isGenerated, found bool
		for call := range v.All() {
			if call.Generated == nil || !o.Stage.Inside(call.Address, call.Name) {
				continue
			}
			report, errs := rn.lintWithNewRoutes(v, program.WithGenerated(call.Address, call.Generated.Plan))
			if err := rn.refuseErrors(errs); err != nil {
				return err
			}
			isGenerated = true
			found = found || slices.ContainsFunc(report.Dispatches, func(d lint.Dispatch) bool { return o.Stage.Match(d.Address, d.Name) })
		}
		if isGenerated && !found {
			return cli.Usagef("--model %s: the generated plan has no such agent or review; `show` lists its stages", o.Stage)
		}
	}
	return nil
}

// lintWithNewRoutes also returns the errors that this resume's --model flags cause. Any
// other is from a changed plan, whose planner is asked again.
func (rn *runner) lintWithNewRoutes(v *run.View, program *ir.Program) (*lint.Report, diag.List) {
	options := cli.LintOptionsOf(v)
	options.Inputs = rn.plan.Inputs
	options.AllowSameFamily = options.AllowSameFamily || rn.request.AllowSameFamily
	before := lint.Check(program, options).Diagnostics
	options.Models = slices.Concat(options.Models, rn.request.Models)
	report := lint.Check(program, options)
	return report, slices.DeleteFunc(report.Diagnostics, func(d diag.Diagnostic) bool {
		isSame := func(old diag.Diagnostic) bool {
			return old.Rule == d.Rule && old.Range == d.Range && old.Severity == d.Severity
		}
		return d.Severity != diag.Error || slices.ContainsFunc(before, isSame)
	})
}
