package independence

import (
	"dzplan/compiler/ir"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

// UnknownFamily returns a route of unknown family on which a review's independence depends,
// and the stage that has it: an author, or the review itself if it has any author.
func (a *Analysis) UnknownFamily(review *facts.Node) (stage *facts.Node, route ir.Route, found bool) {
	if !review.Traits.Reviews() || a.r.Reach(review) == logic.False {
		return nil, route, false
	}
	unknown := a.graph.Root.Select(func(n *facts.Node) bool {
		_, has := n.Routing().UnknownFamily()
		return has && n.Traits.Authors()
	})
	if agent := a.authorAmong(review, unknown); agent != nil {
		route, _ = agent.Routing().UnknownFamily()
		return agent, route, true
	}
	route, found = review.Routing().UnknownFamily()
	if !found {
		return nil, route, false
	}
	agents := a.graph.Root.Select(func(n *facts.Node) bool { return n.Traits.Authors() })
	return review, route, !declaredAuthors(review).None() || a.authorAmong(review, agents) != nil
}

// authorAmong returns one of the agents that may be an author of a review's subject, or nil.
func (a *Analysis) authorAmong(review *facts.Node, agents facts.Set) *facts.Node {
	if len(agents) == 0 {
		return nil
	}
	for author := range a.r.Authors(review, agents) {
		return author.Agent
	}
	indirect := a.subjectSources(review).with(a.commandSources(review, a.commands))
	for agent := range a.graph.InOrder(indirect.agents.Intersect(agents)) {
		return agent
	}
	return nil
}
