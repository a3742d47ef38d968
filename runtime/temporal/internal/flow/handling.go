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
	run       func(workflow.Context, *pendingOrder) effect.Outcome
	backend   *ir.Backend // whose queue takes the job; nil for the queue of commands
	onlyWaits bool        // it can be stopped and started again at no cost

	// onNotStarted, which may be nil, is called if the order is cancelled before a
	// worker starts it. It returns the result, if there is one.
	onNotStarted func() effect.Result
}

// handlingOf is the one place where the workflow tells effects apart. An effect
// that it does not name goes to a worker as it is.
func (inv *invocation) handlingOf(o effect.Order) handling {
	h := handling{run: inv.onWorker}
	switch e := o.Effect.(type) {
	case *effect.Snapshot:
		now := inv.Workspaces[o.Workspace].Tree
		if !slices.ContainsFunc(e.Since, func(t effect.Tree) bool { return t != now }) {
			h.immediate = func() effect.Result {
				return &effect.SnapshotResult{Tree: now, Diffs: make([][]effect.FileName, len(e.Since))}
			}
		}
	case *effect.Fork:
		switch {
		case e.Restore != "":
			h.immediate = func() effect.Result { return inv.restore(o.Stage, e) }
		case len(e.From) == 0:
			h.immediate = func() effect.Result { return inv.fork(o.Header, e) }
		default:
			h.run = func(ctx workflow.Context, p *pendingOrder) effect.Outcome {
				return inv.forkWithPatches(ctx, p, e)
			}
		}
	case *effect.Discard:
		h.immediate = func() effect.Result {
			delete(inv.Workspaces, o.Workspace)
			return &effect.DiscardResult{}
		}
	case *effect.Service, *effect.StopService: // each job starts the services that it uses, on its own worker
		h.immediate = func() effect.Result { return &effect.ServiceResult{} }
	case *effect.Apply:
		h.run = inv.onWorkerSerially // each commit must follow the last
	case *effect.Barrier:
		h.run = func(ctx workflow.Context, p *pendingOrder) effect.Outcome { return inv.barrier(ctx, p, e) }
		h.onlyWaits = true
	case *effect.Preflight:
		h.run = func(ctx workflow.Context, _ *pendingOrder) effect.Outcome { return inv.preflight(ctx, e) }
	case *effect.Steer:
		h.run = func(ctx workflow.Context, p *pendingOrder) effect.Outcome { return inv.steer(ctx, p, e) }
	case *effect.Call:
		if inv.Pin.Files.Mock == "" {
			h.backend = inv.program.Backend(e.Route.Backend)
		}
		h.onNotStarted = func() effect.Result { return inv.callNotStarted(o.Header, e) }
	case *effect.Command:
		h.onNotStarted = func() effect.Result {
			if inv.interrupted {
				inv.NotStarted = append(inv.NotStarted, ir.Pattern(o.Stage))
			}
			return nil
		}
	}
	return h
}

// onWorker has a worker carry out an order, and brings its work into the workspace.
func (inv *invocation) onWorker(ctx workflow.Context, p *pendingOrder) effect.Outcome {
	job := inv.job(p.Header, p.Effect)
	report := inv.perform(ctx, p, job)
	inv.applyReport(ctx, job, report)
	return report.Outcome
}

// onWorkerSerially is onWorker for orders of which a workspace takes one at a time.
func (inv *invocation) onWorkerSerially(ctx workflow.Context, p *pendingOrder) effect.Outcome {
	lock := inv.lock(ctx, lockKey{p.Workspace, Perform})
	if lock.Lock(ctx) != nil {
		return p.notStarted()
	}
	defer lock.Unlock()
	return inv.onWorker(ctx, p)
}

// restore makes sure that a workspace exists.
func (inv *invocation) restore(addr ir.Address, e *effect.Fork) effect.Result {
	if inv.Workspaces[addr] == nil {
		position := gitremote.Position{Tree: e.Restore, Head: inv.Workspaces[""].Head}
		inv.Workspaces[addr] = &Workspace{Position: position, Carry: e.Carry, Base: position}
	}
	return &effect.ForkResult{Before: e.Restore, Tree: inv.Workspaces[addr].Tree}
}

// fork makes a new workspace as a copy of another.
func (inv *invocation) fork(h effect.Header, e *effect.Fork) effect.Result {
	parent := inv.Workspaces[h.Workspace].Position
	inv.Workspaces[h.Stage] = &Workspace{Position: parent, Carry: e.Carry, Base: parent}
	return &effect.ForkResult{Before: parent.Tree, Tree: parent.Tree}
}

// forkWithPatches has a worker apply patches to a copy of a workspace, which is
// then the new workspace.
func (inv *invocation) forkWithPatches(ctx workflow.Context, p *pendingOrder, e *effect.Fork) effect.Outcome {
	var work effect.Effect = &effect.Apply{Patches: e.From, Mode: "tree"}
	if e.Markers {
		work = &effect.Fork{From: e.From, Markers: true, InPlace: true}
	}
	job := inv.job(p.Header, work)
	out := inv.perform(ctx, p, job).Outcome
	var forked effect.ForkResult
	switch result := out.Result.(type) {
	case *effect.ApplyResult:
		forked = effect.ForkResult{Before: result.Before, Tree: result.Tree}
	case *effect.ForkResult:
		forked = *result
	}
	if out.Failure == nil && !out.Interrupted {
		position := gitremote.Position{Tree: forked.Tree, Head: job.At.Head}
		inv.Workspaces[p.Stage] = &Workspace{Position: position, Carry: e.Carry, Base: job.At}
	}
	out.Result = &forked
	return out
}

// callNotStarted makes sure that a call which no worker started is not charged.
func (inv *invocation) callNotStarted(h effect.Header, e *effect.Call) effect.Result {
	if inv.diverged { // no engine will see the result, so record the call here
		last := inv.Records[len(inv.Records)-1]
		fact := history.Fact{Stage: h.Stage, Called: &history.Called{Families: e.Route.Families(), Interrupted: true}}
		record := history.Record{At: last.At, Elapsed: last.Elapsed, Facts: []history.Fact{fact}}
		inv.Records = append(inv.Records, record)
		return nil
	}
	result := refusedCall("no worker had begun the call")
	result.Tree = inv.Workspaces[h.Workspace].Tree
	return result
}

// refusedCall is the result of a call that no backend took, which costs nothing.
func refusedCall(why string) *effect.CallResult {
	return &effect.CallResult{Reply: &backend.Reply{Fault: &backend.Fault{Class: backend.NotInstalled, Detail: why}}}
}

// notStarted returns the outcome of an order that was cancelled before a worker
// started it.
func (p *pendingOrder) notStarted() effect.Outcome {
	out := interruptedOutcome()
	if p.onNotStarted != nil {
		out.Result = p.onNotStarted()
	}
	return out
}
