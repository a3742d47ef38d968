// Package origin follows a value back to the expressions it is made from.
//
// A [Value] is a part of an expression's result: the expression, and a path into it. Reading a
// field or element adds a step to the path, and reaching the object or list literal that holds
// it removes the step. With
//
//	locals { login = { user = input.user, token = input.token } }
//
// the value of local.login.user is traced like this:
//
//	local.login.user       path: (empty)
//	local.login            path: user
//	{ user = ..., ... }    path: user
//	input.user             path: (empty)
//
// So a secret in `token` does not taint `user`. The trace follows content only: the condition
// of a ?: and the key of an index choose a value but are not part of it. Where it cannot tell
// parts apart, it takes the whole value.
package origin

import (
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/lint/internal/facts"
)

// A Value is a part of an expression's result.
type Value struct {
	facts.Source
	path path
	open *comprehension // the innermost one around Expr
}

type comprehension struct {
	expr  *ir.Expr
	outer *comprehension
}

// Of returns the whole value of an expression.
func Of(e *ir.Expr, scope *facts.Scope) Value {
	return Value{Source: facts.Source{Expr: e, Scope: scope}}
}

// Whole reports whether v is all of its expression's value.
func (v Value) Whole() bool { return v.path.length == 0 }

// Arg returns the whole value of one of the expression's operands.
func (v Value) Arg(i int) Value {
	arg := Of(v.Expr.Args[i], v.Scope)
	arg.open = v.open
	if op := v.Expr.Op; i > 0 && (op == ir.OpFor || op == ir.OpForMap || op == ir.OpForGroup) {
		arg.open = &comprehension{v.Expr, v.open}
	}
	return arg
}

func (v Value) at(p path) Value {
	v.path = p
	return v
}

// Alternatives returns the values that v may be equal to. It follows references, branches and
// fields until it reaches expressions that build a value.
func (v Value) Alternatives() []Value {
	var found []Value
	seen := map[Value]bool{v: true}
	for queue := []Value{v}; len(queue) > 0; queue = queue[1:] {
		next, same := queue[0].back()
		if !same {
			found = append(found, queue[0])
			continue
		}
		for _, n := range next {
			if !seen[n] {
				seen[n] = true
				queue = append(queue, n)
			}
		}
	}
	return found
}

// back takes one step towards v's origins. If same is true, v equals one of the values
// returned; otherwise it is computed from them.
func (v Value) back() (from []Value, same bool) {
	e := v.Expr
	switch e.Op {
	case ir.OpConvert:
		return []Value{v.Arg(0).at(v.path.through(e.Type))}, true
	case ir.OpSpread:
		return []Value{v.Arg(0).at(v.path)}, true
	case ir.OpAsList:
		return v.asList()
	case ir.OpAttr:
		return v.Arg(0).part(e.Name, v.path)
	case ir.OpIndex:
		return v.Arg(0).part(stepOf(e.Args[1]), v.path)
	case ir.OpCond:
		return v.args(1, v.path), true
	case ir.OpTry:
		return v.args(0, v.path), true
	case ir.OpTemplate:
		return v.args(0, path{}), false
	case ir.OpTuple:
		return v.elements()
	case ir.OpObject:
		return v.fields()
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		return v.built()
	case ir.OpVar:
		return v.variable()
	case ir.OpCall:
		return v.arguments(), false
	}
	if e.IsRef() {
		return v.referred()
	}
	return nil, false // a constant, or an operator, which returns a bool or a number
}

func (v Value) args(first int, p path) []Value {
	var args []Value
	for i := first; i < len(v.Expr.Args); i++ {
		args = append(args, v.Arg(i).at(p))
	}
	return args
}

// part returns the part of v that lies one step down, and from there along rest.
func (v Value) part(step string, rest path) ([]Value, bool) {
	p, fits := rest.push(step)
	return []Value{v.at(p)}, fits
}

// asList is back for the operand of a splat, which is the list or else its only element.
func (v Value) asList() ([]Value, bool) {
	from := []Value{v.Arg(0).at(v.path)}
	if step, rest, ok := v.path.pop(); ok && step != anyKey && v.Expr.Type == nil {
		from = append(from, v.Arg(0).at(rest))
	}
	return from, true
}

func (v Value) elements() ([]Value, bool) {
	step, rest, ok := v.path.pop()
	switch i, err := strconv.Atoi(step); {
	case !ok:
		return v.args(0, path{}), false
	case step == anyKey:
		return nil, false
	case err == nil && 0 <= i && i < len(v.Expr.Args):
		return []Value{v.Arg(i).at(rest)}, true
	}
	return v.args(0, rest), true
}

func (v Value) fields() ([]Value, bool) {
	step, rest, ok := v.path.pop()
	if !ok {
		return v.args(0, path{}), false
	}
	var from []Value
	for i := 0; i+1 < len(v.Expr.Args); i += 2 {
		switch key := stepOf(v.Expr.Args[i]); {
		case step == anyKey:
			from = append(from, v.Arg(i))
		case step == anyElement || key == anyElement || key == step:
			from = append(from, v.Arg(i+1).at(rest))
		}
	}
	return from, true
}

// built is back for a comprehension.
func (v Value) built() ([]Value, bool) {
	const element, key = 2, 3
	step, rest, ok := v.path.pop()
	switch {
	case step == anyKey:
		return v.args(key, path{}), false
	case !ok || v.Expr.Op == ir.OpForGroup:
		return v.args(element, path{}), false
	}
	return []Value{v.Arg(element).at(rest)}, true
}

func (v Value) variable() ([]Value, bool) {
	for c := v.open; c != nil; c = c.outer {
		collection := Of(c.expr.Args[0], v.Scope)
		collection.open = c.outer
		switch v.Expr.Name {
		case c.expr.Name:
			return collection.part(anyElement, v.path)
		case c.expr.Field:
			return collection.part(anyKey, path{})
		}
	}
	return nil, false
}

// listFunctions return a list of the elements of their arguments.
var listFunctions = []string{"concat", "distinct", "reverse", "slice", "sort_by", "tolist", "toset", "values"}

// arguments is back for a function call. The functions named here move elements without
// changing them; any other may mix all of its arguments.
func (v Value) arguments() []Value {
	step, rest, ok := v.path.pop()
	spread := slices.ContainsFunc(v.Expr.Args, func(e *ir.Expr) bool { return e.Op == ir.OpSpread })
	switch name := v.Expr.Name; {
	case spread:
	case name == "merge" || name == "tomap" || name == "coalesce":
		return v.args(0, v.path)
	case ok && step != anyKey && slices.Contains(listFunctions, name):
		p, _ := rest.push(anyElement) // it fits, having just been popped
		return v.args(0, p)
	case (name == "lookup" || name == "element") && len(v.Expr.Args) > 1:
		step = stepOf(v.Expr.Args[1])
		if name == "element" {
			step = anyElement // its index wraps around
		}
		chosen, _ := v.Arg(0).part(step, v.path)
		return append(chosen, v.args(2, v.path)...)
	}
	return v.args(0, path{})
}

// stepOf returns the step that a key takes.
func stepOf(key *ir.Expr) string {
	switch {
	case key.Op != ir.OpConst || key.Value.IsNull():
	case key.Value.Type() == cty.String:
		return key.Value.AsString()
	case key.Value.Type() == cty.Number:
		return key.Value.AsBigFloat().Text('f', -1)
	}
	return anyElement
}
