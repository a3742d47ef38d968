// Package docs_test runs the examples in README.md and in this directory.
//
// Each page gets a fresh git repository, and its fenced blocks are taken in order:
//
//   - A block of any language marked file=NAME is written to that file,
//     and one marked append=NAME is added to its end.
//   - In a console block, each "$ " line runs in the page's one shell, with
//     dzplan on PATH and no agent CLI. What it prints must match the lines below
//     it; see [matches]. It may fail only if they show something.
//   - Any other hcl block must parse.
//
// A page whose commands name examples/ or plans/ finds a copy of that directory.
// DZPLAN_UPDATE=1 rewrites the output that does not match.
package docs_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang"
	"dzplan/lang/syntax"
	"dzplan/test/testenv"
)

func TestExamples(t *testing.T) {
	bin := filepath.Dir(testenv.Build(t, "dzplan/cmd/dzplan"))
	tools := testenv.Tools(t)

	paths, err := filepath.Glob("*.md")
	require.NoError(t, err)
	readme, err := filepath.Glob("../README.md")
	require.NoError(t, err)
	for _, path := range append(paths, readme...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			tools := tools
			if path == "sandbox.md" {
				testenv.Bubblewrap(t)
				tools = testenv.Tools(t, "bwrap")
			}
			p := readPage(t, path)
			p.checkSyntax(t)
			p.compare(t, p.run(t, testenv.Sandbox(t, bin, tools)))
		})
	}
}

func (p *page) checkSyntax(t *testing.T) {
	for _, b := range p.blocks {
		if b.language == "hcl" && b.file == "" {
			_, diags := lang.Parse(syntax.Source{Name: "block.hcl", Text: []byte(b.text())})
			assert.Empty(t, diags, "%s:%d", p.path, b.first)
		}
	}
}

// An outcome is what a command did.
type outcome struct {
	command
	printed string
	failed  bool
}

const writeFileScript = `mkdir -p "$DZ_REPO/%s" && cat "$DZ_SCRATCH/file%d" %s"$DZ_REPO/%s"
`

// commandScript restores $?, runs a command, and saves its output and status.
const commandScript = `(exit $dz_status)
{ %s
} >"$DZ_SCRATCH/out%d" 2>&1
dz_status=$?
echo $dz_status >"$DZ_SCRATCH/status%[2]d"
`

// run makes one script of the page, so that cd, export and $? work as they do for a reader.
func (p *page) run(t *testing.T, environ []string) []outcome {
	scratch := t.TempDir()
	script := "dz_status=0\n"
	var outcomes []outcome
	for i, b := range p.blocks {
		if b.file != "" {
			require.True(t, filepath.IsLocal(b.file), "%s:%d", p.path, b.first)
			testenv.WriteFile(t, filepath.Join(scratch, "file"+strconv.Itoa(i)), b.text())
			redirect := ">"
			if b.appends {
				redirect = ">>"
			}
			script += fmt.Sprintf(writeFileScript, filepath.Dir(b.file), i, redirect, b.file)
		}
		for _, c := range b.commands() {
			script += fmt.Sprintf(commandScript, c.text, len(outcomes))
			outcomes = append(outcomes, outcome{command: c})
		}
	}
	if outcomes == nil {
		return nil
	}
	repo := testenv.Repo(t)
	p.copyDirectories(t, repo, outcomes)

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", script)
	shell.Dir = repo
	shell.Env = append(environ, "DZ_REPO="+repo, "DZ_SCRATCH="+scratch)
	out, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", out)

	read := func(name string, i int) string {
		data, err := os.ReadFile(filepath.Join(scratch, name+strconv.Itoa(i)))
		require.NoError(t, err)
		return strings.ReplaceAll(string(data), repo, "...")
	}
	for i := range outcomes {
		outcomes[i].printed = tidy(read("out", i))
		outcomes[i].failed = read("status", i) != "0\n"
	}
	return outcomes
}

func (p *page) copyDirectories(t *testing.T, repo string, outcomes []outcome) {
	for _, directory := range []string{"examples/", "plans/"} {
		named := slices.ContainsFunc(outcomes, func(o outcome) bool { return strings.Contains(o.text, directory) })
		own := slices.ContainsFunc(p.blocks, func(b block) bool { return strings.HasPrefix(b.file, directory) })
		if named && !own {
			require.NoError(t, os.CopyFS(filepath.Join(repo, directory), os.DirFS(filepath.Join("..", directory))))
			testenv.Git(t, repo, "add", "--all")
			testenv.Git(t, repo, "commit", "--quiet", "--message=Add "+directory)
		}
	}
}

func (p *page) compare(t *testing.T, outcomes []outcome) {
	lines := slices.Clone(p.lines)
	for _, o := range slices.Backward(outcomes) { // so that a rewrite moves nothing still to come
		place := fmt.Sprintf("%s:%d: $ %s", p.path, o.first, o.text)
		shown := tidy(strings.Join(o.shown, "\n"))
		switch {
		case matches(shown, o.printed):
			showsNothing := strings.Trim(shown, ".\n") == ""
			assert.False(t, o.failed && showsNothing, "%s\nfailed, and the page does not show it:\n%s", place, o.printed)
		case testenv.Updating():
			var printed []string
			for line := range strings.Lines(o.printed) {
				printed = append(printed, strings.TrimRight(o.indent+line, " \n"))
			}
			lines = slices.Replace(lines, o.first, o.first+len(o.shown), printed...)
		default:
			assert.Equal(t, shown, o.printed, "%s\nDZPLAN_UPDATE=1 rewrites it", place)
		}
	}
	if !slices.Equal(lines, p.lines) {
		testenv.WriteFile(t, p.path, strings.Join(lines, "\n"))
	}
}

// tidy drops the white space that a page cannot show.
func tidy(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t\r")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

// matches reports whether a page shows what a command printed. On a line of its
// own, "..." stands for any number of lines; elsewhere, for any text within the
// line. A line of progress that starts at 0:00 may have taken any time.
func matches(shown, printed string) bool {
	var pattern strings.Builder
	for line := range strings.SplitSeq(shown, "\n") {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(.*\n)*`)
			continue
		}
		expr := strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`)
		if rest, isProgress := strings.CutPrefix(expr, "  0:00  "); isProgress {
			expr = ` +\d+:\d\d  ` + rest + `( \(\d[^)\n]*s\))?`
		}
		pattern.WriteString(expr + `\n`)
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(printed + "\n")
}

func TestMatches(t *testing.T) {
	assert.True(t, matches("run ... done\n...\nend", "run fix-3a9c done\nend"))
	assert.True(t, matches("...\nend", "one\ntwo\nend"))
	assert.True(t, matches("", ""))
	assert.True(t, matches("  0:00  code  ok", "  0:03  code  ok (2s)"))
	assert.False(t, matches("  0:00  code  ok", "  0:00  code  ok: changed a.txt"))
	assert.False(t, matches("one...three", "one\ntwo\nthree"))
	assert.False(t, matches("", "surplus"))
	assert.False(t, matches("a.c", "abc"))
	assert.False(t, matches("...\nend", "the end"))
}
