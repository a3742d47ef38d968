package facts

import (
	"slices"

	"dzplan/compiler/ir"
)

// SelectorTraits returns what a selector in the invariants of a plan sees of the stage, apart
// from its families and writes.
func (n *Node) SelectorTraits(plan *Scope) ir.Traits {
	if !plan.Encloses(n.Scope) {
		plan = n.Scope.Graph.Root
	}
	traits := ir.Traits{Stage: n.Stage, Name: n.NameWithin(plan)}
	for s := n.Scope; s != plan; s = s.Parent() {
		traits.Inherited = append(traits.Inherited, s.Owner.Tags()...)
	}
	return traits
}

// MayMatch reports whether a selector may pick the stage, going by its kind, name and tags
// alone. That is all that the run knows of a stage that has not started.
func (n *Node) MayMatch(selector ir.Selector, plan *Scope) bool {
	selector.Tests = slices.DeleteFunc(slices.Clone(selector.Tests), func(test ir.Test) bool {
		return test.Key != "name" && test.Key != "tag"
	})
	return selector.Matches(n.SelectorTraits(plan))
}

// Invariants returns the invariants that a scope brings into force: those of its plan, if it
// is the body of one, and for the root also the project's.
func (s *Scope) Invariants() []*ir.Invariant {
	switch {
	case s.Owner == nil:
		return slices.Concat(s.Graph.Program.Invariants, s.Plan.Invariants)
	case s.IsTop():
		return s.Plan.Invariants
	}
	return nil
}

// mayProveFresh reports whether the stage may be the B of some `every A after fresh B`.
func (n *Node) mayProveFresh() bool {
	if n.IsGenerated() {
		return false
	}
	for s := n.Scope; s != nil; s = s.Parent() {
		if slices.ContainsFunc(s.Invariants(), func(inv *ir.Invariant) bool { return inv.Fresh && n.MayMatch(inv.Object, s) }) {
			return true
		}
	}
	return false
}
