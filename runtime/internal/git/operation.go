package git

import (
	"path/filepath"

	"dzplan/runtime/internal/fsutil"
)

// An Operation is a git command that has stopped and waits for a person.
type Operation struct {
	Name  string // as in "a rebase"
	Abort string // the command that gives it up
}

// operations are told apart by a path in the git directory. The first match counts,
// since a rebase may be in the middle of a merge or a cherry-pick.
var operations = []struct {
	path string
	Operation
}{
	{"rebase-merge", Operation{"a rebase", "git rebase --abort"}},
	{"rebase-apply/applying", Operation{"a `git am`", "git am --abort"}},
	{"rebase-apply", Operation{"a rebase", "git rebase --abort"}},
	{"MERGE_HEAD", Operation{"a merge", "git merge --abort"}},
	{"CHERRY_PICK_HEAD", Operation{"a cherry-pick", "git cherry-pick --abort"}},
	{"REVERT_HEAD", Operation{"a `git revert`", "git revert --abort"}},
	{"sequencer", Operation{"a series of cherry-picks or reverts", "git cherry-pick --quit"}},
	{"BISECT_LOG", Operation{"a bisect", "git bisect reset"}},
}

// OperationUnderWay returns the operation that the checkout is in the middle of, if any.
func (r *Repository) OperationUnderWay() (Operation, bool) {
	for _, o := range operations {
		if fsutil.Exists(filepath.Join(r.GitDir, o.path)) {
			return o.Operation, true
		}
	}
	return Operation{}, false
}
