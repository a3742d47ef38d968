package facts

// This file has what is known of a fanout's items besides their values: how many their
// type allows, and which wait for which. Only [Reasoner.Concurrent] uses the order that
// `needs` gives. The other analyses take such items to run in any order, which includes the real one.

import (
	"math"

	"dzplan/internal/depgraph"
	"dzplan/internal/kind"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// ItemsByType returns the most items that the type of a fanout's `over` allows. It is
// infinite unless that is a set of enum values.
func (n *Node) ItemsByType() float64 {
	over := n.Attrs[kind.AttrOver]
	t := n.Scope.Graph.Reasoner(Nothing).FailureFinder().tracer(n.Scope)
	typ := t.typeOf(over)
	if typ.Kind != types.KindSet || typ.Elem.Kind != types.KindEnum {
		return math.Inf(1)
	}
	count := len(typ.Elem.Values)
	if t.null(over, valuePath{anyElement}).where != logic.False {
		count++
	}
	return float64(count)
}

// itemDependencies are the `needs` of an unrolled fanout. The graph is empty unless
// they are all known and valid.
type itemDependencies struct {
	depgraph.Graph
	err            error
	earlier, later map[int]Set // by item: the nodes of the items that it needs, and of those that need it
}

func (n *Node) itemDependencies() *itemDependencies {
	if n.dependencies != nil {
		return n.dependencies
	}
	d := &itemDependencies{earlier: map[int]Set{}, later: map[int]Set{}}
	n.dependencies = d
	var keys []string
	var needs [][]string
	for _, body := range n.Bodies {
		list, known := Strings(body.Value(n.Attrs[kind.AttrNeeds]))
		if body.Folded || !known {
			return d
		}
		keys = append(keys, depgraph.Key(body.key, body.index))
		needs = append(needs, list)
	}
	d.Graph, d.err = depgraph.New(keys, needs)
	return d
}

// BadDependencies returns what is known to be wrong with a fanout's `needs`, or nil.
func (n *Node) BadDependencies() error {
	if n.Attrs[kind.AttrNeeds] == nil {
		return nil
	}
	return n.itemDependencies().err
}

// itemsNeverBeside returns, for each unrolled item around s whose fanout has `needs`, the
// nodes of the items that end before it starts or start after it ends.
func (s *Scope) itemsNeverBeside() Set {
	var apart Set
	for ; s.Owner != nil; s = s.Parent() {
		fanout := s.Owner
		switch {
		case !s.isItem() || fanout.Attrs[kind.AttrNeeds] == nil:
		case fanout.isOne(kind.AttrParallel):
			apart = apart.Union(fanout.Whole().Minus(Span(s.first, s.end)))
		case fanout.itemDependencies().Needs != nil:
			d := fanout.itemDependencies()
			apart = apart.Union(fanout.itemsReached(s.index, d.Needs, d.earlier))
			apart = apart.Union(fanout.itemsReached(s.index, d.Dependents, d.later))
		}
	}
	return apart
}

// itemsReached returns the nodes of the items to which edges lead from one, in any number of steps.
func (n *Node) itemsReached(from int, edges [][]int, cache map[int]Set) Set {
	return memo(cache, from, nil, func() (reached Set) {
		for _, i := range edges[from] {
			body := n.Bodies[i]
			reached = reached.Union(Span(body.first, body.end)).Union(n.itemsReached(i, edges, cache))
		}
		return reached
	})
}

// InAnotherItem reports whether the two stages are in different unrolled items of one fanout.
func (n *Node) InAnotherItem(other *Node) bool {
	for s := n.Scope; !s.Encloses(other.Scope); s = s.Parent() {
		if s.isItem() && s.Owner.containsScope(other.Scope) {
			return true
		}
	}
	return false
}
