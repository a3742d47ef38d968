package ir

// The digest shows that a stored program is the one that was written. These
// checks show that whatever was written can be walked and evaluated.

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

func (p *Program) checkShape() error {
	if p.Plan == nil || slices.Contains(p.Backends, nil) || slices.Contains(p.Invariants, nil) {
		return errors.New("its plan, a backend or an invariant is missing")
	}
	if slices.Contains(p.Notifiers, nil) {
		return errors.New("a notify block is missing")
	}
	return p.Plan.checkShape()
}

func (p *Plan) checkShape() error {
	badInput := func(in *Input) bool {
		return in == nil || !wellFormed(in.Type) || in.Default != nil && in.Default.Op != OpConst
	}
	if p.Body == nil || slices.ContainsFunc(p.Inputs, badInput) || slices.ContainsFunc(p.Outputs, badBinding) ||
		slices.Contains(p.Invariants, nil) {
		return fmt.Errorf("the plan %q has a malformed body, input, output or invariant", p.Name)
	}
	return p.Body.checkShape()
}

func badBinding(b *Binding) bool { return b == nil || b.Value == nil }

func (b *Block) checkShape() error {
	if slices.ContainsFunc(b.Locals, badBinding) || slices.Contains(b.Stages, nil) {
		return errors.New("a local or a stage is missing")
	}
	earlier := make(map[string]bool, len(b.Stages))
	for _, s := range b.Stages {
		if earlier[s.Name] || slices.ContainsFunc(s.Needs, func(name string) bool { return !earlier[name] }) {
			return fmt.Errorf("the stage %q is repeated, or needs one that is not before it", s.Name)
		}
		if planner := s.Planner(); planner != "" && !slices.Contains(s.Needs, planner) {
			return fmt.Errorf("the stage %q does not wait for its planner", s.Name)
		}
		earlier[s.Name] = true
		if err := s.checkShape(); err != nil {
			return fmt.Errorf("stage %q: %w", s.Name, err)
		}
	}
	return nil
}

func (s *Stage) checkShape() error {
	def := stdlib.Lookup(s.Kind)
	if def == nil {
		return fmt.Errorf("there is no kind %.40q", s.Kind)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Attrs)) {
		attr := def.Attr(name)
		e := s.Attrs[name]
		if attr == nil || e == nil || attr.Phase == stdlib.Constant && !e.isConstOf(attr.Type) {
			return fmt.Errorf("the attribute %.40q is unknown or malformed", name)
		}
	}
	for _, attr := range def.Attrs {
		if attr.Required && s.Attrs[attr.Name] == nil {
			return fmt.Errorf("the attribute %q is missing", attr.Name)
		}
	}
	badState := func(st *State) bool { return st == nil || st.Initial == nil || st.Next == nil }
	hasCallee := kind.Of(s.Kind).Body == kind.Callee
	switch {
	case s.Type != nil && !wellFormed(s.Type), slices.ContainsFunc(s.States, badState):
		return errors.New("its type or a state is malformed")
	case (s.Callee != nil) != hasCallee, (s.Body != nil) != (def.Container && !hasCallee):
		return errors.New("its body does not fit its kind")
	case s.Callee != nil:
		return s.Callee.checkShape()
	case s.Body != nil:
		return s.Body.checkShape()
	}
	return nil
}

func (e *Expr) isConstOf(t *types.Type) bool {
	if e.Op != OpConst || e.Value.IsNull() {
		return e.Op == OpConst
	}
	data, err := values.Encode(e.Value)
	if err == nil {
		_, err = values.Decode(t, data) // which converts nothing and allows no null inside
	}
	return err == nil
}

// checkShape looks at one node, and not at those inside it.
func (e *Expr) checkShape() error {
	var ok bool
	switch n := len(e.Args); e.Op {
	case OpConst, OpVar:
		ok = n == 0
	case OpTemplate, OpTuple:
		ok = true
	case OpCall:
		ok = stdlib.Func(e.Name) != nil
	case OpObject:
		ok = n%2 == 0
	case OpTry:
		ok = n > 0
	case OpAttr, OpSpread, OpCan, OpConvert, OpAsList, OpNot, OpNeg:
		ok = n == 1
	case OpIndex, OpAnd, OpOr, OpEq, OpNe, OpLt, OpLe, OpGt, OpGe, OpAdd, OpSub, OpMul, OpDiv, OpMod:
		ok = n == 2
	case OpCond, OpFor:
		ok = n == 3
	case OpForMap, OpForGroup:
		ok = n == 4
	default:
		ok = e.IsRef() && n == 0
	}
	for i, arg := range e.Args {
		isCondition := i == 1 && (e.Op == OpFor || e.Op == OpForMap || e.Op == OpForGroup)
		ok = ok && (arg != nil || isCondition)
	}
	if !ok {
		return fmt.Errorf("the operation %.20q at %q is unknown or has the wrong operands", e.Op, e.Range)
	}
	return nil
}

func wellFormed(t *types.Type) bool {
	if t == nil {
		return false
	}
	switch t.Kind {
	case types.KindList, types.KindSet, types.KindMap:
		return wellFormed(t.Elem)
	case types.KindTuple, types.KindObject:
		return t.Elem == nil && !slices.ContainsFunc(t.Parts(), func(part *types.Type) bool {
			return !wellFormed(part)
		})
	case types.KindAny, types.KindNull, types.KindString, types.KindNumber, types.KindBool, types.KindEnum,
		types.KindPatch:
		return t.Elem == nil
	}
	return false
}
