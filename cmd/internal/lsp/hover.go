package lsp

import (
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/policy"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// A tooltip is what a hover shows: a line of code, and paragraphs of Markdown.
type tooltip struct {
	at   outline.Span
	code string
	docs []string
}

func (s *server) hover(p *protocol.HoverParams) *protocol.Hover {
	c := s.cursorAt(p.TextDocumentPositionParams)
	if c == nil {
		return nil
	}
	tooltip := c.tooltip()
	if tooltip == nil {
		return nil
	}
	parts := append([]string{"```hcl\n" + truncate(tooltip.code, 1000) + "\n```"}, tooltip.docs...)
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return &protocol.Hover{Contents: markdown(strings.Join(parts, "\n\n")), Range: new(c.doc.rangeOf(tooltip.at))}
}

func (c *cursor) tooltip() *tooltip {
	if c.attr != nil {
		return c.valueTooltip()
	}
	block := c.block()
	i := slices.IndexFunc(block.Items, func(item *outline.Item) bool { return item.Head().Touches(c.offset) })
	if i < 0 || block.spec == nil {
		return nil
	}
	item := block.Items[i]
	name := item.Name.Text
	switch t := c.declaredType(item); {
	case item.IsBlock && block.spec.Block(name) != nil:
		spec := block.spec.Block(name)
		if t == nil {
			return &tooltip{item.Head(), strings.TrimSpace(c.doc.slice(item.Head())), []string{spec.Doc}}
		}
		tooltip := symbolTooltip(item.Head(), name+"."+item.Label(), t)
		if spec.Stage == nil {
			tooltip.docs = append(tooltip.docs, spec.Doc)
		}
		return tooltip
	case item.IsBlock:
	case t != nil:
		return symbolTooltip(item.Head(), "local."+name, t)
	case block.spec.Attr(name) != nil:
		spec := block.spec.Attr(name)
		return &tooltip{item.Head(), name + ": " + attrTypeText(spec), []string{attrDoc(spec)}}
	}
	return nil
}

// declaredType returns the type of the input, stage, state or local that an item declares, or nil.
func (c *cursor) declaredType(item *outline.Item) *types.Type {
	name := "local." + item.Name.Text
	if item.IsBlock {
		name = item.Name.Text + "." + item.Label()
	}
	for _, s := range c.Symbols {
		if s.Name == name && s.Definition.File == c.doc.name() && c.original(s.Definition).Start == item.Start {
			return s.Type
		}
	}
	return nil
}

func (c *cursor) valueTooltip() *tooltip {
	if use, at, ok := c.use(); ok {
		return c.useTooltip(use, at)
	}
	token := c.token()
	if route, ok := c.route(); ok {
		families := escapeMarkdown(familiesOf(route))
		return &tooltip{token.Span, "route " + route.String(), []string{"Family: " + families + "."}}
	}
	if in := c.calleeInput(); in != nil {
		return &tooltip{
			token.Span, "input." + in.Name + ": " + in.Type.String(), []string{escapeMarkdown(in.Description)},
		}
	}
	if token.Kind != outline.Word || token.Text == "" {
		return nil
	}
	e := c.expressionBefore(token.Start)
	var keywords []stdlib.Keyword
	switch terms := e.top().terms; {
	case e.atKey(), len(terms) > 0 && terms[len(terms)-1].is("."):
	case c.attrSpec().Form == stdlib.TypeExpr:
		keywords = stdlib.TypeWords()
	case strings.HasPrefix(c.doc.content[token.End:], "("):
		keywords = functions()
	case e.names(e.frames)[token.Text] != nil:
		return symbolTooltip(token.Span, token.Text, e.names(e.frames)[token.Text])
	}
	if i := slices.IndexFunc(keywords, func(k stdlib.Keyword) bool { return k.Name == token.Text }); i >= 0 {
		return &tooltip{token.Span, keywords[i].Usage, []string{keywords[i].Doc}}
	}
	return nil
}

func (c *cursor) useTooltip(use compiler.Use, at outline.Span) *tooltip {
	written := strings.Trim(c.doc.slice(at), `."`)
	description := c.descriptions()[use.Definition]
	for _, s := range c.Symbols {
		if s.Name == written && s.Definition == use.Definition {
			tooltip := symbolTooltip(at, written, s.Type)
			tooltip.docs = slices.Insert(tooltip.docs, 0, description)
			return tooltip
		}
	}
	if use.Type != nil {
		return &tooltip{at, written + ": " + use.Type.String(), []string{fieldDoc(written), description}}
	}
	if callee := c.callee(); callee != nil && callee.Range == use.Definition {
		return &tooltip{at, "plan " + quote(callee.Name), []string{description, inputList(callee)}}
	}
	return nil
}

// symbolTooltip shows a name with its type, and a stage with the fields that it gives.
func symbolTooltip(at outline.Span, name string, t *types.Type) *tooltip {
	def := stageKind(name)
	if def == nil {
		return &tooltip{at: at, code: name + ": " + t.String()}
	}
	var fields []string
	for _, given := range def.Gives {
		if f, ok := t.Field(given.Name); ok {
			fields = append(fields, bullet(f.Name, f.Type, given.Doc))
		}
	}
	return &tooltip{at, name, []string{def.Doc, strings.Join(fields, "\n")}}
}

// familiesOf names a route's families as reviews compare them.
func familiesOf(route ir.Route) string {
	return strings.Join(policy.WrittenBy(route.Families()...).Families, " and ")
}
