package lang_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/test/testenv"
)

// saved are the ways in which an editor may have saved a file.
var saved = map[string]func(string) string{
	"plain":        func(s string) string { return s },
	"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
}

func unpack(t *testing.T, name string, save func(string) string) (string, []txtar.File) {
	archive, err := txtar.ParseFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	dir := t.TempDir()
	for _, f := range archive.Files {
		testenv.WriteFile(t, filepath.Join(dir, f.Name), save(string(f.Data)))
	}
	return dir, archive.Files
}

func TestCUEHasTheSameDigestAsHCL(t *testing.T) {
	for how, save := range saved {
		dir, files := unpack(t, "cue_twins.txtar", save)
		for _, f := range files {
			if stem, ok := strings.CutSuffix(f.Name, ".plan.cue"); ok {
				t.Run(stem+"/"+how, func(t *testing.T) {
					fromHCL, diags := compiler.Compile(stem+".plan.hcl", compiler.Options{Dir: dir})
					require.Empty(t, diags)
					fromCUE, diags := compiler.Compile(f.Name, compiler.Options{Dir: dir})
					require.Empty(t, diags)
					assert.Equal(t, fromHCL.Digest, fromCUE.Digest)
				})
			}
		}
	}
}

// A line `// ^ RULE: TEXT` wants a diagnostic at the character above the caret.
var caret = regexp.MustCompile(`^(\s*//\s*)\^ ([a-z-]+): (.*)`)

func TestCUEErrorsPointAtTheirCause(t *testing.T) {
	for how, save := range saved {
		t.Run(how, func(t *testing.T) {
			dir, files := unpack(t, "cue_errors.txtar", save)
			var diags diag.List
			want := map[string]string{}
			for _, f := range files {
				if strings.HasSuffix(f.Name, ".plan.cue") {
					_, found := compiler.Compile(f.Name, compiler.Options{Dir: dir})
					diags = append(diags, found...)
				}
				above := 0
				for i, line := range strings.Split(string(f.Data), "\n") {
					if m := caret.FindStringSubmatch(line); m != nil {
						want[fmt.Sprintf("%s:%d:%d %s", filepath.FromSlash(f.Name), above, len(m[1])+1, m[2])] = m[3]
					} else {
						above = i + 1
					}
				}
			}
			for _, d := range diags.Sorted() {
				key := d.Range.String() + " " + d.Rule
				if text, ok := want[key]; !ok || !strings.Contains(d.Message+"; "+d.Fix, text) {
					t.Errorf("unexpected: %s; %s", d, d.Fix)
				}
				delete(want, key)
			}
			assert.Empty(t, want, "missing")
		})
	}
}

func TestUnsavedTextOfACUEImport(t *testing.T) {
	dir, _ := unpack(t, "cue_twins.txtar", saved["plain"])
	library := filepath.Join(dir, "team", "models", "models.cue")
	analysis := compiler.Analyze("plans/imports.plan.cue", compiler.Options{Dir: dir, ReadFile: func(path string) ([]byte, error) {
		if path == library {
			return []byte("package models\nCoder: ["), nil
		}
		return os.ReadFile(path)
	}})
	require.Len(t, analysis.Diagnostics, 1)
	assert.Equal(t, filepath.FromSlash("team/models/models.cue"), analysis.Diagnostics[0].Range.File)

	var read []string
	for _, f := range analysis.Files {
		read = append(read, f.Path)
	}
	assert.Contains(t, read, library, "so that lint knows which plans the file affects")
}

func parseCUE(text string) (*syntax.File, diag.List) {
	return lang.Parse(syntax.Source{Name: "a.cue", Text: []byte(text)})
}

func TestCUEDirectivesCoverWhatFollows(t *testing.T) {
	program, diags := compiler.Compile("a.plan.cue", compiler.Options{Dir: t.TempDir(), ReadFile: func(path string) ([]byte, error) {
		if filepath.Base(path) != "a.plan.cue" {
			return nil, os.ErrNotExist
		}
		return []byte(`plan: p: description: "// dzplan:ignore unused"
input: a: {} // dzplan:ignore unused
// dzplan:ignore unused
for name in ["b", "c"] {
	input: (name): {}
}
input: d: {}
`), nil
	}})
	require.Empty(t, diags)
	var lines [][2]int
	for _, s := range program.Silenced {
		lines = append(lines, [2]int{s.Range.Start.Line, s.Range.End.Line})
	}
	assert.Equal(t, [][2]int{{2, 2}, {3, 6}}, lines)
}

func TestCUELimits(t *testing.T) {
	const many = 500_000
	for _, form := range []string{"[", "{", "(", "a: ", "1+", "-", "!", "a.", "a[0]", "a()", `"\(`, "1|", "1&", "{a: ", "if true ", "a+\n"} {
		_, diags := parseCUE("locals: x: " + strings.Repeat(form, many))
		require.Len(t, diags, 1, form)
		assert.Contains(t, diags[0].Message, "nesting is deeper than the limit of 200", form)
	}
	var deep, doubling strings.Builder
	for i := range 250 {
		fmt.Fprintf(&deep, "_a%d: [_a%d]\n", i, i+1)
	}
	for i := range 40 {
		fmt.Fprintf(&doubling, "_a%d: [_a%d, _a%[2]d]\n", i, i+1)
	}
	for text, want := range map[string]string{
		`locals: x: "${` + strings.Repeat("(", many) + `}"`:                               "limit of 200",
		deep.String() + "_a250: 1\nlocals: x: _a0":                                        "limit of 200",
		doubling.String() + "_a40: \"" + strings.Repeat("x", 9000) + "\"\nlocals: x: _a0": "limit of 16 MiB",
		"import l \"list\"\nlocals: x: l.Range(0, 1e12, 1)":                               "range is longer than the limit",
		"// " + strings.Repeat("x", syntax.MaxFileSize):                                   "limit of 8 MiB",
	} {
		_, diags := parseCUE(text)
		require.Len(t, diags, 1, "%.40s", text)
		assert.Contains(t, diags[0].Message, want)
	}
}

func FuzzStrings(f *testing.F) {
	for _, seed := range []string{`"a\t${b}\u00e9"`, "\"\"\"\n\t${a} \\(1) \\\n\t%{if b}\n\n\t\"\"\"", `#"\#(1)${a[*].b}"# + "c"`, "\"\"\"\n\t\"\"\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		file, diags := parseCUE("locals: x: " + value)
		require.Equal(t, file == nil, diags != nil)
		for _, d := range diags {
			require.NotContains(t, d.Message, "CUE failed")
			require.Positive(t, d.Range.Start.Line)
		}
	})
}

func BenchmarkThousandStages(b *testing.B) {
	text := `import "list"
#Exec: {command: [...string], timeout: *"1m" | string}
plan: big: {}
for i in list.Range(1, 1001, 1) {exec: "s\(i)": #Exec & {command: ["echo", "${exec.s\(i-1).stdout}"]}}`
	for b.Loop() {
		if _, diags := parseCUE(text); diags != nil {
			b.Fatal(diags)
		}
	}
}
