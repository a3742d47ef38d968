package snapshot_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/snapshot"
)

// editAsStage makes edits, and returns them with what Uncommitted says of them.
func editAsStage(t *testing.T, p projecttest.Project, edits projecttest.Files) (changes, uncommitted []effect.FileChange) {
	t.Helper()
	before := p.MustSnapshot()
	p.Put(edits)
	changes, err := p.Compare(t.Context(), before, p.MustSnapshot())
	require.NoError(t, err)
	uncommitted, err = p.Uncommitted(t.Context(), p.Git("rev-parse", "HEAD"), changes)
	require.NoError(t, err)
	return changes, uncommitted
}

// committedTexts returns the old side of each file.
func committedTexts(t *testing.T, p projecttest.Project, files []effect.FileChange) projecttest.Files {
	t.Helper()
	texts := projecttest.Files{}
	for _, f := range files {
		texts[string(f.Path)] = projecttest.Gone
		if f.Before != "" {
			text, err := p.Read(t.Context(), f.Before, 100)
			require.NoError(t, err)
			texts[string(f.Path)] = string(text)
		}
	}
	return texts
}

func TestUncommittedAgreesWithRevision(t *testing.T) {
	t.Parallel()
	const gone = projecttest.Gone
	library := projecttest.New(t, projecttest.Files{"lib": "1", "clean": "1"}).Root
	top := projecttest.New(t, projecttest.Files{
		".gitattributes": "*.crlf eol=crlf\n", "app/deep/.gitattributes": "*.dos eol=crlf\n",
		"app/clean": "1", "app/edited": "1", "app/discarded": "1", "app/deleted": "1", "app/untouched": "1", "app/[a]": "1",
		"app/clean.crlf": "1\n", "app/edited.crlf": "1\n", "app/deep/er/edited.dos": "1\n",
		"app/was-file": "1", "app/was-dir/a": "1", "app/link": "-> clean",
	})
	top.Git("-c", "protocol.file.allow=always", "submodule", "add", library, "app/vendor/sub")
	top.Git("commit", "--message=Add a submodule")
	p := projecttest.Open(t, snapshot.Config{Root: filepath.Join(top.Root, "app")})
	p.Put(projecttest.Files{
		"edited": "2", "discarded": "2", "deleted": gone, "untouched": "2", "[a]": "2", "untracked": "2",
		"clean.crlf": "1\r\n", "edited.crlf": "2\r\n", "deep/er/edited.dos": "2\r\n",
		"was-file": gone, "was-file/a": "2", "was-dir": "2", "link": "-> edited", "vendor/sub/lib": "2", "vendor/sub/new": "2",
	})
	before := p.MustSnapshot()

	changes, got := editAsStage(t, p, projecttest.Files{
		"clean": "3", "edited": "3", "discarded": "1", "deleted": "3", "[a]": gone, "untracked": gone, "new": "3",
		"clean.crlf": "3\r\n", "edited.crlf": "3\r\n", "deep/er/edited.dos": "3\r\n",
		"was-file/a": "3", "was-dir": "3", "link": "3", "vendor/sub/lib": "3", "vendor/sub/new": "3", "vendor/sub/clean": "3",
	})
	assert.Equal(t, projecttest.Files{
		"edited": "1", "discarded": "1", "deleted": "1", "[a]": "1", "untracked": gone,
		"edited.crlf": "1\r\n", "deep/er/edited.dos": "1\r\n",
		"was-file/a": gone, "was-dir": gone, "link": "clean", "vendor/sub/lib": "1", "vendor/sub/new": gone,
	}, committedTexts(t, p, got))

	head, err := p.Revision(t.Context(), "", "HEAD")
	require.NoError(t, err)
	want, err := p.Compare(t.Context(), head, before)
	require.NoError(t, err)
	want = slices.DeleteFunc(want, func(f effect.FileChange) bool {
		return !slices.ContainsFunc(changes, func(c effect.FileChange) bool { return c.Path == f.Path })
	})
	assert.Equal(t, want, got)
}

func TestUncommittedUsesAFilterThatReadsTheIndex(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{".gitattributes": "a filter=header\n", "a": "1\n", "header": "top\n"})
	p.Git("config", "filter.header.smudge", "git cat-file blob :header; cat")
	p.Put(projecttest.Files{"a": "2\n"})
	_, got := editAsStage(t, p, projecttest.Files{"a": "3\n"})
	assert.Equal(t, projecttest.Files{"a": "top\n1\n"}, committedTexts(t, p, got))
}

func TestCommittedContentOutlivesPrune(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1"})
	p.Put(projecttest.Files{"a": "2"})
	_, got := editAsStage(t, p, projecttest.Files{"a": "3"})
	require.NoError(t, p.Close())
	done, err := snapshot.Prune(t.Context(), p.Root, filepath.Dir(p.RunDir), p.Environ)
	require.NoError(t, err)
	require.True(t, done)
	assert.Equal(t, projecttest.Files{"a": "1"}, committedTexts(t, p.Reopen(), got))
}
