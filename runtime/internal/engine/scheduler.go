package engine

import (
	"cmp"
	"slices"
	"time"

	"dzplan/runtime/run"
)

// A scheduler decides what goes next, in an order that depends only on the
// plan and on the order of events.
type scheduler struct {
	queue   []func() // what follows at once from what has happened
	waiting []*task
	dirty   bool // something has happened that may let a waiting task go on
}

// A step is the next thing that a task does. It returns nil once it is done,
// and is otherwise called again whenever anything has happened.
type step func() *wait

// A wait is why a task cannot take its step. The empty wait is for other tasks to make progress.
type wait struct {
	until  time.Time // when it is worth asking again
	hold   *run.Hold // set if the run must pause for this, once nothing else runs
	sleeps bool      // the run sleeps until then instead
}

// enqueue defers a function. A queue, where a call would do, keeps the stack
// flat when a long chain of stages is replayed.
func (s *scheduler) enqueue(f func()) { s.queue = append(s.queue, f) }

func (s *scheduler) drainQueue() {
	for len(s.queue) > 0 {
		batch := s.queue
		s.queue = nil
		for _, f := range batch {
			f()
		}
	}
}

// add puts a task on the waiting list.
func (s *scheduler) add(t *task, next step) {
	t.next = next
	s.waiting = append(s.waiting, t)
}

// runUntilBlocked advances waiting tasks until none can go further.
func (s *scheduler) runUntilBlocked() {
	s.drainQueue()
	s.dirty = true
	for s.dirty {
		s.dirty = false
		waiting := s.waiting
		s.waiting = nil
		for _, t := range waiting {
			t.wait = t.advance()
			if t.wait != nil {
				s.waiting = append(s.waiting, t)
				continue
			}
			s.dirty = true
			s.drainQueue()
		}
	}
}

// urgency orders the reasons for a hold by how much care they need.
var urgency = []run.Reason{
	run.JudgeChanged, run.OutcomeUnknown, run.WouldRepeat, run.StaleEvidence, run.TargetMoved,
	run.BudgetExhausted, run.RouteUnavailable, run.PlanPause,
}

// holds returns all that the run waits for, the most urgent first.
func (s *scheduler) holds() []run.Hold {
	var holds []run.Hold
	for _, t := range s.waiting {
		if t.wait.hold != nil {
			holds = append(holds, *t.wait.hold)
		}
	}
	slices.SortFunc(holds, func(a, b run.Hold) int {
		return cmp.Or(slices.Index(urgency, a.Reason)-slices.Index(urgency, b.Reason), cmp.Compare(a.Stage, b.Stage))
	})
	return holds
}
