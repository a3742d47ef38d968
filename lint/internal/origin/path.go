package origin

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lang/types"
)

// Steps that are not the name of a field or the index of an element.
const (
	anyElement = "\x00element"
	anyKey     = "\x00key"
)

// A path leads from a value to a part of it. It is a stack of steps, of fixed
// size so that it can be a map's key and cannot grow for ever around a loop.
type path struct {
	steps  [6]string
	length int
}

// push puts a step before the path. If the path is full, the result is the empty path, which
// includes the intended part.
func (p path) push(step string) (longer path, fits bool) {
	if p.length == len(p.steps) {
		return path{}, false
	}
	p.steps[p.length] = step
	p.length++
	return p, true
}

func (p path) pop() (step string, rest path, ok bool) {
	if p.length == 0 {
		return "", p, false
	}
	p.length--
	step = p.steps[p.length]
	p.steps[p.length] = ""
	return step, p, true
}

// through returns the path as it was before a conversion to t. Only a set
// matters: its keys are its elements.
func (p path) through(t *types.Type) path {
	if p.length > 0 && p.steps[0] == anyKey {
		parent := p
		copy(parent.steps[:], p.steps[1:])
		parent.length--
		t = parent.within(t)
		if t.Kind == types.KindSet || t.Kind == types.KindAny {
			p.steps[0] = anyElement
		}
	}
	return p
}

// within returns the type of the part of t at the path, as far as t tells.
func (p path) within(t *types.Type) *types.Type {
	step, rest, ok := p.pop()
	switch {
	case t == nil:
		return types.Any
	case !ok:
		return t
	case step == anyKey && (t.Kind == types.KindList || t.Kind == types.KindTuple):
		return types.Number
	case step == anyKey && t.Kind != types.KindSet:
		return types.String
	}
	if field, ok := t.Field(step); ok {
		return rest.within(field.Type)
	}
	return rest.within(t.Elem)
}

// HasSafeType reports whether v's type holds only numbers, bools and enums, so that nobody but the
// plan's author can choose its text.
func (v Value) HasSafeType() bool { return isSafeType(v.path.within(v.declaredType())) }

// IsString reports whether v is declared to be a string.
func (v Value) IsString() bool { return v.path.within(v.declaredType()).Kind == types.KindString }

func isSafeType(t *types.Type) bool {
	switch t.Kind {
	case types.KindNumber, types.KindBool, types.KindEnum, types.KindNull:
		return true
	case types.KindList, types.KindSet, types.KindTuple, types.KindObject:
		return !slices.ContainsFunc(t.Parts(), func(part *types.Type) bool { return !isSafeType(part) })
	}
	return false
}

// declaredType returns the type of v's whole expression, or nil if the IR does not say.
func (v Value) declaredType() *types.Type {
	to := v.Referent()
	if in := to.Input; in != nil {
		return in.Type
	}
	if n := to.Stage; n != nil {
		if field := n.Definition().Field(v.Expr.Field); field != nil && field.Type != nil {
			return field.Type
		}
		return n.Type
	}
	if v.Expr.Op == ir.OpCall &&
		slices.Contains([]string{"length", "contains", "tonumber", "tobool", "sum", "index"}, v.Expr.Name) {
		return types.Number // or a bool, which is just as safe
	}
	return v.Expr.Type
}
