package deliver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
)

func commitOnMain(p projecttest.Project, patch effect.Patch) error {
	order := effect.Apply{Mode: "commit", Patches: []effect.Patch{patch}, Target: &effect.Target{Ref: "refs/heads/main"}}
	_, err := p.Apply(p.T.Context(), "", "land", order)
	return err
}

func TestPersonUsesGitBetweenCrashAndResume(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		commands []string
		staged   string // afterwards
		sample   int    // see forEachStep
	}{
		"commit":     {commands: []string{"add mine", "commit --message=Mine"}, sample: 6},
		"commit all": {commands: []string{"commit --all --message=Mine"}, sample: 3},
		"stage":      {commands: []string{"add mine"}, staged: "mine", sample: 5},
		"unstage":    {commands: []string{"reset --quiet"}, sample: 7},
		"switch":     {commands: []string{"switch --create other"}, sample: 6},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forEachStep(t, 1, c.sample, func(step int) bool {
				p := projecttest.New(t, projecttest.Files{"a": "1", "gone": "x", "mine": "1"})
				patch := p.PatchOf("w", projecttest.Files{"a": "2", "gone": projecttest.Gone, "new": "n"})
				p.Put(projecttest.Files{"mine": "edited"})
				crashed := crashes(p, step, func() { require.NoError(t, commitOnMain(p, patch)) })
				for _, command := range c.commands {
					p.Git(strings.Fields(command)...)
				}

				err := commitOnMain(p.Reopen(), patch)
				if name == "switch" && err != nil {
					require.ErrorAs(t, err, new(*effect.TargetMoved))
					p.Git("switch", "main")
					err = commitOnMain(p.Reopen(), patch)
				}
				require.NoError(t, err, "step %d", step)
				assert.Equal(t, projecttest.Files{"a": "2", "new": "n", "mine": "edited"}, p.Files(), "step %d", step)
				assert.Empty(t, p.Git("diff", "main", "--", "a", "gone", "new"), "step %d", step)
				assert.Equal(t, "a\nmine\nnew", p.Git("ls-tree", "--name-only", "main"), "step %d", step)
				assert.Equal(t, c.staged, p.Git("diff", "--cached", "--name-only"), "step %d", step)
				return crashed
			})
		})
	}
}

func TestSwitchDuringACommitChangesNothing(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	patch := p.PatchOf("w", projecttest.Files{"a": "2"})
	atStep(p, 4, func() { p.Git("switch", "--create", "other") })
	require.ErrorAs(t, commitOnMain(p, patch), new(*effect.TargetMoved))
	assert.Empty(t, p.Git("status", "--porcelain"))
	assert.Equal(t, p.Git("rev-parse", "main"), p.Git("rev-parse", "other"))
}

func TestResumeUpdatesAnIndexThatLagsTheBranch(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	patch := p.PatchOf("w", projecttest.Files{"a": "2"})
	require.True(t, crashes(p, 5, func() { p.MustApply("commit", patch) }))
	require.Equal(t, "2", p.Git("show", "HEAD:a"))
	p.Git("read-tree", "HEAD~")
	p.Reopen().MustApply("commit", patch)
	assert.Empty(t, p.Git("status", "--porcelain"))
}

func TestCommitAndRevertKeepIndexFlags(t *testing.T) {
	t.Parallel()
	files := func(text string) projecttest.Files {
		return projecttest.Files{"-both": text, "assumed": text, "plain": text, "skipped": text}
	}
	p := projecttest.New(t, files(projecttest.NumberedLines()))
	p.Git("update-index", "--skip-worktree", "--", "-both", "skipped")
	p.Git("update-index", "--assume-unchanged", "--", "-both", "assumed")
	private := projecttest.NumberedLines("9", "private")
	p.Put(projecttest.Files{"skipped": private})
	edits := files(projecttest.NumberedLines("1", "one"))
	edits["skipped"] = projecttest.NumberedLines("1", "one", "9", "private")
	patch := p.PatchOf("w", edits)

	keepsFlags := func() { assert.Equal(t, "s -both\nh assumed\nH plain\nS skipped", p.Git("ls-files", "-v")) }
	deliver.SetBeforeStep(p.Deliverer, keepsFlags)
	p.MustApply("commit", patch)
	assert.Equal(t, projecttest.NumberedLines("1", "one"), p.Git("show", ":skipped")+"\n")
	p.MustRevert()
	keepsFlags()
	assert.Equal(t, private, p.Files()["skipped"])
	assert.Empty(t, p.Git("diff", "--cached"))
}
