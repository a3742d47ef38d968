package tree

// Tests under the git settings that people really have.

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func (p project) changedSinceHead() []string {
	p.t.Helper()
	head, err := p.Revision(p.t.Context(), "", "HEAD")
	require.NoError(p.t, err)
	return p.changedSince(head)
}

func TestCommitOfFilesThatACheckoutWouldWriteOtherwise(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"lf": poem(), "book": "in 1\nin 2\n", "same": "in\n", "dirty": "1\n", ".gitattributes": "book filter=strip -text\nsame filter=strip -text\n"})
	p.git("config", "core.autocrlf", "true")
	p.git("config", "filter.strip.clean", "grep -v out")
	p.put(files{"book": "in 1\nout\nin 2\n", "same": "in\nout\n", "dirty": "2\n"})

	p.apply("commit", p.work("w", files{"lf": gone, "moved": poem(), "book": "in one\nout\nin 2\n"}))
	assert.Equal(t, "M\tbook\nR100\tlf\tmoved", p.git("show", "--name-status", "--format="))
	assert.Equal(t, "in one\nin 2", p.git("show", "HEAD:book"))
	p.revert()
	assert.Empty(t, p.git("diff", "HEAD~2", "HEAD"))

	assert.Empty(t, p.apply("commit", p.work("w", files{"same": "in\nother out\n"})).Commit, "git sees no change")
	_, err := p.tryApply("commit", p.work("w", files{"dirty": gone}))
	requireRefusal(t, err, run.PatchConflict, "uncommitted work")
}

func TestFileSystemWithoutModes(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1\n", "b": "1\n", "c": "1\n"})
	p.git("config", "core.fileMode", "false")
	for _, name := range []string{"a", "b", "c"} {
		require.NoError(t, os.Chmod(filepath.Join(p.Root, name), 0o755))
	}
	assert.Empty(t, p.changedSinceHead())
	p.apply("commit", p.work("w", files{"a": gone, "b": "2\n"}))
	require.NoError(t, os.WriteFile(filepath.Join(p.Root, "c"), []byte("2\n"), 0))
	head, err := p.Revision(t.Context(), "", "HEAD")
	require.NoError(t, err)
	assert.NotContains(t, p.diff(head, "c"), "old mode")
	assert.Equal(t, "100644 blob 0cfbf08886fca9a91cb753ec8734c84fcbe52c9f\tb\n100644 blob d00491fd7e5bb6fa28c517a0bb32b8b506539d4d\tc", p.git("ls-tree", "HEAD"))
}

func TestFilterThatLivesInTheProject(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"tools/scrub": "#!/bin/sh\nsed s/private/xxx/\n", "tools/a": "1\n", ".gitattributes": "a filter=scrub\n"})
	p.git("config", "filter.scrub.clean", "tools/scrub")
	p.put(files{"untracked": "1"})
	p.apply("commit", p.work("w", files{"tools/a": "private\n", "new/a": "private\n"}))
	assert.Equal(t, "xxx\nxxx", p.git("show", "HEAD:tools/a", "HEAD:new/a"))
	assert.Equal(t, "?? untracked", p.git("status", "--porcelain"))
}

func TestPartialCloneFetchesNothingMore(t *testing.T) {
	t.Parallel()
	origin := newProject(t, files{"a": "1\n", "far/b": "far\n"})
	origin.git("config", "uploadpack.allowFilter", "true")
	root := filepath.Join(t.TempDir(), "clone")
	origin.git("clone", "--quiet", "--filter=blob:none", "--sparse", "file://"+origin.Root, root)
	p := open(t, Config{Root: root})
	missing := func() int { return strings.Count(p.git("rev-list", "--objects", "--missing=print", "HEAD"), "?") }
	require.Equal(t, 1, missing())

	p.apply("commit", p.work("w", files{"a": "2\n"}))
	assert.Empty(t, p.changedSinceHead())
	assert.Empty(t, p.git("status", "--porcelain"))
	assert.Equal(t, 1, missing())
}

func TestBranchWhoseNameIsInTheWay(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1"})
	patch := p.work("w", files{"a": "2"})
	for theirs, ours := range map[string]string{"dzplan": "dzplan-r1", "dzplan/r1/mine": "dzplan/r1-2"} {
		p.git("branch", theirs)
		assert.Equal(t, ours, p.apply("branch", patch).Branch)
		assert.Equal(t, []string{ours}, p.revert().Branches)
		p.git("branch", "--delete", theirs)
	}
}

func TestCommitMessageIsUTF8(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "1"})
	p.git("config", "i18n.commitEncoding", "ISO-8859-1")
	_, err := p.Apply(t.Context(), "", "land", effect.Apply{Mode: "commit", Message: "Café", Patches: []effect.Patch{p.work("w", files{"a": "2"})}})
	require.NoError(t, err)
	assert.Equal(t, "Café", p.git("log", "-1", "--format=%s", "--encoding=UTF-8"))
}

func TestSigning(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	signer := filepath.Join(home, "signer")
	put(t, home, files{"signer": "#!/bin/sh\nexit 1\n", ".gitconfig": "[commit]\ngpgSign\n[gpg]\nprogram = " + signer + "\n"})
	p := open(t, Config{Root: newProject(t, files{"a": "1"}).Root, Environ: []string{"HOME=" + home}})
	patch := p.work("w", files{"a": "2"})

	_, err := p.tryApply("commit", patch)
	require.ErrorContains(t, err, "unlock the key")
	assert.Equal(t, files{"a": "1"}, p.files())

	p.fork("w", effect.Fork{})
	_, err = p.Apply(t.Context(), "w", "w.land", effect.Apply{Mode: "commit", Patches: []effect.Patch{patch}})
	require.NoError(t, err, "a commit in a worktree goes nowhere, and needs no key")

	testenv.WriteFile(t, signer, "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho sealed\n")
	p.apply("commit", patch)
	assert.Contains(t, p.git("cat-file", "commit", "HEAD"), "\ngpgsig sealed\n")
}

func TestRemoteIsReachedWithTheProjectsSettings(t *testing.T) {
	t.Parallel()
	p, shared := newProject(t, nil), newProject(t, nil)
	p.git("remote", "add", "origin", "ssh://localhost"+shared.Root)
	p.git("config", "ssh.variant", "simple")
	p.git("config", "core.sshCommand", `f() { git upload-pack '`+shared.Root+`'; }; f`)
	// Without the setting, git would run this in place of ssh.
	bin := t.TempDir()
	put(t, bin, files{"ssh": "#!/bin/sh\nexit 1\n"})
	environ := append(p.Environ, "PATH="+bin+":"+os.Getenv("PATH"), "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=a.b", "GIT_CONFIG_VALUE_0=c")

	r, err := OpenRemote(t.Context(), t.TempDir(), p.Root, "origin", environ)
	require.NoError(t, err)
	tip, err := r.Tip(t.Context(), "main")
	require.NoError(t, err)
	assert.Equal(t, shared.git("rev-parse", "main"), tip)
}
