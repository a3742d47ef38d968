package run

import (
	"context"

	"dzplan/compiler/ir"
)

// An Admitter decides whether a plan that an agent wrote may run. Package admit
// has the one that dzplan uses. It is called from any goroutine.
type Admitter func(context.Context, Proposal) Admission

// A Proposal is a planner's reply, and the place in a run where it would be called.
type Proposal struct {
	Program *ir.Program `json:"-"`
	Text    string      `json:"text,omitempty"`
	Call    ir.Address  `json:"call"`
	Limits  PlanLimits  `json:"limits"`

	// Settings has the run's Inputs, Models and AllowSameFamily.
	Settings Settings `json:"settings"`
	InGit    bool     `json:"-"` // the project is a repository, so the plan may have workspaces
}

// PlanLimits are what a call allows a generated plan.
type PlanLimits struct {
	Routes     []ir.Route `json:"routes,omitempty"`
	Writes     []string   `json:"writes,omitempty"`
	Commands   [][]string `json:"commands,omitempty"`
	Calls      int        `json:"calls"`
	Invariants []string   `json:"invariants,omitempty"` // the rules in force, as written
}

// An Admission has the plan if it may run, and otherwise says why it may not.
type Admission struct {
	Plan     *ir.Generated `json:"plan,omitempty"`
	Problems string        `json:"problems,omitempty"` // for the planner to read
}

// WithGenerated returns a copy of a program in which each call of a generated plan
// has the plan that the run admitted. Of several rounds or items, the last counts.
func (v *View) WithGenerated(program *ir.Program) *ir.Program {
	for s := range v.All() {
		if s.Generated != nil {
			program = program.WithGenerated(s.Address, s.Generated.Plan)
		}
	}
	return program
}
