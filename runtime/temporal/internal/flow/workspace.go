package flow

// The workflow keeps each workspace as the id of a tree. A job starts from the
// current tree, in a checkout of its own, and reports the tree that it left. That
// change is merged into the workspace before the engine sees the job's outcome.
//
// For example, jobs A and B both start from T0. A leaves T1, and the workspace
// becomes T1 without a merge. B leaves T2, so a Merge activity applies the change
// from T0 to T2 on top of T1.

import (
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/temporal/internal/gitremote"
)

func (inv *invocation) job(h effect.Header, e effect.Effect) Job {
	workspace := inv.Workspaces[h.Workspace]
	return Job{
		Run: inv.ID, Files: inv.Pin.Files, Salt: inv.salt, Brain: inv.brain, AutoCRLF: inv.Start.AutoCRLF,
		At: workspace.Position, Carry: workspace.Carry, Base: workspace.Base, Order: effect.Order{Header: h, Effect: e},
	}
}

// applyReport brings what a job changed into its workspace.
func (inv *invocation) applyReport(ctx workflow.Context, job Job, report Report) {
	workspace := inv.Workspaces[job.Order.Workspace]
	if report.After.Head != "" {
		workspace.Head = report.After.Head
	}
	if report.After.Tree != "" {
		workspace.Pending = append(workspace.Pending, gitremote.Step{From: job.At.Tree, To: report.After.Tree})
		uncancelled, _ := workflow.NewDisconnectedContext(ctx) // the work of an interrupted job counts too
		inv.mergePending(uncancelled, job.Order.Workspace)
	}
}

// mergePending merges a workspace's pending steps into its tree. Steps that arrive
// during one merge share the next. If a merge fails, they stay for a later invocation.
func (inv *invocation) mergePending(ctx workflow.Context, addr ir.Address) {
	workspace := inv.Workspaces[addr]
	lock := inv.lock(ctx, lockKey{addr, Merge})
	_ = lock.Lock(ctx) // ctx never ends
	defer lock.Unlock()
	for len(workspace.Pending) > 0 && workspace.Pending[0].From == workspace.Tree {
		workspace.Tree = workspace.Pending[0].To
		workspace.Pending = workspace.Pending[1:]
	}
	steps := workspace.Pending
	if len(steps) == 0 || inv.hostErr != nil {
		return
	}
	request := MergeRequest{Run: inv.ID, Tree: workspace.Tree, Steps: steps}
	if err := gitActivity(ctx, Merge, request, &workspace.Tree); err != nil {
		inv.abort(err)
		return
	}
	workspace.Pending = workspace.Pending[len(steps):]
}

// A lockKey names an activity of which a workspace may have only one at a time.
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
