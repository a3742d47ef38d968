package perform

import (
	"context"
	"sync"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
)

const checkTimeout = 30 * time.Second

func (h *handler) Preflight(p *effect.Preflight) (effect.PreflightResult, error) {
	faults := make([]*backend.Fault, len(p.Uses))
	var checks sync.WaitGroup
	for i, use := range p.Uses {
		b := h.cfg.Program.Backend(use.Backend)
		checker := drivers.PreflightChecker(h.cfg.driver(b), h.cfg.setup(b))
		checks.Go(func() { faults[i] = h.check(h.ctx, checker, b, use.Access) })
	}
	checks.Wait()
	return effect.PreflightResult{Faults: faults}, h.ctx.Err()
}

// Check returns the fault that a call would meet, if the backend's driver can find
// it for free. It needs no RunDir.
func Check(ctx context.Context, cfg Config, b *ir.Backend, access backend.Access) *backend.Fault {
	p := Performer{cfg: cfg, secrets: runSecrets(cfg)}
	checker, _ := cfg.driver(b).(backend.Checker)
	return p.check(ctx, checker, b, access)
}

func (p *Performer) check(
	ctx context.Context, checker backend.Checker, b *ir.Backend, access backend.Access,
) *backend.Fault {
	if checker == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	fault := checker.Check(ctx, p.cfg.setup(b), access)
	if ctx.Err() != nil { // a check that was cut short shows nothing
		return nil
	}
	return p.sanitizeReply(backend.Reply{Fault: fault}).Fault
}
