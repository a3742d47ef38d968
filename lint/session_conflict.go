package lint

import (
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var sessionConflict = &rule{
	id:       "session-conflict",
	severity: diag.Error,
	doc:      "Stages that share a session and may run together, or a review that shares one with an agent.",
	run: func(p *pass) {
		bySession := map[string][]*facts.Node{}
		for _, n := range p.Nodes {
			if name := n.Text(kind.AttrSession); n.Traits.CallsModel && name != "" {
				p.checkSession(n, name, bySession[name])
				bySession[name] = append(bySession[name], n)
			}
		}
	},
}

// checkSession compares a stage with the earlier ones that name its session.
func (p *pass) checkSession(n *facts.Node, name string, earlier []*facts.Node) {
	at := n.Attrs[kind.AttrSession].Range
	if p.has(at) {
		return
	}
	scope := sessionScope(n)
	for _, other := range earlier {
		if other.Scope.Top() == n.Scope.Top() && other.Traits.Reviews() != n.Traits.Reviews() {
			p.report(p.at(at, "%s and %s share the session %q, so the reviewer would continue an author's conversation", other, n, name).
				WithRelated(other.Range, "the other is here").
				WithFix("give the review a session of its own"))
			return
		}
		if sessionScope(other) != scope {
			continue
		}
		for range p.given.Concurrent(n, other.Whole(), scope) {
			p.report(p.at(at, "%s and %s may run together, and share the session %q", other, n, name).
				WithRelated(other.Range, "nothing orders it with %s", other).
				WithFix("order them with `after` or `wait_for`, or give each its own session"))
			return
		}
	}
}

// sessionScope returns the nearest fanout item or plan around a stage. Each has its own fork of a session.
func sessionScope(n *facts.Node) *facts.Scope {
	s := n.Scope
	for !s.IsTop() && !s.Owner.IsFanout() {
		s = s.Parent()
	}
	return s
}
