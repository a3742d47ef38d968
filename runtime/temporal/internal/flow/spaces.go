package flow

// The workflow holds each workspace as the name of a tree. A job begins from the
// tree as it then is, in a checkout of its own, and reports the tree that it
// left. If the workspace has moved on meanwhile, the job's step is made again on
// top of that, before the engine hears of it.

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/temporal/internal/gitremote"
)

// answer carries out an order that needs no worker.
func (s *invocation) answer(o effect.Order) (out effect.Outcome, ok bool) {
	out.ID = o.ID
	switch space := s.Spaces[o.Workspace]; {
	case o.Discard != nil:
		delete(s.Spaces, o.Workspace)
	case o.Fork != nil && o.Fork.Restore != "":
		if s.Spaces[o.Stage] == nil {
			s.Spaces[o.Stage] = &Space{Position: gitremote.Position{Tree: o.Fork.Restore, Head: s.Spaces[""].Head}, Carry: o.Fork.Carry}
		}
		out.Before, out.Tree = o.Fork.Restore, s.Spaces[o.Stage].Tree
	case o.Fork != nil && len(o.Fork.From) == 0:
		s.Spaces[o.Stage] = &Space{Position: space.Position, Carry: o.Fork.Carry}
		out.Before, out.Tree = space.Tree, space.Tree
	case o.Snapshot != nil && !slices.ContainsFunc(o.Snapshot.Since, func(t effect.Tree) bool { return t != space.Tree }):
		out.Tree, out.Diffs = space.Tree, make([][]effect.FileName, len(o.Snapshot.Since))
	default:
		return out, false
	}
	return out, true
}

// carryOut has a worker carry out an order, and brings its work into the workspace.
func (s *invocation) carryOut(ctx workflow.Context, o effect.Order) effect.Outcome {
	switch {
	case o.Barrier != nil:
		return s.barrier(ctx, o)
	case o.Fork != nil:
		return s.fork(ctx, o)
	case o.Apply != nil: // each commit must follow the last
		turn := s.lock(ctx, lockKey{o.Workspace, Perform})
		if turn.Lock(ctx) != nil {
			return s.unbegun(o)
		}
		defer turn.Unlock()
	}
	job := s.job(o)
	report := s.perform(ctx, job)
	s.receive(ctx, job, report)
	return report.Outcome
}

func (s *invocation) job(o effect.Order) Job {
	space := s.Spaces[o.Workspace]
	return Job{Run: s.ID, Kit: s.Pin.Kit, Salt: s.salt, Brain: s.brain, At: space.Position, Carry: space.Carry, Order: o, AutoCRLF: s.Start.AutoCRLF}
}

// fork lands patches on a copy of a workspace, which is then the new one.
func (s *invocation) fork(ctx workflow.Context, o effect.Order) effect.Outcome {
	job := s.job(o)
	job.Order.Fork, job.Order.Apply = nil, &effect.Apply{Patches: o.Fork.From, Mode: "tree"}
	out := s.perform(ctx, job).Outcome
	if out.Failure == nil && !out.Interrupted {
		s.Spaces[o.Stage] = &Space{Position: gitremote.Position{Tree: out.Tree, Head: job.At.Head}, Carry: o.Fork.Carry}
	}
	return out
}

func (s *invocation) receive(ctx workflow.Context, job Job, report Report) {
	space := s.Spaces[job.Order.Workspace]
	if report.Left.Head != "" {
		space.Head = report.Left.Head
	}
	if report.Left.Tree != "" {
		space.Pending = append(space.Pending, gitremote.Step{From: job.At.Tree, To: report.Left.Tree})
		kept, _ := workflow.NewDisconnectedContext(ctx) // the work of an interrupted job counts too
		s.settle(kept, job.Order.Workspace)
	}
}

// settle brings a workspace's pending steps into its tree. Those that arrive
// during one merge share the next. If that fails, they wait for a later invocation.
func (s *invocation) settle(ctx workflow.Context, addr ir.Address) {
	space, turn := s.Spaces[addr], s.lock(ctx, lockKey{addr, Merge})
	_ = turn.Lock(ctx) // ctx never ends
	defer turn.Unlock()
	for len(space.Pending) > 0 && space.Pending[0].From == space.Tree {
		space.Tree, space.Pending = space.Pending[0].To, space.Pending[1:]
	}
	steps := space.Pending
	if len(steps) == 0 || s.trouble != nil {
		return
	}
	if err := chore(ctx, Merge, Merging{Run: s.ID, Tree: space.Tree, Steps: steps}, &space.Tree); err != nil {
		s.stumble(err)
		return
	}
	space.Pending = space.Pending[len(steps):]
}

// A lockKey names something that is done to a workspace by one flight at a time.
type lockKey struct {
	space    ir.Address
	activity string
}

func (s *invocation) lock(ctx workflow.Context, key lockKey) workflow.Mutex {
	if s.locks[key] == nil {
		s.locks[key] = workflow.NewMutex(ctx)
	}
	return s.locks[key]
}
