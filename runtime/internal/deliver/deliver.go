// Package deliver applies a run's patches to a workspace, commits them, and reverts
// them, so that a crash at any point can be resumed.
//
// A delivery is one apply or revert. It holds the repository's lock and has five steps:
//
//  1. Plan: merge in memory, and make the commit without moving any ref.
//  2. Record the plan in the run's directory.
//  3. Replace the files, one at a time.
//  4. Stage the change, then move the ref from its expected value.
//  5. Record that it is done.
//
// Steps 3 and 4 check the current state before they act, so after a crash they are
// repeated from the record. For example, a patch changes a and z, and the process is
// killed after it replaces a. The next Apply finds the record, sees that a has its
// change, and replaces only z. If someone has made a conflicting edit to z meanwhile,
// it restores a, deletes the record and reports the conflict.
//
// The index is updated before the ref, so that a crash between the two leaves the
// change staged. The other way round, a person's next commit would undo it.
package deliver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
)

// The modes of an apply.
const (
	modeTree   = "tree"
	modeCommit = "commit"
	modeBranch = "branch"
)

const deliveriesDirectory = "deliveries"

// A Deliverer applies and reverts the patches of one run. It is safe for concurrent use.
type Deliverer struct {
	store   *snapshot.Store
	objects git.Objects
	project *git.Repository // nil outside git

	runHook HookRunner // nil to skip the commit hooks

	// beforeStep lets a test crash or edit files at each step of a delivery.
	beforeStep func()
}

// New returns the Deliverer of the run that a store serves.
func New(store *snapshot.Store) *Deliverer {
	return &Deliverer{store: store, objects: store.Objects(), project: store.Project(), beforeStep: func() {}}
}

// A delivery is the stored record of one apply or revert.
type delivery struct {
	Key       string     `json:"key"`
	Seq       int        `json:"seq"` // its place among the run's deliveries
	Stage     ir.Address `json:"stage,omitempty"`
	Workspace ir.Address `json:"workspace,omitempty"`
	Mode      string     `json:"mode"`

	Before effect.Tree `json:"before"`
	Tree   effect.Tree `json:"tree"`
	Files  delta       `json:"files"` // holds ignored files too, unlike those two
	Commit *commit     `json:"commit,omitempty"`

	Access workdir.AccessByPath `json:"access,omitempty"` // of the files before it

	Done     bool `json:"done,omitempty"`
	Reverted bool `json:"reverted,omitempty"`

	// The rest is a revert's.
	Reverts  []string            `json:"reverts,omitempty"`  // the ids of the applies and direct writes
	Stages   []ir.Address        `json:"stages,omitempty"`   // that made them
	Undone   []effect.FileChange `json:"undone,omitempty"`   // in the files that keep none of the run's work
	AsOf     history.Seq         `json:"as_of,omitempty"`    // the run's last fact
	Restored bool                `json:"restored,omitempty"` // a resume has put the work back
}

func (d *delivery) commitsInCheckout() bool { return d.Commit != nil && d.Mode == modeCommit }

// A request says what a delivery is to do. Its mode decides whether toFiles is merged
// into the files, and whether toCommit is committed.
type request struct {
	toFiles, toCommit []workdir.Patch
	message           string
	parent            *string // see [effect.Target]

	// For a named branch; see [effect.Apply].
	branch  string
	extends *effect.BranchTip

	// For files that it brings back.
	access workdir.AccessByPath
	flags  flagsByPath
}

func (dl *Deliverer) deliveryFile(key string) string {
	return filepath.Join(dl.store.RunDir, deliveriesDirectory, key+".json")
}

func (dl *Deliverer) save(d *delivery) error { return recordfile.Write(dl.deliveryFile(d.Key), d) }

// deliveries returns the run's records, oldest first.
func (dl *Deliverer) deliveries() ([]*delivery, error) { return readDeliveries(dl.store.RunDir) }

func readDeliveries(runDir string) ([]*delivery, error) {
	all, err := recordfile.ReadAll[delivery](filepath.Join(runDir, deliveriesDirectory))
	slices.SortFunc(all, func(a, b *delivery) int { return cmp.Compare(a.Seq, b.Seq) })
	return all, err
}

// resumeByKey finishes an earlier delivery with this key and returns it. It returns nil
// if there was none, or if its result is gone and it must be planned again.
func (dl *Deliverer) resumeByKey(ctx context.Context, r *git.Repository, key string) (*delivery, error) {
	d, err := recordfile.Read[delivery](dl.deliveryFile(key))
	if d == nil || d.Reverted {
		return nil, err
	}
	if d.Commit != nil {
		if reached, err := refContains(ctx, r, d.Commit); err != nil {
			return nil, err
		} else if !reached && d.Done {
			return nil, nil
		}
	}
	if !d.Done {
		if err := dl.resume(ctx, r, d); err == nil || fsutil.Exists(dl.deliveryFile(key)) {
			return d, err
		}
		return nil, nil // it was rolled back, since the target has moved
	}
	changes, err := dl.objects.Changes(ctx, d.Files.From, d.Files.To)
	if err != nil {
		return nil, err
	}
	remains := func(c git.Change) bool {
		now, err := workdir.EntryAt(filepath.Join(r.Root(), c.Path))
		return err != nil || now != c.Old
	}
	if d.Commit == nil && len(changes) > 0 && !slices.ContainsFunc(changes, remains) {
		return nil, nil
	}
	return d, nil
}

// deliver plans a delivery, records it and executes it.
func (dl *Deliverer) deliver(ctx context.Context, r *git.Repository, d *delivery, req request) (err error) {
	if d.Mode == modeBranch {
		req.toFiles = nil
	}
	changes, err := workdir.Merge(ctx, dl.objects, r.Root(), "the files as they are now", req.toFiles)
	if err != nil {
		return err
	}
	now, err := dl.store.Snapshot(ctx, d.Workspace)
	if err != nil {
		return err
	}
	d.Before = now
	d.Tree, err = dl.objects.Edit(ctx, now, changes)
	if err != nil {
		return err
	}
	d.Files.From, d.Files.To, err = dl.objects.Sides(ctx, changes)
	if err != nil {
		return err
	}
	d.Access = workdir.ReadAccess(r.Root(), changes)
	maps.Copy(d.Access, req.access)
	var index *indexUpdate
	if d.Mode == modeCommit || d.Mode == modeBranch {
		index, err = dl.planCommit(ctx, r, d, req)
		if err != nil {
			return err
		}
	}
	earlier, err := dl.deliveries()
	if err != nil {
		return err
	}
	d.Seq = 1
	if len(earlier) > 0 {
		d.Seq += earlier[len(earlier)-1].Seq
	}
	if err := errors.Join(ctx.Err(), dl.store.Pin(d.Tree, d.Files.From, d.Files.To)); err != nil {
		return err
	}
	dl.beforeStep()
	if err := dl.save(d); err != nil {
		return err
	}
	return dl.execute(ctx, r, d, changes, index)
}

// planCommit sets d.Commit, and returns the update of the index that goes with it, if any.
func (dl *Deliverer) planCommit(ctx context.Context, r *git.Repository, d *delivery, req request) (*indexUpdate, error) {
	ref, err := r.CurrentRef(ctx)
	if err != nil {
		return nil, err
	}
	if d.Mode == modeBranch {
		ref, err = dl.branchFor(ctx, &req)
		if err != nil {
			return nil, err
		}
	}
	c, err := dl.newCommit(ctx, r, ref, req)
	if c == nil || err != nil {
		return nil, err
	}
	c.Ref = ref
	d.Commit = c
	if err := dl.store.Pin(c.Change.From, c.Change.To); err != nil {
		return nil, err
	}
	if d.Mode == modeBranch {
		return nil, dl.aimAtBranch(ctx, c, req)
	}
	c.Flags = req.flags
	index, err := dl.planIndexOf(ctx, r, c)
	if err == nil {
		c.Flags = index.flags
	}
	return index, err
}

func (dl *Deliverer) planIndexOf(ctx context.Context, r *git.Repository, c *commit) (*indexUpdate, error) {
	changes, err := dl.objects.Changes(ctx, c.Change.From, c.Change.To)
	if err != nil {
		return nil, err
	}
	return dl.planIndex(ctx, r, changes, c.Flags)
}

// resume finishes a recorded delivery, of which any part may have been done. If it
// cannot, it rolls the delivery back.
func (dl *Deliverer) resume(ctx context.Context, r *git.Repository, d *delivery) error {
	if d.Commit != nil {
		if reached, err := refContains(ctx, r, d.Commit); err != nil {
			return err
		} else if reached { // the ref moves last
			return dl.finishCommitted(ctx, r, d)
		}
	}
	planned, err := dl.objects.Changes(ctx, d.Files.From, d.Files.To)
	if err != nil {
		return err
	}
	interrupted := []workdir.Patch{{Name: "the interrupted delivery", Changes: planned}}
	left, err := workdir.Merge(ctx, dl.objects, r.Root(), "the files as they are now", interrupted)
	var index *indexUpdate
	if err == nil && d.commitsInCheckout() {
		index, err = dl.planIndexOf(ctx, r, d.Commit) // a person may have staged more since
	}
	if workdir.IsRefusal(err) {
		return cmp.Or(dl.rollBack(ctx, r, d), err)
	} else if err != nil {
		return err
	}
	return dl.execute(ctx, r, d, left, index)
}

// finishCommitted ends a delivery whose ref has moved. The first release updated the
// index after the ref, so its crash may have left that to do.
func (dl *Deliverer) finishCommitted(ctx context.Context, r *git.Repository, d *delivery) error {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	if d.commitsInCheckout() && head == d.Commit.ID {
		index, err := dl.planIndexOf(ctx, r, d.Commit)
		if err == nil {
			err = index.write(ctx, r)
		}
		if err != nil && !workdir.IsRefusal(err) { // a conflicting edit that a person staged stays
			return err
		}
	}
	d.Done = true
	return dl.save(d)
}

// execute takes steps 3 to 5.
func (dl *Deliverer) execute(
	ctx context.Context, r *git.Repository, d *delivery, changes []git.Change, index *indexUpdate,
) error {
	ctx = context.WithoutCancel(ctx)
	err := workdir.WriteWithAccess(ctx, dl.objects, r.Root(), changes, d.Access, dl.beforeStep)
	if err == nil && index != nil {
		dl.beforeStep()
		err = index.write(ctx, r)
	}
	if err == nil && d.Commit != nil {
		dl.beforeStep()
		var reached bool
		reached, err = refContains(ctx, r, d.Commit)
		if err == nil && !reached {
			err = advanceRef(ctx, r, d.Commit, d.Mode == modeCommit)
		}
	}
	if err != nil {
		return cmp.Or(dl.rollBack(ctx, r, d), err)
	}
	dl.beforeStep()
	d.Done = true
	return dl.save(d)
}

// rollBack undoes what an unfinished delivery did to the files and the index, and deletes
// its record. A file is left alone if it has a conflicting edit since, or has been committed.
func (dl *Deliverer) rollBack(ctx context.Context, r *git.Repository, d *delivery) error {
	back, err := dl.objects.Changes(ctx, d.Files.To, d.Files.From)
	if err != nil {
		return err
	}
	var committed map[string]bool
	if d.commitsInCheckout() {
		committed, err = dl.committedSince(ctx, r, d.Commit)
		if err != nil {
			return err
		}
	}
	for _, c := range git.DeletionsFirst(back) {
		_ = os.Remove(filepath.Join(r.Root(), filepath.Dir(c.Path), workdir.TempName)) // if a crash left one
		if committed[c.Path] {
			continue
		}
		changes, err := workdir.Merge(ctx, dl.objects, r.Root(), "", []workdir.Patch{{Changes: []git.Change{c}}})
		if err == nil {
			err = workdir.WriteWithAccess(ctx, dl.objects, r.Root(), changes, d.Access, func() {})
		}
		if err != nil && !workdir.IsRefusal(err) {
			return err
		}
	}
	if d.commitsInCheckout() {
		if err := dl.unstage(ctx, r, d.Commit, committed); err != nil {
			return err
		}
	}
	return os.Remove(dl.deliveryFile(d.Key))
}
