package perform

import (
	"sync"

	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/prompt"
)

// inboxes are those of the running calls that may take a steer.
type inboxes struct {
	mu      sync.Mutex
	byStage map[ir.Address]*drivers.Inbox
}

// TakesSteers reports whether an effect is a call that may take a steer while it runs.
func (p *Performer) TakesSteers(e effect.Effect) bool {
	c, isCall := e.(*effect.Call)
	if !isCall || c.Subject != nil || !c.AnsweredSince.IsZero() || p.cfg.Mock != nil {
		return false
	}
	b := p.cfg.Program.Backend(c.Route.Backend)
	return b != nil && vendors.Supports(b.Protocol, vendors.Steering)
}

// openInbox lets steers reach the handler's call until closeInbox is called.
func (h *handler) openInbox(c *effect.Call) (closeInbox func()) {
	if !h.TakesSteers(c) {
		return func() {}
	}
	var inbox *drivers.Inbox
	h.ctx, inbox = drivers.WithInbox(h.ctx)
	all := &h.inboxes
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byStage == nil {
		all.byStage = map[ir.Address]*drivers.Inbox{}
	}
	all.byStage[h.Stage] = inbox
	return func() {
		inbox.Close()
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byStage, h.Stage)
	}
}

func (h *handler) Steer(s *effect.Steer) (effect.SteerResult, error) {
	h.inboxes.mu.Lock()
	inbox := h.inboxes.byStage[h.Stage]
	h.inboxes.mu.Unlock()
	return effect.SteerResult{Delivered: inbox != nil && inbox.Deliver(h.ctx, prompt.LiveSteer(s.Text))}, nil
}
