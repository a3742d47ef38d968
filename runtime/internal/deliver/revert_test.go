package deliver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/run"
)

func TestRevertKeepsUnrelatedEditsAndRefusesOthers(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"poem": projecttest.NumberedLines(), "old": "x"})
	first := p.PatchOf("a", projecttest.Files{"poem": projecttest.NumberedLines("1", "one"), "old": projecttest.Gone})
	p.MustApply("tree", first)
	p.MustApply("tree", p.PatchOf("b", projecttest.Files{"poem": projecttest.NumberedLines("1", "ONE"), "dir/new": "y"}))

	p.Put(projecttest.Files{"poem": projecttest.NumberedLines("1", "ONE", "9", "nine"), "old": "mine"})
	before := p.Files()
	_, err := p.Revert(t.Context(), deliver.RevertOptions{})
	projecttest.RequireRefusal(t, err, run.PatchConflict, "undoing land", `"old"`)
	assert.Equal(t, before, p.Files())

	p.Put(projecttest.Files{"old": projecttest.Gone})
	assert.Len(t, p.MustRevert().Files, 3)
	assert.Equal(t, projecttest.Files{"poem": projecttest.NumberedLines("9", "nine"), "old": "x"}, p.Files())
	assert.Equal(t, deliver.Reverted{Already: []ir.Address{"land", "land"}}, p.MustRevert())

	p.MustApply("tree", first)
	assert.Equal(t, projecttest.Files{"poem": projecttest.NumberedLines("1", "one", "9", "nine")}, p.Files(),
		"a reverted apply can be redone")
}

func TestRevertOfACommitIsANewCommit(t *testing.T) {
	t.Parallel()
	forEachStep(t, 1, 4, func(step int) bool {
		p := projecttest.New(t, projecttest.Files{"a": "1"})
		applied := p.MustApply("commit", p.PatchOf("w", projecttest.Files{"a": "2"}))
		p.Put(projecttest.Files{"later": "l"})
		p.Git("add", "later")
		p.Git("commit", "--message=Later")
		p.Put(projecttest.Files{"later": "dirty"})

		crashed := crashes(p, step, func() { p.MustRevert() })
		p.Reopen().MustRevert()
		assert.Equal(t, "Revert run r1\nLater\nApply land of run r1", p.Git("log", "-3", "--format=%s"), "step %d", step)
		assert.Contains(t, p.Git("log", "-1"), "This reverts commit "+applied.Commit+".")
		assert.Equal(t, projecttest.Files{"a": "1", "later": "dirty"}, p.Files())
		assert.Equal(t, "M later", p.Git("status", "--porcelain"))
		return crashed
	})
}

func TestRevertOfAnInterruptedApply(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"tree", "commit", "branch"} {
		forEachStep(t, 1, 3, func(step int) bool {
			p := projecttest.New(t, projecttest.Files{"a": "1", "b": "1"})
			patch := p.PatchOf("w", projecttest.Files{"a": "2", "b": "2"})
			crashed := crashes(p, step, func() { p.MustApply(mode, patch) })
			p.Reopen().MustRevert()
			assert.Equal(t, projecttest.Files{"a": "1", "b": "1"}, p.Files(), "%s, step %d", mode, step)
			assert.Empty(t, p.Git("status", "--porcelain"), "%s, step %d", mode, step)
			assert.Equal(t, "* main", p.Git("branch"))
			return crashed
		})
	}
}

func TestRevertDeletesABranchThatNobodyUses(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	applied := p.MustApply("branch", p.PatchOf("w", projecttest.Files{"a": "2"}))
	p.Git("switch", applied.Branch)
	_, err := p.Revert(t.Context(), deliver.RevertOptions{})
	projecttest.RequireRefusal(t, err, run.PatchConflict, "checked out")
	p.Git("commit", "--allow-empty", "--message=Mine")
	p.Git("switch", "main")
	_, err = p.Revert(t.Context(), deliver.RevertOptions{})
	projecttest.RequireRefusal(t, err, run.PatchConflict, "has moved")

	p.Git("branch", "--force", applied.Branch, applied.Commit)
	assert.Equal(t, []string{"dzplan/r1"}, p.MustRevert().Branches)
	assert.Equal(t, "* main", p.Git("branch"))
}

func TestRevertOnAnotherBranch(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	p.Git("switch", "--create", "feature")
	p.MustApply("commit", p.PatchOf("w", projecttest.Files{"a": "2"}))
	p.Git("switch", "main")
	_, err := p.Revert(t.Context(), deliver.RevertOptions{})
	projecttest.RequireRefusal(t, err, run.TargetMoved, "git switch feature")

	p.Git("merge", "feature")
	assert.Equal(t, []string{"feature"}, p.MustRevert().Elsewhere)
	assert.Equal(t, "1", p.Git("show", "main:a"))
	assert.Empty(t, p.MustRevert().Stages)

	p.Git("switch", "feature")
	assert.Empty(t, p.MustRevert().Elsewhere)
	assert.Equal(t, "1", p.Git("show", "feature:a"))
	assert.Empty(t, p.Git("status", "--porcelain"))
}

func TestRevertOfAMergedBranchUndoesTheMerge(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	applied := p.MustApply("branch", p.PatchOf("w", projecttest.Files{"a": "2"}))
	p.Git("merge", applied.Branch)
	p.MustRevert()
	assert.Equal(t, "1", p.Git("show", "HEAD:a"))
	assert.Empty(t, p.Git("status", "--porcelain"))
	assert.Equal(t, "* main", p.Git("branch"))
}

func TestRevertOfAChangeThatWasPutAway(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	p.MustApply("tree", p.PatchOf("w", projecttest.Files{"a": "2"}))
	p.Git("stash")
	_, err := p.Revert(t.Context(), deliver.RevertOptions{})
	projecttest.RequireRefusal(t, err, run.TargetMoved, "git stash pop stash@{0}")

	p.Git("stash", "branch", "other")
	p.Git("commit", "--all", "--message=Mine")
	p.Git("switch", "main")
	_, err = p.Revert(t.Context(), deliver.RevertOptions{})
	projecttest.RequireRefusal(t, err, run.TargetMoved, "git switch other")

	p.Git("branch", "-D", "other")
	assert.Equal(t, deliver.Reverted{Absent: []ir.Address{"land"}}, p.MustRevert())
	for range 2 { // also after it has been reverted
		p.Put(projecttest.Files{"a": "2"})
		p.MustRevert()
		assert.Equal(t, projecttest.Files{"a": "1"}, p.Files())
	}
}

func TestInterruptedRevertIsKnown(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"tree", "branch"} {
		forEachStep(t, 2, 2, func(step int) bool { // nothing is recorded before the first
			p := projecttest.New(t, projecttest.Files{"a": "1", "b": "1"})
			p.MustApply(mode, p.PatchOf("w", projecttest.Files{"a": "2", "b": "2"}))
			crashed := crashes(p, step, func() { p.MustRevert() })
			unfinished, err := p.RevertUnfinished()
			require.NoError(t, err)
			assert.Equal(t, crashed, unfinished, "%s, step %d", mode, step)

			p.Reopen().MustRevert()
			unfinished, err = p.RevertUnfinished()
			require.NoError(t, err)
			assert.False(t, unfinished)
			assert.Equal(t, projecttest.Files{"a": "1", "b": "1"}, p.Files())
			assert.Equal(t, "* main", p.Git("branch"))
			return crashed
		})
	}
}
