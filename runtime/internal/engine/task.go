package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A task is one instance of a stage. What only one kind needs is in that kind's own type.
type task struct {
	engine        *Engine
	stage         *ir.Stage
	frame         *frame
	addr, lineage ir.Address
	name          string // qualified

	needs      int // siblings that have yet to end
	dependents []*task
	depSeq     history.Seq // the latest fact that it depends on; once it has ended, its own too

	attrs        attrValues
	key          string
	timeout      time.Duration // 0 unless the plan sets one
	claim        claim
	claims       []placedClaim // that it waits for or holds, its own included
	unrepeatable bool          // it may run again only if a person says so

	resumed bool // an earlier invocation started it, and that start is still current
	started bool // in this invocation
	asked   bool // a person has been asked its question
	before  observation
	lock    lockState
	lease   *budget.Lease // reserved for the call that it is getting ready for

	next step // while it is waiting
	wait *wait

	ended    *history.Ended
	fields   []cachedField // those worked out so far
	families []string      // that it may be, and then was, answered by

	diffError *run.Failure // why its `diff` could not be made

	session sessionKey // that it continues, if any

	service *service   // that it defines, if any
	uses    []*service // in order of definition
	joining *service   // the one of those that it last started, or found up to date
	rejoins int        // how often in a row files changed while those started

	heeded     bool // the plan has acted on its no
	stoppedRun bool // a gate stopped the run on its no

	patches []history.Patch // that it applies
	passEnv []string        // of its command

	secretSources []*command // the sensitive ones whose output it uses

	container *container // nil unless the stage is one
}

func (t *task) traits() kind.Traits { return kind.Of(t.stage.Kind) }

// instance returns what the history knows of the task, or nil.
func (t *task) instance() *history.Instance { return t.engine.history.Instances[t.addr] }

func (t *task) record(fact history.Fact) {
	fact.Stage = t.addr
	t.engine.record(fact)
}

// open decides whether a task whose needs have ended runs, and sets it going.
func (t *task) open() {
	if t.cannotStart() && !t.reachedBefore() {
		t.abandon()
		return
	}
	why, err := t.skipReason()
	switch {
	case err != nil:
		t.fail(failureOf(err))
	case why != "" && t.requiresRefusal():
		t.overrule()
	case why != "":
		t.end(history.Ended{State: history.Skipped, Why: why})
	default:
		t.run()
	}
}

// skipReason says why the task is skipped, or "" if it is not.
func (t *task) skipReason() (string, error) {
	for _, ref := range t.stage.After {
		if other := t.frame.find(ref); other.ended.State != history.OK {
			other.heeded = true
			return fmt.Sprintf("%s %s", other.addr, describe(other.ended.State)), nil
		}
	}
	if when := t.stage.Attrs[kind.AttrWhen]; when != nil {
		if ok, err := t.frame.evalBool(when); !ok {
			t.frame.heed(when)
			return "its `when` was false", err
		}
	}
	return "", nil
}

// cannotStart reports whether nothing new may start where the task stands.
func (t *task) cannotStart() bool {
	return t.frame.failure != nil || t.engine.stopped != "" || t.frame.halted() != nil
}

// reachedBefore reports whether an earlier invocation got to the task by the same path.
func (t *task) reachedBefore() bool {
	in := t.instance()
	return in != nil && max(in.StartSeq, in.EndSeq) > t.depSeq
}

// recordIsCurrent reports whether the recorded start is for the work that the task now is.
func (t *task) recordIsCurrent() bool {
	in := t.instance()
	return in != nil && in.StartSeq > t.depSeq && in.Key == t.key
}

// replay finishes the task with its recorded result, and reports whether it had one.
func (t *task) replay() bool {
	t.resumed = t.recordIsCurrent()
	in := t.instance()
	if t.resumed && in.AcceptSeq > max(in.StartSeq, in.EndSeq) {
		t.end(t.asAccepted(*cmp.Or(in.Ended, &history.Ended{})))
		return true
	}
	if !t.resumed || in.Ended == nil || t.engine.retrying[t.addr] {
		return false
	}
	if in.Ended.By != "" && t.frame.halted() == nil {
		return false // the container that cut it off is no longer halted
	}
	t.finish(in.Ended, t.endSeq())
	return true
}

func (t *task) underWay() bool { return t.started || t.resumed }

// start records that the task begins its work now.
func (t *task) start() { t.startWith(history.Started{Writes: t.claim.writes}) }

// startWith is start for a kind that has more to record.
func (t *task) startWith(s history.Started) {
	if owner := t.frame.owner; owner != nil {
		owner.reopen()
	}
	t.started = true
	s.Kind = t.stage.Kind
	s.Name = t.name
	s.Workspace = t.frame.workspace.addr
	s.Key = t.key
	s.Undoes = t.undoes()
	s.Generated = t.frame.generated != nil
	s.Before = t.before.tree
	s.BeforeSeq = t.before.seq
	if t.lineage != t.addr {
		s.Lineage = t.lineage
	}
	t.record(history.Fact{Started: &s})
}

func (t *task) fail(failure *run.Failure) {
	t.end(history.Ended{State: history.Failed, Failure: failure})
}

// end records the task's result and goes on from it.
func (t *task) end(ended history.Ended) {
	if ended.State == history.Failed && t.isAccepted() {
		ended = t.asAccepted(ended)
	}
	ended.Failure = t.locate(ended.Failure)
	in := t.instance()
	switch {
	case !t.underWay():
		// It was decided without doing anything, as it will be on every resume.
		ended.Kind = t.stage.Kind
		ended.Name = t.name
		if in == nil || !sameEnd(in.Ended, &ended) || in.EndSeq < t.depSeq {
			t.record(history.Fact{Ended: &ended})
		}
	case t.container != nil:
		if !sameEnd(in.Ended, &ended) {
			t.record(history.Fact{Ended: &ended})
		}
		if t.container.hasOwnResult {
			t.depSeq = in.EndSeq
		}
	default:
		t.record(history.Fact{Ended: &ended})
		t.depSeq = t.endSeq()
	}
	t.finish(&ended, t.depSeq)
}

// locate returns a failure with the task's place, unless it has one.
func (t *task) locate(failure *run.Failure) *run.Failure {
	if failure == nil || failure.Stage != "" {
		return failure
	}
	located := *failure
	located.Stage = t.addr
	if located.Range.File == "" {
		located.Range = t.stage.Range
	}
	return &located
}

// sameEnd reports whether a result that was worked out again is the recorded one.
func sameEnd(was, now *history.Ended) bool {
	if was == nil || was.State != now.State || was.Why != now.Why || was.Count != now.Count || !slices.Equal(was.HeldBack, now.HeldBack) {
		return false
	}
	return was.Kind == now.Kind && was.Patch == now.Patch && (was.Failure == nil || was.Failure.Reason == now.Failure.Reason)
}

// finish goes on from the task's result, be it new or recorded.
func (t *task) finish(ended *history.Ended, at history.Seq) {
	if t.awaitDiff(ended, func() { t.finish(ended, at) }) {
		return
	}
	t.ended = ended
	t.depSeq = max(t.depSeq, at)
	if in := t.instance(); in != nil { // a service has none until it starts
		t.depSeq = max(t.depSeq, in.RedoSeq)
	}
	t.engine.finished = append(t.engine.finished, t)
	t.engine.anyRefusal = t.engine.anyRefusal || ended.State == history.No || ended.State == history.Failed
	if in := t.instance(); ended.Route != "" && len(in.Calls) > 0 {
		t.families = in.Calls[len(in.Calls)-1].Called.Families
	}
	if mayFixBackends(t.stage) {
		t.engine.preflight.changes++
	}
	t.advanceSession()
	t.notePassed()
	t.frame.taskEnded(t)

	// A prompt may be large, and there may be many.
	t.attrs = nil
	t.next = nil
}

// abandon drops a task that will not get to its end in this invocation.
func (t *task) abandon() {
	// A question that no longer applies must not be answerable.
	if in := t.instance(); in != nil && isAsking(in) {
		t.record(history.Fact{Forgot: &history.Forgot{}})
	}
	t.frame.cutShort = true
	t.frame.remove(t)
}
