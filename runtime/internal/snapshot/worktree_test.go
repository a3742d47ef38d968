package snapshot_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestAgentsCanUseGitInAWorktree(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1\n"})
	p.Put(projecttest.Files{"a": "dirty\n", "untracked": "u\n"})
	refs := p.Git("for-each-ref")
	dir, base := p.MustFork("w", effect.Fork{})
	assert.NotContains(t, dir, p.Root)
	git := func(args ...string) string { return testenv.Git(t, dir, args...) }
	assert.Empty(t, git("status", "--porcelain"))
	assert.Equal(t, "a\nuntracked", git("diff", "--name-only", "main"))

	projecttest.Put(t, dir, projecttest.Files{"a": "work\n", "b": "1\n2\n"})
	git("switch", "--create", "mine")
	git("add", "b")
	git("commit", "--all", "--message=Work")
	patch, err := p.Capture(t.Context(), "w", base)
	require.NoError(t, err)
	assert.Equal(t, []effect.FileName{"a", "b"}, patch.Files)
	assert.Equal(t, 4, patch.Lines)

	_, err = p.Fork(t.Context(), "w", "w.inner", effect.Fork{})
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, p.Discard(t.Context(), "w"))
	}
	assert.NoDirExists(t, filepath.Dir(dir))
	inner, err := p.Dir("w.inner")
	require.NoError(t, err)
	assert.Equal(t, "Work", testenv.Git(t, inner, "log", "-1", "--format=%s"))
	assert.Equal(t, refs, p.Git("for-each-ref"))
	assert.NotContains(t, p.Git("worktree", "list"), "\n")
}

func TestTwoRunsNeverShareAWorktree(t *testing.T) {
	t.Parallel()
	state := []string{"XDG_STATE_HOME=" + t.TempDir()}
	one, two := testenv.Repo(t), testenv.Repo(t)
	dirs := map[string]bool{}
	for _, c := range []snapshot.Config{{Root: one, RunID: "a"}, {Root: one, RunID: "b"}, {Root: two, RunID: "a"}} {
		c.Environ = state
		dir, _ := projecttest.Open(t, c).MustFork("w", effect.Fork{})
		dirs[filepath.Dir(dir)] = true
	}
	assert.Len(t, dirs, 3)
}

func TestForkFromPatches(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"poem": projecttest.NumberedLines()})
	one, nine := p.PatchOf("a", projecttest.Files{"poem": projecttest.NumberedLines("1", "I")}), p.PatchOf("b",
		projecttest.Files{"poem": projecttest.NumberedLines("9", "IX")})
	dir, base := p.MustFork("w", effect.Fork{From: []effect.Patch{one, nine}})
	assert.Equal(t, projecttest.Files{"poem": projecttest.NumberedLines("1", "I", "9", "IX")}, projecttest.Contents(t, dir))
	assert.Equal(t, one.Base, base)

	_, err := p.Fork(t.Context(), "", "w",
		effect.Fork{From: []effect.Patch{one,
			p.PatchOf("c", projecttest.Files{"poem": projecttest.NumberedLines("1", "one")})}})
	projecttest.RequireRefusal(t, err, run.PatchConflict, "the patch of c")
	assert.NoDirExists(t, dir)
}

func TestCarry(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{".gitignore": "deps\n*.env\n", "lib/a": "1"})
	p.Put(projecttest.Files{"deps/x/y": "1", "deps/near": "-> x/y", "deps/lib": "-> " + p.Root + "/lib", "a.env": "1",
		"b.env": "1", "notes": "mine"})
	original := p.Files()
	dir, base := p.MustFork("w", effect.Fork{Carry: []string{"deps", "*.env", "!b.env"}})
	assert.Equal(t, []string{".gitignore", "a.env", "deps/lib", "deps/near", "deps/x/y", "lib/a", "notes"},
		slices.Sorted(maps.Keys(projecttest.Contents(t, dir))))

	for _, name := range []string{"deps/near", "deps/lib/a", "a.env"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("2"), 0o644))
	}
	projecttest.Put(t, dir, projecttest.Files{".gitignore": "notes\n"})
	patch, err := p.Reopen().Capture(t.Context(), "w", base)
	require.NoError(t, err)
	assert.Equal(t, []effect.FileName{".gitignore", "lib/a"}, patch.Files,
		"nothing carried is added, and nothing newly ignored is deleted")
	assert.Equal(t, original, p.Files())
}

func TestCaptureWithout(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	dir, base := p.MustFork("w", effect.Fork{})
	projecttest.Put(t, dir, projecttest.Files{"a": "2", "b": "2", "out/cover": "x"})
	patch, err := p.Capture(t.Context(), "w", base, "a", "out/cover", "absent")
	require.NoError(t, err)
	assert.Equal(t, []effect.FileName{"a", "b"}, patch.Files)
	p.MustApply("tree", patch)
	assert.Equal(t, projecttest.Files{"a": "2", "b": "2"}, p.Files())
}

func TestRestore(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	dir, base := p.MustFork("w", effect.Fork{})
	projecttest.Put(t, dir, projecttest.Files{"a": "2"})
	p.MustFork("w", effect.Fork{Restore: base})
	assert.Equal(t, projecttest.Files{"a": "2"}, projecttest.Contents(t, dir), "one that is there is left as it is")

	left, err := p.Snapshot(t.Context(), "w")
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(dir))
	_, err = p.Snapshot(t.Context(), "w")
	require.ErrorContains(t, err, "is gone")
	dir, _ = p.Reopen().MustFork("w", effect.Fork{Restore: left})
	assert.Equal(t, projecttest.Files{"a": "2"}, projecttest.Contents(t, dir))
}

func TestDiscardRemovesOnlyWorktrees(t *testing.T) {
	t.Parallel()
	p, precious := projecttest.New(t, nil), t.TempDir()
	require.NoError(t, recordfile.Write(snapshot.WorktreeFile(p.RunDir, "w"),
		&snapshot.Worktree{Name: "w", Location: effect.FileName(precious + "/x")}))
	projecttest.RequireRefusal(t, p.Discard(t.Context(), "w"), run.JournalDamaged)
	assert.DirExists(t, precious)
}

func TestCaptureRejectsCredentials(t *testing.T) {
	t.Parallel()
	const old, fresh = "ghp_" + "Zt4Qw8Er1Ty6Ui3Op9As" + "2Df7Gh5Jk0LxCvBn", "ghp_" + "x7Kq2LmZ9pRt4VbN8cWd" + "3YhJ6sFg1AeU5oIi"
	p := projecttest.New(t, projecttest.Files{"old.txt": old + "\n"})
	p.AllowSecrets = []string{"testdata/**"}
	dir, base := p.MustFork("w", effect.Fork{})
	padding := strings.Repeat("\n", 1<<20-20) // so that it straddles two windows
	projecttest.Put(t, dir, projecttest.Files{"old.txt": projecttest.Gone, "moved.txt": "x\n" + old,
		"testdata/key": fresh, "a.go": "\n\n" + fresh, "b.bin": "\x00" + padding + fresh})
	testenv.Git(t, dir, "add", ".")
	testenv.Git(t, dir, "commit", "--message=Oops")

	_, err := p.Capture(t.Context(), "w", base)
	projecttest.RequireRefusal(t, err, run.SecretInPatch, `in "a.go" line 3 (github-pat), "b.bin" line 1048557 (github-pat);`, dir)
	assert.NotContains(t, err.Error(), fresh[4:])
	assert.NoDirExists(t, filepath.Join(p.RunDir, "patches"))
	assert.NotContains(t, p.Git("cat-file", "--batch-all-objects", "--batch"), fresh)

	wide := strings.Join(strings.Split("a=1\r\nt="+fresh, ""), "\x00")
	projecttest.Put(t, dir, projecttest.Files{
		"a.go": projecttest.Gone, "b.bin": projecttest.Gone, "be.env": "\xfe\xff\x00" + wide, "le.env": "\xff\xfe" + wide + "\x00",
	})
	_, err = p.Capture(t.Context(), "w", base)
	projecttest.RequireRefusal(t, err, run.SecretInPatch, `in "be.env" line 2 (github-pat), "le.env" line 2 (github-pat);`, dir)

	projecttest.Put(t, dir, projecttest.Files{"be.env": projecttest.Gone, "le.env": projecttest.Gone})
	_, err = p.Capture(t.Context(), "w", base)
	assert.NoError(t, err)
}

// Between any two sets of files, the stored patch given to git, an apply and a
// revert each give exactly the other side.
func TestPatchRoundTrips(t *testing.T) {
	t.Parallel()
	names := append(oddNames(), "a", "a/b", "a/b/c", "d/e", "d")
	texts := []string{"", "x", projecttest.NumberedLines(), projecttest.NumberedLines("5", "V"),

		projecttest.NumberedLines("\n", "\r\n"), "a\r\nb\nc", "\x00\xff\x01",
		"#!" + projecttest.NumberedLines(), "-> a", "-> ../nowhere", "\ufeffe\u0301 \n"}
	random := func(r *rand.Rand) projecttest.Files {
		all := projecttest.Files{}
		for range r.IntN(12) {
			name := names[r.IntN(len(names))]
			maps.DeleteFunc(all, func(other, _ string) bool {
				return strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/")
			})
			all[name] = texts[r.IntN(len(texts))]
		}
		return all
	}
	for seed := range uint64(testenv.Samples(2, 8)) {
		r := rand.New(rand.NewPCG(seed, 0))
		from, to := random(r), random(r)
		p := projecttest.Open(t, snapshot.Config{Root: testenv.Repo(t)})
		p.Git("config", "core.autocrlf", "true")
		p.Put(from)
		dir, base := p.MustFork("w", effect.Fork{})
		require.Equal(t, from, projecttest.Contents(t, dir), "seed %d", seed)
		for name := range from {
			top, _, _ := strings.Cut(name, "/")
			projecttest.Put(t, dir, projecttest.Files{top: projecttest.Gone})
		}
		projecttest.Put(t, dir, to)
		patch, err := p.Capture(t.Context(), "w", base)
		require.NoError(t, err, "seed %d", seed)

		p.MustApply("tree", patch)
		require.Equal(t, to, p.Files(), "seed %d", seed)
		require.Equal(t, patch.Tree, p.MustSnapshot(), "seed %d", seed)
		p.MustRevert()
		require.Equal(t, base, p.MustSnapshot(), "seed %d", seed)

		if len(patch.Files) > 0 {
			p.Git("-c", "core.autocrlf=false", "-c", "core.protectNTFS=false", "apply", patch.Path)
		}
		require.Equal(t, patch.Tree, p.MustSnapshot(), "seed %d", seed)
	}
}
