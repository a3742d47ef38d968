package compiler

import (
	"maps"
	"slices"

	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// symbols lists all that the expressions of a checked plan may read.
func (c *checker) symbols() []Symbol {
	symbols := []Symbol{
		{Name: "path.module", Type: types.String, Scope: c.root.extent},
		{Name: "run.id", Type: types.String, Scope: c.root.extent},
		{Name: "run.models", Type: runModels(), Scope: c.root.extent},
	}
	for _, name := range slices.Sorted(maps.Keys(c.inputs)) {
		in := c.inputs[name]
		symbols = append(symbols, Symbol{"input." + name, in.checked.Type, in.at, c.root.extent})
	}
	return c.appendSymbols(symbols, c.root)
}

func (c *checker) appendSymbols(symbols []Symbol, s *scope) []Symbol {
	add := func(name string, t *types.Type, at diag.Range) {
		symbols = append(symbols, Symbol{name, t, at, s.extent})
	}
	if s.owner != nil {
		switch s.owner.traits().Body {
		case kind.Repeated:
			add("round", types.Number, s.owner.at)
		case kind.PerItem:
			key, value := c.itemTypes(s.owner)
			add("each.key", key, s.owner.at)
			add("each.value", value, s.owner.at)
		case kind.NoBody, kind.InWorktree, kind.Callee: // these add no names
		}
	}
	for _, st := range s.sortedStates() {
		add("state."+st.name, st.typ, st.at)
	}
	for _, n := range s.nodes {
		if n.local != nil {
			add(n.String(), n.local.checked.typ, n.at)
			continue
		}
		var fields []types.Field
		for _, name := range n.fields() {
			fields = append(fields, types.Field{Name: name, Type: c.fieldType(n, name)})
		}
		add(n.String(), types.Object(fields...), n.at)
		if n.inner != nil {
			symbols = c.appendSymbols(symbols, n.inner)
		}
	}
	return symbols
}

func runModels() *types.Type { return types.Map(types.List(types.String)) }
