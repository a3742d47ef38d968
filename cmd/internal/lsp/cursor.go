package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// A cursor is a place in an HCL plan or project file, with all that is known
// around it. The analysis is of the repaired text, so it exists while the file
// does not parse, and it is never out of date.
type cursor struct {
	*analysis
	offset   int
	repaired *outline.Repaired
	blocks   []enclosing   // from the file inwards
	attr     *outline.Item // whose value the cursor is in, or nil
}

type enclosing struct {
	*outline.Item
	spec *stdlib.Block // nil if no such block is allowed there
}

// cursorAt returns nil in a comment, and in a file of any other kind.
func (s *server) cursorAt(p protocol.TextDocumentPositionParams) *cursor {
	doc := s.files.open[p.TextDocument.URI]
	if doc == nil || doc.schema() == nil {
		return nil
	}
	file := outline.Read(doc.content)
	offset := doc.offset(p.Position)
	if file.InComment(offset) {
		return nil
	}
	c := &cursor{offset: offset, repaired: file.Repair(), blocks: []enclosing{{file.Root, doc.schema()}}}
	ctx, cancel := context.WithTimeout(context.Background(), s.cueWait)
	defer cancel()
	c.analysis = analyze(ctx, s.files, doc, c.repaired.Text)
	for _, item := range file.Path(offset)[1:] {
		if item.IsBlock {
			c.blocks = append(c.blocks, enclosing{item, innerSpec(c.block().spec, item)})
		} else {
			c.attr = item
		}
	}
	return c
}

func innerSpec(outer *stdlib.Block, block *outline.Item) *stdlib.Block {
	if outer == nil {
		return nil
	}
	return outer.Block(block.Name.Text)
}

func (c *cursor) block() enclosing { return c.blocks[len(c.blocks)-1] }

// attrSpec describes the attribute at the cursor. A local, or one that is unknown, takes any value.
func (c *cursor) attrSpec() *stdlib.Attr {
	if b := c.block().spec; b != nil && b.Attr(c.attr.Name.Text) != nil {
		return b.Attr(c.attr.Name.Text)
	}
	return &stdlib.Attr{}
}

// inStageAttr reports whether the cursor is in the value of a stage's attribute of that name.
func (c *cursor) inStageAttr(name string) bool {
	return c.attrSpec().Name == name && c.block().spec.Stage != nil
}

func (c *cursor) inRouteAttr() bool {
	return c.inStageAttr(kind.AttrModel) || c.inStageAttr(kind.AttrModels)
}

// original returns where in the document one of the analysis's ranges in it stands.
func (c *cursor) original(r diag.Range) outline.Span {
	span := c.source(c.doc.name()).span(r)
	return outline.Span{Start: c.repaired.Original(span.Start), End: c.repaired.Original(span.End)}
}

// use returns the narrowest reference, field or file name under the cursor.
func (c *cursor) use() (best compiler.Use, at outline.Span, ok bool) {
	offset, kept := c.repaired.Offset(c.offset)
	if !kept {
		return best, at, false
	}
	text := c.source(c.doc.name())
	line := 1 + strings.Count(c.repaired.Text[:offset], "\n")
	for _, use := range c.Uses {
		if use.Range.File != c.doc.name() || line < use.Range.Start.Line || use.Range.End.Line < line {
			continue
		}
		// Where two meet, the cursor is on the one that starts there.
		span := text.span(use.Range)
		if span.Touches(offset) && (!ok || span.Start > at.Start || span.Start == at.Start && span.End < at.End) {
			best = use
			at = span
			ok = true
		}
	}
	return best, c.original(best.Range), ok
}

// visible returns the names that the attribute at the cursor may read.
func (c *cursor) visible() map[string]compiler.Symbol {
	spec := c.attrSpec()
	scope := c.scope()
	symbols := map[string]compiler.Symbol{}
	for _, s := range c.Symbols {
		if s.Scope.File != c.doc.name() || !c.readable(s.Name, spec) {
			continue
		}
		if s.Scope.Start.Line > 0 && (scope == nil || !c.original(s.Scope).Touches(scope.Start)) {
			continue
		}
		if spec.Phase == stdlib.ForEachItem && c.isDeclaredInBlock(s) {
			continue // no item has started yet
		}
		if outer, ok := symbols[s.Name]; !ok || outer.Scope.Start.Line < s.Scope.Start.Line {
			symbols[s.Name] = s
		}
	}
	for _, b := range c.blocks { // nothing can wait for itself or for what contains it
		if b.spec != nil && b.spec.Stage != nil {
			name := b.Name.Text + "." + b.Label()
			own := symbols[name]
			delete(symbols, name)
			inBody := scope != nil && scope.Start >= b.Start && spec.Form != stdlib.Stages
			if fields := fieldsReadableInBody(b.spec.Stage, own.Type); inBody && fields != nil {
				own.Type = types.Object(fields...)
				symbols[name] = own
			}
		} else if b.spec != nil && b.spec.Open {
			delete(symbols, "local."+c.attr.Name.Text)
		}
	}
	return symbols
}

// isDeclaredInBlock reports whether a stage or a local is declared in the block at the cursor.
func (c *cursor) isDeclaredInBlock(s compiler.Symbol) bool {
	return s.Scope.Start.Line > 0 && !strings.HasPrefix(s.Name, "each") && c.original(s.Scope).Start >= c.block().Start
}

// fieldsReadableInBody returns those fields of a container's type, which may be nil, that its own body may read.
func fieldsReadableInBody(def *kind.Definition, t *types.Type) (fields []types.Field) {
	if t == nil {
		return nil
	}
	for _, f := range t.Fields {
		if field := def.Field(f.Name); field != nil && kind.IsReadableInBody(field) {
			fields = append(fields, f)
		}
	}
	return fields
}

// scope returns the container in whose body the attribute is evaluated, or nil for the plan.
func (c *cursor) scope() *outline.Item {
	b := c.block()
	// A stage's own attributes, with those of its budget and states, are evaluated outside it.
	phase := c.attrSpec().Phase
	outside := phase != stdlib.Inside && phase != stdlib.ForEachItem && (b.spec == nil || !b.spec.Open)
	for _, b := range slices.Backward(c.blocks) {
		switch {
		case b.spec == nil || b.spec.Stage == nil:
		case outside:
			outside = false
		default:
			return b.Item
		}
	}
	return nil
}

// readable reports whether a name has its value by the time that an attribute needs one.
func (c *cursor) readable(name string, attr *stdlib.Attr) bool {
	root, _, _ := strings.Cut(name, ".")
	switch {
	case attr.Form == stdlib.Stages:
		return stdlib.Lookup(stdlib.Kind(root)) != nil
	case root == "path":
		return true
	case attr.Phase == stdlib.Constant:
		return root == "local" && c.block().spec.Stage != nil
	case attr.Phase == stdlib.Bound:
		return root == "local" || root == "input" || root == "each"
	}
	return true
}

// callee returns the plan that the call at the cursor runs, or nil.
func (c *cursor) callee() (plan *ir.Plan) {
	if c.Program != nil && c.Program.Plan != nil {
		c.Program.Plan.Body.Walk(func(s *ir.Stage) {
			if s.Name == c.block().Label() && s.Range.File == c.doc.name() {
				plan = s.Callee
			}
		})
	}
	return plan
}

// routes returns a program that knows the backends, even if the plan gave none.
func (c *cursor) routes() *ir.Program {
	if c.Program == nil {
		return &ir.Program{Backends: ir.Builtins()}
	}
	return c.Program
}
