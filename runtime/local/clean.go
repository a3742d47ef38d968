package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/control"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/inherit"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// CleanOptions say what [Host.Clean] may remove.
type CleanOptions struct {
	IDs    []string // the runs to consider; all of them if there are none
	Force  bool     // also remove unapplied work, but never a run that is running
	DryRun bool     // only report
}

// Cleaned is what became of one run.
type Cleaned struct {
	ID      string
	Removed bool

	// Reasons say why it was kept or, if it was removed by force, what was lost.
	Reasons []string

	// Worktrees are those of a kept run that held nothing, and were removed.
	Worktrees []ir.Address

	// Finally lists the `finally` stages that were still owed, and were run.
	Finally []ir.Address
}

// Clean removes completed runs, with their logs, patches, worktrees and snapshots.
// It keeps any that holds work which is nowhere else. If it fails, it still
// returns what it had done.
func (h *Host) Clean(ctx context.Context, opts CleanOptions) (all []Cleaned, err error) {
	ids := slices.Compact(slices.Sorted(slices.Values(opts.IDs)))
	for _, id := range ids {
		if _, err := h.existing(id); err != nil {
			return nil, err
		}
	}
	if len(ids) == 0 {
		ids, err = h.List()
		if err != nil {
			return nil, err
		}
	}
	if !opts.DryRun && len(ids) > 0 {
		// A later run must still know what these left unreviewed.
		if err := inherit.Remember(ctx, h.root, h.environ); err != nil && !opts.Force {
			return nil, validate.AsFailure(run.HostFailed, err)
		}
	}
	for _, id := range ids {
		c, err := h.clean(ctx, id, opts)
		if err != nil {
			return all, validate.AsFailure(run.HostFailed, fmt.Errorf("cleaning run %s: %w", id, err))
		}
		all = append(all, c)
	}
	if opts.DryRun {
		return all, nil
	}
	err = os.RemoveAll(h.trash())
	if err == nil && (len(ids) == 0 || slices.ContainsFunc(all, func(c Cleaned) bool { return c.Removed })) {
		_, err = snapshot.Prune(ctx, h.root, h.runsDir(), h.environ) // if a run is going, a later clean does it
	}
	if err != nil {
		return all, validate.AsFailure(run.HostFailed, err)
	}
	return all, nil
}

// trash is where a run's directory is moved to be removed, so that a crash never
// leaves half a run.
func (h *Host) trash() string { return filepath.Join(filepath.Dir(h.runsDir()), "trash") }

func (h *Host) clean(ctx context.Context, id string, opts CleanOptions) (Cleaned, error) {
	c := Cleaned{ID: id}
	f, err := h.directory(id)
	if err != nil {
		return c, err
	}
	f.lock, err = acquire(f.dir, id)
	if err != nil {
		c.Reasons = []string{validate.AsFailure(run.HostFailed, err).Detail}
		return c, nil
	}
	defer f.release()
	var problems []string
	if !opts.DryRun && h.load(f, f.history.Add) == nil && f.owesFinally(opts.Force) { // examine reports an error
		c.Finally, problems = f.runFinally(ctx)
		// Read it again, with the records that were just added.
		f.history = history.History{Dir: f.dir}
		f.reader = journal.NewReader(f.dir)
	}
	store, err := h.trees(f)
	if err != nil {
		return c, err
	}
	defer store.Close()

	var empty []ir.Address
	c.Reasons, empty, err = h.examine(ctx, f, store)
	if ctx.Err() != nil {
		return c, ctx.Err()
	} else if err != nil {
		c.Reasons = []string{"it cannot be examined: " + err.Error()}
	}
	c.Reasons = append(c.Reasons, problems...)
	c.Removed = len(c.Reasons) == 0 || opts.Force
	if !c.Removed {
		c.Worktrees = empty
	}
	switch {
	case opts.DryRun:
		return c, nil
	case c.Removed:
		return c, h.remove(ctx, f, store)
	}
	for _, name := range empty { // resuming makes them again
		if err := store.Discard(ctx, name); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (h *Host) remove(ctx context.Context, f *directory, store *snapshot.Store) error {
	// A worktree whose record is damaged cannot be found, and must not keep the run for ever.
	if err := store.DiscardAll(ctx); err != nil && !errors.As(err, new(*run.Failure)) {
		return err
	}
	perform.DiscardKilledCalls(f.dir)
	control.RemoveStale(f.dir)
	moved := filepath.Join(h.trash(), f.id)
	if err := errors.Join(os.RemoveAll(moved), os.MkdirAll(h.trash(), 0o700)); err != nil {
		return err
	}
	return os.Rename(f.dir, moved)
}

// examine returns the reasons to keep a run, and its worktrees that hold nothing.
func (h *Host) examine(
	ctx context.Context, f *directory, store *snapshot.Store,
) (reasons []string, empty []ir.Address, err error) {
	if err := h.load(f, f.history.Add); err != nil {
		return nil, nil, err
	}
	debts, err := h.openDebts(f.view(false))
	if err != nil {
		return nil, nil, err
	}
	reasons, empty, err = unappliedWork(ctx, store, &f.history)
	if err != nil {
		return nil, nil, err
	}
	others, err := otherOnlyCopies(ctx, deliver.New(store), &f.history)
	reasons = append(reasons, others...)
	for _, review := range debts {
		reasons = append(reasons, fmt.Sprintf("%s is owed a review by another family", review))
	}
	return reasons, empty, err
}

func unappliedWork(
	ctx context.Context, store *snapshot.Store, h *history.History,
) (reasons []string, empty []ir.Address, err error) {
	status := run.Interrupted
	if h.Closed != nil {
		status = h.Closed.Result.Status
	}
	if status != run.Completed {
		reasons = append(reasons, fmt.Sprintf("it can be resumed (%s)", status))
	}
	leftovers, err := store.Leftovers(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, l := range leftovers {
		in := h.Instances[l.Name]
		captured := in != nil && in.Ended != nil && in.Ended.Patch != nil && in.Ended.Patch.Tree == l.Tree
		switch {
		case captured:
			empty = append(empty, l.Name)
		case l.Tree != l.Began:
			reasons = append(reasons, fmt.Sprintf("the worktree of %s has edits: %s", l.Name, l.Dir))
		case l.Commits:
			reasons = append(reasons, fmt.Sprintf("the worktree of %s has commits: %s", l.Name, l.Dir))
		case !l.Ignored || status == run.Completed: // a resumed run may need what was built there
			empty = append(empty, l.Name)
		}
	}
	reasons = append(reasons, editsOnlyInSnapshots(h, leftovers)...)
	for _, p := range neverApplied(h) {
		if held, err := deliver.New(store).Contains(ctx, p); err != nil {
			return nil, nil, err
		} else if !held {
			reasons = append(reasons, fmt.Sprintf("the patch of %s was never applied: %s", p.Workspace, p.Path))
		}
	}
	return reasons, empty, nil
}

// editsOnlyInSnapshots names the workspaces that have edits, but neither a patch nor a worktree.
func editsOnlyInSnapshots(h *history.History, leftovers []snapshot.Leftover) (reasons []string) {
	index := provenance.Of(h)
	for _, in := range h.Order {
		onDisk := func(l snapshot.Leftover) bool { return l.Name == in.Address && l.Tree != "" }
		if in.Forked == nil || in.Ended != nil && in.Ended.Patch != nil || slices.ContainsFunc(leftovers, onDisk) {
			continue
		}
		if edited, _ := index.Diff(in.Forked.Tree, index.Latest(in.Address)); len(edited) > 0 {
			reasons = append(reasons, fmt.Sprintf("the worktree of %s is gone, and only the run's snapshots have its edits", in.Address))
		}
	}
	return reasons
}

// otherOnlyCopies returns the reasons to keep a run that are not about its workspaces.
func otherOnlyCopies(ctx context.Context, dl *deliver.Deliverer, h *history.History) (reasons []string, _ error) {
	id := h.Settings.ID
	if unfinished, err := dl.RevertUnfinished(); err != nil {
		return nil, err
	} else if unfinished {
		reasons = append(reasons, fmt.Sprintf("its revert was interrupted; `dzplan revert %s` finishes it", id))
	}
	unreachable, err := dl.Unreachable(ctx)
	if err != nil {
		return nil, err
	}
	for _, stage := range unreachable {
		reasons = append(reasons,
			fmt.Sprintf("the commit of %s is on no branch; `dzplan resume %s --redo %[1]s` makes it again", stage, id))
	}
	lost, err := dl.LostWork(ctx, h)
	if err != nil {
		return nil, err
	}
	if len(lost) > 0 {
		reasons = append(reasons, fmt.Sprintf("it has your uncommitted work that a stage discarded: %s; "+
			"`dzplan revert --all %s` restores it", workdir.JoinLimited(lost), id))
	}
	return reasons, nil
}

// neverApplied returns the patches, empty ones aside, that no apply has landed.
func neverApplied(h *history.History) []effect.Patch {
	var made []effect.Patch
	applied := map[[2]effect.Tree]bool{}
	for _, in := range h.Order {
		if in.Ended != nil && in.Ended.Patch != nil {
			made = append(made, in.Ended.Patch.Patch)
		}
		if in.Ended != nil && in.Ended.Applied != nil && in.Ended.State == history.OK {
			for _, p := range in.Ended.Applied.Patches {
				applied[[2]effect.Tree{p.Base, p.Tree}] = true
			}
		}
	}
	return slices.DeleteFunc(made, func(p effect.Patch) bool {
		return p.Base == p.Tree || applied[[2]effect.Tree{p.Base, p.Tree}]
	})
}
