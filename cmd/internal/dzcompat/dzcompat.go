// Package dzcompat is the commands' only way to loop-plan/1. It describes the run
// of such a plan as `dz workflow run` would: its refusals, failure reasons, canned
// replies, debts and record files.
//
// The run itself is an ordinary one. Everything here is derived from its
// [run.View] and from the JSON document that its pinned program carries.
package dzcompat

import (
	"encoding/json"
	"iter"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/loopplan"
	"dzplan/runtime/run"
)

// A Plan is a loop-plan/1 plan together with the program that it became.
type Plan struct {
	*loopplan.Plan
	program *ir.Program
	stages  map[string]*loopplan.Step // of the agents, by name
	checks  map[string]loopplan.Check
}

// Of returns the plan from which a program was translated, or nil if none was.
func Of(program *ir.Program) *Plan {
	if program == nil || program.Imported == nil || program.Imported.Schema != loopplan.Schema {
		return nil
	}
	plan, _ := loopplan.Parse("", []byte(program.Imported.Document))
	if plan == nil {
		return nil
	}
	return &Plan{Plan: plan, program: program, stages: plan.Stages(), checks: plan.Translate().Checks}
}

// Declares reports whether the translation has the input.
func (p *Plan) Declares(input string) bool { return p.input(input) != nil }

func (p *Plan) input(name string) *ir.Input {
	for _, in := range p.program.Plan.Inputs {
		if in.Name == name {
			return in
		}
	}
	return nil
}

// setting returns the value that a run has for an input of type string.
func (p *Plan) setting(s run.Settings, name string) (value string) {
	if in := p.input(name); json.Unmarshal(s.Inputs[name], &value) != nil && in != nil {
		return in.Default.Value.AsString()
	}
	return value
}

func (p *Plan) stageTimeout(s run.Settings) time.Duration {
	timeout, _ := time.ParseDuration(p.setting(s, loopplan.InputStageTimeout)) // 0 if no step calls a model
	return timeout
}

func waived(s run.Settings) bool { return string(s.Inputs[loopplan.InputWaiver]) == "true" }

// agents yields the instances of the stages that call a model, with their steps.
func (p *Plan) agents(v *run.View) iter.Seq2[*run.Stage, *loopplan.Step] {
	return func(yield func(*run.Stage, *loopplan.Step) bool) {
		for s := range v.All() {
			if step := p.stages[s.Name]; kind.Of(s.Kind).Authors() && step != nil && !yield(s, step) {
				return
			}
		}
	}
}

// latest returns the last instance of an agent that made a call, or nil.
func (p *Plan) latest(v *run.View, name string) (last *run.Stage) {
	for s := range p.agents(v) {
		if s.Name == name && len(s.Attempts) > 0 {
			last = s
		}
	}
	return last
}

// family returns the format's name for one of dzplan's families.
func family(name string) string {
	if name == "anthropic" {
		return "claude"
	}
	return name
}
