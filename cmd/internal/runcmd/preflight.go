package runcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/vendors"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// refuseErrors prints diagnostics, and refuses the plan if any is an error.
func (rn *runner) refuseErrors(diags diag.List) error {
	diags = slices.Clone(diags)
	for i, d := range diags {
		d.Range = rn.relativeRange(d.Range)
		d.Related = slices.Clone(d.Related)
		for j, related := range d.Related {
			d.Related[j].Range = rn.relativeRange(related.Range)
		}
		diags[i] = d
	}
	cli.PrintDiagnostics(rn.Err, diags)
	if !diags.Has(diag.Error) {
		return nil
	}
	return &invalidPlan{&run.Failure{Reason: run.PlanInvalid, Detail: "the plan has errors, so nothing was run"}, diags}
}

// An invalidPlan is a refusal whose diagnostics have been printed.
type invalidPlan struct {
	*run.Failure
	diags diag.List
}

func (e *invalidPlan) Unwrap() error { return e.Failure }

// relativeRange rewrites a range's file name to be relative to the working
// directory, which need not be where the plan was compiled.
func (rn *runner) relativeRange(r diag.Range) diag.Range {
	if rn.origin.Dir == "" || r.File == "" || filepath.IsAbs(r.File) {
		return r
	}
	file := filepath.Join(rn.originDir(), r.File)
	if _, err := os.Stat(file); err != nil {
		return r // gone, or built in
	}
	r.File = file
	if here, err := cli.RealPath("."); err == nil {
		if relative, err := filepath.Rel(here, file); err == nil && len(relative) < len(file) {
			r.File = relative
		}
	}
	return r
}

// requireRoutes refuses a run if a stage that it needs has no installed backend. It
// checks only the stages for which applies returns true.
func (rn *runner) requireRoutes(ctx context.Context, applies func(lint.Dispatch) bool) (err error) {
	if len(rn.plan.Report.Dispatches) == 0 {
		return nil
	}
	rn.backends, err = rn.host.Backends(ctx, rn.plan.Program)
	if rn.backends == nil {
		return err
	}
	isInstalled := func(r ir.Route) bool { return rn.backends[r.Backend].Installed }
	anyInstalled := slices.ContainsFunc(rn.plan.Program.EveryRoute(false), isInstalled)
	reserveInstalled := slices.ContainsFunc(rn.plan.Program.ReserveRoutes(), isInstalled)
	var stages, remedies []string
	var place diag.Range
	for _, d := range rn.plan.Report.Dispatches {
		// A review that may take any backend pauses if only authors are left.
		mayTakeAnother := d.Automatic && (anyInstalled || reserveInstalled && kind.Of(d.Kind).Reviews())
		if !rn.lacksRoute(d) || mayTakeAnother || !applies(d) {
			continue
		}
		stages = appendNew(stages, d.Name)
		if len(stages) == 1 {
			place = d.Range
		}
		for _, r := range d.Routes {
			remedies = appendNew(remedies, "\n  "+r.Backend+": "+rn.backends[r.Backend].Remedy)
		}
		if kind.Of(d.Kind).Reviews() && !d.Debt {
			remedies = appendNew(remedies,
				"\n  with only one vendor, --allow-same-family-qe lets it review its own work and records a debt")
		}
	}
	if stages == nil {
		return nil
	}
	return &run.Failure{
		Reason: run.NoRouteInstalled, Range: place,
		Detail: "no backend is installed for " + strings.Join(stages, ", ") + strings.Join(remedies, ""),
	}
}

// lacksRoute reports whether a stage that the run needs has no installed route.
func (rn *runner) lacksRoute(d lint.Dispatch) bool {
	return rn.backends != nil && cli.LacksBackend(d, rn.backends)
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// introLines returns what a person should know before an invocation spends.
func (rn *runner) introLines(v *run.View, resumed bool) []string {
	lines := []string{fmt.Sprintf("Run %s of plan %s", v.ID, v.Plan)}
	if resumed {
		lines[0] += ", resumed after " + humanize.Spend(v.Spent)
	}
	if v.Settings.Mocked {
		lines = append(lines, "  "+humanize.Scripted)
	}
	if dispatches := len(rn.plan.Report.Dispatches) > 0; dispatches && !resumed {
		lines = append(lines, "  worst case: "+describeWorstCase(rn.plan.Report.Cost.Spend))
	}
	if caps := humanize.Budget(v.Budget); caps != "" {
		lines = append(lines, "  budget: "+caps)
	}
	if _, runsElsewhere := rn.host.(server); !runsElsewhere && !resumed {
		lines = append(lines, rn.missingPrograms()...)
	}
	for _, line := range humanize.Confinement(v.Program, v.Settings.Sandbox) {
		lines = append(lines, "  "+line)
	}
	capped := v.Budget.USD != nil
	v.Program.Plan.Body.Walk(func(s *ir.Stage) {
		capped = capped || s.Attrs[kind.AttrMaxUSD] != nil || s.Budget != nil && s.Budget.USD != nil ||
			s.Callee != nil && s.Callee.Budget != nil && s.Callee.Budget.USD != nil
	})
	for _, name := range rn.backendsInUse() {
		status := rn.backends[name]
		billing := "not counted as cash"
		if status.Metered {
			billing = "billed per call"
		}
		lines = append(lines, "  "+name+": "+cmp.Or(status.Credential, "no known credential")+", "+billing)
		if capped && status.Metered && !status.Priced {
			lines = append(lines,
				"  warning: "+name+" does not report its cost, so a usd cap cannot limit its calls; "+
					"give its backend block a price")
		}
	}
	for _, d := range rn.plan.Report.Dispatches {
		const remedy = "; install another, or pass --allow-same-family-qe"
		switch {
		case !kind.Of(d.Kind).Reviews() || !d.Automatic:
		case rn.lacksRoute(d):
			lines = appendNew(lines,
				"  warning: only an author's family is installed to review at "+d.Name+", so the run will pause there"+remedy)
		case !d.Debt && !d.Never && rn.onlyFamilyMayWrite():
			lines = appendNew(lines, "  warning: only one family is installed, so the run may pause at the review "+d.Name+remedy)
		}
	}
	return lines
}

// missingPrograms warns of each command input whose program is not on PATH. It is no error, since a stage may install it.
func (rn *runner) missingPrograms() (lines []string) {
	for _, input := range rn.plan.Program.Plan.Inputs {
		command, given := rn.plan.Inputs[input.Name]
		if !given || !input.Type.Command || command.IsNull() || command.LengthInt() == 0 {
			continue
		}
		program := command.AsValueSlice()[0]
		if program.IsNull() || strings.ContainsRune(program.AsString(), '/') {
			continue
		}
		if _, err := exec.LookPath(program.AsString()); errors.Is(err, exec.ErrNotFound) {
			const format = "  warning: input %s runs %q, which is not on PATH; if that is a mistake, stop and start a new run"
			lines = append(lines, fmt.Sprintf(format, input.Name, program.AsString()))
		}
	}
	return lines
}

// onlyFamilyMayWrite reports whether one family is installed and the plan has an agent. Lint leaves
// a review every route if the agent has fallbacks, so lacksRoute does not find this case.
func (rn *runner) onlyFamilyMayWrite() bool {
	var families []string
	for _, r := range slices.Concat(rn.plan.Program.EveryRoute(false), rn.plan.Program.ReserveRoutes()) {
		if rn.backends[r.Backend].Installed {
			families = appendNew(families, r.Family)
		}
	}
	if len(families) != 1 || families[0] == vendors.ByModel || families[0] == vendors.UnknownFamily {
		return false
	}
	return slices.ContainsFunc(rn.plan.Report.Dispatches, func(d lint.Dispatch) bool { return kind.Of(d.Kind).Authors() && !d.Never })
}

// backendsInUse returns the installed backends that the plan may call.
func (rn *runner) backendsInUse() (names []string) {
	for _, d := range rn.plan.Report.Dispatches {
		for _, r := range d.Routes {
			if !d.Never && rn.backends[r.Backend].Installed {
				names = appendNew(names, r.Backend)
			}
		}
	}
	return names
}

func describeWorstCase(worst lint.Spend) string {
	calls := "calls unbounded"
	span := "time unbounded"
	usd := "cost unknown"
	if limit := worst.Calls.Max; limit != nil {
		calls = humanize.Plural(int(*limit), "call")
	}
	if limit := worst.Seconds.Max; limit != nil && *limit < float64(time.Duration(1<<62)/time.Second) {
		span = humanize.Duration(time.Duration(*limit * float64(time.Second)))
	}
	if limit := worst.USD.Max; limit != nil {
		usd = humanize.USD(*limit)
	}
	return calls + ", " + span + ", " + usd
}
