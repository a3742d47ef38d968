package snapshot_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

type files = projecttest.Files

func patchFiles(t *testing.T, p projecttest.Project, base effect.Tree) []effect.FileName {
	t.Helper()
	patch, err := p.Capture(t.Context(), "w", base)
	require.NoError(t, err)
	return patch.Files
}

func TestGitCannotDiscardUncommittedWork(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"stash --all", "reset --hard", "clean -ffdx", "checkout -- .", "restore ."} {
		p := projecttest.New(t, files{"edited": "1\n", "deleted": "1\n", "dir/a": "1\n", "staged": "1\n"})
		p.Put(files{"edited": "2\n", "deleted": projecttest.Gone, "dir": "a file\n", "staged": "2\n", "new/a": "1\n"})
		p.Git("add", "staged")
		dir, base := p.MustFork("w", effect.Fork{})
		testenv.Git(t, dir, strings.Fields(command)...)
		assert.Empty(t, patchFiles(t, p, base), command)
		assert.Equal(t, p.Files(), projecttest.Contents(t, dir), command)

		projecttest.Put(t, dir, files{"edited": "3\n"})
		testenv.Git(t, dir, "stash")
		assert.Empty(t, p.Git("stash", "list"))
	}
}

func TestBaseCommit(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, files{".gitattributes": "*.bat text eol=crlf\n", "a.bat": "1\r\n"})
	dir, _ := p.MustFork("w", effect.Fork{})
	assert.Equal(t, p.Git("rev-parse", "HEAD"), testenv.Git(t, dir, "rev-parse", "HEAD"), "a clean checkout needs none")

	p.Put(files{".gitattributes": "*.key filter=crypt\n", "a.key": "1\n"})
	p.Git("config", "filter.crypt.clean", "false")
	p.Git("config", "filter.crypt.required", "true")
	dir, _ = p.MustFork("w", effect.Fork{})
	assert.Equal(t, p.Git("rev-parse", "HEAD"), testenv.Git(t, dir, "rev-parse", "HEAD^"), "a filter may fail")

	p = projecttest.Open(t, snapshot.Config{Root: testenv.Repo(t)})
	p.Put(files{"a": "1\n"})
	dir, base := p.MustFork("w", effect.Fork{})
	testenv.Git(t, dir, "clean", "-fd")
	assert.Empty(t, patchFiles(t, p, base), "there may be no commit yet")
}

func TestLeavingTheBaseCommit(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, files{"a": "1\n", "b": "1\n"})
	p.Put(files{"a": "2\n", "b": projecttest.Gone, "notes": "mine\n"})
	dir, base := p.MustFork("w", effect.Fork{})
	commit := testenv.Git(t, dir, "rev-parse", "--short=12", "HEAD")
	want, err := p.Revision(t.Context(), "", "HEAD")
	require.NoError(t, err)
	got, err := p.Revision(t.Context(), "w", "HEAD")
	require.NoError(t, err)
	assert.Equal(t, want, got, "a review since HEAD is of the uncommitted work too")

	testenv.Git(t, dir, "checkout", "main")
	projecttest.Put(t, dir, files{"new": "1\n"})
	_, err = p.Capture(t.Context(), "w", base)
	projecttest.RequireRefusal(t, err, run.PatchConflict, `"a", "b", "notes"; run `+"`git cherry-pick "+commit)
	testenv.Git(t, dir, "cherry-pick", commit)
	assert.Equal(t, []effect.FileName{"new"}, patchFiles(t, p, base))

	dir, base = p.MustFork("w", effect.Fork{})
	projecttest.Put(t, dir, files{"notes": projecttest.Gone})
	assert.Equal(t, []effect.FileName{"notes"}, patchFiles(t, p, base), "an agent may delete a file on purpose")
}

func TestAbsoluteLinksLeadIntoTheWorktree(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, files{"a": "1\n", "lib/b": "1\n"})
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(p.Root, alias))
	p.Put(files{"tracked": "-> " + p.Root + "/a", "elsewhere": "-> " + p.Root + "-other/a"})
	p.Git("add", ".")
	p.Git("commit", "--message=Link")
	p.Put(files{"aliased": "-> " + alias + "/a", "dir": "-> " + p.Root + "/lib"})
	original := p.Files()

	dir, base := p.MustFork("w", effect.Fork{})
	assert.Empty(t, testenv.Git(t, dir, "status", "--porcelain"))
	testenv.Git(t, dir, "reset", "--hard")
	for _, name := range []string{"tracked", "aliased", "dir/b"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("2\n"), 0o644))
	}
	assert.Equal(t, original, p.Files())
	assert.Equal(t, original["elsewhere"], projecttest.Contents(t, dir)["elsewhere"])
	assert.Equal(t, []effect.FileName{"a", "lib/b"}, patchFiles(t, p.Reopen(), base))

	_, err := p.Fork(t.Context(), "w", "w.inner", effect.Fork{})
	require.NoError(t, err)
	inner, err := p.Dir("w.inner")
	require.NoError(t, err)
	assert.Equal(t, "-> "+inner+"/a", projecttest.Contents(t, inner)["tracked"])

	require.NoError(t, os.Rename(filepath.Join(dir, "dir"), filepath.Join(dir, "moved")))
	projecttest.Put(t, dir, files{"tracked": "-> a"})
	patch, err := p.Capture(t.Context(), "w", base)
	require.NoError(t, err)
	p.MustApply("tree", patch)
	assert.Equal(t, "-> a", p.Files()["tracked"])
	assert.Equal(t, original["dir"], p.Files()["moved"])
}

func TestTheRecordOfRedirectsIsRead(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, files{"link": "-> /old/a"})
	dir, base := p.MustFork("w", effect.Fork{})
	projecttest.Put(t, dir, files{"link": "-> /new/a", ".git/dzplan-redirects.json": `{"version": 1, "record": {
		"links": [{"path": "link", "original": "/old/a", "target": "/new/a"}], "unredirected": ["build/app"]}}`})
	assert.Empty(t, patchFiles(t, p, base))
	names, err := p.Unredirected("w", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"build/app"}, names)
}

func TestCarriedFilesLeadIntoTheWorktree(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, files{".gitignore": "env\ndata\n", "src/m.py": ""})
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(p.Root, alias))
	redirected := files{
		"env/m.pth":                    "@/src\n",
		"env/__editable___m_finder.py": "MAPPING = {'m': '@/src/m'}\n",
		"env/bin/pytest":               "#!@/env/bin/python\n",
		"env/bin/activate":             "VIRTUAL_ENV=\"@/env\"\nPATH=@/env/bin:@\n",
		"env/direct_url.json":          `{"url": "file://@"}`,
		"env/node_modules/@scope/m":    "-> @/src",
	}
	kept := files{
		"env/other":   "@-other/src @.bak /mnt@/src",
		"env/m.pyc":   "\x00@/src/m.py",
		"env/m.so":    "\x00@/src",
		"env/db.conf": "path = @/data/db",
	}
	for _, group := range []files{redirected, kept} {
		for name, text := range group {
			p.Put(files{name: strings.ReplaceAll(text, "@", p.Root)})
		}
	}
	p.Put(files{"data/db": "", "env/aliased.pth": alias + "/src\n"})
	original := p.Files()

	dir, base := p.MustFork("w", effect.Fork{Carry: []string{"env"}})
	got := projecttest.Contents(t, dir)
	for name, text := range redirected {
		assert.Equal(t, strings.ReplaceAll(text, "@", dir), got[name], name)
	}
	for name := range kept {
		assert.Equal(t, original[name], got[name], name)
	}
	assert.Equal(t, dir+"/src\n", got["env/aliased.pth"])
	script, err := os.Stat(filepath.Join(dir, "env/bin/pytest"))
	require.NoError(t, err)
	assert.NotZero(t, script.Mode()&0o100)
	names, err := p.Unredirected("w", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"env/db.conf", "env/m.so"}, names)
	assert.Empty(t, patchFiles(t, p, base))
	assert.Equal(t, original, p.Files())
}

func TestAShebangCannotHoldASpace(t *testing.T) {
	t.Parallel()
	root := projecttest.New(t, files{".gitignore": "env\n"}).Root
	p := projecttest.Open(t, snapshot.Config{Root: root, Environ: []string{"XDG_STATE_HOME=" + t.TempDir() + "/my state"}})
	p.Put(files{"env/bin/pytest": "#!" + p.Root + "/env/bin/python\n"})
	dir, _ := p.MustFork("w", effect.Fork{Carry: []string{"env"}})
	assert.Equal(t, p.Files(), projecttest.Contents(t, dir))
	names, err := p.Unredirected("w", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"env/bin/pytest"}, names)
}

func TestAnActivatedEnvironment(t *testing.T) {
	t.Parallel()
	const pth = ".venv/lib/python3.13/site-packages/m.pth"
	p := projecttest.New(t, files{".gitignore": ".venv\n", "src/m.py": ""})
	p.Put(files{pth: p.Root + "/src\n", ".venv/bin/python": "#!/bin/sh\n"})
	env := func(top string) []string {
		return []string{"PATH=" + top + "/.venv/bin:/nowhere", "VIRTUAL_ENV=" + top + "/.venv", "HOME=" + p.Root}
	}
	check := func(want, unredirected []string) {
		got, err := p.RedirectEnv("w", env(p.Root))
		require.NoError(t, err)
		assert.Equal(t, want, got)
		names, err := p.Unredirected("w", got)
		require.NoError(t, err)
		assert.Equal(t, unredirected, names)
	}
	dir, _ := p.MustFork("w", effect.Fork{Carry: []string{".venv"}})
	check(env(dir), nil)
	p.MustFork("w", effect.Fork{})
	check(env(p.Root), []string{filepath.Join(p.Root, pth)})
}

func TestIgnoredAgentSettingsAreCopied(t *testing.T) {
	t.Parallel()
	top := projecttest.New(t, files{".gitignore": ".claude\n*.local.md\n.codex\n", "app/AGENTS.md": "1\n"})
	personal := filepath.Join(t.TempDir(), "codex")
	projecttest.Put(t, personal, files{"config.toml": "a = 1\n", "auth.json": "{}"})
	top.Put(files{
		".claude/settings.local.json":     `{"permissions": {"deny": ["Bash(rm:*)"]}}`,
		"app/.claude/settings.local.json": `{"permissions": {"deny": ["Read(/` + top.Root + `/app/keys/**)"]}}`,
		"app/.claude/worktrees/x/a":       "1\n",
		"app/CLAUDE.local.md":             "1\n",
		"app/.codex":                      "-> " + personal,
	})
	p := projecttest.Open(t, snapshot.Config{Root: filepath.Join(top.Root, "app")})
	dir, base := p.MustFork("w", effect.Fork{})
	got := projecttest.Contents(t, filepath.Dir(dir))
	assert.JSONEq(t, `{"permissions": {"deny": ["Read(/`+p.Root+`/keys/**)", "Read(/`+dir+`/keys/**)"]}}`,
		got["app/.claude/settings.local.json"])
	delete(got, "app/.claude/settings.local.json")
	assert.Equal(t, files{
		".gitignore":                  top.Files()[".gitignore"],
		".claude/settings.local.json": top.Files()[".claude/settings.local.json"],
		"app/AGENTS.md":               "1\n",
		"app/CLAUDE.local.md":         "1\n",
		"app/.codex/config.toml":      "a = 1\n",
	}, got)

	projecttest.Put(t, dir, files{"../.gitignore": "", "CLAUDE.local.md": "2\n", "AGENTS.md": projecttest.Gone})
	assert.Equal(t, []effect.FileName{"AGENTS.md"}, patchFiles(t, p, base))
	left, err := p.Snapshot(t.Context(), "w")
	require.NoError(t, err)
	require.NoError(t, p.Discard(t.Context(), "w"))
	dir, _ = p.MustFork("w", effect.Fork{Restore: left})
	assert.NoFileExists(t, filepath.Join(dir, "AGENTS.md"), "one that is not ignored stays deleted")
}

func TestNestedWorktreesAreNoChange(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, files{"a": "1\n"})
	before := p.MustSnapshot()
	p.Git("worktree", "add", "--detach", "trees/linked")
	p.Git("worktree", "add", "--detach", "trees/added")
	p.Git("add", "trees/added")
	p.Put(files{
		".claude/worktrees/copy/a": "1\n",
		"trees/stale/.git":         "gitdir: /gone/.git/worktrees/stale\n",
		"trees/stale/a":            "1\n",
		"worktrees/plain/a":        "1\n",
	})
	assert.Equal(t, []string{"worktrees/plain/a"}, p.ChangedSince(before))
}

func TestWatch(t *testing.T) {
	t.Parallel()
	top := projecttest.New(t, files{".gitignore": "lib\nout\n__pycache__\n", "app/a": "1\n", "other/a": "1\n", "other/b": "1\n"})
	top.Put(files{"app/lib/old": "1\n", "app/lib/patched": "1\n"})
	p := projecttest.Open(t, snapshot.Config{Root: filepath.Join(top.Root, "app")})
	dir, _ := p.MustFork("w", effect.Fork{Carry: []string{"lib"}})
	watch, err := p.Watch(t.Context(), "w", true)
	require.NoError(t, err)
	warnings, err := watch.Changes(t.Context())
	require.NoError(t, err)
	assert.Empty(t, warnings)

	projecttest.Put(t, dir, files{
		"a": "22\n", "lib/new": "1\n", "lib/patched": "22\n", "__pycache__/a.pyc": "",
		"out/1": "", "out/2": "", "out/3": "", "out/sub/4": "",
		"../other/a": "22\n", "../other/b": projecttest.Gone,
	})
	testenv.Git(t, dir, "worktree", "add", "--detach", ".claude/worktrees/x")
	p.Put(files{"a": "leak\n"})
	p.Git("worktree", "add", "--detach", ".claude/worktrees/mine")
	warnings, err = watch.Changes(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []run.Warning{
		{Kind: run.IgnoredFiles, Paths: []string{"lib/new", "lib/patched", "out/", "__pycache__/a.pyc"}},
		{Kind: run.OutsideProject, Paths: []string{"../other/a", "../other/b"}},
		{Kind: run.OutsideWorkspace, Paths: []string{"a"}},
		{Kind: run.NestedWorktree, Paths: []string{".claude/worktrees/x/"}},
	}, warnings)
}
