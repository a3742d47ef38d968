package deliver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// Applied is what an apply did.
type Applied struct {
	Before, Tree   effect.Tree
	Changed        []effect.FileName // the files that the patches touch
	Commit, Branch string            // empty if there was nothing to commit
	Base           string            // of a named branch
	SkippedHooks   []string
}

// Apply merges patches into a workspace as it is now, all or none. Repeating an order
// for the same stage returns the same result and changes nothing, unless the first
// result has been undone since. If the order's target has moved, the error is a [*effect.TargetMoved].
func (dl *Deliverer) Apply(
	ctx context.Context, workspace, stage ir.Address, order effect.Apply,
) (_ Applied, err error) {
	defer git.ClassifyDiskFull(&err)
	if err := dl.store.RequireGit("an apply"); err != nil {
		return Applied{}, err
	}
	patches, err := workdir.ReadPatches(ctx, dl.objects, order.Patches)
	if err != nil {
		return Applied{}, err
	}
	if err := checkProtected(patches, order.Protect); err != nil {
		return Applied{}, err
	}
	r, err := dl.store.Repository(workspace)
	if err != nil {
		return Applied{}, err
	}
	if order.Mode == modeBranch {
		r = dl.project // a branch in a workspace would be deleted with it
	}
	unlock, err := snapshot.LockDeliveries(ctx, r, false)
	if err != nil {
		return Applied{}, err
	}
	defer unlock()

	key := dl.applyKey(workspace, stage, order)
	if err := dl.checkTargetUnlessCommitted(ctx, r, key, order.Target); err != nil {
		return Applied{}, err
	}
	d, err := dl.resumeByKey(ctx, r, key)
	if d != nil && err == nil {
		d, err = dl.ensurePresent(ctx, r, d)
	}
	if err != nil {
		return Applied{}, err
	}
	if d == nil {
		d = &delivery{Key: key, Stage: stage, Workspace: workspace, Mode: order.Mode}
		message := cmp.Or(strings.TrimSpace(order.Message), fmt.Sprintf("Apply %s of run %s", stage, dl.store.RunID))
		req := request{toFiles: patches, toCommit: patches, message: message, branch: order.Branch, extends: order.Extends}
		if order.Target != nil {
			req.parent = order.Target.Parent
		}
		if err := dl.deliver(ctx, r, d, req); err != nil {
			if workdir.IsRefusal(err) { // a person may have switched branch during the delivery
				err = cmp.Or(checkTarget(ctx, r, order.Target), err)
			}
			return Applied{}, err
		}
	}
	result := Applied{Before: d.Before, Tree: d.Tree}
	for _, name := range workdir.TouchedPaths(patches) {
		result.Changed = append(result.Changed, effect.FileName(name))
	}
	if d.Commit != nil {
		result.Commit = d.Commit.ID
		if d.Mode == modeBranch {
			result.Branch = branchName(d.Commit.Ref)
			result.Base = d.Commit.Base
		}
		if dl.runHook == nil && (workspace == "" || d.Mode == modeBranch) {
			_, result.SkippedHooks = dl.commitHooks(context.WithoutCancel(ctx))
		}
	}
	return result, nil
}

// ensurePresent returns a delivery that an earlier invocation made, after putting back
// any of its files that are missing. It returns nil if the commit is not checked out.
func (dl *Deliverer) ensurePresent(ctx context.Context, r *git.Repository, d *delivery) (*delivery, error) {
	if d.commitsInCheckout() {
		if here, err := descendsFrom(ctx, r, "HEAD", d.Commit); !here || err != nil {
			return nil, err
		}
	}
	delivered := effect.Landed{Stage: d.Stage, Patches: []effect.Patch{{Base: d.Files.From, Tree: d.Files.To}}}
	files, paths, err := dl.filesOf(ctx, delivered)
	if err != nil {
		return nil, err
	}
	onDisk, err := workdir.StoreFiles(ctx, dl.objects, r.Root(), paths)
	if err != nil {
		return nil, err
	}
	missing, err := dl.missingChanges(ctx, files, onDisk, nil)
	if err != nil || len(missing) == 0 {
		return d, err
	}
	return d, dl.mergeIntoFiles(ctx, r.Root(), snapshot.Changes(missing))
}

// checkTargetUnlessCommitted passes a delivery whose commit was made before a crash, and is checked out.
func (dl *Deliverer) checkTargetUnlessCommitted(ctx context.Context, r *git.Repository, key string, target *effect.Target) error {
	d, err := recordfile.Read[delivery](dl.deliveryFile(key))
	if err != nil {
		return err
	}
	if d != nil && d.commitsInCheckout() && !d.Reverted {
		if reached, err := descendsFrom(ctx, r, "HEAD", d.Commit); reached || err != nil {
			return err
		}
	}
	return checkTarget(ctx, r, target)
}

// applyKey names the record of an order. It leaves out where the patches are stored,
// which changes when a project moves, unless the first release has made the record.
func (dl *Deliverer) applyKey(workspace, stage ir.Address, order effect.Apply) string {
	patches := slices.Clone(order.Patches)
	key := func() string {
		identity, _ := json.Marshal([]any{workspace, stage, order.Mode + order.Branch, patches}) // plain data
		return fmt.Sprintf("%.40s-%.16s", recordfile.Sanitize(string(stage)), recordfile.Digest(string(identity)))
	}
	if released := key(); fsutil.Exists(dl.deliveryFile(released)) {
		return released
	}
	for i := range patches {
		patches[i].Path = ""
	}
	return key()
}

func checkProtected(patches []workdir.Patch, protect []string) error {
	for _, p := range patches {
		var names []string
		for _, c := range p.Changes {
			if glob.Match(protect, c.Path) {
				names = append(names, fmt.Sprintf("%q", c.Path))
			}
		}
		if len(names) > 0 {
			return run.Failf(run.ProtectedPath, "%s touches the protected %s; nothing was changed", p.Name,
				workdir.JoinLimited(names))
		}
	}
	return nil
}
