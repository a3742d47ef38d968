package tree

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
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestAgentsCanUseGitInAWorktree(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1\n"})
	p.put(files{"a": "dirty\n", "untracked": "u\n"})
	refs := p.git("for-each-ref")
	dir, base := p.fork("w", effect.Fork{})
	assert.NotContains(t, dir, p.Root)
	git := func(args ...string) string { return testenv.Git(t, dir, args...) }
	assert.Equal(t, p.git("status", "--porcelain"), git("status", "--porcelain"))
	assert.Equal(t, p.git("diff", "main"), git("diff", "main"))

	put(t, dir, files{"a": "work\n", "b": "1\n2\n"})
	git("switch", "--create", "mine")
	git("add", "b")
	git("commit", "--all", "--message=Work")
	patch, err := p.Capture(t.Context(), "w", base)
	require.NoError(t, err)
	assert.Equal(t, []effect.FileName{"a", "b"}, patch.Files)
	assert.Equal(t, 4, patch.Lines)

	_, _, err = p.Fork(t.Context(), "w", "w.inner", effect.Fork{})
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, p.Discard(t.Context(), "w"))
	}
	assert.NoDirExists(t, filepath.Dir(dir))
	inner, err := p.Dir("w.inner")
	require.NoError(t, err)
	assert.Equal(t, "Work", testenv.Git(t, inner, "log", "-1", "--format=%s"))
	assert.Equal(t, refs, p.git("for-each-ref"))
	assert.NotContains(t, p.git("worktree", "list"), "\n")
}

func TestTwoRunsNeverShareAWorktree(t *testing.T) {
	t.Parallel()
	state := []string{"XDG_STATE_HOME=" + t.TempDir()}
	one, two := testenv.Repo(t), testenv.Repo(t)
	dirs := map[string]bool{}
	for _, c := range []Config{{Root: one, RunID: "a"}, {Root: one, RunID: "b"}, {Root: two, RunID: "a"}} {
		c.Environ = state
		dir, _ := open(t, c).fork("w", effect.Fork{})
		dirs[filepath.Dir(dir)] = true
	}
	assert.Len(t, dirs, 3)
}

func TestForkFromPatches(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"poem": poem()})
	one, nine := p.work("a", files{"poem": poem("1", "I")}), p.work("b", files{"poem": poem("9", "IX")})
	dir, base := p.fork("w", effect.Fork{From: []effect.Patch{one, nine}})
	assert.Equal(t, files{"poem": poem("1", "I", "9", "IX")}, contents(t, dir))
	assert.Equal(t, one.Base, base)

	_, _, err := p.Fork(t.Context(), "", "w", effect.Fork{From: []effect.Patch{one, p.work("c", files{"poem": poem("1", "one")})}})
	requireRefusal(t, err, run.PatchConflict, "the patch of c")
	assert.NoDirExists(t, dir)
}

func TestCarry(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitignore": "deps\n*.env\n", "lib/a": "1"})
	p.put(files{"deps/x/y": "1", "deps/near": "-> x/y", "deps/lib": "-> " + p.Root + "/lib", "a.env": "1", "b.env": "1", "notes": "mine"})
	original := p.files()
	dir, base := p.fork("w", effect.Fork{Carry: []string{"deps", "*.env", "!b.env"}})
	assert.Equal(t, []string{".gitignore", "a.env", "deps/lib", "deps/near", "deps/x/y", "lib/a", "notes"}, slices.Sorted(maps.Keys(contents(t, dir))))

	for _, name := range []string{"deps/near", "deps/lib/a", "a.env"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("2"), 0o644))
	}
	put(t, dir, files{".gitignore": "notes\n"})
	patch, err := p.again().Capture(t.Context(), "w", base)
	require.NoError(t, err)
	assert.Equal(t, []effect.FileName{".gitignore", "lib/a"}, patch.Files, "nothing carried is added, and nothing newly ignored is deleted")
	assert.Equal(t, original, p.files())
}

func TestCaptureWithout(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1"})
	dir, base := p.fork("w", effect.Fork{})
	put(t, dir, files{"a": "2", "b": "2", "out/cover": "x"})
	patch, err := p.Capture(t.Context(), "w", base, "a", "out/cover", "absent")
	require.NoError(t, err)
	assert.Equal(t, []effect.FileName{"a", "b"}, patch.Files)
	p.apply("tree", patch)
	assert.Equal(t, files{"a": "2", "b": "2"}, p.files())
}

func TestRestore(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1"})
	dir, base := p.fork("w", effect.Fork{})
	put(t, dir, files{"a": "2"})
	p.fork("w", effect.Fork{Restore: base})
	assert.Equal(t, files{"a": "2"}, contents(t, dir), "one that is there is left as it is")

	left, err := p.Snapshot(t.Context(), "w")
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(dir))
	_, err = p.Snapshot(t.Context(), "w")
	require.ErrorContains(t, err, "is gone")
	dir, _ = p.again().fork("w", effect.Fork{Restore: left})
	assert.Equal(t, files{"a": "2"}, contents(t, dir))
}

func TestDiscardRemovesOnlyWorktrees(t *testing.T) {
	t.Parallel()
	p, precious := newProject(t, nil), t.TempDir()
	require.NoError(t, writeRecord(worktreeFile(p.RunDir, "w"), &worktree{Name: "w", Top: effect.FileName(precious + "/x")}))
	requireRefusal(t, p.Discard(t.Context(), "w"), run.JournalDamaged)
	assert.DirExists(t, precious)
}

func TestQuarantine(t *testing.T) {
	t.Parallel()
	const old, fresh = "ghp_" + "Zt4Qw8Er1Ty6Ui3Op9As" + "2Df7Gh5Jk0LxCvBn", "ghp_" + "x7Kq2LmZ9pRt4VbN8cWd" + "3YhJ6sFg1AeU5oIi"
	p := newProject(t, files{"old.txt": old + "\n"})
	p.AllowSecrets = []string{"testdata/**"}
	dir, base := p.fork("w", effect.Fork{})
	padding := strings.Repeat("\n", 1<<20-20) // so that it straddles two windows
	put(t, dir, files{"old.txt": gone, "moved.txt": "x\n" + old, "testdata/key": fresh, "a.go": "\n\n" + fresh, "b.bin": "\x00" + padding + fresh})
	testenv.Git(t, dir, "add", ".")
	testenv.Git(t, dir, "commit", "--message=Oops")

	_, err := p.Capture(t.Context(), "w", base)
	requireRefusal(t, err, run.SecretInPatch, `in "a.go" line 3 (github-pat), "b.bin" line 1048557 (github-pat);`, dir)
	assert.NotContains(t, err.Error(), fresh[4:])
	assert.NoDirExists(t, filepath.Join(p.RunDir, "patches"))
	assert.NotContains(t, p.git("cat-file", "--batch-all-objects", "--batch"), fresh)

	put(t, dir, files{"a.go": gone, "b.bin": gone})
	_, err = p.Capture(t.Context(), "w", base)
	assert.NoError(t, err)
}

// Between any two sets of files, the stored patch given to git, an apply and a
// revert each give exactly the other side.
func TestPatchRoundTrips(t *testing.T) {
	t.Parallel()
	names := append(oddNames(), "a", "a/b", "a/b/c", "d/e", "d")
	texts := []string{"", "x", poem(), poem("5", "V"), poem("\n", "\r\n"), "a\r\nb\nc", "\x00\xff\x01", "#!" + poem(), "-> a", "-> ../nowhere", "\ufeffe\u0301 \n"}
	random := func(r *rand.Rand) files {
		all := files{}
		for range r.IntN(12) {
			name := names[r.IntN(len(names))]
			maps.DeleteFunc(all, func(other, _ string) bool {
				return strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/")
			})
			all[name] = texts[r.IntN(len(texts))]
		}
		return all
	}
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		from, to := random(r), random(r)
		p := open(t, Config{Root: testenv.Repo(t)})
		p.git("config", "core.autocrlf", "true")
		p.put(from)
		dir, base := p.fork("w", effect.Fork{})
		require.Equal(t, from, contents(t, dir), "seed %d", seed)
		for name := range from {
			top, _, _ := strings.Cut(name, "/")
			put(t, dir, files{top: gone})
		}
		put(t, dir, to)
		patch, err := p.Capture(t.Context(), "w", base)
		require.NoError(t, err, "seed %d", seed)

		p.apply("tree", patch)
		require.Equal(t, to, p.files(), "seed %d", seed)
		require.Equal(t, patch.Tree, p.snapshot(), "seed %d", seed)
		p.revert()
		require.Equal(t, base, p.snapshot(), "seed %d", seed)

		if len(patch.Files) > 0 {
			p.git("-c", "core.autocrlf=false", "-c", "core.protectNTFS=false", "apply", patch.Path)
		}
		require.Equal(t, patch.Tree, p.snapshot(), "seed %d", seed)
	}
}
