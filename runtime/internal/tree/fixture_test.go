package tree

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

// files maps names to contents. "-> x" is a link, "#!" starts an executable, and
// gone deletes.
type files map[string]string

const gone = "(gone)"

// A project is a directory with a store for one run.
type project struct {
	*Store
	*Deliverer
	t testing.TB
}

// newProject commits files to a fresh repository.
func newProject(t testing.TB, committed files) project {
	root := testenv.Repo(t)
	put(t, root, committed)
	testenv.Git(t, root, "add", "--all", "--force")
	testenv.Git(t, root, "commit", "--quiet", "--allow-empty", "--message=Add files")
	return open(t, Config{Root: root})
}

func open(t testing.TB, c Config) project {
	if c.RunID == "" {
		c.RunID = "r1"
	}
	c.RunDir = filepath.Join(c.Root, private, "runs", c.RunID)
	c.Environ = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}, c.Environ...)
	s, err := Open(c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return project{s, New(s), t}
}

// again is the same run in a new process.
func (p project) again() project { return open(p.t, p.Config) }

func put(t testing.TB, dir string, content files) {
	for name, text := range content {
		if text == gone {
			require.NoError(t, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	for name, text := range content {
		if text == gone {
			continue
		}
		file := filepath.Join(dir, name)
		require.NoError(t, os.RemoveAll(file))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
			require.NoError(t, os.Symlink(target, file))
		} else {
			testenv.WriteFile(t, file, text)
		}
	}
}

// contents reads a directory, but for what is git's or ours.
func contents(t testing.TB, dir string) files {
	all := files{}
	require.NoError(t, filepath.WalkDir(dir, func(file string, d fs.DirEntry, err error) error {
		require.NoError(t, err)
		if own := d.Name() == ".git" || d.Name() == private; own && d.IsDir() {
			return fs.SkipDir
		} else if own || d.IsDir() {
			return nil
		}
		name := file[len(dir)+1:]
		if target, err := os.Readlink(file); err == nil {
			all[name] = "-> " + target
			return nil
		}
		data, err := os.ReadFile(file)
		all[name] = string(data)
		return err
	}))
	return all
}

func (p project) put(content files) { put(p.t, p.Root, content) }

func (p project) files() files { return contents(p.t, p.Root) }

func (p project) git(args ...string) string { return testenv.Git(p.t, p.Root, args...) }

func (p project) snapshot() effect.Tree {
	p.t.Helper()
	tree, err := p.Snapshot(p.t.Context(), "")
	require.NoError(p.t, err)
	return tree
}

// changedSince names the files that differ now.
func (p project) changedSince(from effect.Tree) []string {
	p.t.Helper()
	changed, _, err := p.Changes(p.t.Context(), from, p.snapshot())
	require.NoError(p.t, err)
	var names []string
	for _, name := range changed {
		names = append(names, string(name))
	}
	return names
}

func (p project) diff(from effect.Tree, covers ...string) string {
	p.t.Helper()
	var b strings.Builder
	require.NoError(p.t, p.Diff(p.t.Context(), &b, from, p.snapshot(), covers))
	return b.String()
}

func (p project) fork(name ir.Address, order effect.Fork) (dir string, base effect.Tree) {
	p.t.Helper()
	base, _, err := p.Fork(p.t.Context(), "", name, order)
	require.NoError(p.t, err)
	dir, err = p.Dir(name)
	require.NoError(p.t, err)
	return dir, base
}

// work makes edits in a workspace, and returns its patch.
func (p project) work(name ir.Address, edits files) effect.Patch {
	p.t.Helper()
	dir, base := p.fork(name, effect.Fork{})
	put(p.t, dir, edits)
	patch, err := p.Capture(p.t.Context(), name, base)
	require.NoError(p.t, err)
	require.NoError(p.t, p.Discard(p.t.Context(), name))
	return patch
}

func (p project) tryApply(mode string, patches ...effect.Patch) (Applied, error) {
	return p.Apply(p.t.Context(), "", "land", effect.Apply{Mode: mode, Patches: patches})
}

func (p project) apply(mode string, patches ...effect.Patch) Applied {
	p.t.Helper()
	applied, err := p.tryApply(mode, patches...)
	require.NoError(p.t, err)
	return applied
}

func requireRefusal(t testing.TB, err error, reason run.Reason, details ...string) {
	t.Helper()
	var failure *run.Failure
	require.ErrorAs(t, err, &failure)
	require.Equal(t, reason, failure.Reason, failure.Detail)
	for _, detail := range details {
		require.Contains(t, failure.Detail, detail)
	}
}

// poem returns nine numbered lines, with some pairs of old and new replaced.
func poem(replacements ...string) string {
	return strings.NewReplacer(replacements...).Replace("1\n2\n3\n4\n5\n6\n7\n8\n9\n")
}
