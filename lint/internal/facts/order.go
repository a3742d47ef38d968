package facts

import (
	"iter"
	"slices"

	"dzplan/internal/kind"
	"dzplan/lint/internal/logic"
)

// A Moment is a point in one round and one item: the start of a stage, or the
// end of a block.
type Moment struct {
	Scope *Scope
	Past  Set // the stages that have ended by then, and the containers around it
	Ahead Set // those that cannot have started
}

// Start is the moment at which the stage starts.
func (n *Node) Start() Moment { return Moment{n.Scope, n.Before(), n.After().Union(n.Whole())} }

// End is the moment at which the block has completed.
func (s *Scope) End() Moment { return Moment{s, s.before().Union(Span(s.first, s.end)), s.after()} }

// Whole returns n and all inside it.
func (n *Node) Whole() Set { return Span(n.ID, n.end) }

// An ordering caches the nodes that come before or after a node.
type ordering struct {
	set   Set
	known bool
}

// Before returns the stages that end before n starts, in the same round and
// item, and the containers around n.
func (n *Node) Before() Set {
	return n.before.close(n, n.Scope.layout.earlier, n.Scope.before, (*Node).Before)
}

// After returns the stages that start after n has ended, in the same round and item.
func (n *Node) After() Set {
	return n.after.close(n, n.Scope.layout.later, n.Scope.after, (*Node).After)
}

// close computes the transitive closure in one direction from n: the nodes that precede (or
// follow) its block, its neighbours along the edges, and their closures.
func (o *ordering) close(n *Node, edges [][]int, ofBlock func() Set, further func(*Node) Set) Set {
	if !o.known {
		o.set = ofBlock()
		o.known = true
		for _, i := range edges[n.index] {
			next := n.Scope.Nodes[i]
			o.set = o.set.Union(further(next).Union(next.Whole()))
		}
	}
	return o.set
}

func (s *Scope) before() Set {
	switch owner := s.Owner; {
	case owner == nil:
		return nil
	case owner.serial:
		return owner.Before().Union(Span(owner.ID, s.first))
	default:
		return owner.Before().Union(Span(owner.ID, owner.ID+1))
	}
}

func (s *Scope) after() Set {
	switch owner := s.Owner; {
	case owner == nil:
		return nil
	case owner.serial:
		return owner.After().Union(Span(s.end, owner.end))
	default:
		return owner.After()
	}
}

// Concurrent yields, earliest first, the stages of `among` that may run at the same time as n
// within one run of a scope. If a stage does so in another item of a folded fanout, as n
// itself can, the second value is that fanout.
func (r *Reasoner) Concurrent(n *Node, among Set, within *Scope) iter.Seq2[*Node, *Node] {
	return func(yield func(other, foldedFanout *Node) bool) {
		var foldedFanout *Node
		var otherItems Set
		for s := n.Scope; s != within; s = s.Parent() {
			if s.Folded && s.Owner.repeats && !s.Owner.serial {
				foldedFanout = s.Owner
				otherItems = s.Owner.Whole().Minus(Span(s.Owner.ID, s.first))
			}
		}
		if len(among) == 0 || r.Reach(n) == logic.False {
			return
		}
		ordered := n.Before().Union(n.Whole()).Union(n.After()).Union(n.Scope.itemsNeverBeside())
		for other := range r.graph.InOrder(among.Minus(ordered.Minus(otherItems))) {
			switch {
			case !ordered.Has(other) && r.MayBothRun(n, other, commonScope(n.Scope, other.Scope)):
				if !yield(other, nil) {
					return
				}
			case otherItems.Has(other) && r.MayBothRun(n, other, foldedFanout.Scope):
				if !yield(other, foldedFanout) {
					return
				}
			}
		}
	}
}

// MayRunDuring reports whether n is a service that may still be running when a later stage of its block starts.
func (n *Node) MayRunDuring(other *Node) bool {
	return n.Traits.Background && n.After().Has(other) && n.Scope.Encloses(other.Scope) &&
		(other.Scope != n.Scope || !other.Traits.CleansUp)
}

// repeatingContainer returns the outermost container around s that runs its body more than once on the
// same tree, with all the nodes inside it. If test is not nil, the container must pass it.
func (s *Scope) repeatingContainer(tree *Scope, test func(*Node) bool) Set {
	var whole Set
	for ; s.Owner != nil && s != tree; s = s.Parent() {
		if c := s.Owner; c.repeats && c.Scope.Tree == tree.Tree && (test == nil || test(c)) {
			whole = c.Whole()
		}
	}
	return whole
}

// outermostIteration returns the outermost body of a loop or folded fanout that
// is around s and inside another scope, or nil.
func (s *Scope) outermostIteration(within *Scope) *Scope {
	var body *Scope
	for ; s.depth > within.depth; s = s.Parent() {
		if s.Folded || s.Owner.IsLoop() {
			body = s
		}
	}
	return body
}

// Encloses reports whether t is s or lies inside it.
func (s *Scope) Encloses(t *Scope) bool {
	for t.depth > s.depth {
		t = t.Parent()
	}
	return s == t
}

// containsScope reports whether the scope is a body of n or lies inside one.
func (n *Node) containsScope(s *Scope) bool { return s.Owner != nil && n.Contains(s.Owner) }

// commonScope returns the innermost scope that encloses both.
func commonScope(a, b *Scope) *Scope {
	for a != b {
		if a.depth < b.depth {
			a, b = b, a
		}
		a = a.Parent()
	}
	return a
}

// Needs returns the stages of n's own block that it waits for.
func (n *Node) Needs() []*Node {
	var needs []*Node
	for _, i := range n.Scope.layout.needs[n.index] {
		needs = append(needs, n.Scope.Nodes[i])
	}
	return needs
}

// Path returns stages that lead to `to`, each waiting for the one before. It
// begins at `from` if `to` waits for that, and else at a stage that waits for nothing.
func Path(from, to *Node) []*Node {
	leads := func(n *Node) bool { return n.Contains(from) || n.Before().Has(from) }
	if from != nil && !leads(to) {
		return []*Node{from, to}
	}
	path := []*Node{to}
	for at := to; from == nil || !at.Contains(from); {
		needs := at.Needs()
		if from != nil {
			needs = slices.DeleteFunc(needs, func(n *Node) bool { return !leads(n) })
		}
		if len(needs) > 0 {
			at = slices.MaxFunc(needs, func(a, b *Node) int { return a.ID - b.ID })
			path = append(path, at)
			continue
		}
		at = at.Scope.Owner
		if at == nil {
			break
		}
	}
	if from != nil && path[len(path)-1] != from {
		path = append(slices.DeleteFunc(path, func(n *Node) bool { return n != to && n.Contains(from) }), from)
	}
	slices.Reverse(path)
	return path
}

// Count returns the value of an attribute, if it is a known number of at least 1.
func (n *Node) Count(attr string) (float64, bool) {
	count, ok := Number(n.Attr(attr))
	return count, ok && count >= 1
}

// Quorum returns how many of a fanout's items must succeed, or that all must. An unknown
// `join` requires none.
func (n *Node) Quorum() (need int, all bool) {
	need, all, _ = kind.Quorum(n.Text(kind.AttrJoin))
	return need, all
}
