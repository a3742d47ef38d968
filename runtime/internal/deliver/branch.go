package deliver

// A branch that the plan names may get several commits. Each has the tree of the
// branch's base with the apply's patches, and the run's last commit there as its parent.

import (
	"context"
	"maps"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/run"
)

// extends reports whether the delivery's commit follows another's on their branch.
func (d *delivery) extends(earlier *delivery) bool {
	return d.Commit != nil && !d.Reverted && d.Commit.Ref == earlier.Commit.Ref && d.Commit.Parent == earlier.Commit.ID
}

// branchFor returns the ref of a request's branch. It clears req.extends if the branch no longer has that commit.
func (dl *Deliverer) branchFor(ctx context.Context, req *request) (string, error) {
	if req.branch == "" {
		return dl.unusedBranch(ctx)
	}
	ref := "refs/heads/" + req.branch
	valid := !strings.HasPrefix(req.branch, "-") && req.branch != detached && !strings.Contains(req.branch, "\x00")
	var err error
	if valid {
		_, valid, err = dl.project.Query(ctx, "check-ref-format", ref)
	}
	if err != nil {
		return "", err
	}
	if !valid {
		return "", run.Failf(run.BadValue, "git does not allow %q as the name of a branch; write one such as \"fix/login\"", req.branch)
	}
	checkout, err := dl.project.Run(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if err != nil {
		return "", err
	}
	if checkout = strings.TrimSpace(checkout); checkout != "" {
		return "", run.Failf(run.PatchConflict,
			"the branch %s is checked out in %q; switch to another first; nothing was changed", req.branch, checkout)
	}
	if req.extends == nil {
		return ref, nil
	}
	present, err := descendsFrom(ctx, dl.project, ref, &commit{ID: req.extends.Commit})
	if !present {
		req.extends = nil
	}
	return ref, err
}

// aimAtBranch sets the value that a commit expects its branch to have, and refuses a branch that has any other.
func (dl *Deliverer) aimAtBranch(ctx context.Context, c *commit, req request) error {
	if req.branch != "" && req.extends == nil {
		c.Base = c.Expected
	}
	c.Expected = c.Parent
	tip, err := dl.project.Resolve(ctx, c.Ref)
	if err != nil || tip == c.Expected {
		return err
	}
	// A worker that was lost may have pushed the same commit, made at another time.
	ours, err := dl.project.Run(ctx, "rev-parse", c.ID+"^{tree}", c.ID+"^@")
	if err != nil {
		return err
	}
	if theirs, err := dl.project.Run(ctx, "rev-parse", tip+"^{tree}", tip+"^@"); err == nil && theirs == ours {
		c.ID = tip
		return nil
	}
	return run.Failf(run.PatchConflict, "the branch %s exists, and its last commit is not this run's; "+
		"rename or delete it, or name another; nothing was changed", branchName(c.Ref))
}

func (dl *Deliverer) extendBranch(ctx context.Context, ref string, req request) (*commit, error) {
	tip := req.extends
	tree, fromBase, err := dl.mergeInto(ctx, dl.project, tip.Base, "the commit from which the branch began", req.toCommit)
	if err != nil {
		return nil, err
	}
	changes, err := dl.changesSince(ctx, tip.Commit, fromBase)
	if err != nil {
		return nil, err
	}
	c, err := dl.commitTree(ctx, dl.project, draft{ref: ref, parent: tip.Commit, tree: tree, message: req.message}, changes)
	if err != nil {
		return nil, err
	}
	c.Base = tip.Base
	c.Parent = tip.Commit
	return c, nil
}

// changesSince turns changes from a branch's base into changes from one of the run's commits on it, as a revert needs them.
func (dl *Deliverer) changesSince(ctx context.Context, id string, fromBase []git.Change) ([]git.Change, error) {
	all, err := dl.deliveries()
	if err != nil {
		return nil, err
	}
	byPath := map[string]git.Change{} // at first, those that lead back to the base
	for _, d := range slices.Backward(all) {
		if d.Commit == nil || d.Commit.ID != id {
			continue
		}
		id = d.Commit.Parent
		back, err := dl.objects.Changes(ctx, d.Commit.Change.To, d.Commit.Change.From)
		if err != nil {
			return nil, err
		}
		chain(byPath, back)
	}
	chain(byPath, fromBase)
	var changes []git.Change
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if c := byPath[path]; c.Old != c.New {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// chain adds the changes that follow those in byPath.
func chain(byPath map[string]git.Change, next []git.Change) {
	for _, c := range next {
		if earlier, ok := byPath[c.Path]; ok {
			c.Old = earlier.Old
		}
		byPath[c.Path] = c
	}
}

// restoredTip returns what a commit that is made again must extend: the run's commit
// at the tip of its branch. It returns nil if there is none.
func (dl *Deliverer) restoredTip(ctx context.Context, c *commit) (*effect.BranchTip, error) {
	if c.Parent == "" {
		return nil, nil
	}
	tip, err := dl.project.Resolve(ctx, c.Ref)
	if err != nil {
		return nil, err
	}
	all, err := dl.deliveries()
	for _, d := range all {
		if d.Commit != nil && d.Commit.ID == tip {
			return &effect.BranchTip{Commit: tip, Base: d.Commit.Base}, err
		}
	}
	return nil, err
}
