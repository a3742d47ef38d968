package facts

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lint/internal/logic"
)

// A patchSet holds the patches that an apply or a workspace's `from` applies.
type patchSet struct {
	fixed  []patchRef // named in the plan
	chosen [][]*Node  // for each choice that the run makes, the candidate workspaces
}

// A patchRef is a workspace's patch, and the condition under which it is in the set.
type patchRef struct {
	workspace *Node
	included  logic.Formula
}

func (r *Reasoner) patchesOf(n *Node) *patchSet {
	return memo(r.patches, n, nil, func() *patchSet {
		attr := kind.AttrPatch
		if n.IsWorkspace() {
			attr = kind.AttrFrom
		}
		c := &patchSet{}
		r.collectPatches(c, r.symbolOf(Source{n.Attrs[attr], n.Scope}), logic.True)
		return c
	})
}

// attachedPatches returns the patches in a review's `attach`.
func (r *Reasoner) attachedPatches(review *Node) *patchSet {
	return memo(r.patches, review, nil, func() *patchSet {
		c := &patchSet{}
		attached := r.symbolOf(Source{review.Attrs[kind.AttrAttach], review.Scope})
		files := []*symbol{attached}
		if attached.shape == object {
			files = attached.parts
		}
		for _, file := range files {
			r.collectPatches(c, file, logic.True)
		}
		return c
	})
}

func (r *Reasoner) collectPatches(c *patchSet, s *symbol, included logic.Formula) {
	switch {
	case s.shape == constant:
	case s.shape == patch:
		c.fixed = append(c.fixed, patchRef{s.node, included})
	case s.shape == list && len(s.filters) == 0:
		for i, part := range s.parts {
			r.collectPatches(c, part, r.And(included, s.guards[i]))
		}
	default:
		var candidates []*Node
		for part := range s.walk(r.earlierRounds) {
			if part.shape == patch {
				candidates = append(candidates, part.node)
			}
		}
		c.chosen = append(c.chosen, candidates)
	}
}

// earlierRounds returns what a loop's state may have been set to.
func (r *Reasoner) earlierRounds(s *symbol) []*symbol {
	var values []*symbol
	if ref := s.origin; ref.Expr != nil && ref.Expr.Op == ir.OpState {
		for _, src := range ref.Scope.Resolve(ref.Expr).Sources() {
			values = append(values, r.symbolOf(src.Source))
		}
	}
	return values
}

func (c *patchSet) workspaces() []*Node {
	all := slices.Concat(c.chosen...)
	for _, p := range c.fixed {
		all = append(all, p.workspace)
	}
	return all
}

// includes returns the evidence that a workspace's patch is in the set.
func (r *Reasoner) includes(c *patchSet, workspace *Node) evidence {
	found := certain(logic.False)
	for _, p := range c.fixed {
		if p.workspace == workspace {
			found = r.either(found, certain(p.included))
		}
	}
	if slices.ContainsFunc(c.chosen, func(candidates []*Node) bool { return slices.Contains(candidates, workspace) }) {
		found = r.either(found, uncertain(logic.True, ChosenPatch))
	}
	return found
}

// contributorsTo returns every writer whose work may be in the patches that a stage applies,
// directly or through other patches.
func (r *Reasoner) contributorsTo(applier *Node) Set {
	return memo(r.contributors, applier, nil, func() (all Set) {
		seen := map[*Node]bool{}
		for queue := []*Node{applier}; len(queue) > 0; queue = queue[1:] {
			if known := r.contributors[queue[0]]; known != nil {
				all = all.Union(known)
				continue
			}
			workspaces := r.patchesOf(queue[0]).workspaces()
			var writers []Set
			for _, workspace := range workspaces {
				if !seen[workspace] {
					seen[workspace] = true
					writers = append(writers, r.writersOf(workspace.Target()))
				}
			}
			found := unionOf(writers)
			for w := range r.graph.LatestFirst(found) {
				if w.WritesPatches() && w != applier {
					queue = append(queue, w)
				}
			}
			all = all.Union(found)
		}
		return all
	})
}

// unionOf joins many sets, by halves so that none is copied often.
func unionOf(sets []Set) Set {
	switch half := len(sets) / 2; len(sets) {
	case 0:
		return nil
	case 1:
		return sets[0]
	default:
		return unionOf(sets[:half]).Union(unionOf(sets[half:]))
	}
}
