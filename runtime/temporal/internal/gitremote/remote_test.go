package gitremote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/snapshot"
	"dzplan/test/testenv"
)

// beginRun begins a run from the project, on a remote of its own.
func beginRun(p projecttest.Project) (RunRefs, Start, error) {
	bare := p.T.TempDir()
	testenv.Git(p.T, bare, "init", "--quiet", "--bare")
	remote, err := Open(p.T.Context(), p.T.TempDir(), p.Root, bare, p.Environ)
	require.NoError(p.T, err)
	refs := remote.RunRefs("r1")
	start, err := refs.Begin(p.T.Context(), p.Root, snapshot.SecretFilter{Contains: func([]byte) bool { return false }}, nil)
	return refs, start, err
}

func TestABranchHasTheLineEndsThatGitWouldStore(t *testing.T) {
	for name, setUp := range map[string]func(projecttest.Project){
		"attributes": func(p projecttest.Project) { p.Put(projecttest.Files{".gitattributes": "*.bat text eol=crlf\n"}) },
		"autocrlf":   func(p projecttest.Project) { p.Git("config", "core.autocrlf", "true") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, p := t.Context(), projecttest.New(t, projecttest.Files{"old": "old"})
			setUp(p)
			p.Put(projecttest.Files{"caller.bat": "a\r\nb", "old": projecttest.Gone})
			refs, start, err := beginRun(p)
			require.NoError(t, err)
			remote := func(args ...string) string { return testenv.Git(t, refs.url, args...) }

			blob, err := refs.StoreFile(ctx, strings.NewReader("c\r\nd"))
			require.NoError(t, err)
			now := start.Position
			now.Tree, err = refs.objects.Edit(ctx, now.Tree,
				[]git.Change{{Path: "bin/stage.bat", New: git.Entry{Mode: git.Executable, ID: blob}}})
			require.NoError(t, err)
			require.NoError(t, refs.Push(ctx, start.Tree, ObjectSet{Trees: []effect.Tree{now.Tree}}))
			tip, err := refs.Publish(ctx, Publication{Start: start, Now: now}, "Work", time.Unix(0, 0))
			require.NoError(t, err)
			assert.Equal(t, "a\nb", remote("show", tip+":caller.bat"))
			assert.Equal(t, "c\nd", remote("show", tip+":bin/stage.bat"))
			assert.Contains(t, remote("ls-tree", "-r", tip), "100755")
			assert.Empty(t, remote("ls-tree", tip, "old"))

			p.Git("fetch", refs.url, refs.Branch())
			p.Git("reset", "--hard", tip)
			p.Put(projecttest.Files{"person.bat": "e\r\nf"})
			p.Git("add", "person.bat")
			p.Git("commit", "--message=Fix")
			p.Git("push", refs.url, "HEAD:"+refs.Branch())
			adopted, err := refs.Adopt(ctx, Publication{start, now, tip})
			require.NoError(t, err)
			assert.Equal(t, "e\r\nf", remote("show", string(adopted.Now.Tree)+":person.bat"))

			checkout := refs.Checkout(filepath.Join(t.TempDir(), "stage"))
			require.NoError(t, checkout.Reset(ctx, adopted.Now, true))
			require.NoError(t, checkout.ConvertAs(ctx, start.AutoCRLF))
			changed, err := checkout.repo.Run(ctx, "diff", "--stat")
			require.NoError(t, err)
			assert.Empty(t, changed, "a stage's git sees what the caller's would")
		})
	}
}

func TestABranchHoldsAChangedSubmoduleWhole(t *testing.T) {
	t.Parallel()
	p, library := projecttest.New(t, nil), projecttest.New(t, projecttest.Files{"changed": "1", "kept": "1", "removed": "1"}).Root
	for _, name := range []string{"touched", "untouched"} {
		p.Git("-c", "protocol.file.allow=always", "submodule", "add", library, name)
	}
	p.Git("commit", "--message=Add submodules")
	p.Put(projecttest.Files{"touched/changed": "2", "touched/removed": projecttest.Gone})
	refs, start, err := beginRun(p)
	require.NoError(t, err)
	stored := testenv.Git(t, refs.url, "ls-tree", "-r", "--name-only", string(start.Stored), "touched", "untouched")
	assert.Equal(t, "touched/changed\ntouched/kept\nuntouched", stored)
}

func TestCarryFromAProjectWithUntrackedFiles(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{".gitignore": "deps\n"})
	refs, start, err := beginRun(p)
	require.NoError(t, err)
	checkout := refs.Checkout(filepath.Join(t.TempDir(), "stage"))
	require.NoError(t, checkout.Reset(t.Context(), start.Position, true))

	p.Put(projecttest.Files{"deps/a": "1", "untracked": "2"})
	require.NoError(t, checkout.Carry(t.Context(), p.Root, []string{"**"}))
	assert.Equal(t, projecttest.Files{".gitignore": "deps\n", "deps/a": "1"}, projecttest.Contents(t, checkout.Dir()))
}

func TestAFilteredFileIsNeverSent(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{".gitattributes": "*.bin filter=lfs\n*.txt filter=locked\n",
		"a.bin": "big", "a.txt": "cipher"})
	p.Git("config", "filter.lfs.clean", "cat")
	_, _, err := beginRun(p)
	require.NoError(t, err, "one filter hides nothing, and the other is not set up")

	inner := projecttest.New(t, projecttest.Files{".gitattributes": "*.key filter=crypt\n", "a.key": "plain"})
	inner.Git("config", "filter.crypt.clean", "tr a-z b-za")
	refs, _, err := beginRun(inner)
	require.ErrorContains(t, err, `a.key" goes through the git filter "crypt"`)
	assert.Empty(t, testenv.Git(t, refs.url, "for-each-ref"))

	require.NoError(t, os.Rename(inner.Root, filepath.Join(p.Root, "inner")))
	_, _, err = beginRun(p)
	require.ErrorContains(t, err, `inner/a.key" goes through the git filter "crypt"`)
}

func TestRemoteIsReachedWithTheProjectsSettings(t *testing.T) {
	t.Parallel()
	p, shared := projecttest.New(t, nil), projecttest.New(t, nil)
	p.Git("remote", "add", "origin", "ssh://localhost"+shared.Root)
	p.Git("config", "ssh.variant", "simple")
	p.Git("config", "core.sshCommand", `f() { git upload-pack '`+shared.Root+`'; }; f`)
	// Without the setting, git would run this in place of ssh.
	bin := t.TempDir()
	projecttest.Put(t, bin, projecttest.Files{"ssh": "#!/bin/sh\nexit 1\n"})
	environ := append(p.Environ, "PATH="+bin+":"+os.Getenv("PATH"), "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=a.b",
		"GIT_CONFIG_VALUE_0=c")

	r, err := Open(t.Context(), t.TempDir(), p.Root, "origin", environ)
	require.NoError(t, err)
	tip, err := r.Tip(t.Context(), "main")
	require.NoError(t, err)
	assert.Equal(t, shared.Git("rev-parse", "main"), tip)
}
