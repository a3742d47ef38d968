package deliver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
)

func TestRepeatedApplyNoticesWhatWasRemovedMeanwhile(t *testing.T) {
	t.Parallel()
	want := projecttest.Files{"a": "2", "new": "n"}
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	patch := p.PatchOf("w", want)
	p.MustApply("tree", patch)
	p.Git("stash") // which leaves the new file
	p.MustApply("tree", patch)
	assert.Equal(t, want, p.Files())

	p = projecttest.New(t, projecttest.Files{"a": "1"})
	patch = p.PatchOf("w", want)
	require.NoError(t, commitOnMain(p, patch))
	p.Git("switch", "--create", "other", "HEAD~")
	require.ErrorAs(t, commitOnMain(p, patch), new(*effect.TargetMoved))
	p.MustApply("commit", patch)
	assert.Equal(t, want, p.Files())
	assert.Empty(t, p.Git("status", "--porcelain"))
}

func TestRestoreSurvivesACrashAtEachStep(t *testing.T) {
	t.Parallel()
	forEachStep(t, 1, 2, func(step int) bool {
		want := projecttest.Files{"a": "2", "new": "n"}
		p := projecttest.New(t, projecttest.Files{"a": "1"})
		patch := p.PatchOf("w", want)
		applied, err := p.Apply(t.Context(), "", "land", effect.Apply{Mode: "commit", Patches: []effect.Patch{patch}})
		require.NoError(t, err)
		changes, err := p.Compare(t.Context(), patch.Base, patch.Tree)
		require.NoError(t, err)
		work := effect.Verify{Applies: []effect.Landed{{Stage: "land", Patches: []effect.Patch{patch}, Commit: applied.Commit}}}
		for _, c := range changes {
			work.Files = append(work.Files, effect.WrittenFile{Path: c.Path, Edits: []effect.Edit{{Before: c.Before, After: c.After}}})
		}
		restore := func(p projecttest.Project) {
			missing, err := p.Verify(t.Context(), work)
			require.NoError(t, err)
			result, err := p.Restore(t.Context(), effect.Restore{Missing: missing, Applies: work.Applies})
			require.NoError(t, err)
			require.Empty(t, result.Problems)
		}

		p.Git("reset", "--hard", "HEAD~")
		crashed := crashes(p, step, func() { restore(p) })
		restore(p.Reopen())
		assert.Equal(t, want, p.Files(), "step %d", step)
		assert.Equal(t, applied.Commit, p.Git("rev-parse", "HEAD"), "step %d", step)
		assert.Empty(t, p.Git("status", "--porcelain"), "step %d", step)
		return crashed
	})
}
