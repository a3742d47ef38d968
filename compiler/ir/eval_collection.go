package ir

import (
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/types"
)

func (ev *evaluator) access(e *Expr) (cty.Value, error) {
	operands, err := ev.all(e.Args)
	if err != nil {
		return cty.NilVal, err
	}
	if e.Op == OpAttr {
		operands = append(operands, cty.StringVal(e.Name))
	}
	switch from, key := operands[0], operands[1]; {
	case !from.IsKnown() || !key.IsKnown():
		return cty.DynamicVal, nil
	case key.IsNull():
		return cty.NilVal, errors.New("the index is null")
	case values.IsMapping(from):
		return member(from, key)
	case values.IsSequence(from) && e.Op == OpIndex:
		return element(from, key)
	default:
		return cty.NilVal, fmt.Errorf("cannot read %.80s: %.80s is %s", e, e.Args[0], values.Noun(from))
	}
}

func member(from, key cty.Value) (cty.Value, error) {
	key, err := values.Convert(key, types.String)
	if err != nil {
		return cty.NilVal, fmt.Errorf("the key: %w", err)
	}
	if v, ok := values.Member(from, key.AsString()); ok {
		return v, nil
	}
	return cty.NilVal, &noKeyError{from, key.AsString()}
}

// A noKeyError looks for a similar key only when it is printed, since try usually discards it.
type noKeyError struct {
	from cty.Value
	key  string
}

func (e *noKeyError) Error() string {
	text := fmt.Sprintf("there is no key %.60q", e.key)
	if near := spell.Closest(fmt.Sprintf("%.60s", e.key), values.Keys(e.from)); near != "" {
		text += fmt.Sprintf("; did you mean %q?", near)
	}
	return text
}

func element(from, index cty.Value) (cty.Value, error) {
	if from.Type().IsSetType() {
		return cty.NilVal, errors.New("a set has no positions; use tolist first")
	}
	i, err := values.Int(index)
	if err != nil {
		return cty.NilVal, fmt.Errorf("the index: %w", err)
	}
	if n := from.LengthInt(); i < 0 || i >= n {
		return cty.NilVal, fmt.Errorf("there is no element %d in a list of %d", i, n)
	}
	return from.Index(index), nil
}

func (ev *evaluator) asList(e *Expr) (cty.Value, error) {
	switch v, err := ev.eval(e); {
	case err != nil || !v.IsKnown():
		return cty.DynamicVal, err
	case v.IsNull():
		return cty.EmptyTupleVal, nil
	case values.IsSequence(v):
		return v, nil
	default:
		return cty.TupleVal([]cty.Value{v}), nil
	}
}

// An entry is what one iteration of a comprehension yields.
type entry struct {
	key   string
	value cty.Value
}

func (ev *evaluator) comprehension(e *Expr) (cty.Value, error) {
	over, err := ev.eval(e.Args[0])
	if err != nil || !over.IsKnown() {
		return cty.DynamicVal, err
	}
	if !values.IsSequence(over) && !values.IsMapping(over) {
		return cty.NilVal, errorAt(e.Args[0],
			fmt.Errorf("want a list, set or map to go through, got %s", values.Noun(over)))
	}
	outer := len(ev.vars)
	defer func() { ev.vars = ev.vars[:outer] }()
	var entries []entry
	size := 0
	for key, elem := range over.Elements() {
		ev.vars = append(ev.vars[:outer], variable{e.Field, key}, variable{e.Name, elem})
		next, known, err := ev.iterate(e)
		if err != nil || !known {
			return cty.DynamicVal, err
		}
		work := values.ElemSize
		if next != nil {
			work += len(next.key) + values.Size(next.value)
			entries = append(entries, *next)
			size += work
		}
		if err := ev.addWork(work, size); err != nil {
			return cty.NilVal, err
		}
	}
	return collect(e, entries)
}

// iterate returns the entry for the bound variables, or nil if the condition drops
// it. Known is false if the condition or the key is unknown.
func (ev *evaluator) iterate(e *Expr) (next *entry, known bool, err error) {
	if e.Args[1] != nil {
		keep, err := ev.operand(e.Args[1], types.Bool)
		if err != nil || !keep.IsKnown() || keep.False() {
			return nil, keep.IsKnown(), err
		}
	}
	next = new(entry)
	if e.Op != OpFor {
		key, err := ev.operand(e.Args[3], types.String)
		if err != nil || !key.IsKnown() {
			return nil, false, err
		}
		next.key = key.AsString()
	}
	next.value, err = ev.eval(e.Args[2])
	return next, true, err
}

func collect(e *Expr, entries []entry) (cty.Value, error) {
	groups := map[string][]cty.Value{}
	for _, next := range entries {
		groups[next.key] = append(groups[next.key], next.value)
		if e.Op == OpForMap && len(groups[next.key]) > 1 {
			return cty.NilVal, errorAt(e.Args[3],
				fmt.Errorf("two elements have the key %.60q; put \"...\" after the value to group them", next.key))
		}
	}
	if e.Op == OpFor {
		return cty.TupleVal(groups[""]), nil
	}
	fields := make(map[string]cty.Value, len(groups))
	for key, group := range groups {
		fields[key] = group[0]
		if e.Op == OpForGroup {
			fields[key] = cty.TupleVal(group)
		}
	}
	return cty.ObjectVal(fields), nil
}
