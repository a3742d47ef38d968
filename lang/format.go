package lang

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
	"dzplan/lang/internal/cuefront"
	"dzplan/lang/internal/hclfront"
	"dzplan/lang/syntax"
)

// Format returns an HCL or CUE file in its standard layout: that of hclwrite
// or `cue fmt`. It keeps a byte order mark, and ends lines as the file's first
// line ends. The result is nil if the file does not parse.
func Format(name string, data []byte) ([]byte, diag.List) {
	var format func(syntax.Source) ([]byte, diag.List)
	switch sourcetext.Ext(name) {
	case ".hcl":
		format = formatHCL
	case ".cue":
		format = cuefront.Format
	default:
		d := diag.Errorf(ruleid.Syntax, diag.Range{File: name}, "only HCL and CUE can be formatted")
		return nil, diag.List{d.WithFix("name a .hcl or .cue file")}
	}
	text, diags := sourcetext.ForParser(name, data)
	if diags != nil {
		return nil, diags
	}
	formatted, diags := format(syntax.Source{Name: name, Text: text})
	if diags != nil {
		return nil, sourcetext.Explain(name, text, diags)
	}
	if bytes.Equal(formatted, text) {
		return data, nil
	}
	if _, diags := format(syntax.Source{Name: name, Text: formatted}); diags != nil {
		d := diag.Errorf(ruleid.Syntax, diag.Range{File: name}, "the file would not parse once formatted: %s",
			diags[0].Message)
		return nil, diag.List{d.WithFix("lay it out yourself")}
	}
	if first, _, _ := bytes.Cut(data, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		formatted = bytes.ReplaceAll(formatted, []byte("\n"), []byte("\r\n"))
	}
	if mark := []byte("\uFEFF"); bytes.HasPrefix(data, mark) {
		formatted = slices.Concat(mark, formatted)
	}
	return formatted, nil
}

func formatHCL(src syntax.Source) ([]byte, diag.List) {
	if _, diags := hclfront.Parse(src); diags != nil {
		return nil, diags
	}
	formatted := bytes.TrimRight(hclwrite.Format(src.Text), " \t\n")
	if len(formatted) == 0 {
		return []byte{}, nil
	}
	return append(formatted, '\n'), nil
}
