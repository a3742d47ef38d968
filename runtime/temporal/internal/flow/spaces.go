package flow

// The workflow holds each workspace as the name of a tree. A job begins from the
// tree as it then is, in a checkout of its own, and reports the tree that it
// left. If the workspace has moved on meanwhile, the job's step is made again on
// top of that, before the engine hears of it.

import (
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/temporal/internal/gitremote"
)

func (s *invocation) job(h effect.Header, e effect.Effect) Job {
	space := s.Spaces[h.Workspace]
	return Job{
		Run: s.ID, Kit: s.Pin.Kit, Salt: s.salt, Brain: s.brain, At: space.Position, Carry: space.Carry,
		Order: effect.Order{Header: h, Effect: e}, AutoCRLF: s.Start.AutoCRLF,
	}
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
