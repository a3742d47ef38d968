package perform

import (
	"context"
	"time"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/limitfile"
	"dzplan/runtime/internal/retry"
)

// Limits returns the usage limits that earlier calls met, by backend. It is nil
// for a run that does not remember them.
func (p *Performer) Limits() map[string]retry.Limits {
	if p.cfg.LimitsFile == "" {
		return nil
	}
	accounts := limitfile.Read(p.cfg.LimitsFile)
	limits := map[string]retry.Limits{}
	for _, b := range p.cfg.Program.AllBackends() {
		if len(accounts) > 0 {
			limits[b.Name] = accounts[p.account(p.cfg.setup(b))]
		}
	}
	return limits
}

func (p *Performer) rememberLimits(ctx context.Context, req backend.Request, reply backend.Reply) {
	if p.cfg.LimitsFile == "" {
		return
	}
	// The file only changes the order of routes, so no run should fail for it.
	_ = limitfile.Record(context.WithoutCancel(ctx), p.cfg.LimitsFile, p.account(req.Setup), req.Model, reply, time.Now().UTC())
}

func (p *Performer) account(s backend.Setup) string {
	return drivers.Account(p.cfg.driver(s.Backend), s)
}
