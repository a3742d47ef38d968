package compiler

import (
	"container/heap"
	"slices"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

// order sorts the nodes of a scope, and of the scopes inside it, topologically
// (Kahn's algorithm). Among the nodes that are ready it takes locals first, so
// that they do not affect the order of the stages, and `finally` stages last, and then
// goes by name. If stage a waits for c, and b and c wait for nothing, the order is b, c, a.
func (u *unit) order(s *scope) {
	waiting := make(map[*node]int, len(s.nodes))
	waiters := make(map[*node][]*node, len(s.nodes))
	var ready nodeHeap
	for _, n := range s.nodes {
		if n.inner != nil {
			u.order(n.inner)
		}
		waiting[n] = len(n.edges)
		if len(n.edges) == 0 {
			heap.Push(&ready, n)
		}
		for _, e := range n.edges {
			waiters[e.to] = append(waiters[e.to], n)
		}
	}
	sorted := make([]*node, 0, len(s.nodes))
	for len(ready) > 0 {
		n := heap.Pop(&ready).(*node)
		n.needs = stagesReached(n.edges)
		sorted = append(sorted, n)
		for _, waiter := range waiters[n] {
			waiting[waiter]--
			if waiting[waiter] == 0 {
				heap.Push(&ready, waiter)
			}
		}
	}
	stuck := slices.DeleteFunc(s.nodes, func(n *node) bool { return waiting[n] == 0 })
	u.reportCycles(stuck, waiting)
	s.nodes = append(sorted, stuck...)
}

// stagesReached returns the stages that edges lead to, directly or through locals.
func stagesReached(edges []edge) []string {
	if len(edges) == 1 && edges[0].to.local != nil {
		return edges[0].to.needs
	}
	var names []string
	for _, e := range edges {
		if e.to.local != nil {
			names = append(names, e.to.needs...)
		} else {
			names = append(names, e.to.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// reportCycles finds the cycles among the nodes that could not be sorted. Each of
// them waits for another such node, so a walk along those edges must reach a node
// that was visited before. If this walk visited it, that is a new cycle: the walk
// a, b, c, b finds b -> c -> b.
func (u *unit) reportCycles(stuck []*node, waiting map[*node]int) {
	visited := map[*node]bool{}
	for _, start := range stuck {
		u.malformed = true
		var walked []*node
		var taken []edge
		n := start
		for !visited[n] {
			visited[n] = true
			e := n.edges[slices.IndexFunc(n.edges, func(e edge) bool { return waiting[e.to] > 0 })]
			walked = append(walked, n)
			taken = append(taken, e)
			n = e.to
		}
		if i := slices.Index(walked, n); i >= 0 {
			u.reportCycle(walked[i:], taken[i:])
		}
	}
}

func (u *unit) reportCycle(nodes []*node, edges []edge) {
	if slices.ContainsFunc(edges, func(e edge) bool { return e.guessed }) {
		return
	}
	var names []string
	for _, n := range nodes {
		names = append(names, n.String())
	}
	d := diag.Errorf(ruleid.Cycle, edges[0].at, "these wait for each other in a cycle: %s",
		formatChain(append(names, names[0]))).
		WithFix("remove one of the references; to feed a result back, use a loop with `state`")
	const maxRelated = 16
	for i := 1; i < min(len(edges), maxRelated); i++ {
		d = d.WithRelated(edges[i].at, "%s waits for %s", nodes[i], edges[i].to)
	}
	u.report(d)
}

type nodeHeap []*node

func (h nodeHeap) Len() int      { return len(h) }
func (h nodeHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *nodeHeap) Push(n any)   { *h = append(*h, n.(*node)) }

func (h nodeHeap) Less(i, j int) bool {
	if isLocal := h[i].local != nil; isLocal != (h[j].local != nil) {
		return isLocal
	}
	if isLast := h[i].cleansUp(); isLast != h[j].cleansUp() {
		return !isLast
	}
	return h[i].name < h[j].name
}

func (h *nodeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
