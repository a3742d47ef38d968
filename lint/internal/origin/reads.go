package origin

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

// A Mode says which parts of an expression a [Tracer] follows.
type Mode int

// The modes. The first two follow a value as the run does when it looks for the value's
// authors: through every operand of a function or operator, but not through conditions.
const (
	Always    Mode = iota // what the value is made of in every run
	Possibly              // what it is made of in some run
	Influence             // that, and the conditions, keys and filters that choose it
)

// A Read is a field that a stage produces.
type Read struct {
	Stage *facts.Node
	Field string
}

// A Tracer finds the fields that values are made of. It follows each value once,
// so a call does not return what an earlier call has.
type Tracer struct {
	reasoner *facts.Reasoner
	mode     Mode
	given    logic.Formula
	seen     map[visit]bool
}

type visit struct {
	Value
	otherRound bool // or item, about which Tracer.given says nothing
}

// NewTracer returns a tracer for the runs in which a formula holds.
func NewTracer(r *facts.Reasoner, mode Mode, given logic.Formula) *Tracer {
	return &Tracer{reasoner: r, mode: mode, given: given, seen: map[visit]bool{}}
}

// Reads returns the fields that an expression's value is made of.
func (t *Tracer) Reads(src facts.Source) []Read {
	var reads []Read
	for queue := []visit{{Value: Value{Source: src}}}; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if v.Expr == nil || v.Expr.Op == ir.OpConst || t.seen[v] {
			continue
		}
		t.seen[v] = true
		to := v.Referent()
		if to.Kind == facts.StageField {
			reads = append(reads, Read{to.Stage, v.Expr.Field})
			continue
		}
		if t.mode == Always && v.dependsOnRun() {
			continue
		}
		otherRound := v.otherRound || to.Kind == facts.State || to.Kind == facts.Results
		for _, next := range t.operands(v) {
			queue = append(queue, visit{next, otherRound})
		}
	}
	return reads
}

// dependsOnRun reports whether only the run can tell which of its operands v is taken from.
func (v Value) dependsOnRun() bool {
	steps := v.path.steps[:v.path.length]
	if slices.Contains(steps, anyElement) || slices.Contains(steps, anyKey) || len(steps) == len(v.path.steps) {
		return true
	}
	switch v.Expr.Op {
	case ir.OpFor, ir.OpForMap, ir.OpForGroup, ir.OpState:
		return true
	case ir.OpObject:
		for pair := range slices.Chunk(v.Expr.Args, 2) {
			if !v.Whole() && stepOf(pair[0]) == anyElement {
				return true
			}
		}
	}
	return v.Referent().Kind == facts.Results
}

func (t *Tracer) operands(v visit) []Value {
	var from []Value
	switch op := v.Expr.Op; {
	case op == ir.OpCond:
		from = t.branches(v)
	case op == ir.OpTry && t.mode == Always:
		from = []Value{v.Arg(0).at(v.path)}
	case op == ir.OpCall:
		from = v.args(0, path{})
	case v.Expr.IsRef(), op == ir.OpVar, slices.Contains(selectingOps, op):
		from, _ = v.back()
	default:
		from = v.args(0, path{})
	}
	if t.mode == Influence {
		return append(from, v.conditions()...)
	}
	// The run gives a key the authors of its element.
	for _, next := range from {
		if step, _, _ := next.path.pop(); step == anyKey {
			element, _ := next.part(anyElement, path{})
			from = append(from, element...)
		}
	}
	return from
}

// selectingOps are the operations that keep the parts of a value apart.
var selectingOps = []ir.Op{
	ir.OpConvert, ir.OpAttr, ir.OpIndex, ir.OpTry, ir.OpTuple, ir.OpObject, ir.OpFor, ir.OpForMap, ir.OpForGroup,
}

// branches returns the branches of a ?: that the mode follows.
func (t *Tracer) branches(v visit) []Value {
	both := v.args(1, v.path)
	if t.mode != Influence && v.open == nil {
		given := t.given
		if v.otherRound {
			given = logic.True
		}
		condition := t.reasoner.Truth(v.Arg(0).Source)
		switch {
		case t.reasoner.Proves(given, condition):
			return both[:1]
		case t.reasoner.Proves(given, logic.Not(condition)):
			return both[1:]
		}
	}
	if t.mode == Always {
		return nil
	}
	return both
}

// conditions returns the operands that choose v's value without being part of it.
func (v Value) conditions() []Value {
	switch v.Expr.Op {
	case ir.OpCond:
		return []Value{v.Arg(0)}
	case ir.OpIndex:
		return []Value{v.Arg(1)}
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		keys, _ := v.Arg(0).part(anyKey, path{})
		return append(keys, v.Arg(1))
	}
	return nil
}
