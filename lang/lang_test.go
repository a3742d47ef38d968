package lang_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

func parse(text string) (*syntax.File, diag.List) {
	return lang.Parse(syntax.Source{Name: "p.plan.hcl", Text: []byte(text)})
}

func TestInvalidFilesAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"\xff\xfea\x00":          "1:1: error: the file is encoded as UTF-16",
		"a\x00 \x00=\x00":        "1:1: error: the file is encoded as UTF-16",
		"\n# é caf\xe9":          "2:8: error: the file is not valid UTF-8",
		"# old\ra = 1\r":         "1:6: error: the line ends in a carriage return alone",
		"a = 1 /* b":             "1:7: error: the comment never ends",
		"a = <<EOT \nb\nEOT\n":   "1:5: error: the start of the heredoc is invalid",
		"a = <<-EOT \nb\nEOT\n":  "1:5: error: the start of the heredoc is invalid",
		"a = <<-EOT\nb\nEOF\n":   "1:5: error: the heredoc never ends",
		"a = (1\n}\nb = [\nc = ": "2:1: error: unbalanced parentheses",

		"a = " + strings.Repeat("9", 1001):                            "more than the limit of 1000 digits",
		"a = <<E\n" + strings.Repeat("a line\n", 100_000) + "E\n":     "2:1: error: the string is longer than the limit",
		strings.Repeat("a = \""+strings.Repeat("$ ", 5000)+"\"\n", 3): "3:6: error: the file's long strings together pass the limit",
		"a = [" + strings.Repeat("1,", 1_300_000) + "]":               "more than the limit of 2,500,000 words",
		strings.Repeat(" ", syntax.MaxFileSize+1):                     "larger than the limit of 8 MiB",
	} {
		file, diags := parse(text)
		assert.Nil(t, file)
		require.Len(t, diags, 1, want)
		assert.Contains(t, diags[0].String(), want)
	}
	_, diags := lang.Parse(syntax.Source{Name: "plan.yaml"})
	assert.Contains(t, diags[0].Fix, ".plan.hcl")
}

func TestNestingOfEveryFormIsLimited(t *testing.T) {
	for name, form := range map[string]struct{ before, open, core, close, after string }{
		"blocks":        {"", "b {\n", "", "}\n", ""},
		"parentheses":   {"a = ", "(", "1", ")", ""},
		"lists":         {"a = ", "[1, ", "1", "]", ""},
		"objects":       {"a = ", "{\nk = ", "1", "\n}", ""},
		"calls":         {"a = ", "f(", "1", ")", ""},
		"not":           {"a = ", "!", "x", "", ""},
		"minus":         {"a = ", "-", "1", "", ""},
		"sums":          {"a = ", "", "1", "-1", ""},
		"long sums":     {"a = (", "", "x.y", "\n+ x.y", ")"},
		"sums in a for": {"a = { /* */ for k in x : k => ", "", "1", "\n+ 1", "}"},
		"conditionals":  {"a = ", "x ? 1 : ", "2", "", ""},
		"indexes":       {"a = ", "", "x", "[y]", ""},
		"fields":        {"a = ", "", "x", ".y", ""},
		"splats":        {"a = ", "", "x", "[*]", ""},
		"strings":       {"a = ", `"${`, "1", `}"`, ""},
		"heredocs":      {"a = ", "<<E\n${", "1", "}\nE\n", ""},
		"directives":    {`a = "`, "%{~ if x}${endif}", "", "%{endif}", `"`},
		"loops":         {"a = <<E\n", "%{for x in y}\n", "", "%{endfor}\n", "E"},
	} {
		t.Run(name, func(t *testing.T) {
			nest := func(n int) string {
				return form.before + strings.Repeat(form.open, n) + form.core + strings.Repeat(form.close, n) + form.after + "\n"
			}
			_, diags := parse(nest(syntax.MaxNesting/2 - 1))
			assert.Empty(t, diags)
			for _, n := range []int{syntax.MaxNesting + 1, 200_000} {
				_, diags = parse(nest(n))
				require.Len(t, diags, 1)
				assert.Equal(t, "nesting is deeper than the limit of 200 levels", diags[0].Message)
			}
		})
	}
}

func TestWidthIsNotNesting(t *testing.T) {
	wide := func(item string) string { return strings.Repeat(item, 1000) }
	_, diags := parse("a = [" + wide("-x.y[0] + 1, ") + "]\nb = {\n" + wide("k = !x # (\n") + "}\nc = \"" + wide("(${x.y}%{if x}$${%{endif}") + "\"\n")
	assert.Empty(t, diags)
}

func TestDirectives(t *testing.T) {
	file, diags := parse("\uFEFF# dzplan:one\r\na = \"e\u0301 # dzplan:no\" // dzplan:two\r\n# see dzplan:no")
	require.Empty(t, diags)
	require.Len(t, file.Directives, 2)
	one, two := file.Directives[0], file.Directives[1]
	assert.Equal(t, []any{"one", true, "p.plan.hcl:1:1"}, []any{one.Text, one.Alone, one.Range.String()})
	assert.Equal(t, []any{"two", false, "p.plan.hcl:2:21"}, []any{two.Text, two.Alone, two.Range.String()})
}
