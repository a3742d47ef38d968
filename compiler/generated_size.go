package compiler

// This file estimates how much data a generated plan's expressions go through, without
// evaluating them. An expression's size is the sum of its parts' sizes, and every value
// counts at least elementSize, so a collection of size n has at most n/elementSize elements.
// A `for` multiplies its body by that. What a stage returns counts as resultSize.
//
//	a = "0123456789abcdef"         32
//	b = "${local.a}${local.a}"     16 + 32 + 32 = 80
//	c = [for x in range(100) : local.b]    about 100 * 100
//
// So a chain of locals that each double the last passes the limit after some 15 steps, long
// before the values exist. A loop's state could double in each round, so `next` may
// use the states only once. The estimate does not know how large a stage's result
// really is; the evaluator's own limits on values and work hold for that.

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/internal/subset"
	"dzplan/internal/values"
)

const (
	elementSize = 16
	resultSize  = 1 << 10

	maxExpressionSize = 512 << 10
	maxPlanSize       = 8 << 20 // of all expressions, in every round and item
	maxRange          = 1024    // the most elements that range returns
	maxLiteralNumber  = 1e15
)

// An estimate is the size of an expression.
type estimate struct {
	size   float64
	states float64 // how many copies of a loop's states its value may hold
}

func (e estimate) plus(f estimate) estimate { return estimate{e.size + f.size, e.states + f.states} }

func (e estimate) times(n float64) estimate { return estimate{e.size * n, e.states * n} }

type estimator struct {
	*unit
	known map[*attr]estimate
	total float64
	runs  float64
}

// expressionsAreAllowed reports each function that a generated plan cannot call, and
// each expression or count that is too large.
func (u *unit) expressionsAreAllowed() bool {
	if len(u.diags) > 0 {
		return false // among them may be a cycle
	}
	m := &estimator{unit: u, known: map[*attr]estimate{}}
	m.scope(u.root, 1)
	for _, b := range u.outputs {
		m.block(b, 1)
	}
	switch {
	case len(u.diags) > 0:
	case m.runs > limits.GeneratedRuns:
		u.refuse(u.start(), "lower a `max` or `max_items`",
			"the plan may run %.0f stages, counting rounds and items, over the limit of %d", m.runs, limits.GeneratedRuns)
	case m.total > maxPlanSize:
		u.refuse(u.start(), "use fewer or simpler expressions", "the plan's expressions may go through too much data")
	}
	return len(u.diags) == 0
}

// scope adds a block that runs so many times.
func (m *estimator) scope(s *scope, runs float64) {
	for _, n := range s.nodes {
		if n.local != nil {
			m.total += m.attr(n.local).size * runs
			continue
		}
		m.runs += runs
		inner := runs * m.repeats(n)
		m.block(n.stage, inner)
		if n.inner != nil {
			m.scope(n.inner, inner)
		}
	}
	for _, st := range s.sortedStates() {
		m.block(st.block, runs)
		if next := st.attr("next"); m.attr(next).states > 1 {
			m.refuse(next.at, "use one state once, and add to it", "%s uses the states more than once, so it could double each round", st)
		}
	}
}

func (m *estimator) block(b *block, runs float64) {
	for _, a := range b.attrs {
		m.total += m.attr(a).size * runs
	}
}

// repeats returns the most times that a stage runs its body.
func (m *estimator) repeats(n *node) float64 {
	switch n.traits().Body {
	case kind.Repeated:
		return m.literalCount(n, kind.AttrMax)
	case kind.PerItem:
		if n.scope.within(kind.PerItem) != nil {
			m.refuse(n.at, "use one fanout over all the items", "a generated plan cannot have a fanout inside a fanout")
		}
		over := n.stage.attr(kind.AttrOver).tree
		for over.Op == ir.OpLocal {
			over = m.localAttr(over).tree
		}
		if count, ok := literalLength(over); ok {
			return count
		}
		return m.literalCount(n, kind.AttrMaxItems)
	case kind.NoBody, kind.InWorktree, kind.Callee:
	}
	return 1
}

func literalLength(e *ir.Expr) (float64, bool) {
	switch e.Op {
	case ir.OpTuple:
		return float64(len(e.Args)), true
	case ir.OpObject:
		return float64(len(e.Args) / 2), true
	}
	return 0, false
}

func (m *estimator) literalCount(n *node, name string) float64 {
	if a := n.stage.attr(name); a != nil {
		if count, ok := literalNumber(a.tree); ok {
			return max(count, 1)
		}
	}
	m.refuse(n.at, "add `"+name+" = N`", "in a generated plan, %s needs a `%s` that is a plain number", n, name)
	return 1
}

func literalNumber(e *ir.Expr) (float64, bool) {
	if e.Op != ir.OpConst || e.Value.IsNull() || e.Value.Type() != cty.Number {
		return 0, false
	}
	number, _ := e.Value.AsBigFloat().Float64()
	return number, true
}

func (m *estimator) attr(a *attr) estimate {
	if a == nil || a.tree == nil {
		return estimate{}
	}
	e, ok := m.known[a]
	if ok {
		return e
	}
	e = m.expr(a.tree, false)
	if e.size > maxExpressionSize {
		m.refuse(a.at, "write the value out, or let an agent work it out", "`%s` may be too large to compute", a.spec.Name)
		e = estimate{} // so that what reads it is not reported too
	}
	m.known[a] = e
	return e
}

func (m *estimator) expr(e *ir.Expr, inFor bool) estimate {
	switch e.Op {
	case ir.OpConst:
		return m.constant(e)
	case ir.OpLocal:
		return m.attr(m.localAttr(e))
	case ir.OpState:
		initial := m.attr(m.scopeNamed(e.Scope).states[e.Name].attr("initial"))
		return estimate{size: initial.size + resultSize, states: 1}
	case ir.OpEachKey, ir.OpEachValue:
		return m.attr(m.stages[e.Scope].stage.attr(kind.AttrOver))
	case ir.OpStage:
		return m.field(e)
	case ir.OpFor, ir.OpForMap, ir.OpForGroup, opSplat:
		return m.comprehension(e, inFor)
	}
	sum := estimate{size: elementSize}
	mostStates := 0.0
	for _, arg := range e.Args {
		part := m.expr(arg, inFor)
		sum = sum.plus(part)
		mostStates = max(mostStates, part.states)
	}
	switch {
	case e.Op == ir.OpCond, e.Op == ir.OpCall && e.Name == "try": // the value is one of the parts
		sum.states = mostStates
	case e.Op == ir.OpCall:
		return m.call(e, sum)
	}
	return sum
}

func (m *estimator) constant(e *ir.Expr) estimate {
	if text, ok := values.Text(e.Value); ok {
		return estimate{size: float64(elementSize + len(text))}
	}
	// The digits of such a number would be written out wherever it becomes text.
	if n, ok := literalNumber(e); ok && e.Value.AsBigFloat().Sign() != 0 && (n > maxLiteralNumber || n < 1/maxLiteralNumber) {
		m.refuse(e.Range, "use a number from 1e-15 to 1e15", "this number has too many digits")
	}
	return estimate{size: elementSize}
}

func (m *estimator) field(e *ir.Expr) estimate {
	n := m.stages[e.Name]
	result := m.attr(n.stage.attr(kind.AttrResult))
	switch e.Field {
	case kind.FieldResults:
		return result.times(m.repeats(n))
	case kind.FieldResult:
		return result
	}
	return estimate{size: resultSize}
}

func (m *estimator) comprehension(e *ir.Expr, inFor bool) estimate {
	if inFor {
		m.refuse(e.Range, "compute the inner list in a local", "a generated plan cannot have a `for` or a splat inside another")
		return estimate{}
	}
	over := m.expr(e.Args[0], false)
	var body estimate
	variables := 0.0
	for _, arg := range e.Args[1:] {
		body = body.plus(m.expr(arg, true))
		arg.Walk(func(part *ir.Expr) bool {
			if part.Op == ir.OpVar {
				variables++
			}
			return true
		})
	}
	out := body.times(over.size / elementSize).plus(estimate{size: over.size})
	out.states += over.states * variables
	return out
}

// call returns the size of a function's result, given that of its arguments.
func (m *estimator) call(e *ir.Expr, args estimate) estimate {
	if !subset.HasFunction(e.Name) {
		m.refuse(e.Range, "use one of the functions that the guide lists", "a generated plan cannot call the function %q", e.Name)
		return estimate{}
	}
	if len(e.Args) == 0 {
		return args
	}
	switch e.Name {
	case "range":
		count, ok := literalNumber(e.Args[0])
		if !ok || len(e.Args) > 1 {
			count = maxRange
		}
		args.size += elementSize * min(count, maxRange)
	case "join":
		separator, ok := values.Text(e.Args[0].Value)
		if !ok || len(separator) > elementSize {
			m.refuse(e.Args[0].Range, "write it out in quotes", "the separator must be a plain string of at most %d bytes", elementSize)
		}
		args.size += args.size * float64(len(separator)) / elementSize
	case "split":
		args.size *= elementSize
	case "jsonencode": // it doubles each backslash
		return args.times(2)
	}
	return args
}
