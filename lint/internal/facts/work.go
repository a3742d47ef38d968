package facts

// A short plan can have conditions that take minutes to reason about, or thousands of routes
// to compare. With Binding.LimitWork the analysis gives up on such a plan, after a count of steps.

import "dzplan/lint/internal/logic"

const (
	baseSteps    = 2_000_000
	stepsPerNode = 1000
	maxRoutes    = 32 // of one stage
)

func (g *Graph) limitWork() {
	if g.binding.LimitWork {
		g.budget = &logic.Budget{Steps: baseSteps + stepsPerNode*len(g.Nodes)}
	}
}

// GaveUp reports whether the limit on work was reached. What was found since then means nothing.
func (g *Graph) GaveUp() bool { return g.budget.Spent() }

// affordRoutes returns a stage's routes, or gives up if they are too many.
func (g *Graph) affordRoutes(texts []string) []string {
	if g.budget == nil || len(texts) <= maxRoutes {
		return texts
	}
	g.budget.Steps = 0
	return nil
}
