package facts

// The size of a decision diagram depends on the order of its variables, which is the order in
// which they are made. For
//
//	(A1 || B1) && (A2 || B2) && ... && (An || Bn)
//
// the order A1 B1 A2 B2 ... takes 2n nodes, and A1 A2 ... B1 B2 ... takes 2^n. The second
// is what reading the stages in turn gives if each B has `when = !A`. The order in which
// a condition names its operands is mostly a good one, so wide conditions are read first.

import (
	"cmp"
	"slices"

	"dzplan/internal/kind"
)

// wideCondition is a number of operands below which no order is costly.
const wideCondition = 12

// wideConditions returns the conditions that read many fields of stages, the widest first.
func (g *Graph) wideConditions() []Source {
	var wide []Source
	widths := map[Source]int{}
	add := func(condition Source) {
		if condition.Expr == nil {
			return
		}
		if width := len(alwaysRead(condition, map[Source]bool{})); width >= wideCondition {
			wide = append(wide, condition)
			widths[condition] = width
		}
	}
	for _, n := range g.Nodes {
		add(Source{n.Attrs[kind.AttrWhen], n.Scope})
		add(Source{n.Attrs[kind.AttrRequire], n.Scope})
		for _, body := range n.Bodies {
			add(Source{n.Attrs[kind.AttrUntil], body})
		}
	}
	slices.SortStableFunc(wide, func(a, b Source) int { return cmp.Compare(widths[b], widths[a]) })
	return wide
}
