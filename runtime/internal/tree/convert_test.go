package tree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/test/testenv"
)

// shelve begins a run from the project, on a remote of its own.
func (p project) shelve() (Shelf, Start, error) {
	bare := p.t.TempDir()
	testenv.Git(p.t, bare, "init", "--quiet", "--bare")
	remote, err := OpenRemote(p.t.Context(), p.t.TempDir(), p.Root, bare, p.Environ)
	require.NoError(p.t, err)
	shelf := remote.Shelf("r1")
	start, err := shelf.Begin(p.t.Context(), p.Root, Screen{Holds: func([]byte) bool { return false }}, nil)
	return shelf, start, err
}

func TestABranchHasTheLineEndsThatGitWouldStore(t *testing.T) {
	for name, setUp := range map[string]func(project){
		"attributes": func(p project) { p.put(files{".gitattributes": "*.bat text eol=crlf\n"}) },
		"autocrlf":   func(p project) { p.git("config", "core.autocrlf", "true") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, p := t.Context(), newProject(t, files{"old": "old"})
			setUp(p)
			p.put(files{"caller.bat": "a\r\nb", "old": gone})
			shelf, start, err := p.shelve()
			require.NoError(t, err)
			remote := func(args ...string) string { return testenv.Git(t, shelf.url, args...) }

			blob, err := shelf.Keep(ctx, strings.NewReader("c\r\nd"))
			require.NoError(t, err)
			now := start.Position
			now.Tree, err = shelf.objects.edit(ctx, now.Tree, []change{{path: "bin/stage.bat", new: entry{executable, blob}}})
			require.NoError(t, err)
			require.NoError(t, shelf.Push(ctx, start.Tree, Parcel{Trees: []effect.Tree{now.Tree}}))
			tip, err := shelf.Publish(ctx, Publication{Start: start, Now: now}, "Work", time.Unix(0, 0))
			require.NoError(t, err)
			assert.Equal(t, "a\nb", remote("show", tip+":caller.bat"))
			assert.Equal(t, "c\nd", remote("show", tip+":bin/stage.bat"))
			assert.Contains(t, remote("ls-tree", "-r", tip), "100755")
			assert.Empty(t, remote("ls-tree", tip, "old"))

			p.git("fetch", shelf.url, shelf.Branch())
			p.git("reset", "--hard", tip)
			p.put(files{"person.bat": "e\r\nf"})
			p.git("add", "person.bat")
			p.git("commit", "--message=Mend")
			p.git("push", shelf.url, "HEAD:"+shelf.Branch())
			adopted, err := shelf.Adopt(ctx, Publication{start, now, tip})
			require.NoError(t, err)
			assert.Equal(t, "e\r\nf", remote("show", string(adopted.Now.Tree)+":person.bat"))

			checkout := shelf.Checkout(filepath.Join(t.TempDir(), "stage"))
			require.NoError(t, checkout.Reset(ctx, adopted.Now, true))
			require.NoError(t, checkout.ConvertAs(ctx, start.AutoCRLF))
			changed, err := checkout.repo.run(ctx, "diff", "--stat")
			require.NoError(t, err)
			assert.Empty(t, changed, "a stage's git sees what the caller's would")
		})
	}
}

func TestABranchHoldsAChangedSubmoduleWhole(t *testing.T) {
	t.Parallel()
	p, library := newProject(t, nil), newProject(t, files{"changed": "1", "kept": "1", "removed": "1"}).Root
	for _, name := range []string{"touched", "untouched"} {
		p.git("-c", "protocol.file.allow=always", "submodule", "add", library, name)
	}
	p.git("commit", "--message=Add submodules")
	p.put(files{"touched/changed": "2", "touched/removed": gone})
	shelf, start, err := p.shelve()
	require.NoError(t, err)
	stored := testenv.Git(t, shelf.url, "ls-tree", "-r", "--name-only", string(start.Stored), "touched", "untouched")
	assert.Equal(t, "touched/changed\ntouched/kept\nuntouched", stored)
}

func TestAFilteredFileIsNeverSent(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitattributes": "*.bin filter=lfs\n*.txt filter=locked\n", "a.bin": "big", "a.txt": "cipher"})
	p.git("config", "filter.lfs.clean", "cat")
	_, _, err := p.shelve()
	require.NoError(t, err, "one filter hides nothing, and the other is not set up")

	inner := newProject(t, files{".gitattributes": "*.key filter=crypt\n", "a.key": "plain"})
	inner.git("config", "filter.crypt.clean", "tr a-z b-za")
	shelf, _, err := inner.shelve()
	require.ErrorContains(t, err, `a.key" goes through the git filter "crypt"`)
	assert.Empty(t, testenv.Git(t, shelf.url, "for-each-ref"))

	require.NoError(t, os.Rename(inner.Root, filepath.Join(p.Root, "inner")))
	_, _, err = p.shelve()
	require.ErrorContains(t, err, `inner/a.key" goes through the git filter "crypt"`)
}
