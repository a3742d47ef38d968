package facts

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
)

const (
	// maxNodes limits unrolling. A fanout that would exceed it is folded.
	maxNodes = 250_000

	// A fanout of up to fewItems is unrolled even if its items are alike, so that reports can name
	// them.
	fewItems = 64
)

// A layout indexes a block, once for all the scopes that share it.
type layout struct {
	stages     map[string]int
	locals     map[string]*ir.Binding
	needs      [][]int
	dependents [][]int

	// These give the order. They differ from the two above only for a `finally`, which
	// follows every other stage but may assume only that those in its `after` have ended.
	earlier, later [][]int

	size int // nodes, if every fanout inside is folded
}

// Expand builds the Graph of a program: it inlines calls and unrolls fanouts.
func Expand(program *ir.Program, binding Binding) *Graph {
	g := &Graph{
		Program: program, binding: binding, layouts: map[*ir.Block]*layout{},
		models: map[ir.Route]policy.Authors{}, sameFamily: map[[2]ir.Route]bool{}, agents: map[ir.Route]Set{},
	}
	g.Root = &Scope{Graph: g, Plan: program.Plan, Block: program.Plan.Body}
	g.Root.Tree = g.Root
	g.fill(g.Root, maxNodes-g.layout(g.Root.Block).size)
	g.limitWork()
	return g
}

func (g *Graph) layout(b *ir.Block) *layout {
	if l := g.layouts[b]; l != nil {
		return l
	}
	l := &layout{}
	g.layouts[b] = l
	if b == nil {
		return l
	}
	l.stages = make(map[string]int, len(b.Stages))
	l.locals = map[string]*ir.Binding{}
	l.needs = make([][]int, len(b.Stages))
	l.dependents = make([][]int, len(b.Stages))
	l.earlier = make([][]int, len(b.Stages))
	l.later = make([][]int, len(b.Stages))
	for _, local := range b.Locals {
		l.locals[local.Name] = local
	}
	for i, stage := range b.Stages {
		needs, earlier := predecessors(stage, b.Stages[:i])
		l.link(i, needs, l.needs, l.dependents)
		l.link(i, earlier, l.earlier, l.later)
		l.stages[stage.Name] = i
		l.size += 1 + g.layout(stage.Inner()).size
	}
	return l
}

// predecessors returns the names of the stages that one needs, and of those that it follows.
func predecessors(stage *ir.Stage, before []*ir.Stage) (needs, earlier []string) {
	if !kind.Of(stage.Kind).CleansUp {
		return stage.Needs, stage.Needs
	}
	for _, ref := range stage.After {
		needs = append(needs, ref.Name)
	}
	for _, other := range before {
		earlier = append(earlier, other.Name)
	}
	return needs, earlier
}

// link adds the edges between stage i and the named stages, in both directions.
func (l *layout) link(i int, names []string, back, forward [][]int) {
	for _, name := range names {
		if j, ok := l.stages[name]; ok { // it may be in an outer block or, in a Partial program, ahead
			back[i] = append(back[i], j)
			forward[j] = append(forward[j], i)
		}
	}
}

// fill creates the nodes of a scope. Unrolling may add up to spareNodes beyond the layout's
// size; fill returns how many of those are left.
func (g *Graph) fill(s *Scope, spareNodes int) int {
	g.Scopes = append(g.Scopes, s)
	s.first = len(g.Nodes)
	s.end = len(g.Nodes)
	s.layout = g.layout(s.Block)
	if s.Block == nil {
		return spareNodes
	}
	s.Nodes = make([]*Node, 0, len(s.Block.Stages))
	for i, stage := range s.Block.Stages {
		n := &Node{Stage: stage, Traits: kind.Of(stage.Kind), ID: len(g.Nodes), Scope: s, index: i}
		if n.Planner() != "" {
			n.applyLimits()
		}
		g.Nodes = append(g.Nodes, n)
		s.Nodes = append(s.Nodes, n)
		g.hasApply = g.hasApply || n.Traits.AppliesPatches
		switch {
		case n.IsFanout():
			spareNodes = g.fanOut(n, spareNodes)
		case stage.Inner() != nil:
			n.repeats = n.IsLoop() && !n.isOne(kind.AttrMax)
			spareNodes = g.fill(n.addBody(false), spareNodes)
		}
		n.end = len(g.Nodes)
		s.end = len(g.Nodes)
	}
	return spareNodes
}

func (n *Node) isOne(attr string) bool {
	count, known := n.Count(attr)
	return known && count == 1
}

func (n *Node) addBody(folded bool) *Scope {
	outer := n.Scope
	s := &Scope{
		Graph: outer.Graph, Owner: n, Plan: outer.Plan, Block: n.Inner(), Tree: outer.Tree,
		Folded: folded, index: len(n.Bodies), depth: outer.depth + 1, repeats: outer.repeats,
	}
	switch {
	case n.IsCall():
		s.Plan = n.Callee
	case n.IsWorkspace():
		s.Tree = s
	case n.IsLoop(), folded:
		s.repeats++
	}
	n.Bodies = append(n.Bodies, s)
	return s
}

func (g *Graph) fanOut(n *Node, spareNodes int) int {
	over := n.Attr(kind.AttrOver)
	n.Items = -1
	n.serial = n.isOne(kind.AttrParallel)
	if countable(over) {
		n.Items = over.LengthInt()
	}
	extra := (n.Items - 1) * max(g.layout(n.Body).size, 1)
	if n.Items <= 0 || extra > max(spareNodes, 0) || n.Items > fewItems && !itemAffectsSettings(n.Stage) {
		n.repeats = n.Items != 0 && !n.isOne(kind.AttrMaxItems)
		return g.fill(n.addBody(true), spareNodes)
	}
	spareNodes -= extra
	n.serial = n.serial && n.Attrs[kind.AttrNeeds] == nil
	for it := over.ElementIterator(); it.Next(); {
		share := spareNodes / (n.Items - len(n.Bodies))
		body := n.addBody(false)
		body.key, body.value = it.Element()
		spareNodes -= share - g.fill(body, share)
	}
	return spareNodes
}

// countable reports whether v is a collection whose keys are known.
func countable(v cty.Value) bool {
	return v.IsKnown() && !v.IsNull() && v.CanIterateElements() && (!v.Type().IsSetType() || v.IsWhollyKnown())
}

// itemAffectsSettings reports whether `each` may reach a setting of a stage in the fanout, and not
// only content such as a prompt. If it does not, all items look the same to every rule.
func itemAffectsSettings(fanout *ir.Stage) bool {
	affected := false
	look := func(e *ir.Expr) {
		e.Walk(func(e *ir.Expr) bool {
			affected = affected || (e.Op == ir.OpEachKey || e.Op == ir.OpEachValue) && e.Scope == fanout.Name
			return !affected
		})
	}
	var visit func(*ir.Block)
	visit = func(b *ir.Block) {
		if b == nil {
			return
		}
		for _, local := range b.Locals {
			look(local.Value)
		}
		for _, stage := range b.Stages {
			for name, e := range stage.Attrs {
				if attr := kind.Lookup(stage.Kind).Attr(name); attr == nil || !kind.IsContent(attr) {
					look(e)
				}
			}
			visit(stage.Body)
		}
	}
	visit(fanout.Body)
	return affected
}
