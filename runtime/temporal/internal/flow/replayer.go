package flow

// Temporal rebuilds a workflow by running its code over its history, and that code
// must issue the same commands as before. The engine changes from release to
// release, so it is kept out of replay: each of its steps is stored in the history
// and read from there. The engine is given the events that it missed only when a
// new step is needed.
//
// For example, a worker restarts after step 3. It replays steps 1 to 3 from the
// history without calling its engine. For step 4 it first gives the engine the
// events of steps 1 to 3, and compares each step that the engine returns with the
// stored one. If all are equal, the engine takes step 4. If not, step 4 is stored
// as Diverged, and a new invocation starts from the run's records, as in a resume.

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

// A stepper is an engine. Tests wrap the real one.
type stepper interface {
	Step(now time.Time, events ...engine.Event) engine.Step
}

// A step is an [engine.Step] as the history stores it.
type step struct {
	Record *history.Record `json:"record,omitempty"`
	Orders []storedOrder   `json:"orders,omitempty"`
	Cancel []effect.ID     `json:"cancel,omitempty"`
	Acks   []engine.Ack    `json:"acks,omitempty"`
	Wake   time.Time       `json:"wake,omitzero"`

	Diverged bool `json:"disowned,omitempty"` // the engine would not have taken the earlier steps
}

// A storedOrder is an order with its size in the history. The workflow's commands
// may depend on that size, but not on the size in this release's encoding.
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

// A stepReplayer returns the steps of one invocation, from the history or else from
// the engine. Its fields are read only inside a side effect.
type stepReplayer struct {
	engine stepper
	missed []recordedStep // replayed, and not yet given to the engine
}

// A recordedStep is a step, with the input from which the engine took it.
type recordedStep struct {
	now    time.Time
	events []engine.Event
	stored []byte // the step, as JSON
}

// next returns the step that follows from some events, and its [payloadCost].
func (p *stepReplayer) next(ctx workflow.Context, events []engine.Event) (s step, cost int) {
	r := recordedStep{now: workflow.Now(ctx).UTC(), events: events}
	replayed := true
	stored, cost, err := recordValue(ctx, func() any {
		replayed = false
		if !p.catchUp() {
			return step{Diverged: true}
		}
		return p.stepEngine(r)
	})
	if err == nil {
		err = json.Unmarshal(stored, &s)
	}
	if err != nil {
		panic(err) // which fails only this workflow task, so that another worker can try
	}
	if replayed {
		r.stored = stored
		p.missed = append(p.missed, r)
	}
	return s, cost
}

func (p *stepReplayer) stepEngine(r recordedStep) step {
	s := p.engine.Step(r.now, r.events...)
	taken := step{Record: s.Record, Cancel: s.Cancel, Acks: s.Acks, Wake: s.Wake}
	for _, o := range s.Orders {
		taken.Orders = append(taken.Orders, storedOrder{Order: o})
	}
	return taken
}

// catchUp gives the engine the events that it missed, and reports whether it
// took exactly the stored steps.
func (p *stepReplayer) catchUp() bool {
	for _, r := range p.missed {
		own, err := json.Marshal(p.stepEngine(r))
		if err != nil || !bytes.Equal(own, r.stored) {
			return false
		}
	}
	p.missed = nil
	return true
}
