package deliver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/run"
)

// checkTarget returns a [*effect.TargetMoved] if a commit made now would not end up
// on its target, which may be nil.
func checkTarget(ctx context.Context, r *git.Repository, target *effect.Target) error {
	if target == nil {
		return nil
	}
	if operation, ok := r.OperationUnderWay(); ok {
		return &effect.TargetMoved{
			Detail: fmt.Sprintf("%s is under way; finish it, or run `%s`", operation.Name, operation.Abort),
		}
	}
	if unmerged, err := r.Run(ctx, "ls-files", "--unmerged"); err != nil {
		return err
	} else if unmerged != "" {
		return &effect.TargetMoved{Detail: "git has unresolved conflicts; resolve those that `git status` lists, and `git add` them"}
	}
	current, err := r.CurrentRef(ctx)
	if err != nil || target.Ref == "" || current == target.Ref {
		return err
	}
	detail := fmt.Sprintf("the run commits on %s, but %s is checked out", describeRef(target.Ref), describeRef(current))
	if tip, err := r.Resolve(ctx, target.Ref); err != nil {
		return err
	} else if tip != "" && target.Ref != detached {
		detail += fmt.Sprintf("; `git switch %s` goes back", branchName(target.Ref))
	}
	return &effect.TargetMoved{Detail: detail, Ref: current}
}

// asRefusal turns a moved target into the failure of a revert, which cannot pause.
func asRefusal(err error) error {
	if moved, ok := errors.AsType[*effect.TargetMoved](err); ok {
		return run.Failf(run.TargetMoved, "%s, then revert again; nothing was changed", moved.Detail)
	}
	return err
}

// detached is the ref of a checkout that is on no branch.
const detached = "HEAD"

func branchName(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

func describeRef(ref string) string {
	if ref == detached {
		return "a detached HEAD"
	}
	return "the branch " + branchName(ref)
}
