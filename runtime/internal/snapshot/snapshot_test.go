package snapshot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestSnapshotSeesWhatGitWouldAdd(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{".gitignore": "*.log\n", "kept.log": "1", "a": "1", "b": "1",
		"dir/c": "1", ".dzplan/x": "1"})
	before, repository := p.MustSnapshot(), projecttest.Contents(t, filepath.Join(p.Root, ".git"))
	p.Put(projecttest.Files{"kept.log": "2", "new.log": "2", "a": projecttest.Gone, "new": "2", "dir": "-> elsewhere",
		"elsewhere/c": "1", ".dzplan/x": "2", "sub/.dzplan/y": "2"})
	require.NoError(t, os.Chmod(filepath.Join(p.Root, "b"), 0o755))

	files, err := p.Compare(t.Context(), before, p.MustSnapshot())
	require.NoError(t, err)
	var changed, added []effect.FileName
	for _, f := range files {
		changed = append(changed, f.Path)
		if f.Before == "" {
			added = append(added, f.Path)
		}
	}
	assert.Equal(t, []effect.FileName{"a", "b", "dir", "dir/c", "elsewhere/c", "kept.log", "new"}, changed)
	assert.Equal(t, []effect.FileName{"dir", "elsewhere/c", "new"}, added)
	assert.Equal(t, repository, projecttest.Contents(t, filepath.Join(p.Root, ".git")), "the user's repository is only read")
}

func TestEditOfTheSameSizeAndTime(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "0"})
	file, long := filepath.Join(p.Root, "a"), time.Unix(1e9, 0)
	for i := 1; i < 10; i++ {
		if i == 5 {
			time.Sleep(100 * time.Millisecond) // so that a stamp is trusted too
		}
		before := p.MustSnapshot()
		require.NoError(t, os.WriteFile(file, fmt.Append(nil, i), 0o644))
		require.NoError(t, os.Chtimes(file, long, long))
		require.Equal(t, []string{"a"}, p.ChangedSince(before))
	}
}

// A scan stamps the files of the last one before it knows which git still lists.
func TestUnchangedFileLeavesAndRejoinsTheSnapshot(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"dir/tracked": "1"})
	p.Put(projecttest.Files{"notes": "1"})
	time.Sleep(100 * time.Millisecond) // so that the stamps are trusted
	before := p.MustSnapshot()
	require.Empty(t, p.ChangedSince(before))
	p.Put(projecttest.Files{".git/info/exclude": "notes\n"})
	assert.Equal(t, []string{"notes"}, p.ChangedSince(before))
	p.Put(projecttest.Files{".git/info/exclude": ""})
	assert.Empty(t, p.ChangedSince(before))

	require.NoError(t, os.Rename(filepath.Join(p.Root, "dir"), filepath.Join(p.Root, "moved")))
	p.Put(projecttest.Files{"dir": "-> moved"})
	assert.Equal(t, []string{"dir", "dir/tracked", "moved/tracked"}, p.ChangedSince(before))
}

func TestIndexIsReusedByTheNextRun(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1", "b": "1"})
	before := p.MustSnapshot()
	cache := snapshot.CacheFile(p.Store)
	require.FileExists(t, cache)
	p.Put(projecttest.Files{"a": "2", "b": projecttest.Gone})
	assert.Equal(t, []string{"a", "b"}, p.Reopen().ChangedSince(before))
	require.NoError(t, os.Truncate(cache, 40))
	assert.Equal(t, []string{"a", "b"}, p.Reopen().ChangedSince(before))
}

func TestIndexIsIgnoredOnceGitHasPrunedItsTree(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "1", "b": "1"})
	p.MustSnapshot()
	_, err := p.Objects().Run(t.Context(), "prune", "--expire=now")
	require.NoError(t, err)
	p.Put(projecttest.Files{"a": "2"})
	assert.Equal(t, []string{"a", "b"}, p.Reopen().ChangedSince(git.EmptyTree))
}

// Each kind of checkout holds the file "a", and is taken through a whole run.
func TestKindsOfCheckout(t *testing.T) {
	t.Parallel()
	configured := func(commands ...string) func(*testing.T) snapshot.Config {
		return func(t *testing.T) snapshot.Config {
			p := projecttest.New(t, projecttest.Files{"a": "1\n", "far/b": "1\n"})
			for _, c := range commands {
				p.Git(strings.Fields(c)...)
			}
			return snapshot.Config{Root: p.Root}
		}
	}
	initial := func(args ...string) func(*testing.T) snapshot.Config {
		return func(t *testing.T) snapshot.Config {
			root := filepath.Join(t.TempDir(), `ré "p": o`)
			projecttest.Put(t, root, projecttest.Files{"a": "1\n"})
			testenv.Git(t, root, append([]string{"init", "--quiet"}, args...)...)
			if args != nil {
				testenv.Git(t, root, "add", "a")
				testenv.Git(t, root, "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--message=A")
			}
			return snapshot.Config{Root: root}
		}
	}
	for name, setUp := range map[string]func(*testing.T) snapshot.Config{
		"sha256, no identity": initial("--object-format=sha256"),
		"detached":            configured("checkout --detach"),
		"split index":         configured("config core.splitIndex true", "update-index --split-index"),
		"sparse":              configured("sparse-checkout set --cone --sparse-index near"),
		"assume unchanged":    configured("update-index --assume-unchanged a"),
		"many settings": configured("config diff.noprefix true", "config color.ui always", "config diff.external false",
			"config diff.context 0", "config diff.relative true", "config core.fsmonitor false", "config status.showUntrackedFiles no",
			"config submodule.recurse true", "config feature.manyFiles true", "config core.ignoreStat true",
			"config core.ignoreCase true",
			"config core.safecrlf true", "config core.abbrev 12", "config user.useConfigOnly true"),
		"linked worktree": func(t *testing.T) snapshot.Config {
			root := filepath.Join(t.TempDir(), "linked")
			projecttest.New(t, projecttest.Files{"a": "1\n"}).Git("worktree", "add", root)
			return snapshot.Config{Root: root}
		},
		"below the top": func(t *testing.T) snapshot.Config {
			return snapshot.Config{Root: filepath.Join(projecttest.New(t,
				projecttest.Files{"x/y z/a": "1\n", "a": "other"}).Root, "x", "y z")}
		},
		"inside a hook": func(t *testing.T) snapshot.Config {
			c, other := configured()(t), filepath.Join(testenv.Repo(t), ".git")
			c.Environ = []string{"GIT_DIR=" + other, "GIT_INDEX_FILE=" + other + "/index",
				"GIT_OBJECT_DIRECTORY=/nowhere", "GIT_DIFF_OPTS=-u0", "GIT_WORK_TREE=/nowhere"}
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := projecttest.Open(t, setUp(t))
			before := p.MustSnapshot()
			dir, _ := p.MustFork("look", effect.Fork{})
			assert.Equal(t, p.Files(), projecttest.Contents(t, dir))
			assert.Empty(t, testenv.Git(t, dir, "status", "--porcelain"))

			patch := p.PatchOf("w", projecttest.Files{"a": "2\n"})
			testenv.Git(t, dir, "apply", patch.Path)
			assert.Equal(t, "2\n", projecttest.Contents(t, dir)["a"])

			p.MustApply("commit", patch)
			const want = "diff --git a/a b/a\nindex d00491f..0cfbf08 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"
			assert.Equal(t, want, p.DiffSince(before))
			assert.Equal(t, "a", p.Git("show", "--relative", "--name-only", "--format=", "--no-color"))
			assert.Empty(t, p.Git("status", "--porcelain"))
			last, err := p.Revision(t.Context(), "", "HEAD~")
			require.NoError(t, err)
			assert.Equal(t, before, last)
		})
	}

	t.Run("no commits", func(t *testing.T) {
		t.Parallel()
		p := projecttest.Open(t, initial()(t))
		head, err := p.Revision(t.Context(), "", "HEAD")
		require.NoError(t, err)
		assert.Equal(t, []string{"a"}, p.ChangedSince(head))
		p.MustApply("commit", p.PatchOf("w", projecttest.Files{"b": "2"}))
		assert.Equal(t, "b", p.Git("ls-tree", "--name-only", "HEAD"))
		assert.Equal(t, "?? a", p.Git("status", "--porcelain"))
	})
}

func TestSubmodulesAndNestedRepositoriesAreDirectories(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, nil)
	library := projecttest.New(t, projecttest.Files{"lib": "1", ".gitignore": "junk"}).Root
	p.Git("-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
	p.Git("commit", "--message=Add a submodule")
	p.Git("clone", library, "nested")
	before := p.MustSnapshot()

	patch := p.PatchOf("w", projecttest.Files{"sub/lib": "2", "sub/new": "2", "sub/junk": "2", "nested/lib": "2", "nested/junk": "2"})
	_, err := p.TryApply("commit", p.PatchOf("w", projecttest.Files{"sub/new": "2"}))
	projecttest.RequireRefusal(t, err, run.PatchConflict, "submodule")
	p.MustApply("tree", patch)
	assert.Equal(t, []string{"nested/lib", "sub/lib", "sub/new"}, p.ChangedSince(before))
	head, err := p.Revision(t.Context(), "", "HEAD")
	require.NoError(t, err)
	assert.Equal(t, []string{"nested/.gitignore", "nested/lib", "sub/lib", "sub/new"}, p.ChangedSince(head))
}

func TestRevisionDiffersOnlyWhereGitSaysSo(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"same": projecttest.NumberedLines(), "edited": projecttest.NumberedLines()})
	p.Git("config", "core.autocrlf", "true")
	p.Put(projecttest.Files{"same": projecttest.NumberedLines("\n", "\r\n"),
		"edited": projecttest.NumberedLines("5", "V", "\n", "\r\n")})
	head, err := p.Revision(t.Context(), "", "main")
	require.NoError(t, err)
	assert.Equal(t, []string{"edited"}, p.ChangedSince(head))
	assert.Contains(t, p.DiffSince(head), " 4\r\n-5\r\n+V\r\n 6\r\n")

	for _, bad := range []string{"nothing", "--all", ""} {
		_, err = p.Revision(t.Context(), "", bad)
		projecttest.RequireRefusal(t, err, run.BadValue, "not a commit")
	}
}

func oddNames() []string {
	names := []string{"a b", `"q"`, `back\slash`, "new\nline", "cr\r", "tab\t", "-rf", ":(top)x", "*", "[a]",
		"e\u0301", "git~1", " lead/trail "}
	if runtime.GOOS == "linux" {
		names = append(names, "latin\xe9/\xff")
	}
	return names
}

func TestOddNames(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, nil)
	p.Git("config", "core.protectNTFS", "false")
	for _, content := range []string{"1", "2", projecttest.Gone} {
		before, edits := p.MustSnapshot(), projecttest.Files{}
		for _, name := range oddNames() {
			edits[name] = content
		}
		p.MustApply("commit", p.PatchOf("w", edits))
		assert.ElementsMatch(t, oddNames(), p.ChangedSince(before))
		assert.Empty(t, p.Git("status", "--porcelain"))
		assert.Equal(t, 1, strings.Count(p.DiffSince(before, `\*`), "diff --git"))
		last, err := p.Revision(t.Context(), "", "HEAD~")
		require.NoError(t, err)
		assert.Equal(t, before, last)
	}
}

func TestOutsideGitOnlyDeclaredFilesAreSeen(t *testing.T) {
	t.Parallel()
	ignoring := projecttest.New(t, projecttest.Files{".gitignore": "scratch", "scratch/.keep": ""})
	ignoring.Git("rm", "--cached", "scratch/.keep")
	for _, root := range []string{t.TempDir(), filepath.Join(ignoring.Root, "scratch")} {
		p := projecttest.Open(t, snapshot.Config{Root: root, Track: []string{"src/**", "!src/gen/**", "*.md"}})
		require.False(t, p.InGit())
		before := p.MustSnapshot()
		p.Put(projecttest.Files{"src/é[1]/a.go": "1\n", "src/gen/b.go": "1", "a.md": "1\n", "docs/b.md": "1"})
		assert.Equal(t, []string{"a.md", "src/é[1]/a.go"}, p.ChangedSince(before))
		assert.Equal(t, "diff --git a/a.md b/a.md\nnew file mode 100644\nindex 0000000..d00491f\n--- /dev/null\n+++ b/a.md\n@@ -0,0 +1 @@\n+1\n", p.DiffSince(before, "*.md"))
		assert.Empty(t, p.DiffSince(before, "docs/**"))
		_, err := p.Fork(t.Context(), "", "w", effect.Fork{})
		projecttest.RequireRefusal(t, err, run.NotARepository, "git init")
	}
}

func TestTreesOutliveTheUsersHistoryAndPrune(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"a": "committed\n"})
	before := p.MustSnapshot()
	other := projecttest.Open(t, snapshot.Config{Root: p.Root, RunID: "r2"})
	p.Put(projecttest.Files{"a": "seen only by the other run\n"})
	dropped := other.MustSnapshot()
	p.Git("reset", "--hard", "HEAD~")
	p.Git("reflog", "expire", "--expire=now", "--all")
	p.Git("gc", "--prune=now")

	prune := func() bool {
		done, err := snapshot.Prune(t.Context(), p.Root, filepath.Dir(p.RunDir), p.Environ)
		require.NoError(t, err)
		return done
	}
	require.False(t, prune(), "while runs are open")
	require.NoError(t, p.Close())
	require.NoError(t, other.Close())
	require.NoError(t, os.RemoveAll(other.RunDir))
	require.True(t, prune())

	p = p.Reopen()
	assert.Contains(t, p.DiffSince(before), "-committed")
	_, err := p.Compare(t.Context(), before, dropped)
	assert.Error(t, err)
}

// BenchmarkLargeRepository sets an edit, two snapshots and their diff against one
// `git status`, among 50,000 files.
func BenchmarkLargeRepository(b *testing.B) {
	many := projecttest.Files{}
	for i := range 50_000 {
		many[fmt.Sprintf("pkg%d/sub%d/file%d.go", i%50, i%2000, i)] = strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 50)
	}
	p := projecttest.New(b, many)
	time.Sleep(time.Second) // git rereads files as young as its index
	p.Git("status")
	start := time.Now()
	p.MustSnapshot()
	first := time.Since(start)
	start = time.Now()
	p.Reopen().MustSnapshot()
	next := time.Since(start)

	var ours, status time.Duration
	for i := 0; b.Loop(); i++ {
		start := time.Now()
		before := p.MustSnapshot()
		p.Put(projecttest.Files{"pkg0/sub0/file0.go": fmt.Sprint(i)})
		require.NotEmpty(b, p.DiffSince(before))
		ours += time.Since(start)
		start = time.Now()
		p.Git("status")
		status += time.Since(start)
	}
	start = time.Now()
	p.MustFork("w", effect.Fork{})
	b.ReportMetric(time.Since(start).Seconds(), "s/fork")
	b.ReportMetric(first.Seconds(), "s/first-ever")
	b.ReportMetric(next.Seconds(), "s/first-of-run")
	b.ReportMetric(status.Seconds()/float64(b.N), "s/status")
	b.ReportMetric(float64(ours)/float64(status), "x-status")
}
