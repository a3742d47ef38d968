package cuefront

import (
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"

	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

// Format lays a file out as `cue fmt` does. It needs no imports and evaluates nothing.
func Format(src syntax.Source) ([]byte, diag.List) {
	t := newText(src.Name, string(src.Text))
	if _, diags := prescan(t); diags != nil {
		return nil, diags
	}
	file, err := parser.ParseFile(src.Name, src.Text, parser.ParseComments)
	var formatted []byte
	if err == nil {
		formatted, err = format.Node(file)
	}
	if err != nil {
		s := sources{main: t, texts: map[string]*text{t.name: t}}
		return nil, s.diagnostics(err, syntaxRule)[:1]
	}
	return formatted, nil
}
