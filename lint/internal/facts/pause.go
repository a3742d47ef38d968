package facts

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/lint/internal/logic"
)

// timedOut holds where a pause has taken its default.
func (r *Reasoner) timedOut(n *Node) logic.Formula {
	if !n.Traits.AsksPerson || n.Attr(kind.AttrDefault).IsNull() {
		return logic.False
	}
	timedOut := r.freeVar(n, factTimedOut)
	if n.Attr(kind.AttrDefault).RawEquals(cty.False) {
		return r.And(timedOut, logic.Not(r.freeVar(n, factYes)))
	}
	return timedOut
}

// excludeDefault restricts a finding to the runs in which a person answered.
func (s *Search) excludeDefault(found *finding, n *Node, g goal) {
	timedOut := s.timedOut(n)
	if timedOut == logic.False {
		return
	}
	found.evidence = s.both(found.evidence, certain(logic.Not(timedOut)))
	if found.miss.Reason == 0 && !s.Proves(g.context, found.possible) {
		found.miss = Miss{Reason: Defaulted, Stage: n}
	}
}
