package compiler

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

func (c *checker) checkPause(n *node) {
	if n.stage.isSet(kind.AttrDefault) && !n.stage.isSet(kind.AttrTimeout) {
		c.report(diag.Errorf(ruleid.Schema, n.stage.attr(kind.AttrDefault).at, "%s has a default but no timeout", n.stage).
			WithFix(`say when to take it, as in timeout = "24h"`))
	}
}

func (c *checker) defaultAnswer(pause *node, e *ir.Expr) typed {
	return typed{c.expect(e, wanted{pause.declared, kind.AttrDefault}), pause.declared}
}

// shownTexts checks a text, or a list or map of texts.
func (c *checker) shownTexts(e *ir.Expr) typed {
	t := c.infer(e, wanted{})
	want := wanted{types.String, kind.AttrShow}
	switch {
	case containsKind(t.typ, types.KindPatch):
		d := diag.Errorf(ruleid.TypeMismatch, t.Range, "show takes texts, not a patch")
		return typed{c.fail(d.WithFix("show the workspace's .diff"), t.Expr), types.Any}
	case t.typ.Kind == types.KindAny || t.typ.Kind == types.KindNull:
		return t
	case t.typ.IsMapping():
		want.typ = types.Map(types.String)
	case len(t.typ.Parts()) > 0 || t.Op == ir.OpTuple:
		want.typ = types.List(types.String)
	}
	return typed{c.convert(t, want), want.typ}
}
