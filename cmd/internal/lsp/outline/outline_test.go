package outline

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

func TestRepair(t *testing.T) {
	for text, want := range map[string]string{
		"a {\n  x = \"open\n  y = 1\n}":       "a {\nx = _\ny = 1\n}\n",
		"a {\n  x = [1,\n    2\n  y = 1\n}":   "a {\nx = _\ny = 1\n}\n",
		"a {\n  x = {\n}\nb {}":               "a {\nx = _\n}\nb {\n}\n",
		"a {\n  x = 1\nb {}":                  "a {\nx = 1\n}\nb {\n}\n",
		"a {\n  b {\n}\nx = 1":                "a {\nb {\n}\n}\nx = 1\n",
		"a { x = f( }\n}\nstray\ny = 1 # end": "a {\nx = _\n}\ny = 1\n",
		"x = <<E\n${\nE\ny = 1\ny = 2":        "x = _\ny = 1\n",
	} {
		assert.Equal(t, want, Read(text).Repair().Text, text)
	}
}

// FuzzRead holds that the outline of a file that parses has the parser's items, and that any other mends.
func FuzzRead(f *testing.F) {
	names, err := fs.Glob(stdlib.Plans(), "std/*.plan.hcl")
	require.NoError(f, err)
	for _, name := range names {
		text, err := fs.ReadFile(stdlib.Plans(), name)
		require.NoError(f, err)
		f.Add(string(text))
		f.Add(string(text[:len(text)/2]))
	}
	f.Add("a \"b\\\"c\" d {\nx = [\n1, # ]\n]\n/* } */ y = \"$${\\\"\"\n}\n")
	f.Add(strings.Repeat("a {\n", 300))
	f.Add("x = " + strings.Repeat(`"${(`, 300))
	f.Fuzz(func(t *testing.T, text string) {
		outline := Read(text)
		if file, _ := lang.Parse(syntax.Source{Name: "f.hcl", Text: []byte(text)}); file != nil {
			sameItems(t, file.Body, outline.Root)
		}
		require.True(t, parses(outline.Repair().Text), outline.Repair().Text)
	})
}

func sameItems(t *testing.T, body syntax.Body, block *Item) {
	require.Len(t, block.Items, len(body.Attrs)+len(body.Blocks))
	for _, item := range block.Items {
		if !item.IsBlock {
			require.NotNil(t, body.Attr(item.Name.Text))
			continue
		}
		require.Equal(t, body.Blocks[0].Type, item.Name.Text)
		sameItems(t, body.Blocks[0].Body, item)
		body.Blocks = body.Blocks[1:]
	}
}
