package deliver_test

// Tests under the git settings that people really have.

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

func changedSinceHead(p projecttest.Project) []string {
	p.T.Helper()
	head, err := p.Revision(p.T.Context(), "", "HEAD")
	require.NoError(p.T, err)
	return p.ChangedSince(head)
}

func TestCommitOfFilesThatACheckoutWouldWriteOtherwise(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"lf": projecttest.NumberedLines(), "book": "in 1\nin 2\n",
		"same": "in\n", "dirty": "1\n", ".gitattributes": "book filter=strip -text\nsame filter=strip -text\n"})
	p.Git("config", "core.autocrlf", "true")
	p.Git("config", "filter.strip.clean", "grep -v out")
	p.Put(projecttest.Files{"book": "in 1\nout\nin 2\n", "same": "in\nout\n", "dirty": "2\n"})

	p.MustApply("commit", p.PatchOf("w",
		projecttest.Files{"lf": projecttest.Gone, "moved": projecttest.NumberedLines(), "book": "in one\nout\nin 2\n"}))
	assert.Equal(t, "M\tbook\nR100\tlf\tmoved", p.Git("show", "--name-status", "--format="))
	assert.Equal(t, "in one\nin 2", p.Git("show", "HEAD:book"))
	p.MustRevert()
	assert.Empty(t, p.Git("diff", "HEAD~2", "HEAD"))

	assert.Empty(t, p.MustApply("commit", p.PatchOf("w", projecttest.Files{"same": "in\nother out\n"})).Commit, "git sees no change")
	_, err := p.TryApply("commit", p.PatchOf("w", projecttest.Files{"dirty": projecttest.Gone}))
	projecttest.RequireRefusal(t, err, run.PatchConflict, "uncommitted work")
}

func TestFileSystemWithoutModes(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1\n", "b": "1\n", "c": "1\n"})
	p.Git("config", "core.fileMode", "false")
	for _, name := range []string{"a", "b", "c"} {
		require.NoError(t, os.Chmod(filepath.Join(p.Root, name), 0o755))
	}
	assert.Empty(t, changedSinceHead(p))
	p.MustApply("commit", p.PatchOf("w", projecttest.Files{"a": projecttest.Gone, "b": "2\n"}))
	require.NoError(t, os.WriteFile(filepath.Join(p.Root, "c"), []byte("2\n"), 0))
	head, err := p.Revision(t.Context(), "", "HEAD")
	require.NoError(t, err)
	assert.NotContains(t, p.DiffSince(head, "c"), "old mode")
	assert.Equal(t, "100644 blob 0cfbf08886fca9a91cb753ec8734c84fcbe52c9f\tb\n100644 blob d00491fd7e5bb6fa28c517a0bb32b8b506539d4d\tc", p.Git("ls-tree", "HEAD"))
}

func TestFilterThatLivesInTheProject(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"tools/scrub": "#!/bin/sh\nsed s/private/xxx/\n", "tools/a": "1\n",
		".gitattributes": "a filter=scrub\n"})
	p.Git("config", "filter.scrub.clean", "tools/scrub")
	p.Put(projecttest.Files{"untracked": "1"})
	p.MustApply("commit", p.PatchOf("w", projecttest.Files{"tools/a": "private\n", "new/a": "private\n"}))
	assert.Equal(t, "xxx\nxxx", p.Git("show", "HEAD:tools/a", "HEAD:new/a"))
	assert.Equal(t, "?? untracked", p.Git("status", "--porcelain"))
}

func TestPartialCloneFetchesNothingMore(t *testing.T) {
	t.Parallel()
	origin := projecttest.New(t, projecttest.Files{"a": "1\n", "far/b": "far\n"})
	origin.Git("config", "uploadpack.allowFilter", "true")
	root := filepath.Join(t.TempDir(), "clone")
	origin.Git("clone", "--quiet", "--filter=blob:none", "--sparse", "file://"+origin.Root, root)
	p := projecttest.Open(t, snapshot.Config{Root: root})
	missing := func() int { return strings.Count(p.Git("rev-list", "--objects", "--missing=print", "HEAD"), "?") }
	require.Equal(t, 1, missing())

	p.MustApply("commit", p.PatchOf("w", projecttest.Files{"a": "2\n"}))
	assert.Empty(t, changedSinceHead(p))
	assert.Empty(t, p.Git("status", "--porcelain"))
	assert.Equal(t, 1, missing())
}

func TestBranchWhoseNameIsInTheWay(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	patch := p.PatchOf("w", projecttest.Files{"a": "2"})
	for theirs, ours := range map[string]string{"dzplan": "dzplan-r1", "dzplan/r1/mine": "dzplan/r1-2"} {
		p.Git("branch", theirs)
		assert.Equal(t, ours, p.MustApply("branch", patch).Branch)
		assert.Equal(t, []string{ours}, p.MustRevert().Branches)
		p.Git("branch", "--delete", theirs)
	}
}

func TestCommitMessageIsUTF8(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	p.Git("config", "i18n.commitEncoding", "ISO-8859-1")
	_, err := p.Apply(t.Context(), "", "land",
		effect.Apply{Mode: "commit", Message: "Café",
			Patches: []effect.Patch{p.PatchOf("w", projecttest.Files{"a": "2"})}})
	require.NoError(t, err)
	assert.Equal(t, "Café", p.Git("log", "-1", "--format=%s", "--encoding=UTF-8"))
}

func TestSigning(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	signer := filepath.Join(home, "signer")
	projecttest.Put(t, home, projecttest.Files{"signer": "#!/bin/sh\nexit 1\n",
		".gitconfig": "[commit]\ngpgSign\n[gpg]\nprogram = " + signer + "\n"})
	p := projecttest.Open(t, snapshot.Config{Root: projecttest.New(t, projecttest.Files{"a": "1"}).Root,
		Environ: []string{"HOME=" + home}})
	patch := p.PatchOf("w", projecttest.Files{"a": "2"})

	_, err := p.TryApply("commit", patch)
	require.ErrorContains(t, err, "unlock the key")
	assert.Equal(t, projecttest.Files{"a": "1"}, p.Files())

	p.MustFork("w", effect.Fork{})
	_, err = p.Apply(t.Context(), "w", "w.land", effect.Apply{Mode: "commit", Patches: []effect.Patch{patch}})
	require.NoError(t, err, "a commit in a worktree goes nowhere, and needs no key")

	testenv.WriteFile(t, signer, "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho sealed\n")
	p.MustApply("commit", patch)
	assert.Contains(t, p.Git("cat-file", "commit", "HEAD"), "\ngpgsig sealed\n")
}
