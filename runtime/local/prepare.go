package local

import (
	"cmp"
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/admission"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/limitfile"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// configure gathers what an invocation needs from outside the run's directory.
func (h *Host) configure(pin journal.Pin) (config perform.Config, err error) {
	config = perform.Config{Root: h.root, Program: pin.Program, Environ: h.environ, Drivers: h.drivers}
	config.Warm = findStage(pin.Program.Plan, func(t kind.Traits) bool { return t.RunsCommand }) != nil
	config.Mock, err = validate.Program(pin.Program, pin.Mock)
	if err != nil {
		return config, err
	}
	config.Admit = h.admit
	if err := admission.Require(pin.Program, h.admit); err != nil {
		return config, err
	}
	if pin.Mock == nil {
		config.LimitsFile = limitfile.Path(h.environ)
	}
	var missing []string // no run stores a secret input, so every invocation reads them
	config.Secrets, missing = validate.Secrets(pin.Program.Plan, h.environ)
	if len(missing) == 0 {
		return config, nil
	}
	for i, input := range missing {
		missing[i] = validate.Variable(input)
	}
	return config, run.Failf(run.BadUsage, "set %s: a secret input comes from the environment, on every run and resume",
		strings.Join(missing, " and "))
}

// configureResume is configure for a run that has begun.
func (f *directory) configureResume(pin journal.Pin) (perform.Config, error) {
	config, err := f.host.configure(pin)
	config.Salt = f.history.Opened.Salt
	config.Brain = f.host.absolutePath(f.history.Settings.Brain)
	return config, err
}

// requireGit refuses a plan that cannot run outside a repository.
func requireGit(plan *ir.Plan, root string) error {
	s := findStage(plan, func(t kind.Traits) bool { return t.Body == kind.InWorktree || t.AppliesPatches })
	if s == nil {
		return nil
	}
	return &run.Failure{
		Reason: run.NotARepository, Range: s.Range,
		Detail: string(s.Kind) + " \"" + s.Name + "\" needs git, and " + root + " is not in a repository",
	}
}

// describeBackends adds the state of the backends to begin, if the plan can call one.
func describeBackends(p *perform.Performer, plan *ir.Plan, begin *engine.Begin) {
	if findStage(plan, func(t kind.Traits) bool { return t.CallsModel }) != nil {
		begin.Backends = p.Statuses()
		begin.Limits = p.Limits()
		begin.Programs = p.Programs()
	}
}

// describeProject adds to begin the branch that the plan's patches go to, and for a new run the
// project's commit and files. It also protects the runs from `git clean`. Each needs a git process,
// so the files are read at the same time as the rest.
func describeProject(ctx context.Context, p *perform.Performer, plan *ir.Plan, begin *engine.Begin, isNew bool) error {
	var group errgroup.Group
	group.Go(func() (err error) {
		p.ProtectFromGitClean(ctx)
		if findStage(plan, func(t kind.Traits) bool { return t.AppliesPatches }) != nil {
			begin.Ref = p.CurrentRef(ctx)
		}
		if isNew {
			begin.Commit, err = p.HeadCommit(ctx)
		}
		return err
	})
	var err error
	if isNew {
		begin.Base, err = base(ctx, p)
	}
	if isNew && err == nil {
		begin.Inherited, err = p.Inherited(ctx, begin.Base)
	}
	return cmp.Or(err, group.Wait())
}

// base returns the project as a new run finds it.
func base(ctx context.Context, p *perform.Performer) (effect.Tree, error) {
	snapshot := &effect.Snapshot{}
	switch out := p.Do(ctx, effect.Order{Effect: snapshot}); {
	case out.Interrupted:
		return "", run.Failf(run.Signalled, "stopped before any stage began")
	case out.Failure != nil:
		return "", out.Failure
	default:
		return effect.ResultOf(snapshot, out).Tree, nil
	}
}

func findStage(plan *ir.Plan, match func(kind.Traits) bool) (found *ir.Stage) {
	plan.Body.Walk(func(s *ir.Stage) {
		if found == nil && match(kind.Of(s.Kind)) {
			found = s
		}
	})
	return found
}
