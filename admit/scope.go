package admit

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
)

// A scope is an [ir.Env] for one block of a generated plan, in which only locals and a fanout's item are known.
type scope struct {
	outer     *scope
	name      string // of the container
	block     *ir.Block
	key, item cty.Value
	locals    map[string]cty.Value
}

// value returns what is known of an expression's value. A nil expression is null.
func (s *scope) value(e *ir.Expr) cty.Value {
	if e == nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	v, err := e.Eval(s)
	if err != nil {
		return cty.DynamicVal
	}
	return v
}

// Lookup implements ir.Env.
func (s *scope) Lookup(ref *ir.Expr) (cty.Value, error) {
	for s.outer != nil && s.name != ref.Scope {
		s = s.outer
	}
	switch ref.Op {
	case ir.OpEachKey:
		return s.key, nil
	case ir.OpEachValue:
		return s.item, nil
	case ir.OpLocal:
		return s.local(ref.Name), nil
	}
	return cty.DynamicVal, nil
}

func (s *scope) local(name string) cty.Value {
	if s.locals == nil {
		s.locals = map[string]cty.Value{}
	}
	if _, ok := s.locals[name]; !ok {
		i := slices.IndexFunc(s.block.Locals, func(b *ir.Binding) bool { return b.Name == name })
		s.locals[name] = s.value(s.block.Locals[i].Value)
	}
	return s.locals[name]
}
