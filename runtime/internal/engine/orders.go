package engine

import (
	"maps"
	"slices"

	"dzplan/runtime/internal/effect"
)

// An orderBook numbers orders, and matches each outcome with what waits for it.
type orderBook struct {
	lastID      effect.ID
	outstanding map[effect.ID]*pendingOrder

	// In the current step.
	given     []effect.Order
	cancelled []effect.ID
}

type pendingOrder struct {
	task      *task
	then      func(effect.Outcome)
	replied   func(effect.CallResult) // for a call
	cancelled bool
}

func (b *orderBook) add(t *task, order effect.Order, then func(effect.Outcome)) {
	if b.outstanding == nil {
		b.outstanding = map[effect.ID]*pendingOrder{}
	}
	b.lastID++
	order.ID = b.lastID
	b.outstanding[order.ID] = &pendingOrder{task: t, then: then}
	b.given = append(b.given, order)
}

func (b *orderBook) complete(out effect.Outcome) {
	if pending := b.outstanding[out.ID]; pending != nil {
		delete(b.outstanding, out.ID)
		pending.then(out)
	}
}

// onReply sets what takes the early reply to the last order.
func (b *orderBook) onReply(replied func(effect.CallResult)) {
	b.outstanding[b.lastID].replied = replied
}

func (b *orderBook) reply(id effect.ID, result effect.CallResult) {
	if pending := b.outstanding[id]; pending != nil && pending.replied != nil {
		pending.replied(result)
	}
}

func (b *orderBook) cancel(which func(*task) bool) {
	for _, id := range slices.Sorted(maps.Keys(b.outstanding)) {
		if pending := b.outstanding[id]; !pending.cancelled && which(pending.task) {
			pending.cancelled = true
			b.cancelled = append(b.cancelled, id)
		}
	}
}

func (b *orderBook) busy() bool { return len(b.outstanding) > 0 }

// flush returns what the host must be told at the end of a step.
func (b *orderBook) flush() ([]effect.Order, []effect.ID) {
	given := b.given
	cancelled := b.cancelled
	b.given = nil
	b.cancelled = nil
	return given, cancelled
}

// order gives an order on a task's behalf, in the workspace where it stands.
func order[R any](t *task, e effect.Yielding[R], then func(effect.Status, R)) {
	orderIn(t.frame.workspace, t, e, then)
}

func orderIn[R any](w *workspaceState, t *task, e effect.Yielding[R], then func(effect.Status, R)) {
	header := t.header(w)
	if effect.TakesServices(e) {
		header.Services = t.usedServices()
	}
	t.engine.orders.add(t, effect.Order{Header: header, Effect: e}, func(out effect.Outcome) {
		then(out.Status, effect.ResultOf(e, out))
	})
}

func (t *task) header(w *workspaceState) effect.Header {
	header := effect.Header{Stage: t.addr, Name: t.name, Workspace: w.addr, Sandbox: t.sandbox()}
	if in := t.instance(); in != nil {
		header.Try = in.Tries
		header.Nth = t.engine.history.Finished[t.lineage] + 1
	}
	return header
}

// orderRepeatable gives an order that is safe to repeat. If it is interrupted,
// the task waits to take its last step again; if it fails, the task fails.
func orderRepeatable[R any](t *task, e effect.Yielding[R], then func(R)) {
	order(t, e, func(status effect.Status, result R) {
		if status.Interrupted || status.Failure != nil {
			t.retryOrFail(status)
			return
		}
		then(result)
	})
}
