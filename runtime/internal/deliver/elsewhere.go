package deliver

// A revert acts on what is checked out. These functions find out whether the run's
// change is there, or on another branch or in the stash.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// planCommitUndoing sets u.inCommit if HEAD has the change of u's commit. It refuses
// if HEAD does not and another branch does.
func (dl *Deliverer) planCommitUndoing(ctx context.Context, u *undoing, all []*delivery) error {
	d := u.apply
	back, err := dl.objects.Changes(ctx, d.Commit.Change.To, d.Commit.Change.From)
	if err != nil {
		return err
	}
	descends, err := descendsFrom(ctx, dl.project, "HEAD", d.Commit)
	if err != nil {
		return err
	}
	if d.Reverted || d.Mode == modeBranch {
		// It is undone again only on a branch that has merged it, or forked from it.
		if stands, err := dl.standsOn(ctx, "HEAD", d, all); err != nil {
			return err
		} else if stands {
			u.inCommit = back
			if d.Mode == modeBranch {
				u.inFiles = back
			}
		}
		if d.Reverted || descends {
			return nil
		}
	}
	conflicts := false
	if d.Mode != modeBranch {
		undone, err := dl.lacks(ctx, dl.project, "HEAD", back)
		conflicts = workdir.IsRefusal(err)
		if err != nil && !conflicts {
			return err
		}
		if len(undone) > 0 || conflicts && descends {
			u.inCommit = back
			return nil
		}
	}
	branches, err := dl.branchesWith(ctx, d, all)
	if err != nil {
		return err
	}
	if len(branches) > 0 && !descends {
		return notHere(fmt.Sprintf("the commit of %s is on the branch %s", d.Stage, branches[0]), "git switch "+branches[0])
	}
	if conflicts { // perhaps a rebased copy of the commit, with later edits
		u.inCommit = back
	}
	return nil
}

func notHere(where, command string) error {
	return run.Failf(run.TargetMoved, "%s, and not here; run `%s`, then revert again; nothing was changed", where, command)
}

// standsOn reports whether a ref has an apply's commit, and nothing has undone it there.
func (dl *Deliverer) standsOn(ctx context.Context, ref string, d *delivery, all []*delivery) (bool, error) {
	if descends, err := descendsFrom(ctx, dl.project, ref, d.Commit); !descends {
		return false, err
	}
	for _, revert := range all {
		if revert.Commit == nil || !slices.Contains(revert.Reverts, d.id()) {
			continue
		}
		if undone, err := descendsFrom(ctx, dl.project, ref, revert.Commit); undone || err != nil {
			return false, err
		}
	}
	back, err := dl.objects.Changes(ctx, d.Commit.Change.To, d.Commit.Change.From)
	if err != nil {
		return false, err
	}
	undone, err := dl.lacks(ctx, dl.project, ref, back)
	if workdir.IsRefusal(err) { // it has been edited further
		return true, nil
	}
	return len(undone) > 0, err
}

// branchesWith returns the branches on which an apply's commit stands, but for the
// one that the apply made. The branch on which it committed comes first.
func (dl *Deliverer) branchesWith(ctx context.Context, d *delivery, all []*delivery) ([]string, error) {
	var branches []string
	if d.Mode == modeCommit && d.Commit.Ref != detached && !d.Reverted {
		// A rebase may have replaced the commit there.
		if has, err := dl.hasChange(ctx, d.Commit.Ref, d.Commit.Change); err != nil {
			return nil, err
		} else if has {
			branches = append(branches, branchName(d.Commit.Ref))
		}
	}
	refs, err := dl.refsContaining(ctx, d.Commit, "refs/heads")
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		if d.Mode == modeBranch && ref == d.Commit.Ref || slices.Contains(branches, branchName(ref)) {
			continue
		}
		if stands, err := dl.standsOn(ctx, ref, d, all); err != nil {
			return nil, err
		} else if stands {
			branches = append(branches, branchName(ref))
		}
	}
	return branches, nil
}

// hasChange reports whether a ref exists and has all of a change.
func (dl *Deliverer) hasChange(ctx context.Context, ref string, change delta) (bool, error) {
	if tip, err := dl.project.Resolve(ctx, ref); tip == "" {
		return false, err
	}
	changes, err := dl.objects.Changes(ctx, change.From, change.To)
	if err != nil {
		return false, err
	}
	missing, err := dl.lacks(ctx, dl.project, ref, changes)
	if workdir.IsRefusal(err) {
		return false, nil
	}
	return len(missing) == 0 && err == nil, err
}

func (dl *Deliverer) refsContaining(ctx context.Context, c *commit, under string) ([]string, error) {
	if id, err := dl.project.Resolve(ctx, c.ID+"^{commit}"); id == "" {
		return nil, err
	}
	out, err := dl.project.Run(ctx, "for-each-ref", "--format=%(refname)", "--contains", c.ID, under)
	return strings.Fields(out), err
}

// branchesWithCommits returns the branches on which any of the run's commits still stands.
func (dl *Deliverer) branchesWithCommits(ctx context.Context, all []*delivery) ([]string, error) {
	var found []string
	for _, d := range projectApplies(all) {
		if d.Commit == nil {
			continue
		}
		branches, err := dl.branchesWith(ctx, d, all)
		if err != nil {
			return nil, err
		}
		found = append(found, branches...)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// checkNotElsewhere refuses a revert if a file that the run left uncommitted needs no
// undoing here only because it was stashed, or committed on another branch.
func (dl *Deliverer) checkNotElsewhere(ctx context.Context, undoings []*undoing, planned []git.Change, target string) error {
	if dl.project == nil {
		return nil
	}
	seen := map[string]bool{}
	for _, c := range planned {
		seen[c.Path] = true
	}
	var absent []git.Change
	for _, u := range undoings {
		for _, c := range u.inFiles {
			if !seen[c.Path] && (u.apply == nil || u.apply.Commit == nil) {
				seen[c.Path] = true
				absent = append(absent, git.Change{Path: c.Path, Old: c.New, New: c.Old})
			}
		}
	}
	if len(absent) == 0 {
		return nil
	}
	if err := dl.checkNotOnTarget(ctx, absent, target); err != nil {
		return err
	}
	return dl.checkNotStashed(ctx, absent)
}

// checkNotOnTarget refuses if the run's branch is not checked out, and has some of the changes.
func (dl *Deliverer) checkNotOnTarget(ctx context.Context, changes []git.Change, target string) error {
	current, err := dl.project.CurrentRef(ctx)
	if err != nil || target == "" || target == detached || target == current {
		return err
	}
	if tip, err := dl.project.Resolve(ctx, target); tip == "" {
		return err
	}
	undone, err := dl.lacks(ctx, dl.project, target, git.Reversed(changes))
	if len(undone) == 0 && !workdir.IsRefusal(err) {
		return err
	}
	return notHere("the run's change is on the branch "+branchName(target), "git switch "+branchName(target))
}

// checkNotStashed refuses if a stash entry or another branch has a file exactly as the run left it.
func (dl *Deliverer) checkNotStashed(ctx context.Context, changes []git.Change) error {
	stashes, err := dl.project.Run(ctx, "stash", "list", "--format=%gd")
	if err != nil {
		return err
	}
	branches, err := dl.project.Run(ctx, "for-each-ref", "--format=%(refname)", "--no-merged=HEAD", "refs/heads")
	if err != nil {
		branches = "" // there is no commit yet
	}
	type place struct{ revision, base, where, command string }
	var places []place
	for entry := range strings.FieldsSeq(stashes) {
		places = append(places,
			place{entry, entry + "^", "in " + entry, "git stash pop " + entry},
			place{entry + "^3", "", "in " + entry, "git stash pop " + entry}) // the untracked files
	}
	for ref := range strings.FieldsSeq(branches) {
		if name := branchName(ref); !strings.HasPrefix(name, "dzplan") { // another run may have made the same change
			places = append(places, place{ref, "HEAD", "on the branch " + name, "git switch " + name})
		}
	}
	wanted := map[string]string{}
	for _, c := range changes {
		if c.New.Exists() {
			wanted[dl.project.Prefix+c.Path] = c.New.ID
		}
	}
	for _, p := range places {
		if id, err := dl.project.Resolve(ctx, p.revision); err != nil {
			return err
		} else if id == "" {
			continue
		}
		held, err := git.DiffTrees(ctx, dl.project.Runner, cmp.Or(p.base, string(git.EmptyTree)), p.revision)
		if err != nil {
			return err
		}
		for _, c := range held {
			if c.New.Exists() && wanted[c.Path] == c.New.ID {
				return notHere(fmt.Sprintf("the run's change to %q is %s", c.Path, p.where), p.command)
			}
		}
	}
	return nil
}
