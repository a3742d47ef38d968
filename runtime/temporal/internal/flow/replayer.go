package flow

// Temporal rebuilds a workflow by running its code over its history, and that
// code must give the same commands as before. The engine changes from release to
// release, so it is kept out of replay: each of its steps is stored in the
// history, and read from there. Only when a new step is needed is the engine
// told what it missed. If it would have done anything otherwise, it cannot go on
// with the invocation, and takes the run up from its records as a resume would.

import (
	"bytes"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A stepper is an engine.
type stepper interface {
	Step(now time.Time, events ...engine.Event) engine.Step
}

// A step is an [engine.Step] as the history stores it.
type step struct {
	Record *history.Record `json:"record,omitempty"`
	Orders []storedOrder   `json:"orders,omitempty"`
	Cancel []effect.ID     `json:"cancel,omitempty"`
	Wake   time.Time       `json:"wake,omitzero"`

	Diverged bool `json:"disowned,omitempty"` // this engine did not take the steps so far
}

// A storedOrder knows its size in the history. Commands may depend on that, but
// not on its size in this release's encoding.
type storedOrder struct {
	effect.Order
	size int
}

func (o *storedOrder) UnmarshalJSON(stored []byte) error {
	o.size = len(stored)
	return json.Unmarshal(stored, &o.Order)
}

// result returns the result within an invocation's last record, or nil for any other step.
func (s step) result() *run.Result {
	if s.Record == nil {
		return nil
	}
	if closed := s.Record.Facts[len(s.Record.Facts)-1].Closed; closed != nil {
		return &closed.Result
	}
	return nil
}

// A stepReplayer gives the steps of one invocation. Nothing but a side effect reads its fields.
type stepReplayer struct {
	engine stepper
	missed []recordedStep // replayed, and not yet told to the engine
}

type recordedStep struct {
	now    time.Time
	events []engine.Event
	stored []byte // the step, as JSON
}

// next returns the step that follows from some events, and its weight.
func (p *stepReplayer) next(ctx workflow.Context, events []engine.Event) (s step, cost int) {
	t, replayed := recordedStep{now: workflow.Now(ctx).UTC(), events: events}, true
	stored, cost, err := recordValue(ctx, func() any {
		if replayed = false; !p.catchUp() {
			return step{Diverged: true}
		}
		return p.take(t)
	})
	if t.stored = stored; err == nil {
		err = json.Unmarshal(stored, &s)
	}
	if err != nil {
		panic(err) // which fails only this workflow task, so that another worker can try
	}
	if replayed {
		p.missed = append(p.missed, t)
	}
	return s, cost
}

func (p *stepReplayer) take(t recordedStep) step {
	s := p.engine.Step(t.now, t.events...)
	taken := step{Record: s.Record, Cancel: s.Cancel, Wake: s.Wake}
	for _, o := range s.Orders {
		taken.Orders = append(taken.Orders, storedOrder{Order: o})
	}
	return taken
}

// catchUp reports whether the engine takes the very steps that were replayed.
func (p *stepReplayer) catchUp() bool {
	for _, t := range p.missed {
		if own, err := json.Marshal(p.take(t)); err != nil || !bytes.Equal(own, t.stored) {
			return false
		}
	}
	p.missed = nil
	return true
}
