package compiler_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/limits"
	"dzplan/test/testenv"
)

// onDisk writes a directory of plans with a few files to read, and returns its options.
func onDisk(t *testing.T) compiler.Options {
	dir := t.TempDir()
	for name, text := range (files{
		"plans/p/a.md": "A${x}", "plans/p/b.md": "B", "plans/p/c.txt": "C", "plans/p/deep/d.md": "D",
		"plans/raw": "\xef\xbb\xbf\r\n\xff\x00", "top.md": "T",
	}) {
		testenv.WriteFile(t, filepath.Join(dir, name), text)
	}
	return compiler.Options{Dir: dir}
}

func analyzeOnDisk(t *testing.T, opts compiler.Options, name, text string) *compiler.Analysis {
	testenv.WriteFile(t, filepath.Join(opts.Dir, "plans", name), text)
	return compiler.Analyze(filepath.Join("plans", name), opts)
}

func TestFileFunctions(t *testing.T) {
	opts := onDisk(t)
	for source, want := range map[string]string{
		`filebase64("raw")`: `"77u/DQr/AA=="`,
		`filesha256("raw")`: `"0198b568f32304b7e1b0562011db86bbfe2f6d80f1a36cd24bc55f4d0625d9a5"`,
		`[fileexists("raw"), fileexists("none"), fileexists("raw/x")]`: `[true,false,false]`,
		`fileset("p", "*.md")`:                                                              `["a.md","b.md"]`,
		`fileset("p", "**")`:                                                                `["a.md","b.md","c.txt","deep/d.md"]`,
		`fileset(".", "p/{a,c}.*")`:                                                         `["p/a.md","p/c.txt"]`,
		`fileset("p", "../../*.md")`:                                                        `["../../top.md"]`,
		`fileset("none", "*")`:                                                              `[]`,
		`fileexists("none") ? file("none") : "-"`:                                           `"-"`,
		`fileexists("none") && file("none") != ""`:                                          `false`,
		`{ for f in fileset("p", "*.md") : f => file("p/${f}") }`:                           `{"a.md":"A${x}","b.md":"B"}`,
		`[for f in ["p/b.md", "none"] : file(f) if fileexists(f)]`:                          `["B"]`,
		`[for f in fileset("none", "*") : file(f)]`:                                         `[]`,
		`[for i, f in ["a", "b"] : templatefile("p/${f}.md", { x = i })]`:                   `["A0","B"]`,
		`[for d in ["p", "p/deep"] : [for f in fileset(d, "[bd].md") : file("${d}/${f}")]]`: `[["B"],["D"]]`,
	} {
		hcl := analyzeOnDisk(t, opts, "m.plan.hcl", "plan \"p\" {}\noutput \"o\" { value = "+source+" }")
		require.Empty(t, hcl.Diagnostics, source)
		assert.Equal(t, want, valueOf(t, hcl.Program.Plan.Outputs[0].Value), source)

		cue := analyzeOnDisk(t, opts, "m.plan.cue", "plan: p: {}\noutput: o: value: ##\"${"+source+"}\"##")
		require.Empty(t, cue.Diagnostics, source)
		assert.Equal(t, hcl.Program.Digest, cue.Program.Digest, source)
	}
}

// item gives every fanout the same each.value.
type item struct{ locals []*ir.Binding }

func (i item) Lookup(ref *ir.Expr) (cty.Value, error) {
	if ref.Op == ir.OpLocal {
		return i.locals[0].Value.Eval(i)
	}
	return cty.StringVal("b.md"), nil
}

func TestFanoutReadsAFileForEachItem(t *testing.T) {
	a := analyzeOnDisk(t, onDisk(t), "m.plan.hcl", `plan "p" {}
fanout "f" {
  over = fileset("p", "*.md")
  locals { path = "p/${each.value}" }
  agent "s" { prompt = file(local.path) }
}`)
	require.Empty(t, a.Diagnostics)
	v, err := stage(a.Program, "s").Attrs["prompt"].Eval(item{stage(a.Program, "f").Body.Locals})
	require.NoError(t, err)
	assert.Equal(t, "B", v.AsString())
}

func TestFileFunctionsListWhatTheyDependOn(t *testing.T) {
	a := analyzeOnDisk(t, onDisk(t), "m.plan.hcl", `plan "p" {}
output "o" { value = [fileset("p", "*.md"), file("p/b.md"), fileexists("none")] }`)
	read := map[string]bool{}
	for _, f := range a.Files {
		read[filepath.ToSlash(f.Name)] = f.Text != nil
	}
	assert.Equal(t, map[string]bool{
		"plans/m.plan.hcl": true, "plans/p/a.md": false, "plans/p/b.md": true, "plans/none": false,
	}, read)
}

func TestLargeFileIsNotHashedInPart(t *testing.T) {
	opts := onDisk(t)
	testenv.WriteFile(t, filepath.Join(opts.Dir, "plans", "big"), strings.Repeat("x", limits.FileSize+2))
	a := analyzeOnDisk(t, opts, "m.plan.hcl", "plan \"p\" {}\noutput \"o\" { value = filesha256(\"big\") }")
	require.Len(t, a.Diagnostics, 1)
	assert.Contains(t, a.Diagnostics[0].Message, "larger than the limit of 8 MiB")
}

func TestFilesetTakesLinksToFilesAndEndsOnACycle(t *testing.T) {
	opts := onDisk(t)
	deep := filepath.Join(opts.Dir, "plans", "p", "deep")
	if err := os.Symlink(".", filepath.Join(deep, "self")); err != nil {
		t.Skip("cannot make links:", err)
	}
	require.NoError(t, os.Symlink("d.md", filepath.Join(deep, "link.md")))
	require.NoError(t, os.Symlink("none", filepath.Join(deep, "broken.md")))
	a := analyzeOnDisk(t, opts, "m.plan.hcl", "plan \"p\" {}\noutput \"o\" { value = fileset(\"p/deep\", \"**/*\") }")
	require.Empty(t, a.Diagnostics)
	assert.JSONEq(t, `["d.md","link.md"]`, valueOf(t, a.Program.Plan.Outputs[0].Value))
}

func TestSplatOfANullListIsEmpty(t *testing.T) {
	p := plan(`
input "list" {
  type    = list(string)
  default = null
}
input "o" {
  type    = object({ list = optional(list(string)), one = optional(string) })
  default = {}
}
output "o" { value = concat(input.list[*], input.o.list[*], input.o.one[*]) }`).mustCompile(t)
	given := inputs{}
	for _, in := range p.Plan.Inputs {
		given[in.Name] = in.Default.Value
	}
	v, err := p.Plan.Outputs[0].Value.Eval(given)
	require.NoError(t, err)
	assert.Zero(t, v.LengthInt())
}
