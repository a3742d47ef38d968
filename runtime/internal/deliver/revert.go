package deliver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// RevertOptions say what a revert undoes besides the applies.
type RevertOptions struct {
	Steps  []provenance.Step // all that the run did in the project
	All    bool              // also undo what its stages wrote there directly
	Began  time.Time         // when it began
	Target string            // the ref on which it worked, if that is known
	AsOf   history.Seq       // its last fact
}

// Reverted is what a revert did.
type Reverted struct {
	Stages   []ir.Address      // those undone, latest first
	Already  []ir.Address      // those that an earlier revert undid
	Absent   []ir.Address      // those whose change something else has removed
	Files    []effect.FileName // that changed on disk
	Commit   string            // a new one that undoes the run's commits
	Branches []string          // deleted

	Elsewhere []string          // other branches that still have one of the run's commits
	Direct    []effect.FileName // that stages wrote directly, and that All would put back
	Left      []effect.FileName // that All cannot put back
	Saved     string            // a patch file of what All undid
}

// An undoing is one apply or direct write that a revert takes back.
type undoing struct {
	id    string // as in delivery.Reverts
	stage ir.Address
	place int       // among the run's steps
	apply *delivery // nil for a direct write

	inFiles, inCommit []git.Change // that undo it
}

func (d *delivery) id() string { return fmt.Sprint(d.Key, " ", d.Seq) }

func (d *delivery) isRevert() bool { return d.Reverts != nil }

// Revert undoes all that the run's applies did to the project, or nothing. It goes
// by their own records, so it covers one that a crash interrupted. Later edits are
// kept. It refuses where one overlaps, where a branch has been built on, and where
// the change is on another branch or in the stash, and not here.
func (dl *Deliverer) Revert(ctx context.Context, opts RevertOptions) (result Reverted, err error) {
	defer git.ClassifyDiskFull(&err)
	r := dl.checkout()
	unlock, err := snapshot.LockDeliveries(ctx, r, false)
	if err != nil {
		return result, err
	}
	defer unlock()

	if err := dl.finishReverts(ctx, &result); err != nil {
		return Reverted{}, err
	}
	all, err := dl.deliveries()
	if err != nil {
		return Reverted{}, err
	}
	undoings, err := dl.appliesToUndo(ctx, all, opts.Steps, &result)
	if err != nil {
		return Reverted{}, err
	}
	writes, err := dl.writesToUndo(ctx, all, opts, &result)
	if err != nil {
		return Reverted{}, err
	}
	revert := &delivery{Mode: modeTree, AsOf: opts.AsOf}
	if opts.All {
		undoings = append(undoings, writes...)
		slices.SortStableFunc(undoings, func(a, b *undoing) int { return cmp.Compare(b.place, a.place) })
	} else {
		result.Direct = dl.notYetUndone(writes)
	}
	if len(undoings) > 0 {
		if err := dl.undo(ctx, revert, undoings, opts.Target, &result); err != nil {
			return Reverted{}, err
		}
	}
	result.Already = slices.DeleteFunc(result.Already, func(a ir.Address) bool { return slices.Contains(result.Stages, a) })
	result.Elsewhere, err = dl.branchesWithCommits(ctx, all)
	return result, err
}

// checkout returns the project's repository or, outside git, a stand-in that has only its files.
func (dl *Deliverer) checkout() *git.Repository {
	if dl.project != nil {
		return dl.project
	}
	root := dl.store.Root
	return &git.Repository{Runner: git.AsUser(root, dl.store.Environ), CommonDir: filepath.Join(root, workdir.PrivateDir)}
}

// projectApplies returns the applies that reached the project, latest first.
func projectApplies(all []*delivery) []*delivery {
	var applies []*delivery
	for _, d := range slices.Backward(all) {
		if !d.isRevert() && (d.Workspace == "" || d.Mode == modeBranch) {
			applies = append(applies, d)
		}
	}
	return applies
}

// appliesToUndo returns the applies that are in effect here, latest first.
func (dl *Deliverer) appliesToUndo(
	ctx context.Context, all []*delivery, steps []provenance.Step, result *Reverted,
) ([]*undoing, error) {
	var undoings []*undoing
	cameBack := false // the change of the last apply, although that was reverted
	for i, d := range projectApplies(all) {
		if err := dl.store.RequireGit("a revert"); err != nil {
			return nil, err
		}
		u := &undoing{id: d.id(), stage: d.Stage, place: placeOf(d, steps), apply: d}
		var err error
		u.inFiles, err = dl.objects.Changes(ctx, d.Files.To, d.Files.From)
		if err != nil {
			return nil, err
		}
		if d.Commit != nil {
			if err := dl.planCommitUndoing(ctx, u, all); err != nil {
				return nil, err
			}
		}
		uncommitted := d.Commit == nil && len(u.inFiles) > 0
		if d.Reverted && uncommitted && i == 0 {
			cameBack, err = dl.filesHave(ctx, git.Reversed(u.inFiles))
			if err != nil {
				return nil, err
			}
		}
		if d.Reverted && u.inCommit == nil && (!uncommitted || !cameBack) {
			result.Already = append(result.Already, d.Stage)
			continue
		}
		undoings = append(undoings, u)
	}
	return undoings, nil
}

// placeOf returns the place of an apply among the steps.
func placeOf(d *delivery, steps []provenance.Step) (place int) {
	for i, step := range slices.Backward(steps) {
		if !step.Applies || step.Stage != d.Stage {
			continue
		}
		if step.Before == d.Before {
			return i
		}
		place = max(place, i)
	}
	return place
}

// undo plans, records and carries out a revert of undoings, which come latest first.
func (dl *Deliverer) undo(ctx context.Context, revert *delivery, undoings []*undoing, target string, result *Reverted) error {
	req, err := dl.revertRequest(undoings)
	if err != nil {
		return err
	}
	r := dl.checkout()
	changes, err := workdir.Merge(ctx, dl.objects, r.Root(), "the files as they are now", req.toFiles)
	if err != nil {
		return err
	}
	if err := dl.checkNotElsewhere(ctx, undoings, changes, target); err != nil {
		return err
	}
	var applies []*delivery
	for _, u := range undoings {
		revert.Reverts = append(revert.Reverts, u.id)
		if u.apply != nil {
			applies = append(applies, u.apply)
		}
	}
	branches, err := dl.branchesToDelete(ctx, applies)
	if err != nil {
		return err
	}
	interrupted := slices.ContainsFunc(applies, func(d *delivery) bool { return !d.Done })
	if len(changes) == 0 && len(req.toCommit) == 0 && len(branches) == 0 && !interrupted {
		result.Absent = stagesOf(undoings) // nothing is recorded, in case the change comes back
		return nil
	}
	if len(req.toCommit) > 0 {
		revert.Mode = modeCommit
		if err := checkTarget(ctx, r, &effect.Target{}); err != nil {
			return asRefusal(err)
		}
	}
	revert.Stages = stagesOf(undoings)
	undone := snapshot.FileChanges(changes)
	revert.Undone = slices.DeleteFunc(undone, func(f effect.FileChange) bool { return slices.Contains(result.Direct, f.Path) })
	all, err := dl.deliveries()
	if err != nil {
		return err
	}
	revert.Key = "revert-" + recordfile.Digest(fmt.Sprint(len(all), revert.Reverts))[:16]
	if len(applies) < len(undoings) {
		result.Saved, err = dl.savePatch(ctx, revert.Key, git.Reversed(changes))
		if err != nil {
			return err
		}
	}
	if err := dl.deliver(ctx, r, revert, req); err != nil {
		return err
	}
	return dl.completeRevert(ctx, revert, applies, result)
}

func stagesOf(undoings []*undoing) []ir.Address {
	stages := make([]ir.Address, len(undoings))
	for i, u := range undoings {
		stages[i] = u.stage
	}
	return stages
}

func (dl *Deliverer) revertRequest(undoings []*undoing) (req request, err error) {
	req.message = fmt.Sprintf("Revert run %s\n", dl.store.RunID)
	req.flags = flagsByPath{}
	req.access = workdir.AccessByPath{}
	atStart, err := dl.store.Access()
	if err != nil {
		return req, err
	}
	pending := workdir.NameSet(dl.notYetUndone(undoings))
	for _, u := range undoings {
		name := "undoing " + string(u.stage)
		inFiles := slices.DeleteFunc(slices.Clone(u.inFiles), func(c git.Change) bool { return !pending[c.Path] })
		req.toFiles = append(req.toFiles, workdir.Patch{Name: name, Changes: inFiles})
		if u.apply == nil {
			req.access.CopyFor(atStart, inFiles)
			continue
		}
		req.access.CopyFor(u.apply.Access, inFiles)
		if u.inCommit != nil {
			req.toCommit = append(req.toCommit, workdir.Patch{Name: name, Changes: u.inCommit})
			req.message += fmt.Sprintf("\nThis reverts commit %s.", u.apply.Commit.ID)
			maps.Copy(req.flags, u.apply.Commit.Flags)
		}
	}
	return req, nil
}

// notYetUndone returns, sorted, the paths that are not as they were before the oldest
// of some undoings, which come latest first.
func (dl *Deliverer) notYetUndone(undoings []*undoing) []effect.FileName {
	oldest := map[string]git.Entry{}
	for _, u := range undoings {
		for _, c := range u.inFiles {
			oldest[c.Path] = c.New
		}
	}
	var paths []effect.FileName
	for _, path := range slices.Sorted(maps.Keys(oldest)) {
		if now, err := workdir.EntryAt(filepath.Join(dl.store.Root, path)); err != nil || now != oldest[path] {
			paths = append(paths, effect.FileName(path))
		}
	}
	return paths
}

// unfinishedRevert returns the revert that a crash interrupted, if any, and its applies.
func unfinishedRevert(all []*delivery) (revert *delivery, applies []*delivery) {
	for _, d := range all {
		if !d.isRevert() || d.Restored {
			continue
		}
		applies = slices.DeleteFunc(projectApplies(all), func(a *delivery) bool { return !slices.Contains(d.Reverts, a.id()) })
		if !d.Done || slices.ContainsFunc(applies, func(a *delivery) bool { return !a.Reverted }) {
			return d, applies
		}
	}
	return nil, nil
}

// RevertUnfinished reports whether a revert of the run was interrupted.
func (dl *Deliverer) RevertUnfinished() (bool, error) {
	all, err := dl.deliveries()
	revert, _ := unfinishedRevert(all)
	return revert != nil, err
}

// finishReverts finishes an interrupted revert or, if that is no longer possible, rolls it back.
func (dl *Deliverer) finishReverts(ctx context.Context, result *Reverted) error {
	all, err := dl.deliveries()
	revert, applies := unfinishedRevert(all)
	if revert == nil {
		return err
	}
	if !revert.Done {
		if revert.Commit != nil {
			if err := checkTarget(ctx, dl.project, &effect.Target{}); err != nil {
				return asRefusal(err)
			}
		}
		if resumed, err := dl.resumeByKey(ctx, dl.checkout(), revert.Key); resumed == nil || err != nil {
			return err
		}
	}
	return dl.completeRevert(ctx, revert, applies, result)
}

// completeRevert does what follows the delivery of a revert. It may be repeated.
func (dl *Deliverer) completeRevert(ctx context.Context, revert *delivery, applies []*delivery, result *Reverted) error {
	branches, err := dl.branchesToDelete(ctx, applies)
	if err != nil {
		return err
	}
	for _, c := range branches {
		dl.beforeStep()
		if _, err := dl.project.Run(ctx, "update-ref", "-d", c.Ref, c.ID); err != nil {
			return err
		}
		result.Branches = append(result.Branches, branchName(c.Ref))
	}
	for _, d := range applies {
		if !d.Done && d.commitsInCheckout() { // it may have got as far as the index
			committed, err := dl.committedSince(ctx, dl.project, d.Commit)
			if err == nil {
				err = dl.unstage(ctx, dl.project, d.Commit, committed)
			}
			if err != nil {
				return err
			}
		}
		dl.beforeStep()
		d.Reverted = true
		if err := dl.save(d); err != nil {
			return err
		}
		if revert.Stages == nil { // the first release did not record them
			result.Stages = append(result.Stages, d.Stage)
		}
	}
	result.Stages = append(result.Stages, revert.Stages...)
	if revert.Commit != nil {
		result.Commit = revert.Commit.ID
	}
	changes, err := dl.store.Compare(ctx, revert.Files.From, revert.Files.To)
	for _, change := range changes {
		result.Files = append(result.Files, change.Path)
	}
	return err
}

// branchesToDelete returns the commits of the applies' branches that still exist.
func (dl *Deliverer) branchesToDelete(ctx context.Context, applies []*delivery) ([]*commit, error) {
	var branches []*commit
	for _, d := range applies {
		if d.Mode != modeBranch || d.Commit == nil || d.Reverted {
			continue
		}
		if slices.ContainsFunc(applies, func(later *delivery) bool { return later.extends(d) }) {
			continue
		}
		out, err := dl.project.Run(ctx, "for-each-ref", "--format=%(objectname) %(worktreepath)", d.Commit.Ref)
		if err != nil {
			return nil, err
		}
		name := branchName(d.Commit.Ref)
		switch tip, checkout, _ := strings.Cut(out, " "); {
		case tip == "":
		case tip != d.Commit.ID:
			return nil, run.Failf(run.PatchConflict, "the branch %s has moved since the run made it; "+
				"delete it yourself if you mean to; nothing was changed", name)
		case checkout != "":
			return nil, run.Failf(run.PatchConflict,
				"the branch %s is checked out in %q; switch to another first; nothing was changed", name, checkout)
		default:
			branches = append(branches, d.Commit)
		}
	}
	return branches, nil
}

// An UndoneFile is one from which a revert took all of the run's work.
type UndoneFile struct {
	Content effect.Content // until the revert
	AsOf    history.Seq    // the run's last fact then
}

// Undone returns the files that the reverts of the run in runDir have undone.
func Undone(runDir string) (map[effect.FileName]UndoneFile, error) {
	all, err := readDeliveries(runDir)
	undone := map[effect.FileName]UndoneFile{}
	for _, d := range all {
		if !d.Done || d.Restored {
			continue
		}
		for _, f := range d.Undone {
			undone[f.Path] = UndoneFile{Content: f.Before, AsOf: d.AsOf}
		}
	}
	return undone, err
}
