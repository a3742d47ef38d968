package lang_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang"
	"dzplan/lang/syntax"
)

func TestEachSyntaxNamesAPasteError(t *testing.T) {
	for name, clean := range map[string]string{
		"p.hcl":  "a = {\n  é = \"b\"\n}\n",
		"p.cue":  "a: {\n\té: \"b\"\n}\n",
		"p.json": "{\n  \"é\": \"b\"\n}\n",
	} {
		value := func(text string) string { return strings.Replace(clean, `"b"`, text, 1) }
		for want, text := range map[string]string{
			"“ is a curly quote":           value("“b”"),
			"special character U+00A0":     value("\u00a0\"b\""),
			"invisible character, U+200B":  value("\u200b\"b\""),
			"invisible character, U+001A":  clean + "\x1a",
			"Markdown code fence":          "```text\n" + clean + "```\n",
			"a marker of a merge conflict": "<<<<<<< HEAD\n" + clean + "=======\n" + clean + ">>>>>>> theirs\n",
		} {
			_, diags := lang.Parse(syntax.Source{Name: name, Text: []byte(text)})
			require.Len(t, diags, 1, "%s: %s", name, want)
			assert.Contains(t, diags[0].Message, want, name)
		}
	}
}

func TestTheSameCharactersInAStringAreAllowed(t *testing.T) {
	_, diags := lang.Parse(syntax.Source{Name: "p.hcl", Text: []byte("a = <<E\n```\n=======\n“b”\u00a0\nE\nb = \"“\" 1\n")})
	require.Len(t, diags, 1)
	assert.Equal(t, "missing newline after argument", diags[0].Message)
}
