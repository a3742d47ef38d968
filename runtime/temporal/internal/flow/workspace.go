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

func (inv *invocation) job(h effect.Header, e effect.Effect) Job {
	workspace := inv.Workspaces[h.Workspace]
	return Job{
		Run: inv.ID, Files: inv.Pin.Files, Salt: inv.salt, Brain: inv.brain, At: workspace.Position, Carry: workspace.Carry,
		Order: effect.Order{Header: h, Effect: e}, AutoCRLF: inv.Start.AutoCRLF,
	}
}

func (inv *invocation) applyReport(ctx workflow.Context, job Job, report Report) {
	workspace := inv.Workspaces[job.Order.Workspace]
	if report.After.Head != "" {
		workspace.Head = report.After.Head
	}
	if report.After.Tree != "" {
		workspace.Pending = append(workspace.Pending, gitremote.Step{From: job.At.Tree, To: report.After.Tree})
		kept, _ := workflow.NewDisconnectedContext(ctx) // the work of an interrupted job counts too
		inv.mergePending(kept, job.Order.Workspace)
	}
}

// mergePending brings a workspace's pending steps into its tree. Those that arrive
// during one merge share the next. If that fails, they wait for a later invocation.
func (inv *invocation) mergePending(ctx workflow.Context, addr ir.Address) {
	workspace, lock := inv.Workspaces[addr], inv.lock(ctx, lockKey{addr, Merge})
	_ = lock.Lock(ctx) // ctx never ends
	defer lock.Unlock()
	for len(workspace.Pending) > 0 && workspace.Pending[0].From == workspace.Tree {
		workspace.Tree, workspace.Pending = workspace.Pending[0].To, workspace.Pending[1:]
	}
	steps := workspace.Pending
	if len(steps) == 0 || inv.hostErr != nil {
		return
	}
	if err := gitActivity(ctx, Merge, MergeRequest{Run: inv.ID, Tree: workspace.Tree, Steps: steps}, &workspace.Tree); err != nil {
		inv.abort(err)
		return
	}
	workspace.Pending = workspace.Pending[len(steps):]
}

// A lockKey names something that is done to a workspace by one flight at a time.
type lockKey struct {
	workspace ir.Address
	activity  string
}

func (inv *invocation) lock(ctx workflow.Context, key lockKey) workflow.Mutex {
	if inv.locks[key] == nil {
		inv.locks[key] = workflow.NewMutex(ctx)
	}
	return inv.locks[key]
}
