package deliver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// Reverted is what a revert did.
type Reverted struct {
	Stages   []ir.Address      // the applies undone, latest first
	Already  []ir.Address      // those that an earlier revert undid
	Files    []effect.FileName // that changed on disk
	Commit   string            // a new one that undoes the run's commits
	Branches []string          // deleted
}

// Revert undoes all that the run's applies did to the project, or nothing. It goes
// by their own records, so it covers one that a crash interrupted. Later edits are
// kept; where one overlaps, or a branch has been built on, it refuses.
func (dl *Deliverer) Revert(ctx context.Context) (result Reverted, err error) {
	defer git.ClassifyDiskFull(&err)
	all, err := dl.deliveries()
	if err != nil || len(all) == 0 {
		return result, err
	}
	if err := dl.store.RequireGit("a revert"); err != nil {
		return result, err
	}
	unlock, err := snapshot.LockDeliveries(ctx, dl.project, false)
	if err != nil {
		return result, err
	}
	defer unlock()

	var applies []*delivery
	revert := &delivery{Mode: modeTree}
	for _, d := range slices.Backward(all) {
		switch {
		case d.Reverts != nil, d.Workspace != "" && d.Mode != modeBranch:
		case d.Reverted:
			result.Already = append(result.Already, d.Stage)
		default:
			applies = append(applies, d)
			result.Stages = append(result.Stages, d.Stage)
			revert.Reverts = append(revert.Reverts, fmt.Sprint(d.Key, " ", d.Seq))
		}
	}
	if len(applies) == 0 {
		return result, nil
	}
	branches, err := dl.branchesToDelete(ctx, applies)
	if err != nil {
		return Reverted{}, err
	}
	revert.Key = "revert-" + recordfile.Digest(strings.Join(revert.Reverts, "\n"))[:16]
	revert, err = dl.undo(ctx, revert, applies)
	if err != nil {
		return Reverted{}, err
	}
	for _, c := range branches {
		dl.beforeStep()
		if _, err := dl.project.Run(ctx, "update-ref", "-d", c.Ref, c.ID); err != nil {
			return Reverted{}, err
		}
		result.Branches = append(result.Branches, strings.TrimPrefix(c.Ref, "refs/heads/"))
	}
	for _, d := range applies {
		dl.beforeStep()
		d.Reverted = true
		if err := dl.save(d); err != nil {
			return Reverted{}, err
		}
	}
	if revert.Commit != nil {
		result.Commit = revert.Commit.ID
	}
	changes, err := dl.store.Compare(ctx, revert.Files.From, revert.Files.To)
	for _, change := range changes {
		result.Files = append(result.Files, change.Path)
	}
	return result, err
}

// undo delivers the reverse of applies, which come latest first.
func (dl *Deliverer) undo(ctx context.Context, revert *delivery, applies []*delivery) (*delivery, error) {
	if earlier, err := dl.resumeByKey(ctx, dl.project, revert.Key); earlier != nil || err != nil {
		return earlier, err
	}
	var toFiles, toCommit []workdir.Patch
	message := fmt.Sprintf("Revert run %s\n", dl.store.RunID)
	for _, d := range applies {
		name := "undoing " + string(d.Stage)
		changes, err := dl.objects.Changes(ctx, d.Files.To, d.Files.From)
		if err != nil {
			return nil, err
		}
		toFiles = append(toFiles, workdir.Patch{Name: name, Changes: changes})
		if d.Mode != modeCommit || d.Commit == nil {
			continue
		}
		changes, err = dl.objects.Changes(ctx, d.Commit.Change.To, d.Commit.Change.From)
		if err != nil {
			return nil, err
		}
		revert.Mode = modeCommit
		toCommit = append(toCommit, workdir.Patch{Name: name, Changes: changes})
		message += fmt.Sprintf("\nThis reverts commit %s.", d.Commit.ID)
	}
	return revert, dl.deliver(ctx, dl.project, revert, request{toFiles: toFiles, toCommit: toCommit, message: message})
}

// branchesToDelete returns the commits of the applies' branches that still exist.
func (dl *Deliverer) branchesToDelete(ctx context.Context, applies []*delivery) ([]*commit, error) {
	var branches []*commit
	for _, d := range applies {
		if d.Mode != modeBranch || d.Commit == nil {
			continue
		}
		out, err := dl.project.Run(ctx, "for-each-ref", "--format=%(objectname) %(worktreepath)", d.Commit.Ref)
		if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(d.Commit.Ref, "refs/heads/")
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
