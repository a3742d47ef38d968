package flow

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/temporal/internal/gitremote"
)

// A handling says how the workflow carries out one order.
type handling struct {
	// immediate, if set, returns the result from the workflow's own state.
	immediate func() effect.Result

	// Otherwise run has workers carry the order out.
	run     func(workflow.Context, *flight) effect.Outcome
	backend *ir.Backend // whose queue takes the job; nil for the queue of commands
	idles   bool        // it only waits, and can begin again at no cost

	// onUnbegun, which may be nil, is called if the order is cancelled before any
	// worker begins it. It returns the result, if there is one.
	onUnbegun func() effect.Result
}

// handlingOf is the one place where the workflow tells effects apart. An effect
// that it does not name goes to a worker as it is.
func (s *invocation) handlingOf(o effect.Order) handling {
	h := handling{run: s.onWorker}
	switch e := o.Effect.(type) {
	case *effect.Snapshot:
		now := s.Spaces[o.Workspace].Tree
		if !slices.ContainsFunc(e.Since, func(t effect.Tree) bool { return t != now }) {
			h.immediate = func() effect.Result {
				return &effect.SnapshotResult{Tree: now, Diffs: make([][]effect.FileName, len(e.Since))}
			}
		}
	case *effect.Fork:
		switch {
		case e.Restore != "":
			h.immediate = func() effect.Result { return s.restore(o.Stage, e) }
		case len(e.From) == 0:
			h.immediate = func() effect.Result { return s.fork(o.Header, e) }
		default:
			h.run = func(ctx workflow.Context, f *flight) effect.Outcome { return s.forkWithPatches(ctx, f, e) }
		}
	case *effect.Discard:
		h.immediate = func() effect.Result {
			delete(s.Spaces, o.Workspace)
			return &effect.DiscardResult{}
		}
	case *effect.Apply:
		h.run = s.onWorkerInTurn // each commit must follow the last
	case *effect.Barrier:
		h.run = func(ctx workflow.Context, f *flight) effect.Outcome { return s.barrier(ctx, f, e) }
		h.idles = true
	case *effect.Call:
		if s.Pin.Kit.Mock == "" {
			h.backend = s.program.Backend(e.Route.Backend)
		}
		h.onUnbegun = func() effect.Result { return s.unbegunCall(o.Header, e) }
	case *effect.Command:
		h.onUnbegun = func() effect.Result {
			if s.interrupted {
				s.Unbegun = append(s.Unbegun, ir.Pattern(o.Stage))
			}
			return nil
		}
	}
	return h
}

// onWorker has a worker carry out an order, and brings its work into the workspace.
func (s *invocation) onWorker(ctx workflow.Context, f *flight) effect.Outcome {
	job := s.job(f.Header, f.Effect)
	report := s.perform(ctx, f, job)
	s.receive(ctx, job, report)
	return report.Outcome
}

// onWorkerInTurn is onWorker for orders of which a workspace takes one at a time.
func (s *invocation) onWorkerInTurn(ctx workflow.Context, f *flight) effect.Outcome {
	lock := s.lock(ctx, lockKey{f.Workspace, Perform})
	if lock.Lock(ctx) != nil {
		return f.unbegun()
	}
	defer lock.Unlock()
	return s.onWorker(ctx, f)
}

// restore makes sure that a workspace exists.
func (s *invocation) restore(addr ir.Address, e *effect.Fork) effect.Result {
	if s.Spaces[addr] == nil {
		s.Spaces[addr] = &Space{Position: gitremote.Position{Tree: e.Restore, Head: s.Spaces[""].Head}, Carry: e.Carry}
	}
	return &effect.ForkResult{Before: e.Restore, Tree: s.Spaces[addr].Tree}
}

// fork makes a new workspace as a copy of another.
func (s *invocation) fork(h effect.Header, e *effect.Fork) effect.Result {
	parent := s.Spaces[h.Workspace].Position
	s.Spaces[h.Stage] = &Space{Position: parent, Carry: e.Carry}
	return &effect.ForkResult{Before: parent.Tree, Tree: parent.Tree}
}

// forkWithPatches has a worker apply patches to a copy of a workspace, which is
// then the new workspace.
func (s *invocation) forkWithPatches(ctx workflow.Context, f *flight, e *effect.Fork) effect.Outcome {
	apply := &effect.Apply{Patches: e.From, Mode: "tree"}
	job := s.job(f.Header, apply)
	out := s.perform(ctx, f, job).Outcome
	applied := effect.ResultOf(apply, out)
	if out.Failure == nil && !out.Interrupted {
		s.Spaces[f.Stage] = &Space{Position: gitremote.Position{Tree: applied.Tree, Head: job.At.Head}, Carry: e.Carry}
	}
	out.Result = &effect.ForkResult{Before: applied.Before, Tree: applied.Tree}
	return out
}

// unbegunCall sees to it that a call which no worker began is not charged.
func (s *invocation) unbegunCall(h effect.Header, e *effect.Call) effect.Result {
	if s.disowned { // no engine will see the result, so record the call here
		last := s.Records[len(s.Records)-1]
		fact := history.Fact{Stage: h.Stage, Called: &history.Called{Families: e.Route.Families(), Interrupted: true}}
		s.Records = append(s.Records, history.Record{At: last.At, Elapsed: last.Elapsed, Facts: []history.Fact{fact}})
		return nil
	}
	result := refusedCall("no worker had begun the call")
	result.Tree = s.Spaces[h.Workspace].Tree
	return result
}

// refusedCall is the result of a call that no backend took, which costs nothing.
func refusedCall(why string) *effect.CallResult {
	return &effect.CallResult{Reply: &backend.Reply{Fault: &backend.Fault{Class: backend.NotInstalled, Detail: why}}}
}

// unbegun returns the outcome of an order that was cancelled before any worker
// began it.
func (f *flight) unbegun() effect.Outcome {
	out := effect.Outcome{Status: effect.Status{ID: f.ID, Interrupted: true}}
	if f.onUnbegun != nil {
		out.Result = f.onUnbegun()
	}
	return out
}
