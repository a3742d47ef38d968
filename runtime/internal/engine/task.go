package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/limits"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// A task is one instance of a stage.
type task struct {
	stage         *ir.Stage
	frame         *frame
	addr, lineage ir.Address
	name          string // qualified

	needs      int // siblings that have yet to end
	dependents []*task
	stamp      history.Seq // the latest fact that it rests on; once ended, its own too

	args args
	key  string

	resumed bool // an earlier invocation started it, and that start still stands
	started bool // in this invocation
	asked   bool // a person has been asked its question
	claim   claim
	before  effect.Tree // the tree as it was about to start, if it was looked at
	seenAt  history.Seq // the last fact before that look
	seenNow int         // the engine step that it came back in

	next func() *wait // its next step, while it is waiting
	wait *wait

	ended    *history.Ended
	values   map[string]evaluated // fields worked out so far
	subject  history.Seq          // a review's: where its subject begins
	families []string             // that it may be, and then was, answered by

	// Of a container.
	frames   []*frame
	accounts []*account
	deadline deadline
	halt     *run.Failure
	culprits []ir.Address
}

// open decides whether a task whose needs have ended runs, and sets it going.
func (e *Engine) open(t *task) {
	if e.barred(t) && !e.recorded(t) {
		e.abandon(t)
		return
	}
	why, err := t.skipped()
	if err == nil && why == "" {
		err = t.evaluate()
	}
	switch {
	case err != nil:
		e.fail(t, failureOf(err))
	case why != "":
		e.end(t, history.Ended{State: history.Skipped, Why: why})
	default:
		t.claim = claim{writes: t.args.texts("writes"), reads: t.args.texts("covers")}
		e.run(t)
	}
}

// run is the one place that knows what each kind of stage does.
func (e *Engine) run(t *task) {
	switch t.stage.Kind {
	case stdlib.Agent:
		e.leaf(t, e.agent)
	case stdlib.Review:
		e.review(t)
	case stdlib.Exec, stdlib.Check:
		e.leaf(t, e.command)
	case stdlib.Barrier:
		e.leaf(t, e.barrier)
	case stdlib.Gate:
		e.gate(t)
	case stdlib.Pause:
		e.leaf(t, e.pause)
	case stdlib.Apply:
		e.apply(t)
	case stdlib.Recall:
		e.leaf(t, e.recall)
	case stdlib.Teach:
		e.leaf(t, e.teach)
	case stdlib.Loop:
		e.loop(t)
	case stdlib.Fanout:
		e.fanout(t)
	case stdlib.Workspace:
		e.workspace(t)
	case stdlib.Call:
		e.call(t)
	default:
		e.fail(t, run.Failf(run.HostFailed, "this dzplan cannot run a stage of the kind %q", t.stage.Kind))
	}
}

// skipped says why the task is skipped, or "" if it is not.
func (t *task) skipped() (why string, err error) {
	for _, ref := range t.stage.After {
		if other := t.frame.find(ref); other.ended.State != history.OK {
			return fmt.Sprintf("%s %s", other.addr, describe(other.ended.State)), nil
		}
	}
	if when := t.stage.Attrs["when"]; when != nil {
		if ok, err := t.frame.holds(when); !ok {
			return "its `when` was false", err
		}
	}
	return "", nil
}

// barred reports whether nothing new may start where t stands.
func (e *Engine) barred(t *task) bool {
	return t.frame.failure != nil || e.stopped != "" || t.frame.halted() != nil
}

// recorded reports whether an earlier invocation got to t by the same path.
func (e *Engine) recorded(t *task) bool {
	in := e.instance(t)
	return in != nil && max(in.StartSeq, in.EndSeq) > t.stamp
}

// stands reports whether t's recorded start is for the work that t now is.
func (e *Engine) stands(t *task) bool {
	in := e.instance(t)
	return in != nil && in.StartSeq > t.stamp && in.Key == t.key
}

// leaf takes the task's recorded result if that stands, and otherwise starts it.
func (e *Engine) leaf(t *task, start func(*task)) {
	if t.resumed = e.stands(t); t.resumed {
		// What a halted container cut off runs again once it is not halted.
		if in := e.instance(t); in.Ended != nil && (in.Ended.By == "" || t.frame.halted() != nil) {
			e.finish(t, in.Ended, in.EndSeq)
			return
		}
	}
	start(t)
}

// start records that t begins its work now.
func (e *Engine) start(t *task, total int) {
	e.reopen(t.frame.owner)
	t.started = true
	s := &history.Started{
		Kind: t.stage.Kind, Name: t.name, Workspace: t.frame.space.addr,
		Key: t.key, Writes: t.claim.writes, Before: t.before, Total: total,
	}
	if t.stage.Kind == stdlib.Barrier {
		s.Writes = t.args.texts("files") // it expects somebody to write them
	}
	if t.lineage != t.addr {
		s.Lineage = t.lineage
	}
	e.state(history.Fact{Stage: t.addr, Started: s})
}

// reopen records that containers which had ended are at work again.
func (e *Engine) reopen(container *task) {
	if container == nil {
		return
	}
	if in := e.instance(container); in.Ended != nil {
		e.start(container, in.Total)
	}
}

func (e *Engine) fail(t *task, failure *run.Failure) {
	e.end(t, history.Ended{State: history.Failed, Failure: failure})
}

// end records t's result and goes on from it.
func (e *Engine) end(t *task, ended history.Ended) {
	if f := ended.Failure; f != nil && f.Stage == "" {
		placed := *f
		if placed.Stage = t.addr; placed.Range.File == "" {
			placed.Range = t.stage.Range
		}
		ended.Failure = &placed
	}
	in := e.instance(t)
	if t.started || t.resumed {
		if !t.isContainer() || !sameEnd(in.Ended, &ended) {
			e.state(history.Fact{Stage: t.addr, Ended: &ended})
		}
		if !t.isContainer() || t.stage.Kind == stdlib.Workspace {
			t.stamp = in.EndSeq
		}
	} else if ended.Kind, ended.Name = t.stage.Kind, t.name; in == nil || !sameEnd(in.Ended, &ended) || in.EndSeq < t.stamp {
		// It was decided without doing anything, as it will be on every resume.
		e.state(history.Fact{Stage: t.addr, Ended: &ended})
	}
	e.finish(t, &ended, t.stamp)
}

// sameEnd reports whether a result that was worked out again is the recorded one.
func sameEnd(was, now *history.Ended) bool {
	return was != nil && was.State == now.State && was.Why == now.Why && was.Count == now.Count && was.Kind == now.Kind &&
		was.Patch == now.Patch && (was.Failure == nil || was.Failure.Reason == now.Failure.Reason)
}

// finish goes on from t's result, be it new or recorded.
func (e *Engine) finish(t *task, ended *history.Ended, at history.Seq) {
	t.ended, t.stamp = ended, max(t.stamp, at, e.instance(t).RedoSeq)
	e.finished = append(e.finished, t)
	e.witness(t)
	e.proceed(t)
	t.args, t.next = nil, nil // a prompt may be large, and there may be many
}

func (t *task) isContainer() bool { return t.stage.Inner() != nil }

// give sets a field that is not worked out from the recorded result.
func (t *task) give(field string, v cty.Value, err error) {
	if t.values == nil {
		t.values = map[string]evaluated{}
	}
	t.values[field] = evaluated{v, err}
}

// timeout is how long one call or command of t may take.
func (e *Engine) timeout(t *task) time.Duration {
	if t.args.has("timeout") {
		return t.args.duration("timeout")
	}
	return cmp.Or(e.history.Settings.StageTimeout, limits.Timeout)
}
