package local

import (
	"context"

	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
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

// Check returns a fault that every call of a backend would meet, or nil if its
// driver finds none. It calls no model.
func (h *Host) Check(ctx context.Context, b *ir.Backend) *backend.Fault {
	driver := h.drivers[b.Protocol]
	if b.Protocol == vendors.CustomProtocol {
		driver = h.drivers[b.Name]
	}
	checker, ok := driver.(backend.Checker)
	if !ok {
		return nil
	}
	return checker.Check(ctx, backend.Setup{Backend: b, Root: h.root, Environ: h.environ}, backend.ReadOnly)
}

// Check returns the fault that a call with this access would meet, as far as a run
// can find it for free, or nil. It may start the backend's program, but calls no model.
func (h *Host) Check(ctx context.Context, b *ir.Backend, access backend.Access) *backend.Fault {
	program := &ir.Program{Backends: []*ir.Backend{b}}
	return perform.Check(ctx, perform.Config{Root: h.root, Program: program, Environ: h.environ, Drivers: h.drivers}, b, access)
}

// Probe makes one small read-only call of a backend, which may cost money. It
// is part of no run, and leaves no record.
func (h *Host) Probe(ctx context.Context, b *ir.Backend) backend.Reply {
	program := &ir.Program{Backends: []*ir.Backend{b}}
	return perform.Probe(ctx, perform.Config{Root: h.root, Program: program, Environ: h.environ, Drivers: h.drivers}, b)
}
