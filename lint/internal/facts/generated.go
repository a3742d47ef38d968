package facts

// Until a planner has written its plan, the call has no stages to reason about. It
// stands for all that its limits allow, as one agent that may answer by any of its
// `models` and may change its `writes`.

import (
	"maps"
	"math"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// AwaitsPlan reports whether the stage calls a generated plan that is not known yet.
func (n *Node) AwaitsPlan() bool { return n.Planner() != "" && len(n.Callee.Body.Stages) == 0 }

// IsGenerated reports whether a planner wrote the stage.
func (n *Node) IsGenerated() bool {
	call := n.Scope.Top().Owner
	return call != nil && call.Planner() != ""
}

// applyLimits adjusts a call that has a planner, to stand for its limits or for the plan that it has.
func (n *Node) applyLimits() {
	if n.AwaitsPlan() {
		n.Traits.Writes = true
		n.Traits.CallsModel = n.Attrs[kind.AttrModels] != nil
		return
	}
	stage := *n.Stage
	stage.Attrs = maps.Clone(stage.Attrs)
	delete(stage.Attrs, kind.AttrWrites) // the stages inside it are the writers
	n.Stage = &stage
}

// ModelAttr returns the name of the attribute that says which routes the stage may take.
func (n *Node) ModelAttr() string {
	if n.AwaitsPlan() {
		return kind.AttrModels
	}
	return kind.AttrModel
}

// addRouteLimits adds the call's `models`, and the routes that overrides give to stages inside it.
func (n *Node) addRouteLimits(r *Routing) {
	texts, known := Strings(n.Attr(kind.AttrModels))
	r.Unknown = !known
	r.Err = r.add(n.Scope.Graph.Program, texts)
	for _, o := range n.Scope.Graph.binding.Models {
		if o.Stage.Inside(n.Address(), n.QualifiedName()) {
			_ = r.add(n.Scope.Graph.Program, o.Routes) // Check reports a bad override separately
		}
	}
	r.All = r.Named
}

// BudgetOf returns one cap of the stage's own budget, or infinity if that is not set or not known.
func (n *Node) BudgetOf(limit func(*ir.Budget) *ir.Expr) float64 {
	if n.Budget != nil {
		if amount, known := Number(n.Scope.Value(limit(n.Budget))); known {
			return amount
		}
	}
	return math.Inf(1)
}
