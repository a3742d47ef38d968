package perform

import (
	"cmp"
	"context"
	"sync"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/internal/sandbox"
)

const checkTimeout = 30 * time.Second

func (h *handler) Preflight(p *effect.Preflight) (effect.PreflightResult, error) {
	faults := make([]*backend.Fault, len(p.Uses))
	var checks sync.WaitGroup
	for i, use := range p.Uses {
		checks.Go(func() { faults[i] = h.checkUse(use) })
	}
	checks.Wait()
	return effect.PreflightResult{Faults: faults}, h.ctx.Err()
}

// CheckUse makes one of a run's checks, and returns the remembered limits of the
// backend's account too. It needs no RunDir.
func CheckUse(ctx context.Context, cfg Config, use effect.Use) (*backend.Fault, retry.Limits) {
	h := handler{Performer: &Performer{cfg: cfg, secrets: newKnownSecrets(cfg)}, ctx: ctx}
	return h.checkUse(use), h.Limits()[use.Backend]
}

// checkUse checks in the order's sandbox, if it has one, since a CLI may load code that an agent left in the project.
func (h *handler) checkUse(use effect.Use) *backend.Fault {
	b := *h.cfg.Program.Backend(use.Backend)
	b.Model = cmp.Or(use.Model, b.Model)
	req := backend.Request{Setup: h.cfg.setup(&b), Model: b.Model}
	checker := drivers.PreflightChecker(h.cfg.driver(&b), req.Setup)
	if checker == nil {
		return nil
	}
	ctx, release, err := h.confineBackend(h.ctx, h.cfg.driver(&b), &req)
	if err != nil {
		return nil // a call reports it
	}
	if box := sandbox.From(ctx); box != nil { // it has a copy of the login
		defer h.recordSandbox(box)()
	}
	fault := h.check(ctx, checker, req.Setup, use.Access)
	_ = release() // a call reports a login that cannot be saved
	return fault
}

// Check returns the fault that a call would meet, if the backend's driver can find
// it for free. It needs no RunDir.
func Check(ctx context.Context, cfg Config, b *ir.Backend, access backend.Access) *backend.Fault {
	p := Performer{cfg: cfg, secrets: newKnownSecrets(cfg)}
	checker, _ := cfg.driver(b).(backend.Checker)
	return p.check(ctx, checker, cfg.setup(b), access)
}

func (p *Performer) check(
	ctx context.Context, checker backend.Checker, s backend.Setup, access backend.Access,
) *backend.Fault {
	if checker == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	fault := checker.Check(ctx, s, access)
	if ctx.Err() != nil { // a check that was cut short shows nothing
		return nil
	}
	return p.sanitizeReply(backend.Reply{Fault: fault}).Fault
}
