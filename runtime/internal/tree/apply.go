package tree

// A delivery, which is an apply or a revert, holds the repository's lock and goes:
//
//  1. Plan: merge in memory, and make the commit without moving any ref.
//  2. Record the plan in the run's directory.
//  3. Replace the files, one at a time.
//  4. Move the ref from its expected value, then bring the index into line.
//  5. Record that it is done.
//
// Steps 3 and 4 look before they act, so after a crash they are simply taken
// again from the record. If either is refused, the files are put back.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// The modes of an apply, but for "tree".
const (
	modeCommit = "commit"
	modeBranch = "branch"
)

const deliveriesDirectory = "deliveries"

// A Deliverer applies and reverts the patches of one run. It is safe for concurrent use.
type Deliverer struct {
	store   *Store
	objects objects
	project *repository // nil outside git

	// beforeStep lets a test crash or edit files at each step of a delivery.
	beforeStep func()
}

// New returns the Deliverer of the run that a store serves.
func New(store *Store) *Deliverer {
	return &Deliverer{store: store, objects: store.Objects(), project: store.Project(), beforeStep: func() {}}
}

// Applied is what an apply did.
type Applied struct {
	Before, Tree   effect.Tree
	Changed        []effect.FileName // the files that the patches touch
	Commit, Branch string            // empty if there was nothing to commit
}

// A delivery is the record of one.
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

	Reverts  []string `json:"reverts,omitempty"` // a revert's: the keys of the applies
	Done     bool     `json:"done,omitempty"`
	Reverted bool     `json:"reverted,omitempty"`
}

func (dl *Deliverer) deliveryFile(key string) string {
	return filepath.Join(dl.store.RunDir, deliveriesDirectory, key+".json")
}

func (dl *Deliverer) save(d *delivery) error { return writeRecord(dl.deliveryFile(d.Key), d) }

// deliveries returns the run's records, oldest first.
func (dl *Deliverer) deliveries() ([]*delivery, error) {
	all, err := readRecords[delivery](filepath.Join(dl.store.RunDir, deliveriesDirectory))
	slices.SortFunc(all, func(a, b *delivery) int { return cmp.Compare(a.Seq, b.Seq) })
	return all, err
}

// Apply lands patches on a workspace as it is now, all or none. The same order for
// the same stage gives the same result and lands nothing more, unless what it
// landed has been taken away again.
func (dl *Deliverer) Apply(ctx context.Context, workspace, stage ir.Address, order effect.Apply) (_ Applied, err error) {
	defer classify(&err)
	if err := dl.store.needGit("an apply"); err != nil {
		return Applied{}, err
	}
	patches, err := dl.objects.readPatches(ctx, order.Patches)
	if err != nil {
		return Applied{}, err
	}
	if err := checkProtected(patches, order.Protect); err != nil {
		return Applied{}, err
	}
	r, err := dl.store.repositoryOf(workspace)
	if err != nil {
		return Applied{}, err
	}
	if order.Mode == modeBranch {
		r = dl.project // a branch in a workspace would go with it
	}
	unlock, err := r.lockDeliveries(ctx, false)
	if err != nil {
		return Applied{}, err
	}
	defer unlock()

	identity, _ := json.Marshal([]any{workspace, stage, order.Mode, order.Patches}) // plain data
	key := fmt.Sprintf("%.40s-%.16s", plain(string(stage)), digest(string(identity)))
	d, err := dl.takeUp(ctx, r, key)
	if err != nil {
		return Applied{}, err
	}
	if d == nil {
		d = &delivery{Key: key, Stage: stage, Workspace: workspace, Mode: order.Mode}
		message := cmp.Or(strings.TrimSpace(order.Message), fmt.Sprintf("Apply %s of run %s", stage, dl.store.RunID))
		if err := dl.deliver(ctx, r, d, patches, patches, message); err != nil {
			return Applied{}, err
		}
	}
	result := Applied{Before: d.Before, Tree: d.Tree}
	for _, name := range touched(patches) {
		result.Changed = append(result.Changed, effect.FileName(name))
	}
	if d.Commit != nil {
		result.Commit = d.Commit.ID
		if d.Mode == modeBranch {
			result.Branch = strings.TrimPrefix(d.Commit.Ref, "refs/heads/")
		}
	}
	return result, nil
}

func checkProtected(patches []patch, protect []string) error {
	for _, p := range patches {
		var names []string
		for _, c := range p.changes {
			if glob.Match(protect, c.path) {
				names = append(names, fmt.Sprintf("%q", c.path))
			}
		}
		if len(names) > 0 {
			return run.Failf(run.ProtectedPath, "%s touches the protected %s; nothing was changed", p.name, listed(names))
		}
	}
	return nil
}

// takeUp finishes an earlier delivery with this key and returns it. It returns nil
// if there was none, or if nothing of it is left and it must be planned afresh.
func (dl *Deliverer) takeUp(ctx context.Context, r *repository, key string) (*delivery, error) {
	d, err := readRecord[delivery](dl.deliveryFile(key))
	if d == nil || d.Reverted {
		return nil, err
	}
	if d.Commit != nil {
		if held, err := r.holds(ctx, d.Commit); err != nil {
			return nil, err
		} else if !held && d.Done {
			return nil, nil
		}
	}
	if !d.Done {
		if err := dl.carryOut(ctx, r, d); err == nil || exists(dl.deliveryFile(key)) {
			return d, err
		}
		return nil, nil // it was withdrawn, since the target has moved
	}
	changes, err := dl.objects.changes(ctx, d.Files.From, d.Files.To)
	if err != nil {
		return nil, err
	}
	remains := func(c change) bool {
		now, err := entryAt(filepath.Join(r.root(), c.path))
		return err != nil || now != c.old
	}
	if d.Commit == nil && len(changes) > 0 && !slices.ContainsFunc(changes, remains) {
		return nil, nil
	}
	return d, nil
}

// deliver plans a delivery of some patches to the files and some to a commit, as
// far as its mode calls for each, records it, and carries it out.
func (dl *Deliverer) deliver(ctx context.Context, r *repository, d *delivery, toFiles, toCommit []patch, message string) (err error) {
	if d.Mode == modeBranch {
		toFiles = nil
	}
	changes, err := dl.objects.merge(ctx, r.root(), "the files as they are now", toFiles)
	if err != nil {
		return err
	}
	now, err := dl.store.Snapshot(ctx, d.Workspace)
	if err != nil {
		return err
	}
	d.Before = now
	if d.Tree, err = dl.objects.edit(ctx, now, changes); err != nil {
		return err
	}
	if d.Files.From, d.Files.To, err = dl.objects.sides(ctx, changes); err != nil {
		return err
	}
	if d.Mode == modeCommit || d.Mode == modeBranch {
		if err := dl.planCommit(ctx, r, d, toCommit, message); err != nil {
			return err
		}
	}
	earlier, err := dl.deliveries()
	if err != nil {
		return err
	}
	if d.Seq = 1; len(earlier) > 0 {
		d.Seq += earlier[len(earlier)-1].Seq
	}
	if err := errors.Join(ctx.Err(), dl.store.pin(d.Tree, d.Files.From, d.Files.To)); err != nil {
		return err
	}
	dl.beforeStep()
	if err := dl.save(d); err != nil {
		return err
	}
	return dl.land(ctx, r, d, changes)
}

func (dl *Deliverer) planCommit(ctx context.Context, r *repository, d *delivery, patches []patch, message string) (err error) {
	ref, err := r.currentRef(ctx)
	if err != nil {
		return err
	}
	c, err := dl.newCommit(ctx, r, patches, message)
	if c == nil || err != nil {
		return err
	}
	if d.Commit, c.Ref = c, ref; d.Mode == modeBranch {
		c.Expected = ""
		c.Ref, err = dl.freeBranch(ctx)
	} else {
		err = dl.planIndex(ctx, r, c)
	}
	return cmp.Or(err, dl.store.pin(c.Change.From, c.Change.To))
}

// carryOut takes up a recorded delivery, of which any part may have been done.
func (dl *Deliverer) carryOut(ctx context.Context, r *repository, d *delivery) error {
	planned, err := dl.objects.changes(ctx, d.Files.From, d.Files.To)
	if err != nil {
		return err
	}
	if d.Commit != nil {
		if held, err := r.holds(ctx, d.Commit); err != nil {
			return err
		} else if held { // the ref moves after the last file
			return dl.land(ctx, r, d, nil)
		}
	}
	left, err := dl.objects.merge(ctx, r.root(), "the files as they are now", []patch{{"the interrupted delivery", planned}})
	if isRefusal(err) {
		return cmp.Or(dl.withdraw(ctx, r, d), err)
	} else if err != nil {
		return err
	}
	return dl.land(ctx, r, d, left)
}

// land takes steps 3 to 5.
func (dl *Deliverer) land(ctx context.Context, r *repository, d *delivery, changes []change) error {
	ctx = context.WithoutCancel(ctx)
	err := dl.objects.write(ctx, r.root(), changes, dl.beforeStep)
	if err == nil && d.Commit != nil {
		dl.beforeStep()
		var held bool
		if held, err = r.holds(ctx, d.Commit); err == nil && !held {
			err = r.advance(ctx, d.Commit, d.Mode == modeCommit)
		}
	}
	if err != nil {
		return cmp.Or(dl.withdraw(ctx, r, d), err)
	}
	if d.Commit != nil {
		dl.beforeStep()
		if err := r.updateIndex(ctx, d.Commit); err != nil {
			return err
		}
	}
	dl.beforeStep()
	d.Done = true
	return dl.save(d)
}

// withdraw takes back as much of an unfinished delivery as reached the files, and
// forgets it. A file that somebody has since made their own is left to them.
func (dl *Deliverer) withdraw(ctx context.Context, r *repository, d *delivery) error {
	back, err := dl.objects.changes(ctx, d.Files.To, d.Files.From)
	if err != nil {
		return err
	}
	for _, c := range deletionsFirst(back) {
		_ = os.Remove(filepath.Join(r.root(), filepath.Dir(c.path), halfWritten)) // if a crash left one
		changes, err := dl.objects.merge(ctx, r.root(), "", []patch{{changes: []change{c}}})
		if err == nil {
			err = dl.objects.write(ctx, r.root(), changes, func() {})
		}
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	return os.Remove(dl.deliveryFile(d.Key))
}
