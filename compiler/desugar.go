package compiler

// This file turns HCL's expression trees into the IR's, which have fewer forms:
// parentheses go, a splat is a comprehension, and `%{for}` is a join of one.

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

// opSplat is an OpFor that was written with [*]. The checker removes it.
const opSplat ir.Op = "splat"

func (r *resolver) expr(e hclsyntax.Expression) *ir.Expr {
	at := syntax.Range(e.Range())
	switch e := e.(type) {
	case *hclsyntax.ParenthesesExpr:
		return r.expr(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return r.expr(e.Wrapped)
	case *hclsyntax.LiteralValueExpr:
		return literal(e.Val, at)
	case *hclsyntax.ScopeTraversalExpr:
		base, used := r.reference(e.Traversal)
		return traverse(base, e.Traversal[used:])
	case *hclsyntax.RelativeTraversalExpr:
		return traverse(r.expr(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return r.operation(ir.OpIndex, at, e.Collection, e.Key)
	case *hclsyntax.TemplateExpr:
		return normalizeTemplate(r.operation(ir.OpTemplate, at, e.Parts...))
	case *hclsyntax.TemplateJoinExpr:
		return &ir.Expr{
			Op: ir.OpCall, Name: "join", Args: []*ir.Expr{constant(cty.StringVal(""), at), r.expr(e.Tuple)}, Range: at,
		}
	case *hclsyntax.TupleConsExpr:
		return r.operation(ir.OpTuple, at, e.Exprs...)
	case *hclsyntax.ObjectConsExpr:
		return r.object(e, at)
	case *hclsyntax.ObjectConsKeyExpr:
		if word := hcl.ExprAsKeyword(e.Wrapped); word != "" && !e.ForceNonLiteral {
			return constant(cty.StringVal(word), at)
		}
		if _, dotted := e.Wrapped.(*hclsyntax.ScopeTraversalExpr); dotted && !e.ForceNonLiteral {
			d := diag.Errorf(ruleid.Syntax, at, "this key could be a name or a reference").
				WithFix("put it in quotes if it is a name, or in parentheses to use its value")
			return r.fail(d)
		}
		return r.expr(e.Wrapped)
	case *hclsyntax.ConditionalExpr:
		return r.operation(ir.OpCond, at, e.Condition, e.TrueResult, e.FalseResult)
	case *hclsyntax.UnaryOpExpr:
		return r.operation(operator(e.Op), at, e.Val)
	case *hclsyntax.BinaryOpExpr:
		return r.operation(operator(e.Op), at, e.LHS, e.RHS)
	case *hclsyntax.FunctionCallExpr:
		return r.call(e, at)
	case *hclsyntax.ForExpr:
		return r.comprehension(e, at)
	case *hclsyntax.SplatExpr:
		return r.splat(e, at)
	case *hclsyntax.AnonSymbolExpr:
		return &ir.Expr{Op: ir.OpVar, Name: r.items[e], Range: at}
	}
	d := diag.Errorf(ruleid.Syntax, at, "this form of expression is not supported").WithFix("write it another way")
	return r.fail(d)
}

func (r *resolver) operation(op ir.Op, at diag.Range, operands ...hclsyntax.Expression) *ir.Expr {
	e := &ir.Expr{Op: op, Range: at}
	for _, operand := range operands {
		e.Args = append(e.Args, r.expr(operand))
	}
	return e
}

func operator(op *hclsyntax.Operation) ir.Op {
	switch op {
	case hclsyntax.OpLogicalNot:
		return ir.OpNot
	case hclsyntax.OpNegate:
		return ir.OpNeg
	case hclsyntax.OpLogicalAnd:
		return ir.OpAnd
	case hclsyntax.OpLogicalOr:
		return ir.OpOr
	case hclsyntax.OpEqual:
		return ir.OpEq
	case hclsyntax.OpNotEqual:
		return ir.OpNe
	case hclsyntax.OpLessThan:
		return ir.OpLt
	case hclsyntax.OpLessThanOrEqual:
		return ir.OpLe
	case hclsyntax.OpGreaterThan:
		return ir.OpGt
	case hclsyntax.OpGreaterThanOrEqual:
		return ir.OpGe
	case hclsyntax.OpAdd:
		return ir.OpAdd
	case hclsyntax.OpSubtract:
		return ir.OpSub
	case hclsyntax.OpMultiply:
		return ir.OpMul
	case hclsyntax.OpDivide:
		return ir.OpDiv
	}
	return ir.OpMod
}

func traverse(e *ir.Expr, path hcl.Traversal) *ir.Expr {
	for _, step := range path {
		at := e.Range
		at.End = syntax.Range(step.SourceRange()).End
		switch step := step.(type) {
		case hcl.TraverseAttr:
			e = &ir.Expr{Op: ir.OpAttr, Name: step.Name, Args: []*ir.Expr{e}, Range: at}
		case hcl.TraverseIndex:
			e = &ir.Expr{
				Op: ir.OpIndex, Args: []*ir.Expr{e, constant(step.Key, syntax.Range(step.SrcRange))}, Range: at,
			}
		}
	}
	return e
}

func (r *resolver) object(e *hclsyntax.ObjectConsExpr, at diag.Range) *ir.Expr {
	object := &ir.Expr{Op: ir.OpObject, Range: at}
	for _, item := range e.Items {
		object.Args = append(object.Args, r.expr(item.KeyExpr), r.expr(item.ValueExpr))
	}
	return object
}

func (r *resolver) call(e *hclsyntax.FunctionCallExpr, at diag.Range) *ir.Expr {
	call := r.operation(ir.OpCall, at, e.Args...)
	call.Name = e.Name
	if e.ExpandFinal {
		last := &call.Args[len(call.Args)-1]
		*last = &ir.Expr{Op: ir.OpSpread, Args: []*ir.Expr{*last}, Range: (*last).Range}
	}
	return call
}

func (r *resolver) comprehension(e *hclsyntax.ForExpr, at diag.Range) *ir.Expr {
	out := r.operation(ir.OpFor, at, e.CollExpr)
	if e.KeyVar == e.ValVar {
		d := diag.Errorf(ruleid.Syntax, at, "the key and the element are both called %q", e.KeyVar).
			WithFix("rename one of them")
		return r.fail(d, out.Args...)
	}
	outer := len(r.variables)
	out.Field = r.bind(e.KeyVar)
	out.Name = r.bind(e.ValVar)
	condition := constant(cty.True, diag.Range{})
	if e.CondExpr != nil {
		condition = r.expr(e.CondExpr)
	}
	out.Args = append(out.Args, condition, r.expr(e.ValExpr))
	if e.KeyExpr != nil {
		out.Op = ir.OpForMap
		out.Args = append(out.Args, r.expr(e.KeyExpr))
	}
	if e.Group {
		out.Op = ir.OpForGroup
	}
	r.variables = r.variables[:outer]
	return out
}

// bind declares a comprehension's variable, and returns its name in the IR. In a
// templatefile that name ends in ', which cannot be written in a plan, so it cannot
// capture a variable of the arguments that are substituted later.
func (r *resolver) bind(name string) string {
	if name == "" {
		return ""
	}
	v := variable{written: name, bound: name}
	if r.template {
		v.bound += "'"
	}
	r.variables = append(r.variables, v)
	return v.bound
}

func (r *resolver) splat(e *hclsyntax.SplatExpr, at diag.Range) *ir.Expr {
	name := "item"
	for slices.ContainsFunc(r.variables, func(v variable) bool { return v.written == name }) {
		name += "_"
	}
	out := r.operation(opSplat, at, e.Source)
	outer := len(r.variables)
	out.Name = r.bind(name)
	r.variables = r.variables[:outer] // the author cannot name it
	if r.items == nil {
		r.items = map[*hclsyntax.AnonSymbolExpr]string{}
	}
	r.items[e.Item] = out.Name
	out.Args = append(out.Args, constant(cty.True, diag.Range{}), r.expr(e.Each))
	return out
}

func constant(v cty.Value, at diag.Range) *ir.Expr {
	return &ir.Expr{Op: ir.OpConst, Value: v, Range: at}
}

// literal writes a value as HCL would have it, so that the IR is the same
// whether a list came from brackets, from CUE or from a default.
func literal(v cty.Value, at diag.Range) *ir.Expr {
	if v.IsNull() {
		return constant(cty.NullVal(cty.DynamicPseudoType), at)
	}
	if !v.CanIterateElements() {
		return constant(v, at)
	}
	e := &ir.Expr{Op: ir.OpTuple, Range: at}
	if v.Type().IsObjectType() || v.Type().IsMapType() {
		e.Op = ir.OpObject
		fields := v.AsValueMap()
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			e.Args = append(e.Args, constant(cty.StringVal(name), at), literal(fields[name], at))
		}
		return e
	}
	for _, element := range v.AsValueSlice() {
		e.Args = append(e.Args, literal(element, at))
	}
	return e
}

// literalItems returns the elements of a list that is written out.
func literalItems(e hclsyntax.Expression) ([]hclsyntax.Expression, bool) {
	switch e := e.(type) {
	case *hclsyntax.TupleConsExpr:
		return e.Exprs, true
	case *hclsyntax.LiteralValueExpr:
		if e.Val.IsNull() {
			return nil, true
		}
		if t := e.Val.Type(); !t.IsTupleType() && !t.IsListType() {
			return nil, false
		}
		var items []hclsyntax.Expression
		for _, v := range e.Val.AsValueSlice() {
			items = append(items, &hclsyntax.LiteralValueExpr{Val: v, SrcRange: e.SrcRange})
		}
		return items, true
	}
	return nil, false
}

// literalText returns the text of a string without interpolations, and where that text starts.
func literalText(e hclsyntax.Expression) (string, diag.Range, bool) {
	switch e := e.(type) {
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.String && !e.Val.IsNull() {
			return e.Val.AsString(), syntax.Range(e.SrcRange), true
		}
	case *hclsyntax.TemplateExpr:
		if len(e.Parts) == 1 {
			return literalText(e.Parts[0])
		}
	}
	return "", diag.Range{}, false
}

// unquoted parses the text of a string as an expression, since CUE can write a type
// or a stage only as a string. It returns any other expression unchanged.
func unquoted(e hclsyntax.Expression) hclsyntax.Expression {
	switch e := e.(type) {
	case *hclsyntax.TemplateWrapExpr:
		return unquoted(e.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return unquoted(e.Expression)
	}
	if text, at, ok := literalText(e); ok {
		if parsed, diags := lang.ParseExpression(text, at.File, at.Start); diags == nil {
			return parsed
		}
	}
	return e
}
