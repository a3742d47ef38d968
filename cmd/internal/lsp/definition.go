package lsp

import (
	"path/filepath"

	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
)

func (s *server) definition(p *protocol.DefinitionParams) []protocol.Location {
	c := s.cursorAt(p.TextDocumentPositionParams)
	if c == nil || c.attr == nil {
		return nil
	}
	target := c.target()
	if target.File == c.doc.name() {
		return []protocol.Location{{URI: c.doc.uri, Range: c.doc.rangeOf(c.original(target))}}
	}
	if place, ok := c.locate(target); ok {
		return []protocol.Location{place}
	}
	return nil
}

// target returns the declaration of what is under the cursor, or the zero range.
func (c *cursor) target() diag.Range {
	if use, _, ok := c.use(); ok {
		return use.Definition
	}
	if in := c.calleeInput(); in != nil {
		return in.Range
	}
	if route, ok := c.route(); ok {
		return c.routes().Backend(route.Backend).Range
	}
	// A callee that does not compile has no Use, so go by the text of `source`.
	if token := c.token(); c.inStageAttr(kind.AttrSource) && token.Kind == outline.Literal {
		return diag.Range{File: filepath.Clean(filepath.FromSlash(token.Text))}
	}
	return diag.Range{}
}

// token returns the word or text under the cursor, or one that is empty.
func (c *cursor) token() outline.Token {
	for _, t := range c.attr.Value {
		if (t.Kind == outline.Word || t.Kind == outline.Literal) && t.Touches(c.offset) {
			return t
		}
	}
	return outline.Token{}
}

// route returns the route under the cursor.
func (c *cursor) route() (ir.Route, bool) {
	if token := c.token(); c.inRouteAttr() && token.Kind == outline.Literal {
		route, err := c.routes().Route(token.Text)
		return route, err == nil
	}
	return ir.Route{}, false
}

// calleeInput returns the input that the key under the cursor gives to a callee, or nil.
func (c *cursor) calleeInput() *ir.Input {
	token := c.token()
	if token.Kind != outline.Word || !c.inStageAttr(kind.AttrInputs) || c.callee() == nil {
		return nil
	}
	if e := c.expressionBefore(token.Start); len(e.frames) != 2 || !e.atKey() {
		return nil
	}
	for _, in := range c.callee().Inputs {
		if in.Name == token.Text {
			return in
		}
	}
	return nil
}
