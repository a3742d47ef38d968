package origin

import (
	"maps"

	"dzplan/compiler/ir"
)

// A Search looks for one kind of origin. It remembers the values that led to none, so
// searching from every stage of a plan costs little more than searching from one.
type Search struct {
	Wanted func(Value) bool
	Opaque func(Value) bool // neither wanted nor looked into

	noMatch map[Value]bool
}

// A Trace leads from a value to an origin of it.
type Trace struct {
	Entry  *ir.Expr // the first reference on the way
	Origin Value
}

// From returns the trail to the nearest wanted value that v is made from.
func (s *Search) From(v Value) (Trace, bool) {
	if v.Expr == nil {
		return Trace{}, false
	}
	seen := map[Value]bool{}
	for queue := []Trace{{Origin: v}}; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if s.noMatch[t.Origin] || seen[t.Origin] || s.Opaque(t.Origin) {
			continue
		}
		seen[t.Origin] = true
		if t.Entry == nil && t.Origin.Expr.IsRef() {
			t.Entry = t.Origin.Expr
		}
		if s.Wanted(t.Origin) {
			return t, true
		}
		from, _ := t.Origin.back()
		for _, next := range from {
			queue = append(queue, Trace{t.Entry, next})
		}
	}
	if s.noMatch == nil {
		s.noMatch = map[Value]bool{}
	}
	maps.Copy(s.noMatch, seen)
	return Trace{}, false
}
