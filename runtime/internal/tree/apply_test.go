package tree

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestApplyMergesWithWhatCameSince(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"poem": poem(), "old": "x", "file": "x", "dir/a": "x"})
	first := p.work("a", files{"poem": poem("1", "one"), "old": gone, "file": gone, "file/b": "y", "dir": "z"})
	second := p.work("b", files{"poem": poem("5", "five"), "run": "#!/bin/sh", "link": "-> poem"})
	p.put(files{"poem": poem("9", "nine"), "mine": "m"})
	require.NoError(t, os.Chmod(filepath.Join(p.Root, "poem"), 0o600))
	index := p.git("ls-files", "--stage")

	applied := p.apply("tree", first, second)
	want := files{"poem": poem("1", "one", "5", "five", "9", "nine"), "mine": "m", "file/b": "y", "dir": "z", "run": "#!/bin/sh", "link": "-> poem"}
	assert.Equal(t, want, p.files())
	assert.Equal(t, p.snapshot(), applied.Tree)
	assert.Equal(t, index, p.git("ls-files", "--stage"))
	info, err := os.Stat(filepath.Join(p.Root, "poem"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())

	assert.Equal(t, applied, p.again().apply("tree", first, second), "the same order")
	other := open(t, Config{Root: p.Root, RunID: "r2"}).apply("tree", first, second)
	assert.Equal(t, other.Before, other.Tree, "the same patches from elsewhere")
	assert.Equal(t, want, p.files())
}

func TestApplyRefusesAndChangesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edits, since files
		reason       run.Reason
		detail       string
	}{
		"same line":         {files{"poem": poem("5", "V")}, files{"poem": poem("5", "five")}, run.PatchConflict, `of item[1] conflicts with the files as they are now in "poem"`},
		"other item":        {files{"first": "2"}, nil, run.PatchConflict, `"first" (also changed by the patch of item[0])`},
		"deleted":           {files{"poem": poem("5", "V")}, files{"poem": gone}, run.PatchConflict, `"poem" (not there)`},
		"binary":            {files{"poem": poem("1", "\x00")}, files{"poem": poem("9", "IX")}, run.PatchConflict, `"poem"`},
		"ignored":           {files{"out": "new"}, files{"out": "precious", ".gitignore": "out"}, run.PatchConflict, "in the way"},
		"in a directory":    {files{"out": "new"}, files{"out/a": "precious", ".gitignore": "out"}, run.PatchConflict, `"out/a" is in the way`},
		"file as directory": {files{"out/a": "new"}, files{"out": "precious"}, run.PatchConflict, `the file "out"`},
		"new link":          {files{"out/a": "new"}, files{"out": "-> dir"}, run.PathEscape, `link "out"`},
		"directory to link": {files{"dir/a": "new"}, files{"dir": "-> moved", "moved/a": "a"}, run.PathEscape, `link "dir"`},
		"renamed away":      {files{"ci/job": gone, "job": "job"}, nil, run.ProtectedPath, `"ci/job"`},
		"renamed into":      {files{"poem": gone, "ci/poem": poem()}, nil, run.ProtectedPath, `"ci/poem"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{"poem": poem(), "dir/a": "a", "ci/job": "job"})
			patches := []effect.Patch{p.work("item[0]", files{"first": "1"}), p.work("item[1]", c.edits)}
			p.put(c.since)
			before := p.files()
			_, err := p.Apply(t.Context(), "", "land", effect.Apply{Mode: "tree", Patches: patches, Protect: []string{"ci/**"}})
			requireRefusal(t, err, c.reason, c.detail)
			assert.Equal(t, before, p.files())
		})
	}
}

// atStep does something before the nth step of a delivery.
func (p project) atStep(n int, do func()) {
	SetBeforeStep(p.Deliverer, func() {
		n--
		if n == 0 {
			do()
		}
	})
}

// crashes reports whether deliver got as far as its nth step, and stops it there.
func (p project) crashes(n int, deliver func()) (crashed bool) {
	p.atStep(n, func() { crashed = true; panic("crash") })
	defer func() {
		if crashed {
			_ = recover()
		}
	}()
	deliver()
	return false
}

func TestTargetMovesDuringApply(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1", "b": "1", "z": "1"})
	patch := p.work("w", files{"a": "2", "b": gone, "new/c": "2", "z": "2"})

	p.atStep(4, func() { p.put(files{"z": "mine"}) })
	_, err := p.tryApply("tree", patch)
	requireRefusal(t, err, run.PatchConflict, `"z" was changed by something else`)
	assert.Equal(t, files{"a": "1", "b": "1", "z": "mine"}, p.files())
	assert.NoDirExists(t, filepath.Join(p.Root, "new"))

	p.put(files{"z": "1"})
	p.atStep(4, func() { p.git("commit", "--allow-empty", "--message=Mine") })
	_, err = p.tryApply("commit", patch)
	requireRefusal(t, err, run.PatchConflict, "main moved")
	assert.Equal(t, "Mine", p.git("log", "-1", "--format=%s"))
	assert.Empty(t, p.git("status", "--porcelain"))
}

func TestCrashAtEveryStepLandsOnce(t *testing.T) {
	t.Parallel()
	start := files{"poem": poem(), "file": "x"}
	for mode, commits := range map[string]string{"tree": "2", "commit": "3", "branch": "3"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			for step, crashed := 1, true; crashed; step++ {
				p := newProject(t, start)
				patch := p.work("w", files{"poem": poem("1", "0\n1"), "file": gone, "file/b": "y"})
				crashed = p.crashes(step, func() { p.apply(mode, patch) })
				p.git("gc", "--quiet", "--prune=now")
				applied := p.again().apply(mode, patch)

				assert.Equal(t, patch.Base, applied.Before, "step %d", step)
				assert.Equal(t, p.snapshot(), applied.Tree, "step %d", step)
				assert.Equal(t, commits, p.git("rev-list", "--all", "--count"), "step %d", step)
				if mode != "branch" {
					assert.Equal(t, patch.Tree, applied.Tree, "step %d", step)
				}
				if mode != "tree" {
					assert.Empty(t, p.git("status", "--porcelain"), "step %d", step)
				}
			}
		})
	}
}

func TestEditBetweenCrashAndResume(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1", "z": "1"})
	patch := p.work("w", files{"a": "2", "z": "2"})
	require.True(t, p.crashes(3, func() { p.apply("tree", patch) }))
	require.Equal(t, files{"a": "2", "z": "1"}, p.files())
	p.put(files{"z": "mine", halfWritten: "torn"})

	_, err := p.again().tryApply("tree", patch)
	requireRefusal(t, err, run.PatchConflict, `"z"`)
	assert.Equal(t, files{"a": "1", "z": "mine"}, p.files())
}

func TestApplyAgainAfterItWasTakenAway(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1"})
	patch := p.work("w", files{"a": "2"})
	for _, mode := range []string{"tree", "tree", "commit", "commit"} {
		head := p.git("rev-parse", "HEAD")
		p.apply(mode, patch)
		assert.Equal(t, files{"a": "2"}, p.files())
		p.git("reset", "--hard", head)
	}
}

func TestCommitHoldsOnlyThePatch(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"poem": poem(), "other": "1"})
	p.put(files{"poem": poem("5", "staged"), "other": "staged"})
	p.git("add", ".")
	p.put(files{"poem": poem("5", "staged", "9", "unstaged"), "untracked": "u"})
	testenv.WriteFile(t, filepath.Join(p.Root, ".git/hooks/reference-transaction"), "#!/bin/sh\nexit 1\n")
	patch := p.work("w", files{"poem": poem("1", "one", "5", "staged", "9", "unstaged"), "new": "#!n"})

	applied, err := p.Apply(t.Context(), "", "land", effect.Apply{Mode: "commit", Message: "Spell one", Patches: []effect.Patch{patch}})
	require.NoError(t, err)
	assert.Equal(t, applied.Commit+" Test Spell one", p.git("log", "-1", "--format=%H %an %s"))
	assert.Equal(t, "new\npoem", p.git("show", "--name-only", "--format="))
	assert.Equal(t, poem("1", "one"), p.git("show", "HEAD:poem")+"\n")
	assert.Equal(t, poem("1", "one", "5", "staged"), p.git("show", ":poem")+"\n")
	assert.Equal(t, "M  other\nMM poem\n?? untracked", p.git("status", "--porcelain"))

	_, err = p.tryApply("commit", p.work("w", files{"untracked": "changed"}))
	requireRefusal(t, err, run.PatchConflict, "uncommitted work", `"untracked"`)
}

func TestCommitGoesThroughFilters(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"lf": poem(), "crlf": poem(), "a.up": "QUIET\n", ".gitattributes": "*.up filter=up -text\n"})
	p.git("config", "core.autocrlf", "true")
	p.git("config", "filter.up.clean", "tr a-z A-Z")
	p.git("config", "filter.up.smudge", "tr A-Z a-z")
	p.put(files{"crlf": gone, "a.up": gone})
	p.git("checkout", "crlf", "a.up")
	edits := files{"lf": poem("1", "one"), "crlf": poem("1", "one", "\n", "\r\n"), "a.up": "loud\n"}

	p.apply("commit", p.work("w", edits))
	assert.Subset(t, p.files(), edits)
	assert.Equal(t, poem("1", "one"), p.git("show", "HEAD:lf")+"\n")
	assert.Equal(t, poem("1", "one"), p.git("show", "HEAD:crlf")+"\n")
	assert.Equal(t, "LOUD", p.git("show", "HEAD:a.up"))
	assert.Empty(t, p.git("status", "--porcelain"))
}

func TestCommitWaitsForNoStaleLock(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1"})
	p.put(files{".git/index.lock": ""})
	patch := p.work("w", files{"a": "2"})
	_, err := p.tryApply("commit", patch)
	require.ErrorContains(t, err, "index.lock")
	assert.Equal(t, files{"a": "1"}, p.files())
	p.apply("tree", patch)
}

func TestBranchLeavesFilesAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1"})
	p.git("branch", "dzplan/r1")
	p.put(files{"dirty": "d"})
	applied := p.apply("branch", p.work("w", files{"a": "2"}))
	assert.Equal(t, "dzplan/r1-2", applied.Branch)
	assert.Equal(t, applied.Commit, p.git("rev-parse", applied.Branch))
	assert.Equal(t, "a", p.git("diff", "--name-only", "main", applied.Branch))
	assert.Equal(t, files{"a": "1", "dirty": "d"}, p.files())
}

func TestEightRunsAtOnce(t *testing.T) {
	t.Parallel()
	root := newProject(t, files{"a": "1"}).Root
	var runs errgroup.Group
	for i := range 8 {
		p := open(t, Config{Root: root, RunID: fmt.Sprint("run", i)})
		runs.Go(func() error {
			_, err := p.tryApply("commit", p.work("w", files{p.RunID: "done"}))
			return err
		})
	}
	require.NoError(t, runs.Wait())
	assert.Len(t, contents(t, root), 9)
	assert.Equal(t, "10", testenv.Git(t, root, "rev-list", "--count", "HEAD"))
	assert.Empty(t, testenv.Git(t, root, "status", "--porcelain"))
}
