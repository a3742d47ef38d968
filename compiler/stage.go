package compiler

// This file checks the attributes and fields whose types are not in a kind's
// definition, because they depend on something else in the plan.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// prepare reads the type that a stage declares, and installs the custom checks
// of its attributes.
func (c *checker) prepare(n *node) {
	traits := n.traits()
	if traits.AsksPerson {
		n.declared = types.Bool
	}
	for _, a := range n.stage.attrs {
		switch {
		case a.spec.Form == stdlib.TypeExpr && traits.Authors() && c.isPlanType(a.source):
			n.declared = types.String
			n.writesPlan = true
		case a.spec.Form == stdlib.TypeExpr:
			n.declared = c.typeReader().read(a.source)
			if containsKind(n.declared, types.KindPatch) {
				c.report(diag.Errorf(ruleid.TypeMismatch, syntax.Range(a.source.Range()),
					"%s cannot hold a patch, which only a workspace gives", a.spec.Name).
					WithFix("run the stage in a workspace, and read that workspace's .patch"))
			}
		case traits.CallsModel && a.spec.Name == kind.AttrAttach:
			a.customCheck = c.attachments
		case traits.AsksPerson && a.spec.Name == kind.AttrShow:
			a.customCheck = c.shownTexts
		case traits.AsksPerson && a.spec.Name == kind.AttrDefault:
			a.customCheck = func(e *ir.Expr) typed { return c.defaultAnswer(n, e) }
		case traits.Body == kind.PerItem && a.spec.Name == kind.AttrOver:
			a.customCheck = c.items
		case traits.Body == kind.Callee && a.spec.Name == kind.AttrInputs:
			a.customCheck = func(e *ir.Expr) typed { return c.arguments(n, e) }
		}
	}
	if n.inner != nil {
		for _, st := range n.inner.states {
			c.prepareState(st)
		}
	}
}

func containsKind(t *types.Type, k types.Kind) bool {
	return t.Kind == k || slices.ContainsFunc(t.Parts(), func(part *types.Type) bool { return containsKind(part, k) })
}

func (c *checker) checkStage(n *node) {
	for _, a := range n.stage.attrs {
		if a.tree != nil && a.spec.Phase != stdlib.Inside {
			c.attr(a)
		}
	}
	c.checkLifetimes(n)
	c.checkBlock(n.stage.first("budget"))
	c.checkSandbox(n.stage)
	if n.inner != nil {
		c.checkScope(n.inner)
		c.checkBlock(n.stage)
	}
	c.checkCombinations(n.stage)
	switch traits := n.traits(); {
	case n.writesPlan:
		c.checkPlanner(n)
	case traits.Body == kind.Callee && n.stage.attr(kind.AttrPlan) != nil:
		c.checkGeneratedCall(n)
	case traits.Body == kind.Callee:
		c.checkSourceCall(n)
		c.calleeOf(n)
		if n.stage.attr(kind.AttrInputs) == nil {
			c.arguments(n, &ir.Expr{Op: ir.OpObject, Range: n.at})
		}
	case traits.AsksPerson:
		c.checkPause(n)
	case traits.Polls:
		if n.stage.isSet(kind.AttrFiles) == n.stage.isSet(kind.AttrCommand) {
			c.report(diag.Errorf(ruleid.Schema, n.at, "%s needs either \"files\" or \"command\", and not both",
				n.stage).WithFix("set one of them"))
		}
	}
}

// isSet reports whether a checked attribute is there and is not plainly null.
func (b *block) isSet(name string) bool {
	a := b.attr(name)
	return a != nil && (!a.value.IsKnown() || !a.value.IsNull())
}

func (c *checker) fieldType(n *node, field string) *types.Type {
	if t := n.definition().Field(field).Type; t != nil {
		return t
	}
	switch field {
	case kind.FieldResult:
		return c.attr(n.stage.attr(kind.AttrResult)).typ
	case kind.FieldResults:
		if result := n.stage.attr(kind.AttrResult); result != nil {
			return types.List(c.attr(result).typ)
		}
		return types.List(types.Null)
	case kind.FieldOutputs:
		if n.stage.attr(kind.AttrPlan) != nil {
			return types.Map(types.String)
		}
		callee := c.calleeOf(n)
		if callee == nil {
			return types.Any
		}
		var fields []types.Field
		for _, b := range callee.outputs {
			f := types.Field{Name: b.name, Type: types.Any}
			if value := b.attr("value"); value != nil {
				f.Type = value.checked.typ
			}
			fields = append(fields, f)
		}
		return types.Object(fields...)
	}
	return n.declared
}

// items checks what a fanout runs over.
func (c *checker) items(e *ir.Expr) typed {
	t := c.infer(e, wanted{})
	if _, _, ok := iteration(t.typ); !ok {
		d := diag.Errorf(ruleid.TypeMismatch, t.Range, "over must be a list, set or map, not %s", describe(t.typ))
		return typed{c.fail(d.WithFix("%s", collectionFix(t.typ)), t.Expr), types.Any}
	}
	return t
}

func (c *checker) itemTypes(fanout *node) (key, value *types.Type) {
	over := fanout.stage.attr(kind.AttrOver)
	if over == nil {
		return types.Any, types.Any
	}
	key, value, _ = iteration(c.attr(over).typ)
	return key, value
}

// attachments checks a map from file names to texts or patches.
func (c *checker) attachments(e *ir.Expr) typed {
	t := c.infer(e, wanted{})
	if t.typ.Kind == types.KindAny || t.typ.Kind == types.KindNull {
		return t
	}
	if !t.typ.IsMapping() {
		d := diag.Errorf(ruleid.TypeMismatch, t.Range, "attach must map file names to texts or patches, not be %s",
			describe(t.typ))
		return typed{c.fail(d.WithFix(`write attach = { "notes.md" = VALUE }`), t.Expr), types.Any}
	}
	want := wanted{what: kind.AttrAttach, typ: mapParts(t.typ, func(part *types.Type) *types.Type {
		if part.Kind == types.KindPatch || part.Kind == types.KindAny {
			return part
		}
		return types.String
	})}
	if t.Op != ir.OpObject || t.typ.Kind != types.KindObject {
		return typed{c.convert(t, want), want.typ}
	}
	for i, f := range t.typ.Fields {
		t.Args[2*i+1] = c.convert(typed{t.Args[2*i+1], f.Type},
			wanted{want.typ.Fields[i].Type, "an attachment that is not a patch"})
	}
	return typed{t.Expr, want.typ}
}
