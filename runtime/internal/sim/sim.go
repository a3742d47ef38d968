// Package sim is a host of the engine with no process, clock or disk. Time is
// virtual, trees are maps, and an [Actor] plays every model and command.
package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// An Actor says what a call, command, barrier, recall or teach does. It is
// given the workspace's files as the order finds them.
type Actor func(order effect.Order, files Files) Act

// An Act is one scripted effect. The zero Act succeeds at once and says nothing.
type Act struct {
	Takes   time.Duration // past the order's timeout, it times out
	Writes  Files         // made at the start, so a cancelled act has made them too
	Deletes []string
	Late    bool // Writes and Deletes are made only if, and when, it ends in time

	// Until, if set, keeps a barrier waiting until it holds, and gives its Matches.
	Until func(Files) ([]effect.FileName, bool)

	Reply   backend.Reply
	Exit    effect.Exit
	Matches []effect.FileName // a barrier's
	Lessons []effect.Lesson
	Failure *run.Failure
}

// A World holds all that outlives an invocation: the journal, the trees, the time.
type World struct {
	Now   time.Time
	Actor Actor

	// Watch, if set, sees each step once its record is stored and before its
	// orders are carried out. If it returns false the invocation is killed there.
	Watch func(engine.Step) bool

	// Answer, if set, attends to pauses. It may leave one unanswered.
	Answer func(run.Hold) (text string, ok bool)

	Journal [][]byte // records as JSON, so that a resume sees only what a store would keep

	spaces map[ir.Address]Files
	trees  map[effect.Tree]Files
}

// ErrKilled is the end of an invocation that Watch stopped.
var ErrKilled = errors.New("the invocation was killed")

// New returns a world whose project holds files.
func New(files Files, actor Actor) *World {
	return &World{
		Now: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC), Actor: actor,
		spaces: map[ir.Address]Files{"": files.clone()}, trees: map[effect.Tree]Files{},
	}
}

// Files returns a workspace's files, which the caller may change, or nil if it
// does not exist. The project's address is "".
func (w *World) Files(workspace ir.Address) Files { return w.spaces[workspace] }

// History reads the journal back.
func (w *World) History() (*history.History, error) {
	var h history.History
	for _, line := range w.Journal {
		var r history.Record
		if err := json.Unmarshal(line, &r); err != nil {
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

// A pending effect ends at a known time.
type pending struct {
	id     effect.ID
	ends   time.Time
	finish func(interrupted bool) effect.Outcome
	poll   func() time.Time // if set, when it ends as the files now stand
}

// Sit starts the run, or resumes it if the journal has records, and drives it
// until the invocation ends. Begin.Backends defaults to [Installed].
func (w *World) Sit(program *ir.Program, begin engine.Begin) (run.Result, error) {
	h, err := w.History()
	if err != nil {
		return run.Result{}, err
	}
	if !h.Begun() {
		begin.Base = w.snapshot("")
	} else if err := engine.CheckChanges(h, begin.Changes); err != nil {
		return run.Result{}, err
	}
	if begin.Attended = w.Answer != nil; begin.Backends == nil {
		begin.Backends = Installed(program)
	}

	e := engine.New(program, h)
	var running []pending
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
		events = w.answers(step.Ask)
		running = slices.DeleteFunc(running, func(p pending) bool {
			cancelled := slices.Contains(step.Cancel, p.id)
			if cancelled {
				events = append(events, engine.Done{Outcome: p.finish(true)})
			}
			return cancelled
		})
		if len(events) > 0 {
			continue
		}
		for i, p := range running {
			if p.poll != nil {
				running[i].ends = p.poll()
			}
		}
		slices.SortStableFunc(running, func(a, b pending) int { return a.ends.Compare(b.ends) })
		switch {
		case len(running) > 0 && (step.Wake.IsZero() || !step.Wake.Before(running[0].ends)):
			w.Now, events = running[0].ends, []engine.Event{engine.Done{Outcome: running[0].finish(false)}}
			running = running[1:]
		case !step.Wake.IsZero():
			w.Now, events = step.Wake, []engine.Event{engine.Tick{}}
		default:
			return run.Result{}, errors.New("the engine waits for nothing and has not ended")
		}
	}
}

func (w *World) store(r *history.Record) error {
	if r == nil {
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
		if text, ok := w.Answer(q); ok {
			events = append(events, engine.Answer{Stage: q.Stage, Text: text})
		} else {
			events = append(events, engine.Leave{})
		}
	}
	return events
}

// start begins an order. What only moves trees about is done at once.
func (w *World) start(o effect.Order) pending {
	out, done := w.moveTrees(o)
	if done {
		out.ID = o.ID
		return pending{id: o.ID, ends: w.Now, finish: func(bool) effect.Outcome { return out }}
	}
	files := w.spaces[o.Workspace]
	before := w.snapshot(o.Workspace)
	act := w.Actor(o, files.clone())
	if !act.Late {
		files.change(act.Writes, act.Deletes)
	}
	began, limit := w.Now, timeout(o)
	timedOut := act.Takes > limit
	p := pending{id: o.ID, ends: began.Add(min(act.Takes, limit))}
	if act.Until != nil && !timedOut {
		p.poll = func() time.Time {
			matches, met := act.Until(w.spaces[o.Workspace])
			if act.Matches, timedOut = matches, !met; timedOut {
				return began.Add(limit)
			}
			return w.Now
		}
	}
	p.finish = func(interrupted bool) effect.Outcome {
		if act.Late && !interrupted && !timedOut {
			w.spaces[o.Workspace].change(act.Writes, act.Deletes)
		}
		out := w.perform(o, act, before, timedOut)
		if out.ID = o.ID; interrupted {
			out.Interrupted, out.Reply, out.Exit, out.Failure = true, nil, nil, nil
		}
		return out
	}
	return p
}

func timeout(o effect.Order) time.Duration {
	switch {
	case o.Call != nil:
		return o.Call.Timeout
	case o.Command != nil:
		return o.Command.Timeout
	case o.Barrier != nil:
		return o.Barrier.Timeout
	}
	return time.Hour
}

// perform is the outcome of an act that began on the tree before.
func (w *World) perform(o effect.Order, act Act, before effect.Tree, timedOut bool) effect.Outcome {
	out := effect.Outcome{Failure: act.Failure}
	look := func(before effect.Tree) {
		out.Before, out.Tree = before, w.snapshot(o.Workspace)
		out.Changed = w.diff(before, out.Tree)
	}
	switch {
	case o.Call != nil:
		look(cmp.Or(o.Call.Before, before))
		out.Reply, out.Landed = &act.Reply, glob.Within(o.Call.Writes, w.diff(o.Call.Baseline, out.Tree))
		if timedOut {
			out.Reply = &backend.Reply{Fault: &backend.Fault{Class: backend.Timeout, Detail: "no reply within " + o.Call.Timeout.String()}}
		}
	case o.Command != nil:
		if out.Exit = &act.Exit; timedOut {
			out.Exit = &effect.Exit{Code: -1, TimedOut: true}
		}
		if o.Command.Watch {
			look(before)
			out.Added = slices.DeleteFunc(slices.Clone(out.Changed), func(f effect.FileName) bool { return w.trees[before].has(string(f)) })
		}
	case o.Barrier != nil:
		if out.Changed = act.Matches; timedOut {
			out.Failure = &run.Failure{Reason: run.BarrierTimeout, Detail: "not met within " + o.Barrier.Timeout.String()}
		}
	case o.Recall != nil:
		out.Lessons = act.Lessons
	case o.Teach != nil:
		out.Stored = len(o.Teach.Lessons)
	}
	return out
}
