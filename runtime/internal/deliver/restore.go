package deliver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// restoreDirectory, in a run's, has the run's version of each file that a restore could not merge.
const restoreDirectory = "restore"

// Restore puts a run's missing work back: first the files, then the commits. It merges
// with later edits, and leaves out a file that conflicts with one. Each step is
// either done or not, so after a crash the next Verify finds what is left.
func (dl *Deliverer) Restore(ctx context.Context, order effect.Restore) (result effect.RestoreResult, err error) {
	defer git.ClassifyDiskFull(&err)
	unlock, err := snapshot.LockDeliveries(ctx, dl.checkout(), false)
	if err != nil {
		return result, err
	}
	defer unlock()
	if order.UserWork {
		return refused(result, dl.mergeIntoFiles(ctx, dl.store.Root, snapshot.Changes(order.Missing.Files)))
	}
	if dl.project != nil {
		if err := checkTarget(ctx, dl.project, &effect.Target{}); err != nil {
			return refused(result, asRefusal(err))
		}
	}
	if err := dl.withdrawReverts(); err != nil {
		return result, err
	}
	result.Problems, err = dl.restoreFiles(ctx, order)
	if err != nil || result.Problems != nil { // a commit without its files would look undone
		return refused(result, err)
	}
	for _, apply := range order.Applies {
		if !slices.Contains(order.Missing.Commits, apply.Stage) {
			continue
		}
		restored, err := dl.restoreCommit(ctx, apply)
		if err != nil {
			return refused(result, err)
		}
		result.Commits = append(result.Commits, restored)
	}
	return result, nil
}

// refused adds an error that a person can resolve to the result's problems, and returns any other.
func refused(result effect.RestoreResult, err error) (effect.RestoreResult, error) {
	if failure, ok := errors.AsType[*run.Failure](err); ok && workdir.IsRefusal(err) {
		result.Problems = append(result.Problems, failure.Detail)
		return result, nil
	}
	return result, err
}

// withdrawReverts lets a later revert undo the work again.
func (dl *Deliverer) withdrawReverts() error {
	all, err := dl.deliveries()
	for _, d := range all {
		if err == nil && d.isRevert() && !d.Restored {
			d.Restored = true
			err = dl.save(d)
		}
	}
	for _, d := range all {
		if err == nil && d.Reverted {
			d.Reverted = false
			err = dl.save(d)
		}
	}
	return err
}

func (dl *Deliverer) restoreFiles(ctx context.Context, order effect.Restore) (problems []string, _ error) {
	root := dl.store.Root
	changes := snapshot.Changes(order.Missing.Files)
	err := dl.mergeIntoFiles(ctx, root, changes)
	if !workdir.IsRefusal(err) {
		return nil, err
	}

	unedited, err := dl.uneditedFiles(ctx, order, workdir.TouchedPaths([]workdir.Patch{{Changes: changes}}))
	if err != nil {
		return nil, err
	}
	var conflicts []string
	for _, c := range git.DeletionsFirst(changes) {
		err := dl.mergeIntoFiles(ctx, root, []git.Change{c})
		if now, ok := unedited[c.Path]; ok && workdir.IsRefusal(err) {
			// The run built on work that is not here either, such as an uncommitted edit.
			err = dl.mergeIntoFiles(ctx, root, []git.Change{{Path: c.Path, Old: now, New: c.New}})
		}
		if workdir.IsRefusal(err) {
			conflicts = append(conflicts, strconv.Quote(c.Path))
			err = dl.saveCopy(ctx, c)
		}
		if err != nil {
			return nil, err
		}
	}
	if conflicts == nil {
		return nil, nil
	}
	return []string{fmt.Sprintf("restoring %s would overwrite other edits; merge by hand with the run's version in %s/",
		workdir.JoinLimited(conflicts), filepath.Join(dl.store.RunDir, restoreDirectory))}, nil
}

func (dl *Deliverer) mergeIntoFiles(ctx context.Context, root string, changes []git.Change) error {
	merged, err := workdir.Merge(ctx, dl.objects, root, "the files as they are now",
		[]workdir.Patch{{Name: "the run's work", Changes: changes}})
	if err != nil {
		return err
	}
	atStart, err := dl.store.Access()
	if err != nil {
		return err
	}
	access := workdir.AccessByPath{}
	access.CopyFor(atStart, merged)
	return workdir.WriteWithAccess(ctx, dl.objects, root, merged, access, dl.beforeStep)
}

// uneditedFiles returns those of some files that are absent, or that nobody has changed
// since a commit from before the run. Replacing one loses nothing.
func (dl *Deliverer) uneditedFiles(ctx context.Context, order effect.Restore, paths []string) (map[string]git.Entry, error) {
	onDisk, err := workdir.StoreFiles(ctx, dl.objects, dl.store.Root, paths)
	if err != nil {
		return nil, err
	}
	start, err := dl.commitBeforeRun(ctx, order)
	if err != nil {
		return nil, err
	}
	var atStart map[string]git.Entry
	if start != "" {
		atStart, err = dl.filesAt(ctx, start, paths)
	}
	unedited := map[string]git.Entry{}
	for _, path := range paths {
		if now := onDisk[path]; !now.Exists() || now == atStart[path] {
			unedited[path] = now
		}
	}
	return unedited, err
}

// commitBeforeRun returns the commit at which the run started or, in a clone that
// lacks that one, the newest from before the run. It returns "" if there is none.
func (dl *Deliverer) commitBeforeRun(ctx context.Context, order effect.Restore) (string, error) {
	if dl.project == nil {
		return "", nil
	}
	if order.StartCommit != "" {
		if id, err := dl.project.Resolve(ctx, order.StartCommit+"^{commit}"); id != "" || err != nil {
			return id, err
		}
	}
	head, err := dl.project.Resolve(ctx, "HEAD")
	if head == "" || err != nil {
		return "", err
	}
	return dl.project.Run(ctx, "rev-list", "-1", "--first-parent", fmt.Sprintf("--min-age=%d", order.StartedAt.Unix()), head)
}

// saveCopy stores the new side of a change where a person can read it.
func (dl *Deliverer) saveCopy(ctx context.Context, c git.Change) error {
	if !c.New.Exists() || !filepath.IsLocal(c.Path) {
		return nil
	}
	blobs := dl.objects.Reader(ctx)
	defer blobs.Close()
	file := filepath.Join(dl.store.RunDir, restoreDirectory, c.Path)
	return atomicfile.Create(file, func(f *os.File) error { return blobs.Copy(f, c.New.ID) })
}

// restoreCommit commits an apply's patches again. The files are already in place.
func (dl *Deliverer) restoreCommit(ctx context.Context, apply effect.Landed) (restored effect.RestoredCommit, _ error) {
	d, err := dl.deliveryOf(apply.Stage, apply.Commit)
	if err != nil {
		return restored, err
	}
	c, err := dl.remakeCommit(ctx, d, apply)
	if err != nil {
		return restored, err
	}
	restored = effect.RestoredCommit{Stage: apply.Stage, Commit: c.ID}
	ctx = context.WithoutCancel(ctx)
	if d.Mode == modeBranch {
		err = dl.chooseBranch(ctx, c, "refs/heads/"+apply.Branch)
		restored.Branch = branchName(c.Ref)
	} else {
		err = dl.stageCommit(ctx, c)
	}
	if err != nil {
		return restored, err
	}
	dl.beforeStep()
	d.Commit = c
	if err := errors.Join(dl.store.Pin(c.Change.From, c.Change.To), dl.save(d)); err != nil {
		return restored, err
	}
	dl.beforeStep()
	return restored, advanceRef(ctx, dl.project, c, d.Mode == modeCommit)
}

// deliveryOf returns the record that made a commit or, if a restore was interrupted, the stage's latest.
func (dl *Deliverer) deliveryOf(stage ir.Address, commitID string) (*delivery, error) {
	all, err := dl.deliveries()
	var latest *delivery
	for _, d := range all {
		if d.Stage != stage || d.Commit == nil {
			continue
		}
		if d.Commit.ID == commitID {
			return d, err
		}
		latest = d
	}
	if latest == nil {
		return nil, cmp.Or[error](err, run.Failf(run.PatchConflict, "the run has no record of the commit of %s", stage))
	}
	return latest, err
}

// remakeCommit returns the delivery's own commit if it can still be used, and else a new one on HEAD.
func (dl *Deliverer) remakeCommit(ctx context.Context, d *delivery, apply effect.Landed) (*commit, error) {
	old := *d.Commit
	if id, err := dl.project.Resolve(ctx, old.ID+"^{commit}"); err != nil {
		return nil, err
	} else if id != "" && d.Mode == modeBranch {
		return &old, nil
	}
	object, err := dl.commitObject(ctx, &old)
	if err != nil {
		return nil, err
	}
	patches, err := workdir.ReadPatches(ctx, dl.objects, apply.Patches)
	if err != nil {
		return nil, err
	}
	_, message, _ := strings.Cut(string(object), "\n\n")
	req := request{toCommit: patches, message: cmp.Or(message, fmt.Sprintf("Apply %s of run %s", apply.Stage, dl.store.RunID))}
	req.extends, err = dl.restoredTip(ctx, &old)
	if err != nil {
		return nil, err
	}
	c, err := dl.newCommit(ctx, dl.project, old.Ref, req)
	if err != nil {
		return nil, err
	} else if c == nil {
		return nil, run.Failf(run.PatchConflict, "HEAD already has the change of %s, so there is nothing to commit", apply.Stage)
	}
	c.Flags = old.Flags
	if old.Base != "" && req.extends == nil {
		c.Base = c.Expected
	}
	remade, err := dl.commitObject(ctx, c)
	if err != nil {
		return nil, err
	}
	// With the same tree and parent, keep the id that later stages may have used.
	if treeAndParent, _, _ := bytes.Cut(remade, []byte("author ")); bytes.HasPrefix(object, append(treeAndParent, "author "...)) {
		c.Object = object
		c.ID, err = dl.project.RunWithInput(ctx, string(object), "hash-object", "-w", "-t", "commit", "--stdin")
	}
	return c, err
}

// chooseBranch aims a commit at its old branch, unless that is in use for something else.
func (dl *Deliverer) chooseBranch(ctx context.Context, c *commit, ref string) error {
	c.Ref = ref
	c.Expected = ""
	tip, err := dl.project.Resolve(ctx, ref)
	if tip == c.Parent {
		c.Expected = tip
	} else if err == nil && tip != "" {
		c.Ref, err = dl.unusedBranch(ctx)
	}
	return err
}

// stageCommit aims a commit at what is checked out, and gives the index its change.
func (dl *Deliverer) stageCommit(ctx context.Context, c *commit) (err error) {
	c.Ref, err = dl.project.CurrentRef(ctx)
	if err != nil {
		return err
	}
	index, err := dl.planIndexOf(ctx, dl.project, c)
	if err != nil {
		return err
	}
	return index.write(ctx, dl.project)
}
