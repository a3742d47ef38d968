package tree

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
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestSnapshotSeesWhatGitWouldAdd(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitignore": "*.log\n", "kept.log": "1", "a": "1", "b": "1", "dir/c": "1", ".dzplan/x": "1"})
	before, repository := p.snapshot(), contents(t, filepath.Join(p.Root, ".git"))
	p.put(files{"kept.log": "2", "new.log": "2", "a": gone, "new": "2", "dir": "-> elsewhere", "elsewhere/c": "1", ".dzplan/x": "2", "sub/.dzplan/y": "2"})
	require.NoError(t, os.Chmod(filepath.Join(p.Root, "b"), 0o755))

	changed, added, err := p.Changes(t.Context(), before, p.snapshot())
	require.NoError(t, err)
	assert.Equal(t, []effect.FileName{"a", "b", "dir", "dir/c", "elsewhere/c", "kept.log", "new"}, changed)
	assert.Equal(t, []effect.FileName{"dir", "elsewhere/c", "new"}, added)
	assert.Equal(t, repository, contents(t, filepath.Join(p.Root, ".git")), "the user's repository is only read")
}

func TestEditOfTheSameSizeAndTime(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "0"})
	file, long := filepath.Join(p.Root, "a"), time.Unix(1e9, 0)
	for i := 1; i < 10; i++ {
		if i == 5 {
			time.Sleep(100 * time.Millisecond) // so that a stamp is trusted too
		}
		before := p.snapshot()
		require.NoError(t, os.WriteFile(file, fmt.Append(nil, i), 0o644))
		require.NoError(t, os.Chtimes(file, long, long))
		require.Equal(t, []string{"a"}, p.changedSince(before))
	}
}

func TestStampsOutliveARun(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"big": strings.Repeat("x", worthSaving), "a": "1", "b": "1"})
	before := p.snapshot()
	cache := CacheFile(p.Store)
	require.FileExists(t, cache)
	p.put(files{"a": "2", "b": gone})
	assert.Equal(t, []string{"a", "b"}, p.again().changedSince(before))
	require.NoError(t, os.Truncate(cache, 40))
	assert.Equal(t, []string{"a", "b"}, p.again().changedSince(before))
}

// Each kind of checkout holds the file "a", and is taken through a whole run.
func TestKindsOfCheckout(t *testing.T) {
	t.Parallel()
	configured := func(commands ...string) func(*testing.T) Config {
		return func(t *testing.T) Config {
			p := newProject(t, files{"a": "1\n", "far/b": "1\n"})
			for _, c := range commands {
				p.git(strings.Fields(c)...)
			}
			return Config{Root: p.Root}
		}
	}
	initial := func(args ...string) func(*testing.T) Config {
		return func(t *testing.T) Config {
			root := filepath.Join(t.TempDir(), `ré "p": o`)
			put(t, root, files{"a": "1\n"})
			testenv.Git(t, root, append([]string{"init", "--quiet"}, args...)...)
			if args != nil {
				testenv.Git(t, root, "add", "a")
				testenv.Git(t, root, "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--message=A")
			}
			return Config{Root: root}
		}
	}
	for name, setUp := range map[string]func(*testing.T) Config{
		"sha256, no identity": initial("--object-format=sha256"),
		"detached":            configured("checkout --detach"),
		"split index":         configured("config core.splitIndex true", "update-index --split-index"),
		"sparse":              configured("sparse-checkout set --cone --sparse-index near"),
		"assume unchanged":    configured("update-index --assume-unchanged a"),
		"many settings": configured("config diff.noprefix true", "config color.ui always", "config diff.external false",
			"config diff.context 0", "config diff.relative true", "config core.fsmonitor false", "config status.showUntrackedFiles no",
			"config submodule.recurse true", "config feature.manyFiles true", "config core.ignoreStat true", "config core.ignoreCase true",
			"config core.safecrlf true", "config core.abbrev 12", "config user.useConfigOnly true"),
		"linked worktree": func(t *testing.T) Config {
			root := filepath.Join(t.TempDir(), "linked")
			newProject(t, files{"a": "1\n"}).git("worktree", "add", root)
			return Config{Root: root}
		},
		"below the top": func(t *testing.T) Config {
			return Config{Root: filepath.Join(newProject(t, files{"x/y z/a": "1\n", "a": "other"}).Root, "x", "y z")}
		},
		"inside a hook": func(t *testing.T) Config {
			c, other := configured()(t), filepath.Join(testenv.Repo(t), ".git")
			c.Environ = []string{"GIT_DIR=" + other, "GIT_INDEX_FILE=" + other + "/index", "GIT_OBJECT_DIRECTORY=/nowhere", "GIT_DIFF_OPTS=-u0", "GIT_WORK_TREE=/nowhere"}
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := open(t, setUp(t))
			before := p.snapshot()
			dir, _ := p.fork("look", effect.Fork{})
			assert.Equal(t, p.files(), contents(t, dir))
			assert.Empty(t, testenv.Git(t, dir, "status", "--porcelain"))

			patch := p.work("w", files{"a": "2\n"})
			testenv.Git(t, dir, "apply", patch.Path)
			assert.Equal(t, "2\n", contents(t, dir)["a"])

			p.apply("commit", patch)
			const want = "diff --git a/a b/a\nindex d00491f..0cfbf08 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"
			assert.Equal(t, want, p.diff(before))
			assert.Equal(t, "a", p.git("show", "--relative", "--name-only", "--format=", "--no-color"))
			assert.Empty(t, p.git("status", "--porcelain"))
			last, err := p.Revision(t.Context(), "", "HEAD~")
			require.NoError(t, err)
			assert.Equal(t, before, last)
		})
	}

	t.Run("no commits", func(t *testing.T) {
		t.Parallel()
		p := open(t, initial()(t))
		head, err := p.Revision(t.Context(), "", "HEAD")
		require.NoError(t, err)
		assert.Equal(t, []string{"a"}, p.changedSince(head))
		p.apply("commit", p.work("w", files{"b": "2"}))
		assert.Equal(t, "b", p.git("ls-tree", "--name-only", "HEAD"))
		assert.Equal(t, "?? a", p.git("status", "--porcelain"))
	})
}

func TestSubmodulesAndNestedRepositoriesAreDirectories(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	library := newProject(t, files{"lib": "1", ".gitignore": "junk"}).Root
	p.git("-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
	p.git("commit", "--message=Add a submodule")
	p.git("clone", library, "nested")
	before := p.snapshot()

	patch := p.work("w", files{"sub/lib": "2", "sub/new": "2", "sub/junk": "2", "nested/lib": "2", "nested/junk": "2"})
	_, err := p.tryApply("commit", p.work("w", files{"sub/new": "2"}))
	requireRefusal(t, err, run.PatchConflict, "submodule")
	p.apply("tree", patch)
	assert.Equal(t, []string{"nested/lib", "sub/lib", "sub/new"}, p.changedSince(before))
	head, err := p.Revision(t.Context(), "", "HEAD")
	require.NoError(t, err)
	assert.Equal(t, []string{"nested/.gitignore", "nested/lib", "sub/lib", "sub/new"}, p.changedSince(head))
}

func TestRevisionDiffersOnlyWhereGitSaysSo(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"same": poem(), "edited": poem()})
	p.git("config", "core.autocrlf", "true")
	p.put(files{"same": poem("\n", "\r\n"), "edited": poem("5", "V", "\n", "\r\n")})
	head, err := p.Revision(t.Context(), "", "main")
	require.NoError(t, err)
	assert.Equal(t, []string{"edited"}, p.changedSince(head))
	assert.Contains(t, p.diff(head), " 4\r\n-5\r\n+V\r\n 6\r\n")

	for _, bad := range []string{"nothing", "--all", ""} {
		_, err = p.Revision(t.Context(), "", bad)
		requireRefusal(t, err, run.BadValue, "no commit")
	}
}

func oddNames() []string {
	names := []string{"a b", `"q"`, `back\slash`, "new\nline", "cr\r", "tab\t", "-rf", ":(top)x", "*", "[a]", "e\u0301", "git~1", " lead/trail "}
	if runtime.GOOS == "linux" {
		names = append(names, "latin\xe9/\xff")
	}
	return names
}

func TestOddNames(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.git("config", "core.protectNTFS", "false")
	for _, content := range []string{"1", "2", gone} {
		before, edits := p.snapshot(), files{}
		for _, name := range oddNames() {
			edits[name] = content
		}
		p.apply("commit", p.work("w", edits))
		assert.ElementsMatch(t, oddNames(), p.changedSince(before))
		assert.Empty(t, p.git("status", "--porcelain"))
		assert.Equal(t, 1, strings.Count(p.diff(before, `\*`), "diff --git"))
		last, err := p.Revision(t.Context(), "", "HEAD~")
		require.NoError(t, err)
		assert.Equal(t, before, last)
	}
}

func TestOutsideGitOnlyDeclaredFilesAreSeen(t *testing.T) {
	t.Parallel()
	ignoring := newProject(t, files{".gitignore": "scratch", "scratch/.keep": ""})
	ignoring.git("rm", "--cached", "scratch/.keep")
	for _, root := range []string{t.TempDir(), filepath.Join(ignoring.Root, "scratch")} {
		p := open(t, Config{Root: root, Track: []string{"src/**", "!src/gen/**", "*.md"}})
		require.False(t, p.InGit())
		before := p.snapshot()
		p.put(files{"src/é[1]/a.go": "1\n", "src/gen/b.go": "1", "a.md": "1\n", "docs/b.md": "1"})
		assert.Equal(t, []string{"a.md", "src/é[1]/a.go"}, p.changedSince(before))
		assert.Equal(t, "diff --git a/a.md b/a.md\nnew file mode 100644\nindex 0000000..d00491f\n--- /dev/null\n+++ b/a.md\n@@ -0,0 +1 @@\n+1\n", p.diff(before, "*.md"))
		assert.Empty(t, p.diff(before, "docs/**"))
		_, _, err := p.Fork(t.Context(), "", "w", effect.Fork{})
		requireRefusal(t, err, run.NotARepository, "git init")
	}
}

func TestTreesOutliveTheUsersHistoryAndPrune(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a": "committed\n"})
	before := p.snapshot()
	other := open(t, Config{Root: p.Root, RunID: "r2"})
	p.put(files{"a": "seen only by the other run\n"})
	dropped := other.snapshot()
	p.git("reset", "--hard", "HEAD~")
	p.git("reflog", "expire", "--expire=now", "--all")
	p.git("gc", "--prune=now")

	prune := func() bool {
		done, err := Prune(t.Context(), p.Root, filepath.Dir(p.RunDir), p.Environ)
		require.NoError(t, err)
		return done
	}
	require.False(t, prune(), "while runs are open")
	require.NoError(t, p.Close())
	require.NoError(t, other.Close())
	require.NoError(t, os.RemoveAll(other.RunDir))
	require.True(t, prune())

	p = p.again()
	assert.Contains(t, p.diff(before), "-committed")
	_, _, err := p.Changes(t.Context(), before, dropped)
	assert.Error(t, err)
}

// BenchmarkLargeRepository sets an edit, two snapshots and their diff against one
// `git status`, among 50,000 files.
func BenchmarkLargeRepository(b *testing.B) {
	many := files{}
	for i := range 50_000 {
		many[fmt.Sprintf("pkg%d/sub%d/file%d.go", i%50, i%2000, i)] = strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 50)
	}
	p := newProject(b, many)
	time.Sleep(time.Second) // git rereads files as young as its index
	p.git("status")
	start := time.Now()
	p.snapshot()
	first := time.Since(start)
	start = time.Now()
	p.again().snapshot()
	next := time.Since(start)

	var ours, status time.Duration
	for i := 0; b.Loop(); i++ {
		start := time.Now()
		before := p.snapshot()
		p.put(files{"pkg0/sub0/file0.go": fmt.Sprint(i)})
		require.NotEmpty(b, p.diff(before))
		ours += time.Since(start)
		start = time.Now()
		p.git("status")
		status += time.Since(start)
	}
	start = time.Now()
	p.fork("w", effect.Fork{})
	b.ReportMetric(time.Since(start).Seconds(), "s/fork")
	b.ReportMetric(first.Seconds(), "s/first-ever")
	b.ReportMetric(next.Seconds(), "s/first-of-run")
	b.ReportMetric(status.Seconds()/float64(b.N), "s/status")
	b.ReportMetric(float64(ours)/float64(status), "x-status")
}
