package lint

import (
	"fmt"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

var unreachable = &rule{
	id:       "unreachable",
	severity: diag.Warning,
	doc:      "A `when` that is never true, or a fanout that can start no item.",
	run: func(p *pass) {
		// A stage that some input or item would switch on is reachable.
		r := p.Reasoner(facts.Nothing)
		seen := map[*ir.Stage]bool{}
		for _, n := range p.Nodes {
			if n.Attrs[kind.AttrWhen] == nil && !n.IsFanout() || seen[n.Stage] {
				continue
			}
			seen[n.Stage] = true
			switch {
			case r.WhenEvaluated(n) == logic.False:
			case n.Traits.Asserts && r.FailsOnRefusal(n) != logic.False:
			case r.Reach(n) == logic.False:
				p.reportNeverRuns(r, n)
			case n.IsFanout():
				p.checkItems(r, n)
			}
		}
	},
}

func (p *pass) reportNeverRuns(r *facts.Reasoner, n *facts.Node) {
	when := n.Attrs[kind.AttrWhen]
	if when == nil {
		return
	}
	why := "given what it waits for"
	if r.Truth(facts.Source{Expr: when, Scope: n.Scope}) == logic.False {
		why = "whatever the inputs"
	}
	p.report(p.at(when.Range, "%s.%s never runs: its `when` is false %s", n.Kind, n.Name, why).
		WithFix("fix the condition or remove the stage; to follow a stage that is not ok, use `wait_for` and not `after`"))
}

// checkItems finds a fanout whose own numbers make it fail before its first item.
func (p *pass) checkItems(r *facts.Reasoner, n *facts.Node) {
	fixed := func(attr string) bool { return r.Fixed(facts.Source{Expr: n.Attrs[attr], Scope: n.Scope}) }
	need, _ := n.Quorum()
	most, capped := n.Count(kind.AttrMaxItems)
	capped = capped && fixed(kind.AttrMaxItems)
	counted := n.Items >= 0 && fixed(kind.AttrOver)
	joined := fixed(kind.AttrJoin)
	var attr, why string
	fix := "make the two agree"
	switch {
	case counted && capped && float64(n.Items) > most:
		attr = kind.AttrMaxItems
		why = fmt.Sprintf("`over` has %d and `max_items` allows %g", n.Items, most)
	case counted && joined && need > n.Items:
		attr = kind.AttrJoin
		why = fmt.Sprintf("`over` has %d and `join` needs %d", n.Items, need)
	case capped && joined && float64(need) > most:
		attr = kind.AttrJoin
		why = fmt.Sprintf("`max_items` allows %g and `join` needs %d", most, need)
	case counted && n.BadDependencies() != nil:
		attr = kind.AttrNeeds
		why = n.BadDependencies().Error()
		fix = "let each item need only the keys of other items, without a cycle"
	default:
		return
	}
	p.report(p.at(n.Attrs[attr].Range, "%s.%s fails before any item starts: %s", n.Kind, n.Name, why).
		WithFix("%s", fix))
}
