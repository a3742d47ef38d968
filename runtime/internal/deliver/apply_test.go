package deliver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestApplyMergesWithWhatCameSince(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"poem": projecttest.NumberedLines(), "old": "x", "file": "x", "dir/a": "x"})
	first := p.PatchOf("a", projecttest.Files{"poem": projecttest.NumberedLines("1", "one"), "old": projecttest.Gone,
		"file": projecttest.Gone, "file/b": "y", "dir": "z"})
	second := p.PatchOf("b", projecttest.Files{"poem": projecttest.NumberedLines("5", "five"), "run": "#!/bin/sh", "link": "-> poem"})
	p.Put(projecttest.Files{"poem": projecttest.NumberedLines("9", "nine"), "mine": "m"})
	require.NoError(t, os.Chmod(filepath.Join(p.Root, "poem"), 0o600))
	index := p.Git("ls-files", "--stage")

	applied := p.MustApply("tree", first, second)
	want := projecttest.Files{"poem": projecttest.NumberedLines("1", "one", "5", "five", "9", "nine"), "mine": "m",
		"file/b": "y", "dir": "z", "run": "#!/bin/sh", "link": "-> poem"}
	assert.Equal(t, want, p.Files())
	assert.Equal(t, p.MustSnapshot(), applied.Tree)
	assert.Equal(t, index, p.Git("ls-files", "--stage"))
	info, err := os.Stat(filepath.Join(p.Root, "poem"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())

	assert.Equal(t, applied, p.Reopen().MustApply("tree", first, second), "the same order")
	other := projecttest.Open(t, snapshot.Config{Root: p.Root, RunID: "r2"}).MustApply("tree", first, second)
	assert.Equal(t, other.Before, other.Tree, "the same patches from elsewhere")
	assert.Equal(t, want, p.Files())
}

func TestApplyRefusesAndChangesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edits, since projecttest.Files
		reason       run.Reason
		detail       string
	}{
		"same line": {projecttest.Files{"poem": projecttest.NumberedLines("5", "V")},
			projecttest.Files{"poem": projecttest.NumberedLines("5", "five")}, run.PatchConflict,
			`of item[1] conflicts with the files as they are now in "poem"`},
		"other item": {projecttest.Files{"first": "2"}, nil, run.PatchConflict,
			`"first" (also changed by the patch of item[0])`},
		"deleted": {projecttest.Files{"poem": projecttest.NumberedLines("5", "V")},
			projecttest.Files{"poem": projecttest.Gone}, run.PatchConflict, `"poem" (not there)`},
		"binary": {projecttest.Files{"poem": projecttest.NumberedLines("1", "\x00")},
			projecttest.Files{"poem": projecttest.NumberedLines("9", "IX")}, run.PatchConflict, `"poem"`},
		"ignored": {projecttest.Files{"out": "new"},
			projecttest.Files{"out": "precious", ".gitignore": "out"}, run.PatchConflict, "in the way"},
		"in a directory": {projecttest.Files{"out": "new"},
			projecttest.Files{"out/a": "precious", ".gitignore": "out"}, run.PatchConflict, `"out/a" is in the way`},
		"file as directory": {projecttest.Files{"out/a": "new"}, projecttest.Files{"out": "precious"},
			run.PatchConflict, `the file "out"`},
		"new link": {projecttest.Files{"out/a": "new"}, projecttest.Files{"out": "-> dir"}, run.PathEscape, `link "out"`},
		"directory to link": {projecttest.Files{"dir/a": "new"}, projecttest.Files{"dir": "-> moved", "moved/a": "a"},
			run.PathEscape, `link "dir"`},
		"renamed away": {projecttest.Files{"ci/job": projecttest.Gone, "job": "job"}, nil, run.ProtectedPath, `"ci/job"`},
		"renamed into": {projecttest.Files{"poem": projecttest.Gone, "ci/poem": projecttest.NumberedLines()}, nil,
			run.ProtectedPath, `"ci/poem"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := projecttest.New(t, projecttest.Files{"poem": projecttest.NumberedLines(), "dir/a": "a", "ci/job": "job"})
			patches := []effect.Patch{p.PatchOf("item[0]", projecttest.Files{"first": "1"}), p.PatchOf("item[1]", c.edits)}
			p.Put(c.since)
			before := p.Files()
			_, err := p.Apply(t.Context(), "", "land", effect.Apply{Mode: "tree", Patches: patches, Protect: []string{"ci/**"}})
			projecttest.RequireRefusal(t, err, c.reason, c.detail)
			assert.Equal(t, before, p.Files())
		})
	}
}

// atStep does something before the nth step of a delivery.
func atStep(p projecttest.Project, n int, do func()) {
	deliver.SetBeforeStep(p.Deliverer, func() {
		n--
		if n == 0 {
			do()
		}
	})
}

// crashes reports whether deliver got as far as its nth step, and stops it there.
func crashes(p projecttest.Project, n int, deliver func()) (crashed bool) {
	atStep(p, n, func() { crashed = true; panic("crash") })
	defer func() {
		if crashed {
			_ = recover()
		}
	}()
	deliver()
	return false
}

// forEachStep runs a trial for each step from the first, until one has too few steps to crash.
// If tests are sampling, it runs only the trial of the step named by sample.
func forEachStep(t *testing.T, first, sample int, trial func(step int) (crashed bool)) {
	if testenv.Sampling() {
		require.True(t, trial(sample), "there is no step %d", sample)
		return
	}
	step := first
	for trial(step) {
		step++
	}
}

func TestTargetMovesDuringApply(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1", "b": "1", "z": "1"})
	patch := p.PatchOf("w", projecttest.Files{"a": "2", "b": projecttest.Gone, "new/c": "2", "z": "2"})

	atStep(p, 4, func() { p.Put(projecttest.Files{"z": "mine"}) })
	_, err := p.TryApply("tree", patch)
	projecttest.RequireRefusal(t, err, run.PatchConflict, `"z" was changed by something else`)
	assert.Equal(t, projecttest.Files{"a": "1", "b": "1", "z": "mine"}, p.Files())
	assert.NoDirExists(t, filepath.Join(p.Root, "new"))

	p.Put(projecttest.Files{"z": "1"})
	atStep(p, 4, func() { p.Git("commit", "--allow-empty", "--message=Mine") })
	_, err = p.TryApply("commit", patch)
	projecttest.RequireRefusal(t, err, run.PatchConflict, "main moved")
	assert.Equal(t, "Mine", p.Git("log", "-1", "--format=%s"))
	assert.Empty(t, p.Git("status", "--porcelain"))
}

func TestCrashAtEveryStepLandsOnce(t *testing.T) {
	t.Parallel()
	start := projecttest.Files{"poem": projecttest.NumberedLines(), "file": "x"}
	for mode, commits := range map[string]string{"tree": "2", "commit": "3", "branch": "3"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			forEachStep(t, 1, 3, func(step int) bool {
				p := projecttest.New(t, start)
				patch := p.PatchOf("w",
					projecttest.Files{"poem": projecttest.NumberedLines("1", "0\n1"), "file": projecttest.Gone,
						"file/b": "y"})
				crashed := crashes(p, step, func() { p.MustApply(mode, patch) })
				p.Git("gc", "--quiet", "--prune=now")
				applied := p.Reopen().MustApply(mode, patch)

				assert.Equal(t, patch.Base, applied.Before, "step %d", step)
				assert.Equal(t, p.MustSnapshot(), applied.Tree, "step %d", step)
				assert.Equal(t, commits, p.Git("rev-list", "--all", "--count"), "step %d", step)
				if mode != "branch" {
					assert.Equal(t, patch.Tree, applied.Tree, "step %d", step)
				}
				if mode != "tree" {
					assert.Empty(t, p.Git("status", "--porcelain"), "step %d", step)
				}
				return crashed
			})
		})
	}
}

func TestEditBetweenCrashAndResume(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1", "z": "1"})
	patch := p.PatchOf("w", projecttest.Files{"a": "2", "z": "2"})
	require.True(t, crashes(p, 3, func() { p.MustApply("tree", patch) }))
	require.Equal(t, projecttest.Files{"a": "2", "z": "1"}, p.Files())
	p.Put(projecttest.Files{"z": "mine", workdir.TempName: "torn"})

	_, err := p.Reopen().TryApply("tree", patch)
	projecttest.RequireRefusal(t, err, run.PatchConflict, `"z"`)
	assert.Equal(t, projecttest.Files{"a": "1", "z": "mine"}, p.Files())
}

func TestApplyAgainAfterItWasTakenAway(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	patch := p.PatchOf("w", projecttest.Files{"a": "2"})
	for _, mode := range []string{"tree", "tree", "commit", "commit"} {
		head := p.Git("rev-parse", "HEAD")
		p.MustApply(mode, patch)
		assert.Equal(t, projecttest.Files{"a": "2"}, p.Files())
		p.Git("reset", "--hard", head)
	}
}

func TestCommitHoldsOnlyThePatch(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"poem": projecttest.NumberedLines(), "other": "1"})
	p.Put(projecttest.Files{"poem": projecttest.NumberedLines("5", "staged"), "other": "staged"})
	p.Git("add", ".")
	p.Put(projecttest.Files{"poem": projecttest.NumberedLines("5", "staged", "9", "unstaged"), "untracked": "u"})
	testenv.WriteFile(t, filepath.Join(p.Root, ".git/hooks/reference-transaction"), "#!/bin/sh\nexit 1\n")
	patch := p.PatchOf("w", projecttest.Files{"poem": projecttest.NumberedLines("1", "one", "5", "staged", "9",
		"unstaged"), "new": "#!n"})

	applied, err := p.Apply(t.Context(), "", "land",
		effect.Apply{Mode: "commit", Message: "Spell one", Patches: []effect.Patch{patch}})
	require.NoError(t, err)
	assert.Equal(t, applied.Commit+" Test Spell one", p.Git("log", "-1", "--format=%H %an %s"))
	assert.Equal(t, "new\npoem", p.Git("show", "--name-only", "--format="))
	assert.Equal(t, projecttest.NumberedLines("1", "one"), p.Git("show", "HEAD:poem")+"\n")
	assert.Equal(t, projecttest.NumberedLines("1", "one", "5", "staged"), p.Git("show", ":poem")+"\n")
	assert.Equal(t, "M  other\nMM poem\n?? untracked", p.Git("status", "--porcelain"))

	_, err = p.TryApply("commit", p.PatchOf("w", projecttest.Files{"untracked": "changed"}))
	projecttest.RequireRefusal(t, err, run.PatchConflict, "uncommitted work", `"untracked"`)
}

func TestCommitGoesThroughFilters(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"lf": projecttest.NumberedLines(), "crlf": projecttest.NumberedLines(),
		"a.up": "QUIET\n", ".gitattributes": "*.up filter=up -text\n"})
	p.Git("config", "core.autocrlf", "true")
	p.Git("config", "filter.up.clean", "tr a-z A-Z")
	p.Git("config", "filter.up.smudge", "tr A-Z a-z")
	p.Put(projecttest.Files{"crlf": projecttest.Gone, "a.up": projecttest.Gone})
	p.Git("checkout", "crlf", "a.up")
	edits := projecttest.Files{"lf": projecttest.NumberedLines("1", "one"),
		"crlf": projecttest.NumberedLines("1", "one", "\n", "\r\n"), "a.up": "loud\n"}

	p.MustApply("commit", p.PatchOf("w", edits))
	assert.Subset(t, p.Files(), edits)
	assert.Equal(t, projecttest.NumberedLines("1", "one"), p.Git("show", "HEAD:lf")+"\n")
	assert.Equal(t, projecttest.NumberedLines("1", "one"), p.Git("show", "HEAD:crlf")+"\n")
	assert.Equal(t, "LOUD", p.Git("show", "HEAD:a.up"))
	assert.Empty(t, p.Git("status", "--porcelain"))
}

func TestCommitFailsOnAStaleIndexLock(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	p.Put(projecttest.Files{".git/index.lock": ""})
	patch := p.PatchOf("w", projecttest.Files{"a": "2"})
	_, err := p.TryApply("commit", patch)
	require.ErrorContains(t, err, "index.lock")
	assert.Equal(t, projecttest.Files{"a": "1"}, p.Files())
	p.MustApply("tree", patch)
}

func TestBranchLeavesFilesAlone(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	p.Git("branch", "dzplan/r1")
	p.Put(projecttest.Files{"dirty": "d"})
	applied := p.MustApply("branch", p.PatchOf("w", projecttest.Files{"a": "2"}))
	assert.Equal(t, "dzplan/r1-2", applied.Branch)
	assert.Equal(t, applied.Commit, p.Git("rev-parse", applied.Branch))
	assert.Equal(t, "a", p.Git("diff", "--name-only", "main", applied.Branch))
	assert.Equal(t, projecttest.Files{"a": "1", "dirty": "d"}, p.Files())
}

func TestEightRunsAtOnce(t *testing.T) {
	t.Parallel()
	root := projecttest.New(t, projecttest.Files{"a": "1"}).Root
	var runs errgroup.Group
	for i := range 8 {
		p := projecttest.Open(t, snapshot.Config{Root: root, RunID: fmt.Sprint("run", i)})
		runs.Go(func() error {
			_, err := p.TryApply("commit", p.PatchOf("w", projecttest.Files{p.RunID: "done"}))
			return err
		})
	}
	require.NoError(t, runs.Wait())
	assert.Len(t, projecttest.Contents(t, root), 9)
	assert.Equal(t, "10", testenv.Git(t, root, "rev-list", "--count", "HEAD"))
	assert.Empty(t, testenv.Git(t, root, "status", "--porcelain"))
}
