// Package sim is a host of the engine with no process, clock or disk. Time is
// virtual, trees are maps, and a [Script] plays every model and command.
package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A World holds all that outlives an invocation: the journal, the trees, the time.
type World struct {
	Now time.Time

	// Watch, if set, sees each step once its record is stored and before its
	// orders are carried out. If it returns false the invocation is killed there.
	Watch func(engine.Step) bool

	// BeforeOrder, if set, sees each order just before it is carried out.
	BeforeOrder func(effect.Order)

	// AfterOrder, if set, sees each order with its outcome.
	AfterOrder func(effect.Order, effect.Outcome)

	// Answer, if set, answers pauses. It may leave one unanswered.
	Answer func(run.Hold) (text string, ok bool)

	// Respond, if set, is used in place of Answer. It returns an Answer, a Leave, or a Tick to keep silent.
	Respond func(run.Hold) engine.Event

	Admit run.Admitter // for a plan that has a planner

	// RecordsReplies gives each good reply a step of its own before its outcome, as the local host does.
	RecordsReplies bool

	// FullContext gives a diff all the lines of each changed file, where git gives three around each change.
	FullContext bool

	// BackendFaults are what a preflight check finds, by backend.
	BackendFaults map[string]*backend.Fault

	// Committed is what every git revision has. It starts as the project's files.
	Committed Files

	Journal [][]byte // records as JSON, so that a resume sees only what a store would keep

	// SkipJSON passes orders, outcomes and records on as they are, which halves
	// the time of a run. Journal then has an empty line for each record.
	SkipJSON bool

	program    *ir.Program // of the invocation
	script     Script
	records    []history.Record // with SkipJSON, one for each line of Journal
	sent       []engine.Event
	workspaces map[ir.Address]Files
	trees      map[effect.Tree]Files
	texts      map[effect.Content]string

	services      map[ir.Address]effect.ServiceValues // that are running
	serviceStarts int
}

// ErrKilled is the end of an invocation that Watch stopped.
var ErrKilled = errors.New("the invocation was killed")

// New returns a world whose project holds files.
func New(files Files, actor Actor) *World { return NewScripted(files, actor) }

// NewScripted is [New] for any Script.
func NewScripted(files Files, script Script) *World {
	return &World{
		Now: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC), script: script, Committed: files.clone(),
		workspaces: map[ir.Address]Files{"": files.clone()}, trees: map[effect.Tree]Files{},
		texts: map[effect.Content]string{},
	}
}

// Files returns a workspace's files, which the caller may change, or nil if it
// does not exist. The project's address is "".
func (w *World) Files(workspace ir.Address) Files { return w.workspaces[workspace] }

// Send gives the engine an event, such as an interrupt, in its next step.
func (w *World) Send(event engine.Event) { w.sent = append(w.sent, event) }

// History reads the journal back.
func (w *World) History() (*history.History, error) {
	var h history.History
	for i, line := range w.Journal {
		var r history.Record
		if w.SkipJSON {
			r = w.records[i]
		} else if err := json.Unmarshal(line, &r); err != nil {
			return nil, err
		}
		if err := h.Add(r); err != nil {
			return nil, err
		}
	}
	return &h, nil
}

// Installed is the status of a machine that has all the program's backends.
func Installed(program *ir.Program) map[string]backend.Status {
	statuses := map[string]backend.Status{}
	for _, b := range program.Backends {
		statuses[b.Name] = backend.Status{Installed: true, Metered: true, Priced: true}
	}
	return statuses
}

// Invoke starts the run, or resumes it if the journal has records, and drives it
// until the invocation ends. Begin.Backends defaults to [Installed].
func (w *World) Invoke(program *ir.Program, begin engine.Begin) (run.Result, error) {
	h, err := w.History()
	if err != nil {
		return run.Result{}, err
	}
	if !h.Begun() {
		begin.Base = w.snapshot("")
	} else if err := engine.CheckChanges(h, begin.Changes); err != nil {
		return run.Result{}, err
	}
	begin.FilesMayBeLost = true
	begin.Attended = w.Answer != nil || w.Respond != nil
	if begin.Backends == nil {
		begin.Backends = Installed(program)
	}

	w.program = program
	e := engine.New(program, h)
	w.services = map[ir.Address]effect.ServiceValues{}
	var running []*handler
	defer func() {
		w.sent = nil
		for _, h := range running {
			h.stop()
		}
	}()
	for events := []engine.Event{begin}; ; {
		step := e.Step(w.Now, events...)
		if err := w.store(step.Record); err != nil {
			return run.Result{}, err
		}
		if w.Watch != nil && !w.Watch(step) {
			return run.Result{}, ErrKilled
		}
		if step.Result != nil {
			return *step.Result, nil
		}
		for _, order := range step.Orders {
			running = append(running, w.start(order))
		}
		events = append(w.answers(step.Ask), w.sent...)
		w.sent = nil
		running = slices.DeleteFunc(running, func(h *handler) bool {
			cancelled := slices.Contains(step.Cancel, h.ID)
			if cancelled {
				events = append(events, engine.Done{Outcome: h.cancel()})
			}
			return cancelled
		})
		if len(events) > 0 {
			continue
		}
		for _, h := range running {
			h.poll()
		}
		slices.SortStableFunc(running, func(a, b *handler) int { return a.ends.Compare(b.ends) })
		switch {
		case len(running) > 0 && (step.Wake.IsZero() || !step.Wake.Before(running[0].ends)):
			w.Now = running[0].ends
			out := running[0].finish()
			events = []engine.Event{engine.Done{Outcome: out}}
			if r, ok := out.Result.(*effect.CallResult); ok && w.RecordsReplies && r.Reply != nil && r.Reply.Fault == nil {
				w.sent = append(w.sent, events...)
				events = []engine.Event{engine.Replied{ID: out.ID, Result: *r}}
			}
			running = running[1:]
		case !step.Wake.IsZero():
			w.Now = step.Wake
			events = []engine.Event{engine.Tick{}}
		default:
			return run.Result{}, errors.New("the engine waits for nothing and has not ended")
		}
	}
}

func (w *World) store(r *history.Record) error {
	if r == nil {
		return nil
	}
	if w.SkipJSON {
		w.records = append(w.records[:len(w.Journal)], *r)
		w.Journal = append(w.Journal, nil)
		return nil
	}
	line, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("storing a record: %w", err)
	}
	w.Journal = append(w.Journal, line)
	return nil
}

func (w *World) answers(questions []run.Hold) []engine.Event {
	var events []engine.Event
	for _, q := range questions {
		if w.Respond != nil {
			events = append(events, w.Respond(q))
		} else if text, ok := w.Answer(q); ok {
			events = append(events, engine.Answer{Stage: q.Stage, Text: text})
		} else {
			events = append(events, engine.Leave{})
		}
	}
	return events
}
