package compiler

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/typing"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// maxDepth limits the checker's recursion, which follows locals, to prevent a stack overflow.
const maxDepth = 20_000

// infer checks an expression. If a type is wanted, the elements of a list or
// object are checked against it one by one, so that an error points at the
// element. The caller must still convert the whole.
func (c *checker) infer(e *ir.Expr, want wanted) typed {
	if c.depth >= maxDepth {
		d := diag.Errorf(ruleid.Syntax, e.Range, "nesting through locals is deeper than the limit of %d levels",
			maxDepth).WithFix("shorten the chain of locals")
		return typed{c.fail(d), types.Any}
	}
	c.depth++
	defer func() { c.depth-- }()

	if e.IsRef() {
		return c.ref(e)
	}
	switch e.Op {
	case ir.OpConst:
		return c.literal(e)
	case ir.OpVar:
		for _, v := range slices.Backward(c.variables) {
			if v.name == e.Name {
				return typed{e, v.typ}
			}
		}
	case ir.OpTemplate:
		return c.template(e)
	case ir.OpTuple:
		return c.tuple(e, want)
	case ir.OpObject:
		return c.object(e, want)
	case ir.OpAttr:
		return c.field(e, c.infer(e.Args[0], wanted{}), e.Name)
	case ir.OpIndex:
		return c.index(e)
	case ir.OpFor, ir.OpForMap, ir.OpForGroup, opSplat:
		return c.comprehension(e, want)
	case ir.OpCond:
		out := withoutArgs(e)
		out.Args = append(out.Args, c.condition(e.Args[0]))
		return c.alternatives(out, e.Args[1:], want)
	case ir.OpCall:
		return c.call(e, want)
	case ir.OpNot, ir.OpAnd, ir.OpOr:
		return c.operands(e, types.Bool, types.Bool)
	case ir.OpLt, ir.OpLe, ir.OpGt, ir.OpGe:
		return c.operands(e, types.Number, types.Bool)
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpMod:
		return c.operands(e, types.Number, types.Number)
	case ir.OpEq, ir.OpNe:
		return c.equality(e)
	}
	return c.inferInvalid(e)
}

// inferInvalid returns OpBad for e, but still reports the errors in its operands.
func (c *checker) inferInvalid(e *ir.Expr) typed {
	out := bad(e.Range)
	for _, arg := range e.Args {
		out.Args = append(out.Args, c.infer(arg, wanted{}).Expr)
	}
	return typed{out, types.Any}
}

func (c *checker) literal(e *ir.Expr) typed {
	if e.Value.IsNull() {
		return typed{e, types.Null}
	}
	if e.Value.Type() != cty.Number {
		return typed{e, values.Of(e.Value)}
	}
	if _, err := values.NumberVal(e.Value.AsBigFloat()); err != nil {
		d := diag.Errorf(ruleid.TypeMismatch, e.Range, "%v", err).WithFix("write it as a string")
		return typed{c.fail(d), types.Number}
	}
	return typed{e, types.Number}
}

func (c *checker) ref(e *ir.Expr) typed {
	use := Use{Range: e.Range, Type: types.String}
	switch e.Op {
	case ir.OpInput:
		in := c.inputs[e.Name]
		use.Type = in.checked.Type
		use.Definition = in.at
	case ir.OpLocal:
		a := c.localAttr(e)
		use.Type = c.attr(a).typ
		use.Definition = a.at
	case ir.OpStage:
		n := c.stages[e.Name]
		use.Type = c.fieldType(n, e.Field)
		use.Definition = n.at
	case ir.OpState:
		st := c.scopeNamed(e.Scope).states[e.Name]
		use.Type = c.stateType(st)
		use.Definition = st.at
	case ir.OpRunModels:
		use.Type = runModels()
	case ir.OpRound:
		use.Type = types.Number
		use.Definition = c.stages[e.Scope].at
	case ir.OpEachKey, ir.OpEachValue:
		key, value := c.itemTypes(c.stages[e.Scope])
		use.Type = value
		use.Definition = c.stages[e.Scope].at
		if e.Op == ir.OpEachKey {
			use.Type = key
		}
	}
	c.uses = append(c.uses, use)
	if use.Type.Command { // only giving the input takes a string
		return typed{e, types.List(types.String)}
	}
	return typed{e, use.Type}
}

func (c *checker) operands(e *ir.Expr, operand, result *types.Type) typed {
	symbol := string(e.Op)
	if e.Op == ir.OpNeg {
		symbol = "-"
	}
	out := withoutArgs(e)
	for i, arg := range e.Args {
		if i > 0 && (e.Op == ir.OpAnd || e.Op == ir.OpOr) {
			defer c.enclose(enclosure{condition: out.Args[0], holds: e.Op == ir.OpAnd})()
		}
		t := c.infer(arg, wanted{})
		want := wanted{operand, "an operand of " + symbol}
		switch {
		case e.Op == ir.OpAdd && t.typ.Kind == types.KindString:
			d := mismatch(t, want).WithFix(`join text with a template, "${a}${b}", or read a number with tonumber(...)`)
			t.Expr = c.fail(d, t.Expr)
		case result == types.Bool && operand == types.Number && t.typ.Kind == types.KindEnum:
			d := mismatch(t, want).
				WithFix("an enum has no order; list the values that you accept, with contains([...], value)")
			t.Expr = c.fail(d, t.Expr)
		default:
			t.Expr = c.required(t, want)
		}
		out.Args = append(out.Args, t.Expr)
		if t.Op == ir.OpBad && arg.Op != ir.OpBad && operand == types.Number {
			rest := c.inferInvalid(&ir.Expr{Args: e.Args[len(out.Args):]}) // one error is enough for "a" + "b"
			return typed{bad(e.Range, append(out.Args, rest.Args...)...), types.Any}
		}
	}
	if e.Op == ir.OpNeg && out.Args[0].Op == ir.OpConst {
		negative, _ := c.consts.evaluate(out) // CUE has negative literals, and HCL does not
		out = constant(negative, e.Range)
	}
	return typed{out, result}
}

func (c *checker) equality(e *ir.Expr) typed {
	a, b := c.infer(e.Args[0], wanted{}), c.infer(e.Args[1], wanted{})
	out := withoutArgs(e)
	out.Args = append(out.Args, a.Expr, b.Expr)
	if !c.comparable(a, b, e.Range) {
		out = bad(e.Range, out.Args...)
	}
	return typed{out, types.Bool}
}

// comparable reports whether a and b can ever be equal, and reports an error if not.
func (c *checker) comparable(a, b typed, at diag.Range) bool {
	if !typing.Comparable(a.typ, b.typ) {
		c.report(diag.Errorf(ruleid.TypeMismatch, at, "%s and %s are never equal", describe(a.typ), describe(b.typ)).
			WithFix("comparison converts nothing; compare values of one type, " +
				"with tostring(...) or tonumber(...) if need be"))
		return false
	}
	if a.typ.Kind == types.KindEnum && b.typ.Kind == types.KindEnum &&
		!slices.ContainsFunc(a.typ.Values, func(v string) bool { return slices.Contains(b.typ.Values, v) }) {
		c.report(diag.Errorf(ruleid.TypeMismatch, at, "%s and %s have no value in common", a.typ, b.typ).
			WithFix("compare values of one enum"))
		return false
	}
	return c.inEnum(a.Expr, b.typ) && c.inEnum(b.Expr, a.typ)
}

// inEnum returns false, and reports an error, if t is an enum and e is a constant
// string that is not one of its values.
func (c *checker) inEnum(e *ir.Expr, t *types.Type) bool {
	text, ok := c.consts.text(e)
	if !ok || t.Kind != types.KindEnum || slices.Contains(t.Values, text) {
		return true
	}
	c.report(diag.Errorf(ruleid.TypeMismatch, e.Range, "%q is not a value of %s", text, t).
		WithFix("%s", enumHint(text, t.Values)))
	return false
}

func enumHint(text string, choices []string) string {
	const shortest = 3 // any shorter text is close to any other
	differsInCase := func(v string) bool { return strings.EqualFold(v, text) }
	if len(text) < shortest && !slices.ContainsFunc(choices, differsInCase) {
		return "choose from " + strings.Join(choices, ", ")
	}
	return hint(text, choices, "")
}

// alternatives checks the branches of a conditional or the arguments of try,
// converts them to one type, and appends them to out.
func (c *checker) alternatives(out *ir.Expr, choices []*ir.Expr, want wanted) typed {
	infer := func(i int, want wanted) typed {
		if out.Op == ir.OpCond {
			defer c.enclose(enclosure{condition: out.Args[0], holds: i == 0})()
		}
		return c.infer(choices[i], want)
	}
	if want.given() {
		for i := range choices {
			out.Args = append(out.Args, c.convert(infer(i, want), want))
		}
		return typed{out, want.typ}
	}
	all := make([]typed, len(choices))
	for i := range choices {
		all[i] = infer(i, wanted{})
	}
	common, clash := c.commonType(all)
	for _, t := range all {
		if clash == nil {
			t.Expr = c.convert(t, wanted{common, "this result"})
		}
		out.Args = append(out.Args, t.Expr)
	}
	if clash != nil {
		d := diag.Errorf(ruleid.TypeMismatch, clash.Range, "this is %s, but the other result is %s",
			describe(clash.typ), describe(common))
		c.report(d.WithFix("give the results one type; null fits any"))
		return typed{bad(out.Range, out.Args...), types.Any}
	}
	return typed{out, common}
}

// commonType unifies the types of choices, or returns the first that does not
// fit with those before it. A string that is written out stays in an enum that has it.
func (c *checker) commonType(choices []typed) (*types.Type, *typed) {
	common := types.Null
	for i, t := range choices {
		if text, ok := c.consts.text(t.Expr); ok {
			hasText := func(other typed) bool { return slices.Contains(other.typ.Values, text) }
			if j := slices.IndexFunc(choices, hasText); j >= 0 {
				t.typ = choices[j].typ
			}
		}
		if t.Op == ir.OpBad {
			continue
		}
		unified, ok := typing.Unify(common, t.typ)
		if !ok {
			return common, &choices[i]
		}
		common = unified
	}
	if common == types.Null && slices.ContainsFunc(choices, func(t typed) bool { return t.Op == ir.OpBad }) {
		return types.Any, nil
	}
	return common, nil
}
