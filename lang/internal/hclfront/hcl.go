// Package hclfront reads HCL's native syntax. The other front ends use it for
// the expressions inside their strings.
package hclfront

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/internal/hcllimit"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

// Parse reads a file whose text has no byte order mark and no CRLF.
// The file is nil if there are diagnostics.
func Parse(src syntax.Source) (*syntax.File, diag.List) {
	at := origin{src.Name, hcl.InitialPos}
	directives, diags := hcllimit.Scan(src.Text, src.Name, diag.Pos{Line: 1, Column: 1}, hcllimit.InBody)
	if diags != nil {
		return nil, diags
	}
	file, errs := hclsyntax.ParseConfig(src.Text, src.Name, at.pos)
	if errs.HasErrors() {
		return nil, diagnostics(errs, at)
	}
	top := file.Body.(*hclsyntax.Body)
	unindentAfterTrims(top, src.Text)
	return &syntax.File{Name: src.Name, Body: body(top), Directives: directives}, nil
}

// Template reads text as the inside of a string, which begins in file at start.
// The expression is nil if there are diagnostics.
func Template(text []byte, file string, start diag.Pos) (hclsyntax.Expression, diag.List) {
	return fragment(text, file, start, hcllimit.InBareTemplate, hclsyntax.ParseTemplate)
}

// Expression reads text as one expression, which begins in file at start.
// The expression is nil if there are diagnostics.
func Expression(text []byte, file string, start diag.Pos) (hclsyntax.Expression, diag.List) {
	return fragment(text, file, start, hcllimit.InBrackets, hclsyntax.ParseExpression)
}

type parseFunc func([]byte, string, hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics)

func fragment(
	text []byte, file string, start diag.Pos, m hcllimit.Mode, parse parseFunc,
) (hclsyntax.Expression, diag.List) {
	at := origin{file, hcl.Pos{Line: start.Line, Column: start.Column}}
	if _, diags := hcllimit.Scan(text, file, start, m); diags != nil {
		return nil, diags
	}
	expr, errs := parse(text, file, at.pos)
	if errs.HasErrors() {
		return nil, diagnostics(errs, at)
	}
	return expr, nil
}

// An origin is where a text begins.
type origin struct {
	file string
	pos  hcl.Pos
}

func body(b *hclsyntax.Body) syntax.Body {
	out := syntax.Body{Attrs: make([]*syntax.Attr, 0, len(b.Attributes))}
	for _, a := range b.Attributes {
		out.Attrs = append(out.Attrs, &syntax.Attr{Name: a.Name, Expr: a.Expr, NameRange: syntax.Range(a.NameRange)})
	}
	slices.SortFunc(out.Attrs, func(a, b *syntax.Attr) int {
		return cmp.Compare(a.NameRange.Start.Line, b.NameRange.Start.Line)
	})
	for _, b := range b.Blocks {
		block := &syntax.Block{
			Type: b.Type, Body: body(b.Body), Header: syntax.Range(b.DefRange()), Range: syntax.Range(b.Range()),
		}
		for i, name := range b.Labels {
			block.Labels = append(block.Labels, syntax.Label{Name: name, Range: syntax.Range(b.LabelRanges[i])})
		}
		out.Blocks = append(out.Blocks, block)
	}
	return out
}

// diagnostics restates HCL's errors. After an error in the grammar the parser
// guesses where to go on, so only the first such error is sure to be real.
func diagnostics(errs hcl.Diagnostics, at origin) diag.List {
	var repeats, others diag.List
	for _, e := range errs {
		where := hcl.Range{Filename: at.file, Start: at.pos, End: at.pos}
		if e.Subject != nil {
			where = *e.Subject
		}
		d := diag.Errorf(ruleid.Syntax, syntax.Range(where), "%s", clause(e.Summary)).WithFix("%s", clause(e.Detail))
		if e.Summary == "Attribute redefined" {
			d.Rule = ruleid.Schema
			repeats = append(repeats, d)
		} else {
			others = append(others, d)
		}
	}
	return append(repeats, others[:min(len(others), 1)]...).Sorted()
}

// clause puts one of HCL's sentences in the style of a diagnostic.
func clause(sentence string) string {
	runes := []rune(strings.TrimSuffix(strings.Join(strings.Fields(sentence), " "), "."))
	if len(runes) > 1 && !unicode.IsUpper(runes[1]) {
		runes[0] = unicode.ToLower(runes[0])
	}
	return string(runes)
}
