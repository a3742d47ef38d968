package main

import (
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lint"
	"dzplan/test/testenv"
)

const adviceDir = "testdata/advice"

// fakeCredential is put together here, so that no scanner finds it in the repository.
const fakeCredential = "Zx81kQ0vB7mN3pL5" + "sT9wY2cD4fG6hJ8aE1rU"

// TestAdvice follows each alternative of each rule's advice, and runs the plan that results.
// testdata/advice/README.md describes the cases.
func TestAdvice(t *testing.T) {
	common := readArchive(t, filepath.Join(adviceDir, "common.txtar"))
	archives, err := filepath.Glob(filepath.Join(adviceDir, "rules", "*.txtar"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	dzplan, err := exec.LookPath("dzplan") // testscript.Main has put it first
	require.NoError(t, err)
	binDirs := []string{filepath.Dir(dzplan), testenv.Tools(t, "make", "perl", "python3")}

	for _, archive := range archives {
		rule := strings.TrimSuffix(filepath.Base(archive), ".txtar")
		for name, own := range casesOf(t, archive) {
			c := adviceCase{rule: rule, files: maps.Clone(common), binDirs: binDirs}
			maps.Copy(c.files, own)
			t.Run(rule+"/"+name, c.run)
		}
	}
}

func TestEveryRuleHasAnAdviceCase(t *testing.T) {
	for _, rule := range lint.Rules() {
		assert.FileExists(t, filepath.Join(adviceDir, "rules", rule.ID+".txtar"),
			"add a case that follows the advice of %s; see %s/README.md", rule.ID, adviceDir)
	}
}

func readArchive(t *testing.T, name string) map[string]string {
	archive, err := txtar.ParseFile(name)
	require.NoError(t, err)
	files := map[string]string{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	return files
}

// casesOf returns the files of each top-level directory in an archive.
func casesOf(t *testing.T, archive string) map[string]map[string]string {
	cases := map[string]map[string]string{}
	for name, text := range readArchive(t, archive) {
		dir, file, ok := strings.Cut(name, "/")
		require.True(t, ok, "%s: put %s in the directory of a case", archive, name)
		if cases[dir] == nil {
			cases[dir] = map[string]string{}
		}
		cases[dir][file] = text
	}
	require.NotEmpty(t, cases, "%s has no case", archive)
	return cases
}

type adviceCase struct {
	rule    string
	files   map[string]string
	binDirs []string
}

var (
	alternativeMark = regexp.MustCompile(`<([a-z_]+): (.*?)>`)
	editMarks       = regexp.MustCompile(`\s*#(( [+-][a-z_]+)+)$`)
)

func (c adviceCase) run(t *testing.T) {
	t.Parallel()
	for _, tool := range strings.Fields(c.files["needs"]) {
		testenv.Tool(t, tool)
	}
	marked := strings.Join(strings.Fields(c.files["advice"]), " ")
	advice := alternativeMark.ReplaceAllString(marked, "$2")
	drawn := slices.DeleteFunc(c.project(t, "").lint(t), func(d printedDiagnostic) bool { return d.Rule != c.rule })
	require.NotEmpty(t, drawn, "the plan does not draw the rule")
	for _, d := range drawn {
		require.Equal(t, advice, d.Fix, "the advice has changed: follow the new text in this case")
	}

	alternatives := alternativeMark.FindAllStringSubmatch(marked, -1)
	require.NotEmpty(t, alternatives, "mark each alternative of the advice as <name: text>")
	for _, alternative := range alternatives {
		name := alternative[1]
		t.Run(name, func(t *testing.T) {
			require.Empty(t, c.project(t, name).lint(t), "after following: %s", alternative[2])
			t.Run("run", func(t *testing.T) { c.runPlan(t, name) })
		})
	}
}

// runPlan runs the plan that an alternative leads to, with good work and with bad.
func (c adviceCase) runPlan(t *testing.T, alternative string) {
	_, always := c.files["always"]
	if !always {
		testenv.OnlyInCI(t)
	}
	for _, work := range []string{"good", "bad"} {
		require.NotEmpty(t, strings.TrimSpace(follow(c.files[work+".sh"], alternative)), "%s.sh tests nothing", work)
		out, err := c.project(t, alternative).shell("start; . ./" + work + ".sh").CombinedOutput()
		assert.NoError(t, err, "with %s work:\n%s", work, out)
	}
}

// follow returns a file as it is after an alternative has been followed, or before if that is "".
// A mark on a line that opens a block holds for the whole block.
func follow(text, alternative string) string {
	var kept strings.Builder
	dropUntil := "" // the line that closes a dropped block
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		var marks []string
		if match := editMarks.FindStringSubmatch(line); match != nil {
			marks = strings.Fields(match[1])
			line = strings.TrimSuffix(line, match[0])
		}
		isAddition := slices.ContainsFunc(marks, func(mark string) bool { return mark[0] == '+' })
		dropped := slices.Contains(marks, "-"+alternative) || isAddition && !slices.Contains(marks, "+"+alternative)
		switch {
		case dropUntil != "":
			if line == dropUntil {
				dropUntil = ""
			}
		case dropped && strings.HasSuffix(line, "{"):
			indent := len(line) - len(strings.TrimLeft(line, " "))
			dropUntil = line[:indent] + "}"
		case !dropped:
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}

// An adviceProject is a fresh copy of a case's files, with a home directory of its own.
type adviceProject struct {
	dir string
	env []string
}

func (c adviceCase) project(t *testing.T, alternative string) adviceProject {
	p := adviceProject{dir: t.TempDir(), env: testenv.Sandbox(t, c.binDirs...)}
	for name, text := range c.files {
		text = strings.ReplaceAll(follow(text, alternative), "CREDENTIAL", fakeCredential)
		testenv.WriteFile(t, filepath.Join(p.dir, filepath.FromSlash(name)), text)
	}
	return p
}

func (p adviceProject) shell(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", ". ./steps.sh; "+script)
	cmd.Dir = p.dir
	cmd.Env = p.env
	return cmd
}

type printedDiagnostic struct{ Rule, Message, Fix string }

func (p adviceProject) lint(t *testing.T) []printedDiagnostic {
	out, runErr := p.shell("lint").Output()
	var report struct{ Diagnostics []printedDiagnostic }
	require.NoError(t, json.Unmarshal(out, &report), "lint: %v\n%s", runErr, out)
	require.Equal(t, len(report.Diagnostics) == 0, runErr == nil, "lint: %v\n%s", runErr, out)
	return report.Diagnostics
}
