package origin

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lint/internal/facts"
)

// referred is [Value.back] for a reference.
func (v Value) referred() (from []Value, same bool) {
	to := v.Referent()
	sources := slices.DeleteFunc(to.Sources(), func(d facts.Definition) bool { return d.Expr == nil })
	if to.Kind == facts.Outputs && !v.Whole() {
		return v.outputs(sources), len(to.Stage.Bodies) > 0
	}
	same = len(sources) > 0
	for _, source := range sources {
		next, exact := v.partOf(source, to)
		from = append(from, next...)
		same = same && exact
	}
	return from, same
}

// partOf returns the part of one of a reference's sources that v is taken from.
func (v Value) partOf(source facts.Definition, to facts.Referent) (from []Value, same bool) {
	whole := Value{Source: source.Source}
	switch to.Kind {
	case facts.Unresolved, facts.RunValue, facts.RunInput, facts.StageField: // these have no sources
	case facts.Local, facts.State, facts.Result:
		return []Value{whole.at(v.path)}, true
	case facts.ItemKey:
		return whole.part(anyKey, path{})
	case facts.ItemValue:
		return whole.part(v.itemStep(), v.path)
	case facts.Argument:
		rest := v.path.through(to.Input.Type)
		if source.Field != "" {
			return whole.part(source.Field, rest)
		}
		return []Value{whole.at(rest)}, true
	case facts.Results, facts.Outputs:
		if step, rest, ok := v.path.pop(); step != anyKey {
			return []Value{whole.at(rest)}, ok
		}
	}
	return nil, false
}

// itemStep returns the step from a fanout's collection to the each.value that v
// reads. With anyElement, every item would search all the items.
func (v Value) itemStep() string {
	key := v.Scope.Value(&ir.Expr{Op: ir.OpEachKey, Scope: v.Expr.Scope})
	if !key.IsKnown() || key.RawEquals(v.Scope.Value(v.Expr)) { // as in a set, which has no positions
		return anyElement
	}
	return stepOf(&ir.Expr{Op: ir.OpConst, Value: key})
}

// outputs returns the outputs of a callee that v's path leads into.
func (v Value) outputs(all []facts.Definition) (from []Value) {
	step, rest, _ := v.path.pop()
	for _, output := range all {
		if step == anyElement || step == output.Output {
			from = append(from, Value{Source: output.Source, path: rest})
		}
	}
	return from
}

// Referent returns what v's expression refers to, if it is a reference.
func (v Value) Referent() facts.Referent { return v.Scope.Resolve(v.Expr) }
