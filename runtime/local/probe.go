package local

import (
	"context"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// Version runs a vendor's CLI with --version and no credential, until ctx ends.
// It also returns the version that dzplan is tested with. Installed is "" if the
// CLI names no version, and both are for a backend that is not such a CLI.
func (h *Host) Version(ctx context.Context, b *ir.Backend) (installed, tested string, err error) {
	installed, tested, err = drivers.Version(ctx, backend.Setup{Backend: b, Root: h.root, Environ: h.environ})
	if err != nil {
		err = validate.AsFailure(run.HostFailed, err)
	}
	return installed, tested, err
}

// Check returns a fault that the calls or reviews of a backend would meet, or nil if its
// driver finds none. It calls no model.
func (h *Host) Check(ctx context.Context, b *ir.Backend) *backend.Fault {
	program := &ir.Program{Backends: []*ir.Backend{b}}
	config := perform.Config{Root: h.root, Program: program, Environ: h.environ, Drivers: h.drivers}
	if fault := perform.Check(ctx, config, b, backend.ReadOnly); fault != nil {
		return fault
	}
	return perform.Check(ctx, config, b, backend.Review) // a reviewer loads fewer settings
}

// CheckSandbox returns a failure that says what to do if no stage could be confined on this machine.
func (h *Host) CheckSandbox(ctx context.Context) error {
	return perform.CheckSandbox(ctx, h.environ, h.root)
}

// Probe makes one small read-only call of a backend, which may cost money. It
// is part of no run, and leaves no record.
func (h *Host) Probe(ctx context.Context, b *ir.Backend) backend.Reply {
	program := &ir.Program{Backends: []*ir.Backend{b}}
	return perform.Probe(ctx, perform.Config{Root: h.root, Program: program, Environ: h.environ, Drivers: h.drivers}, b)
}
