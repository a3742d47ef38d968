// Package syntax is the one model to which every front end reduces a file:
// blocks that hold attributes and other blocks. Expressions are HCL's own
// trees, with the positions of the file that the author wrote.
//
// A front end checks only that its file parses. Which blocks and attributes
// are allowed where is checked by the compiler.
package syntax

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/internal/limits"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
)

// Limits on one file, past which it is refused before it is parsed.
const (
	MaxFileSize = limits.FileSize // bytes
	MaxNesting  = limits.Nesting  // of blocks and expressions together
)

// A Source is a file to parse.
type Source struct {
	Name string // as ranges show it; its extension picks the front end
	Path string // where it is on disk, for its imports; "" if it is built in
	Text []byte

	// ReadFile reads the files that this one imports. If it is nil, there can be none.
	ReadFile func(path string) ([]byte, error)
}

// A File is a parsed plan, project file or test file.
type File struct {
	Name string
	Body
	Directives []Directive
	Imported   *Imported // nil unless it was written in another tool's format
}

// Imported is the document from which a file was translated.
type Imported struct {
	Schema   string
	Digest   string // by that format's own rule
	Document string
}

// A Body is the inside of a file or block, in source order.
type Body struct {
	Attrs  []*Attr
	Blocks []*Block
}

// A Block is `type "label" { ... }`.
type Block struct {
	Type   string
	Labels []Label
	Body
	Header diag.Range // the type and labels
	Range  diag.Range // the whole block
}

// A Label names a block.
type Label struct {
	Name  string
	Range diag.Range
}

// An Attr is `name = expression`. A type or a reference to a stage may be
// written as a string, and a hclsyntax.LiteralValueExpr may hold any known value.
type Attr struct {
	Name      string
	Expr      hclsyntax.Expression
	NameRange diag.Range
}

// DirectivePrefix opens a comment that is meant for dzplan.
const DirectivePrefix = sourcetext.DirectivePrefix

// A Directive is a comment such as `# dzplan:ignore unused`. It has the Text
// after the prefix, its Range, and whether it stands Alone on its line.
type Directive = sourcetext.Directive

// Attr returns the body's attribute of that name, or nil.
func (b *Body) Attr(name string) *Attr {
	for _, a := range b.Attrs {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// Range is the whole attribute, from its name to the end of its value.
func (a *Attr) Range() diag.Range {
	r := a.NameRange
	if value := Range(a.Expr.Range()); value.File == r.File && value.End.Line >= r.End.Line {
		r.End = value.End // a CUE value may come from a definition that is elsewhere
	}
	return r
}

// Range converts one of HCL's ranges.
func Range(r hcl.Range) diag.Range {
	return diag.Range{
		File:  r.Filename,
		Start: diag.Pos{Line: r.Start.Line, Column: r.Start.Column},
		End:   diag.Pos{Line: r.End.Line, Column: r.End.Column},
	}
}
