// Package projecttest makes git projects for the tests of workdir, snapshot, deliver and gitremote.
// The Must methods fail the test on an error.
package projecttest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

// Files maps names to contents. "-> x" is a link, "#!" starts an executable, and
// Gone deletes.
type Files map[string]string

// Gone is the content that deletes a file.
const Gone = "(gone)"

// A Project is a directory with a store for one run.
type Project struct {
	*snapshot.Store
	*deliver.Deliverer
	T testing.TB
}

// New commits files to a fresh repository.
func New(t testing.TB, committed Files) Project {
	root := testenv.Repo(t)
	Put(t, root, committed)
	testenv.Git(t, root, "add", "--all", "--force")
	testenv.Git(t, root, "commit", "--quiet", "--allow-empty", "--message=Add files")
	return Open(t, snapshot.Config{Root: root})
}

// Open opens a run, by default "r1", in an existing directory, with a HOME of its own.
func Open(t testing.TB, c snapshot.Config) Project {
	if c.RunID == "" {
		c.RunID = "r1"
	}
	c.RunDir = filepath.Join(c.Root, workdir.PrivateDir, "runs", c.RunID)
	c.Environ = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"},
		c.Environ...)
	s, err := snapshot.Open(c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return Project{s, deliver.New(s), t}
}

// Reopen is the same run in a new process.
func (p Project) Reopen() Project { return Open(p.T, p.Config) }

// Put writes and deletes files in dir.
func Put(t testing.TB, dir string, content Files) {
	for name, text := range content {
		if text == Gone {
			require.NoError(t, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	for name, text := range content {
		if text == Gone {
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

// Contents reads a directory, but for what is git's or ours.
func Contents(t testing.TB, dir string) Files {
	all := Files{}
	require.NoError(t, filepath.WalkDir(dir, func(file string, d fs.DirEntry, err error) error {
		require.NoError(t, err)
		if own := d.Name() == ".git" || d.Name() == workdir.PrivateDir; own && d.IsDir() {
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

// Put writes and deletes files in the project.
func (p Project) Put(content Files) { Put(p.T, p.Root, content) }

// Files reads the project.
func (p Project) Files() Files { return Contents(p.T, p.Root) }

// Git runs git in the project and returns its output.
func (p Project) Git(args ...string) string { return testenv.Git(p.T, p.Root, args...) }

func (p Project) MustSnapshot() effect.Tree {
	p.T.Helper()
	tree, err := p.Snapshot(p.T.Context(), "")
	require.NoError(p.T, err)
	return tree
}

// ChangedSince names the files that differ now.
func (p Project) ChangedSince(from effect.Tree) []string {
	p.T.Helper()
	changed, err := p.Compare(p.T.Context(), from, p.MustSnapshot())
	require.NoError(p.T, err)
	var names []string
	for _, file := range changed {
		names = append(names, string(file.Path))
	}
	return names
}

// DiffSince returns the diff from a tree to the files now.
func (p Project) DiffSince(from effect.Tree, covers ...string) string {
	p.T.Helper()
	var b strings.Builder
	selects := func(name effect.FileName) bool { return len(covers) == 0 || glob.Match(covers, string(name)) }
	require.NoError(p.T, p.Diff(p.T.Context(), &b, from, p.MustSnapshot(), selects))
	return b.String()
}

func (p Project) MustFork(name ir.Address, order effect.Fork) (dir string, base effect.Tree) {
	p.T.Helper()
	forked, err := p.Fork(p.T.Context(), "", name, order)
	require.NoError(p.T, err)
	dir, err = p.Dir(name)
	require.NoError(p.T, err)
	return dir, forked.Before
}

// PatchOf makes edits in a workspace, and returns its patch.
func (p Project) PatchOf(name ir.Address, edits Files) effect.Patch {
	p.T.Helper()
	dir, base := p.MustFork(name, effect.Fork{})
	Put(p.T, dir, edits)
	patch, err := p.Capture(p.T.Context(), name, base)
	require.NoError(p.T, err)
	require.NoError(p.T, p.Discard(p.T.Context(), name))
	return patch
}

// TryApply applies patches to the project, as the stage "land".
func (p Project) TryApply(mode string, patches ...effect.Patch) (deliver.Applied, error) {
	return p.Apply(p.T.Context(), "", "land", effect.Apply{Mode: mode, Patches: patches})
}

func (p Project) MustApply(mode string, patches ...effect.Patch) deliver.Applied {
	p.T.Helper()
	applied, err := p.TryApply(mode, patches...)
	require.NoError(p.T, err)
	return applied
}

// RequireRefusal requires a failure with a reason, whose detail contains each of details.
func RequireRefusal(t testing.TB, err error, reason run.Reason, details ...string) {
	t.Helper()
	var failure *run.Failure
	require.ErrorAs(t, err, &failure)
	require.Equal(t, reason, failure.Reason, failure.Detail)
	for _, detail := range details {
		require.Contains(t, failure.Detail, detail)
	}
}

// NumberedLines returns nine numbered lines, with some pairs of old and new replaced.
func NumberedLines(replacements ...string) string {
	return strings.NewReplacer(replacements...).Replace("1\n2\n3\n4\n5\n6\n7\n8\n9\n")
}

func (p Project) MustRevert() deliver.Reverted {
	p.T.Helper()
	result, err := p.Revert(p.T.Context(), deliver.RevertOptions{})
	require.NoError(p.T, err)
	return result
}
