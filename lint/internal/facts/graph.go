package facts

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lint/internal/logic"
)

// A Binding holds the inputs and model overrides of one run.
type Binding struct {
	Inputs map[string]cty.Value
	Models []ir.Override

	LimitWork bool // see work.go
}

// A Graph is an expanded program.
type Graph struct {
	Program *ir.Program
	Root    *Scope
	budget  *logic.Budget // nil unless the work is limited
	Scopes  []*Scope      // Root first, and each after the one around it
	Nodes   []*Node       // by ID

	binding   Binding
	reasoners [Nothing + 1]*Reasoner
	layouts   map[*ir.Block]*layout

	models     map[ir.Route]policy.Authors
	sameFamily map[[2]ir.Route]bool
	agents     map[ir.Route]Set
	hasApply   bool
}

// A Node is a stage in one Scope.
type Node struct {
	*ir.Stage
	Traits kind.Traits

	// ID numbers the nodes so that each comes after all that it waits for. The nodes inside a
	// container follow it directly, from ID+1 up to but not including end.
	ID, end int

	Scope  *Scope   // the block that it is in
	Bodies []*Scope // of a container: one, or one for each unrolled item
	Items  int      // of a fanout: how many, or -1 if only the run can tell

	index         int  // among Scope.Nodes
	repeats       bool // its one body may run more than once
	serial        bool // a fanout that runs one item at a time, in the order of its bodies
	dependencies  *itemDependencies
	before, after ordering
	routing       *Routing
}

// A Scope is a block in one call and one item: the context of an expression.
type Scope struct {
	Graph *Graph
	Owner *Node    // the container; nil for the root
	Plan  *ir.Plan // the file that contains Block
	Block *ir.Block
	Nodes []*Node // in the order of Block.Stages

	// Tree is the body of the innermost workspace, or the root: the scope whose
	// files the stages here see.
	Tree *Scope

	// Folded marks the body of a fanout that stands for all of its items.
	Folded bool

	index      int       // among Owner.Bodies
	first, end int       // the IDs of the nodes in it and inside those
	key, value cty.Value // each.key and each.value, unless Folded
	depth      int       // how many scopes are around it
	repeats    int       // how many of those, and itself, stand for several rounds or items
	layout     *layout
	values     map[valueKey]outcome
}

// String names the stage as a plan refers to it, with its calls: "agent.impl.code".
func (n *Node) String() string { return fmt.Sprintf("%s.%s", n.Kind, n.QualifiedName()) }

// QualifiedName is the stage's name after those of its calls, such as "impl.code".
func (n *Node) QualifiedName() string { return n.NameWithin(n.Scope.Graph.Root) }

// NameWithin returns the stage's name relative to an enclosing plan.
func (n *Node) NameWithin(plan *Scope) string {
	if top := n.Scope.Top(); top != plan {
		return top.Owner.NameWithin(plan) + "." + n.Name
	}
	return n.Name
}

// InEmptyFanout reports whether the node stands for the items of a fanout that has none.
func (n *Node) InEmptyFanout() bool {
	owner := n.Scope.Owner
	return owner != nil && (owner.IsFanout() && owner.Items == 0 || owner.InEmptyFanout())
}

// Address is the node's address, without rounds or the keys of folded items.
func (n *Node) Address() ir.Address { return n.Scope.address().Child(n.Name) }

func (s *Scope) address() ir.Address {
	switch {
	case s.Owner == nil:
		return ""
	case !s.isItem():
		return s.Owner.Address()
	case s.key.Type() == cty.String:
		return s.Owner.Address().At(s.key.AsString())
	default:
		return s.Owner.Address().At(fmt.Sprint(s.index))
	}
}

// isItem reports whether the scope is one known item of a fanout.
func (s *Scope) isItem() bool { return s.Owner != nil && s.Owner.IsFanout() && !s.Folded }

// Parent returns the scope around s, which for a callee is its caller's, or nil.
func (s *Scope) Parent() *Scope {
	if s.Owner == nil {
		return nil
	}
	return s.Owner.Scope
}

// IsTop reports whether s is the body of a plan file.
func (s *Scope) IsTop() bool { return s.Owner == nil || s.Owner.IsCall() }

// Top returns the body of the plan file that contains s.
func (s *Scope) Top() *Scope {
	for !s.IsTop() {
		s = s.Parent()
	}
	return s
}

// Stage returns the stage of that name in s or around it, or nil.
func (s *Scope) Stage(name string) *Node {
	for ; ; s = s.Parent() {
		if i, ok := s.layout.stages[name]; ok && i < len(s.Nodes) {
			return s.Nodes[i]
		}
		if s.IsTop() {
			return nil
		}
	}
}

// Contains reports whether other is n or lies inside it.
func (n *Node) Contains(other *Node) bool { return n.ID <= other.ID && other.ID < n.end }

func (n *Node) calleeIsBroken() bool {
	return n.Scope.Graph.Program.Partial && n.Callee != nil && n.Callee.Range.File == ""
}

// Incomplete reports whether a call in the scope has a callee that did not compile.
func (s *Scope) Incomplete() bool {
	return s.Graph.Program.Partial && len(s.Select((*Node).calleeIsBroken)) > 0
}

// IsLoop reports whether the stage runs its body round after round.
func (n *Node) IsLoop() bool { return n.Traits.Body == kind.Repeated }

// IsFanout reports whether the stage runs its body for each item.
func (n *Node) IsFanout() bool { return n.Traits.Body == kind.PerItem }

// IsWorkspace reports whether the stage runs its body in a tree of its own.
func (n *Node) IsWorkspace() bool { return n.Traits.Body == kind.InWorktree }

// IsCall reports whether the stage's body is another plan.
func (n *Node) IsCall() bool { return n.Traits.Body == kind.Callee }

// Definition returns the definition of the stage's kind.
func (n *Node) Definition() *kind.Definition { return kind.Lookup(n.Kind) }
