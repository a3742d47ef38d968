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
)

const checkTimeout = 30 * time.Second

func (h *handler) Preflight(p *effect.Preflight) (effect.PreflightResult, error) {
	faults := make([]*backend.Fault, len(p.Uses))
	var checks sync.WaitGroup
	for i, use := range p.Uses {
		checks.Go(func() { faults[i] = h.checkUse(h.ctx, use) })
	}
	checks.Wait()
	return effect.PreflightResult{Faults: faults}, h.ctx.Err()
}

// CheckUse makes one of a run's checks, and returns the remembered limits of the
// backend's account too. It needs no RunDir.
func CheckUse(ctx context.Context, cfg Config, use effect.Use) (*backend.Fault, retry.Limits) {
	p := Performer{cfg: cfg, secrets: newKnownSecrets(cfg)}
	return p.checkUse(ctx, use), p.Limits()[use.Backend]
}

func (p *Performer) checkUse(ctx context.Context, use effect.Use) *backend.Fault {
	b := *p.cfg.Program.Backend(use.Backend)
	b.Model = cmp.Or(use.Model, b.Model)
	return p.check(ctx, drivers.PreflightChecker(p.cfg.driver(&b), p.cfg.setup(&b)), &b, use.Access)
}

// Check returns the fault that a call would meet, if the backend's driver can find
// it for free. It needs no RunDir.
func Check(ctx context.Context, cfg Config, b *ir.Backend, access backend.Access) *backend.Fault {
	p := Performer{cfg: cfg, secrets: newKnownSecrets(cfg)}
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
