// Package local runs plans on this machine, and keeps each run in a directory
// under the project's .dzplan/runs.
//
// An error from this package means that nothing was spent and no run was
// changed. It is a [*run.Failure], whose Reason says why. A run that began ends
// in a [run.Result], however it went.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"os"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/reads"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// Options adjust a Host. The command line sets only Admit.
type Options struct {
	// Environ is where secret inputs, credentials and PATH come from. If it is
	// nil, they come from this process's environment.
	Environ []string

	// Drivers add backends or replace built-in drivers. A key is the name of a
	// backend whose protocol is "custom", or the name of a protocol.
	Drivers map[string]backend.Driver

	// Admit checks the plans that agents write; the command line passes admit.Plan.
	// Without it, a plan that has a planner is refused.
	Admit run.Admitter
}

// A Host holds the runs of one project. It is safe for concurrent use, and any
// number of processes may share a project.
type Host struct {
	only func(path string) bool // see Only

	root    string
	environ []string
	drivers map[string]backend.Driver
	admit   run.Admitter
}

// New returns the host of the project at root, an absolute path.
func New(root string, opts Options) *Host {
	h := &Host{root: root, environ: opts.Environ, drivers: drivers.Builtin(), admit: opts.Admit}
	if h.environ == nil {
		h.environ = os.Environ()
	}
	maps.Copy(h.drivers, opts.Drivers)
	return h
}

// Backends returns the status of a program's backends here, without calling them.
func (h *Host) Backends(p *ir.Program) map[string]backend.Status {
	return perform.Statuses(perform.Config{Root: h.root, Program: p, Environ: h.environ, Drivers: h.drivers})
}

// Start begins a run and returns when it has completed, failed or paused, or
// when ctx has ended and everything that it started has stopped.
func (h *Host) Start(ctx context.Context, req run.Start) (*run.Result, error) {
	pin := journal.Pin{Program: req.Program, Origin: req.Origin, Mock: req.Mock}
	config, err := h.configure(pin)
	if err == nil {
		err = validate.Sandbox(pin.Program, req.Settings.Sandbox, func() error { return h.CheckSandbox(ctx) })
	}
	if err != nil {
		return nil, err
	}
	f, err := h.create(req.Settings.ID, req.Program.Plan.Name)
	if err != nil {
		return nil, err
	}
	defer f.release()

	begin := engine.Begin{Settings: req.Settings, Salt: rand.Text()}
	begin.Settings.ID = f.id
	begin.Settings.Mocked = req.Mock != nil
	config.Salt = begin.Salt
	begin.Settings.Brain = h.storedPath(req.Settings.Brain)
	config.Brain = h.absolutePath(begin.Settings.Brain)
	return f.invokeAndNotify(ctx, config, pin, req.Audience, begin)
}

// Resume continues a run that paused, failed or was interrupted, and returns
// as Start does.
func (h *Host) Resume(ctx context.Context, req run.Resume) (*run.Result, error) {
	f, err := h.reopen(req.ID)
	if err != nil {
		return nil, err
	}
	defer f.release()

	if err := validate.Resume(&f.history, f.pin.Program, req); err != nil {
		return nil, err
	}
	pin := journal.Pin{
		Program: cmp.Or(req.Program, f.pin.Program),
		Origin:  cmp.Or(req.Origin, f.pin.Origin),
		Mock:    cmp.Or(req.Mock, f.pin.Mock),
	}
	config, err := f.configureResume(pin)
	if err == nil {
		err = validate.Sandbox(pin.Program, f.history.Settings.Sandbox, func() error { return h.CheckSandbox(ctx) })
	}
	if err != nil {
		return nil, err
	}
	return f.invokeAndNotify(ctx, config, pin, req.Audience, engine.Begin{Changes: req.Changes})
}

// Preview says what Resume would do with the stages that have run, and changes nothing.
func (h *Host) Preview(_ context.Context, req run.Resume) (*run.Preview, error) {
	f, err := h.reopen(req.ID)
	if err != nil {
		return nil, err
	}
	defer f.release()
	if err := f.reader.LoadOutput(reads.Output(cmp.Or(req.Program, f.pin.Program).Plan)); err != nil {
		return nil, err
	}
	return validate.Preview(&f.history, f.pin.Program, req)
}
