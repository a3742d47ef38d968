// Package lang reads source files into the model of package syntax.
package lang

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
	"dzplan/lang/internal/hclfront"
	"dzplan/lang/syntax"
)

// Parse reads a file in the syntax that its name's extension stands for.
// The file is nil if there are errors.
func Parse(src syntax.Source) (*syntax.File, diag.List) {
	parse := frontEnd(sourcetext.Ext(src.Name))
	if parse == nil {
		d := diag.Errorf(ruleid.Syntax, diag.Range{File: src.Name},
			"the file's name does not say which syntax it is in")
		return nil, diag.List{d.WithFix("end the name with .plan.hcl, .plan.cue or .plan.json")}
	}
	var diags diag.List
	src.Text, diags = sourcetext.ForParser(src.Name, src.Text)
	if diags != nil {
		return nil, diags
	}
	file, diags := parse(src)
	return file, sourcetext.Explain(src.Name, src.Text, diags)
}

// ParseTemplate reads text as the inside of a string that begins in file at start.
// The expression is nil if there are errors.
func ParseTemplate(text, file string, start diag.Pos) (hclsyntax.Expression, diag.List) {
	return hclfront.Template([]byte(text), file, start)
}

// ParseExpression reads text as one expression that begins in file at start.
// The expression is nil if there are errors.
func ParseExpression(text, file string, start diag.Pos) (hclsyntax.Expression, diag.List) {
	return hclfront.Expression([]byte(text), file, start)
}

// Text returns a file's content as every front end sees it: UTF-8, without a
// byte order mark, and with each CRLF as LF. So how an editor or git saved the
// file changes neither its meaning nor its positions.
func Text(name string, data []byte) ([]byte, diag.List) { return sourcetext.Clean(name, data) }
