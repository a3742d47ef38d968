package runcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// resume continues a run. Path names its plan, or is empty for the pinned one.
func (rn *runner) resume(ctx context.Context, id, path string) (*run.Result, error) {
	rn.id = id
	if rn.given("run-id") && rn.runID != id {
		return nil, cli.Usagef("--run-id cannot change once a run has begun; leave it out")
	}
	v, err := rn.host.Inspect(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case v.Status == run.Running:
		return nil, run.Failf(run.RunLocked, "another process is working on run %s", id)
	}
	rn.adopt(v)
	if path == "" && rn.replan {
		path = rn.originalPlan()
	}
	req := run.Resume{ID: id, Audience: rn.audience(ctx)}
	req.Program, err = rn.choosePlan(v, path)
	if err != nil {
		return nil, err
	}
	req.Origin = rn.origin
	req.Replan = req.Program.Digest != v.Digest
	if more := len(rn.redo) > 0 || rn.retryFailed || rn.replan && req.Replan; v.Status == run.Completed && !more {
		return nil, run.Failf(run.AlreadyCompleted, "run %s has completed", id)
	}
	if err := rn.refuseOtherSettings(v.Settings); err != nil {
		return nil, err
	}
	if err := rn.dialect.adapt(req.Program); err != nil {
		return nil, err
	}
	req.Changes, err = rn.changes(v, req.Program)
	if err != nil {
		return nil, err
	}
	req.Changes.PlanFiles = rn.planFiles
	if err := rn.dialect.prepareResume(v, &req.Changes); err != nil {
		return nil, err
	}
	req.Mock, err = rn.readScript()
	if err != nil {
		return nil, err
	}
	if !v.Settings.Mocked && req.Mock == nil {
		if err := rn.requireRoutes(ctx, notYetReached(v)); err != nil {
			return nil, err
		}
	}
	if req.Program == v.Program {
		req.Program = nil // the host has it, and need not store it again
	}
	if rn.dryRun {
		return nil, rn.preview(ctx, req)
	}
	return rn.host.Resume(ctx, req)
}

// adopt takes from a run that exists what the runner knows of one that it starts.
func (rn *runner) adopt(v *run.View) {
	rn.origin = v.Origin
	rn.mocked = v.Settings.Mocked
	if !rn.given("resume") && v.Program.Imported != nil {
		rn.dialect = &loopPlanDialect{rn: rn}
	}
}

// A lister is a Host that can list a project's runs, the one last active first.
type lister interface{ List() ([]string, error) }

func (rn *runner) namedOrLatest(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	host, ok := rn.host.(lister)
	if !ok {
		return "", cli.Usagef("missing argument ID; a server's runs belong to many people, so name one")
	}
	ids, err := host.List()
	if err != nil {
		return "", err
	}
	if len(ids) == 0 {
		return "", run.Failf(run.RunNotFound, "the project has no runs")
	}
	return ids[0], nil
}

// originalPlan returns the path, from the working directory, of the plan that the run began with.
func (rn *runner) originalPlan() string {
	plan := rn.origin.Plan
	if slices.Contains(stdlib.PlanSources(), plan) || filepath.IsAbs(plan) {
		return plan
	}
	plan = filepath.Join(rn.originDir(), plan)
	if here, err := cli.RealPath("."); err == nil {
		if relative, err := filepath.Rel(here, plan); err == nil {
			return relative
		}
	}
	return plan
}

// choosePlan returns the program with which to resume a run.
func (rn *runner) choosePlan(v *run.View, path string) (*ir.Program, error) {
	if path == "" {
		project, diags := compiler.Project(compiler.Options{Dir: rn.originDir(), Project: rn.request.Root})
		if err := rn.refuseErrors(diags); err != nil {
			return nil, err
		}
		return withBackends(v.Program, project), nil
	}
	if err := cli.CheckPlanPath(path); err != nil {
		return nil, err
	}
	origin, err := rn.originOf(path)
	if err != nil {
		return nil, err
	}
	rn.origin = origin
	analysis := compiler.Analyze(path, compiler.Options{Project: rn.request.Root})
	program := analysis.Program
	if analysis.Diagnostics.Has(diag.Error) {
		return nil, rn.refuseErrors(analysis.Diagnostics)
	}
	if rn.replan {
		for _, source := range analysis.Files {
			if file, ok := rn.inProject(source.Path); ok {
				rn.planFiles = append(rn.planFiles, file)
			}
		}
		return program, nil
	}
	pinned := withBackends(v.Program, program)
	same, usePinned := rn.dialect.comparePlans(pinned, program)
	if usePinned {
		program = pinned
		rn.origin = cmp.Or(v.Origin, origin)
	}
	if !same {
		return nil, run.Failf(run.StaleInputRefused,
			"%s, or a file that it reads, has changed since run %s last used it", path, v.ID)
	}
	return program, nil
}

// withBackends returns p plus the backend blocks that the project has added since p
// was pinned. A backend that p already declares is left as it is.
func withBackends(p, project *ir.Program) *ir.Program {
	declared := func(b *ir.Backend) bool { return b != nil && b.Range != diag.Range{} }
	merged := *p
	changed := false
	for _, b := range project.Backends {
		if declared(b) && !declared(p.Backend(b.Name)) {
			builtin := func(old *ir.Backend) bool { return old.Name == b.Name }
			merged.Backends = append(slices.DeleteFunc(slices.Clone(merged.Backends), builtin), b)
			changed = true
		}
	}
	if !changed {
		return p
	}
	slices.SortStableFunc(merged.Backends, func(a, b *ir.Backend) int {
		switch {
		case declared(a) == declared(b):
			return cmp.Compare(a.Name, b.Name)
		case declared(a):
			return -1
		}
		return 1
	})
	merged.SettingsFiles = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.SettingsFiles, project.SettingsFiles))))
	merged.Digest = merged.Sum()
	return &merged
}

// refuseOtherSettings lets the first command be repeated with --resume added,
// but lets none of its flags change.
func (rn *runner) refuseOtherSettings(first run.Settings) error {
	now, err := rn.settings()
	if err != nil {
		return err
	}
	for _, f := range []struct {
		name    string
		same    bool
		instead string
	}{
		{"budget", same(now.Calls, first.Calls), "use --budget-extra"},
		{"max-usd", same(now.USD, first.USD), "use --usd-extra"},
		{"max-wall-clock", same(now.Time, first.Time), "use --wall-clock-extra"},
		{"stage-timeout", now.StageTimeout == first.StageTimeout, "give the stage a timeout and use --replan"},
		{"sandbox", now.Sandbox == first.Sandbox, "change the plan's sandbox block and use --replan"},
		{"brain", now.Brain == first.Brain, "leave it out"},
	} {
		if rn.given(f.name) && !f.same {
			reason := rn.dialect.changedSettingReason()
			return run.Failf(reason, "--%s cannot change once a run has begun; %s", f.name, f.instead)
		}
	}
	return nil
}

func same[T comparable](a, b *T) bool { return a != nil && b != nil && *a == *b }

// inputs returns the run's inputs as values of the program's types. If a changed
// plan has a new input and a flag sets it, that value is also added to c.
func (rn *runner) inputs(v *run.View, program *ir.Program, c *run.Changes) (inputs map[string]cty.Value, err error) {
	inputs = map[string]cty.Value{}
	c.Inputs = map[string]json.RawMessage{}
	for _, input := range program.Plan.Inputs {
		name := input.Name
		stored, isStored := v.Settings.Inputs[name]
		isNew := !slices.ContainsFunc(v.Program.Plan.Inputs, func(old *ir.Input) bool {
			return old.Name == name && old.Default != nil
		})
		arg := slices.IndexFunc(rn.request.Args, func(a cli.Arg) bool { return a.Name == name })
		switch {
		case input.Secret:
		case isStored:
			inputs[name], err = values.DecodeInput(input.Type, stored)
			if err != nil {
				return nil, run.Failf(run.StaleInputRefused,
					"the run's input %q does not fit the plan's new type for it: %v", name, err)
			}
		case isNew && arg >= 0:
			inputs[name], err = values.ParseArg(input.Type, rn.request.Args[arg].Text)
			if err == nil {
				c.Inputs[name], err = values.Encode(inputs[name])
			}
			if err != nil {
				return nil, cli.Usagef("input %q: %w", name, err)
			}
		}
	}
	return inputs, nil
}

// recheck lints the program with the run's inputs and all its overrides.
func (rn *runner) recheck(v *run.View, program *ir.Program, inputs map[string]cty.Value) (err error) {
	request := rn.request
	request.Models = slices.Concat(applicableOverrides(v.Settings.Models, program), request.Models)
	request.Sandbox = v.Settings.Sandbox
	request.AllowSameFamily = request.AllowSameFamily || v.Settings.AllowSameFamily
	request.StageTimeout = v.Settings.StageTimeout
	rn.plan, err = request.Check(program, inputs)
	if err != nil {
		return err
	}
	// Warnings were shown at the start. A budget may have been extended since,
	// and if it is still too small the run pauses.
	diags := slices.DeleteFunc(slices.Clone(rn.plan.Diagnostics), func(d diag.Diagnostic) bool {
		return d.Severity != diag.Error || d.Rule == "budget-too-small"
	})
	if err := rn.refuseErrors(diags); err != nil {
		return err
	}
	if err := rn.checkGeneratedRoutes(v, program); err != nil {
		return err
	}
	return rn.plan.RequireInputs()
}

// applicableOverrides drops the overrides of stages that a changed plan no longer has.
func applicableOverrides(overrides []ir.Override, program *ir.Program) []ir.Override {
	names := map[string]bool{}
	runsGenerated := map[string]bool{}
	program.Plan.Body.Walk(func(s *ir.Stage) {
		names[s.Name] = true
		runsGenerated[s.Name] = runsGenerated[s.Name] || s.Planner() != ""
	})
	return slices.DeleteFunc(slices.Clone(overrides), func(o ir.Override) bool {
		segments, err := ir.Address(o.Stage).Segments()
		isGenerated := slices.ContainsFunc(segments, func(s ir.Segment) bool { return runsGenerated[s.Name] })
		return err != nil || !names[segments[len(segments)-1].Name] && !isGenerated
	})
}

// changes returns the changes that the flags ask for, after linting the program with
// them.
func (rn *runner) changes(v *run.View, program *ir.Program) (run.Changes, error) {
	c := run.Changes{
		Models: rn.request.Models, AllowSameFamily: rn.request.AllowSameFamily, Wait: rn.wait,
		Restore: rn.restore, AcceptTree: rn.acceptTree, RetryFailed: rn.retryFailed,
		Extra: run.Extra{
			Calls: int(rn.callsExtra), USD: float64(rn.usdExtra),
			Tokens: int64(rn.tokensExtra), Time: time.Duration(rn.wallClockExtra),
		},
	}
	inputs, err := rn.inputs(v, program, &c)
	if err == nil {
		err = rn.recheck(v, program, inputs)
	}
	if err != nil {
		return c, err
	}
	for _, a := range rn.plan.Answers {
		isAnswered := func(h run.Hold) bool { return h.Reason == run.PlanPause && a.Pause.Match(h.Stage, h.Name) }
		givenInAdvance := slices.ContainsFunc(v.Settings.Answers, func(b run.Answer) bool { return a.Pause == b.Pause && a.Text == b.Text })
		if !givenInAdvance || slices.ContainsFunc(v.Holds, isAnswered) {
			c.Answers = append(c.Answers, a)
		}
	}
	if err := rn.attribute(c.Answers); err != nil {
		return c, err
	}
	for _, p := range rn.redo {
		c.Redo = append(c.Redo, ir.Pattern(p))
	}
	for _, p := range rn.accept {
		if file, ok := rn.acceptedFile(v, p); ok {
			c.Edits = append(c.Edits, file)
			continue
		}
		c.Accept = append(c.Accept, ir.Pattern(p))
		if slices.Contains(rn.redo, p) {
			return c, cli.Usagef("%s is named by both --redo and --accept; choose one", p)
		}
	}
	return c, nil
}

// notYetReached selects the stages that a run has not started. A started stage may
// have finished and need no backend; if it does need one, the run pauses and says
// so.
func notYetReached(v *run.View) func(lint.Dispatch) bool {
	reached := map[string]bool{}
	for s := range v.All() {
		if s.State != run.StagePending && s.Kind != run.Round && s.Kind != run.Item {
			reached[s.Name] = true
		}
	}
	return func(d lint.Dispatch) bool { return !reached[d.Name] }
}
