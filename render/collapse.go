package render

import (
	"slices"
	"strings"

	"dzplan/internal/kind"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// collapseLibraryCalls makes one node of each call of a library plan, unless
// the path that breaks an invariant leads through its stages.
func (d *diagram) collapseLibraryCalls() {
	hidden := map[*node]bool{}
	walk(d.nodes, func(call *node) {
		if call.stage.Callee == nil || !strings.HasPrefix(call.stage.Text(kind.AttrSource), stdlib.PlanPrefix) {
			return
		}
		var inside []*node
		walk(call.inside, func(n *node) { inside = append(inside, n) })
		if slices.ContainsFunc(inside, func(n *node) bool { return n.onBreach }) {
			return
		}
		call.noteWhereItStopped(inside)
		for _, n := range inside {
			hidden[n] = true
		}
		call.inside = nil
	})
	d.edges = slices.DeleteFunc(d.edges, func(e *edge) bool { return hidden[e.from] || hidden[e.to] })
}

// noteWhereItStopped names the innermost of the hidden stages at which a call failed or waits.
func (n *node) noteWhereItStopped(inside []*node) {
	if n.paint != outcomePaint([]run.State{run.StageFailed}) && n.paint != outcomePaint([]run.State{run.StageWaiting}) {
		return
	}
	for _, inner := range slices.Backward(inside) {
		if inner.paint == n.paint {
			n.notes = append(n.notes, truncate("at "+strings.TrimPrefix(string(inner.path), string(n.path)+"."), noteWidth))
			return
		}
	}
}
