package ir

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"dzplan/internal/kind"
	"dzplan/internal/limits"
)

// A Generated is a plan that an agent wrote, once it has been admitted. A run's journal holds it.
type Generated struct {
	Schema  string `json:"schema"` // see [Schema]
	Text    string `json:"text"`
	Plan    *Plan  `json:"plan"`
	Preview string `json:"preview"` // its diagram and worst case, for a person
}

// UnmarshalJSON refuses another version of the format, and a plan that is too large or malformed.
func (g *Generated) UnmarshalJSON(data []byte) error {
	if len(data) > limits.GeneratedIR {
		return errors.New("a stored generated plan is over the limit of 1 MiB")
	}
	var header struct{ Schema string }
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	if header.Schema != Schema {
		return fmt.Errorf("a generated plan has the format %.40q and this dzplan reads %q; use the dzplan that admitted it",
			header.Schema, Schema)
	}
	type fields Generated // without this method
	if err := json.Unmarshal(data, (*fields)(g)); err != nil {
		return err
	}
	if g.Plan == nil {
		return errors.New("a stored generated plan has no stages")
	}
	return g.Plan.checkShape()
}

// Planner returns the name of the agent whose plan a call runs, and "" for any
// other stage. That agent is in the same block.
func (s *Stage) Planner() string {
	if e := s.Attrs[kind.AttrPlan]; e != nil && e.Op == OpStage {
		return e.Name
	}
	return ""
}

// WithGenerated returns a copy of the program in which the call at an address has a
// generated plan as its callee, in every round and item. The copy is for lint and diagrams, and has no digest.
func (p *Program) WithGenerated(call Address, plan *Plan) *Program {
	path, _ := call.Segments() // one that is malformed names no call
	program := *p
	program.Digest = ""
	program.Plan = p.Plan.withGenerated(path, plan)
	return &program
}

func (p *Plan) withGenerated(path []Segment, generated *Plan) *Plan {
	plan := *p
	plan.Body = p.Body.withGenerated(path, generated)
	return &plan
}

func (b *Block) withGenerated(path []Segment, generated *Plan) *Block {
	i := slices.IndexFunc(b.Stages, func(s *Stage) bool { return len(path) > 0 && s.Name == path[0].Name })
	if i < 0 {
		return b
	}
	stage := *b.Stages[i]
	switch {
	case len(path) == 1 && stage.Planner() != "":
		stage.Callee = generated
	case stage.Callee != nil:
		stage.Callee = stage.Callee.withGenerated(path[1:], generated)
	case stage.Body != nil:
		stage.Body = stage.Body.withGenerated(path[1:], generated)
	}
	block := *b
	block.Stages = slices.Clone(b.Stages)
	block.Stages[i] = &stage
	return &block
}
