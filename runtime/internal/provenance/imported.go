package provenance

import (
	"encoding/json"
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/lang/diag"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// importedDebts returns the debts of a plan that was translated from another
// format. Its QE steps are agents with a tag, and its coder's family is an input.
// Each owes a review if that family was allowed to give its last reply.
func (x *Index) importedDebts(program *ir.Program) []run.Debt {
	inputs := x.history.Settings.Inputs
	if program.Imported == nil || string(inputs[debt.InputWaiver]) != "true" {
		return nil
	}
	// A step that a gate sends back becomes two stages, both with the step's position.
	steps := map[string]diag.Pos{}
	program.Plan.Body.Walk(func(s *ir.Stage) {
		if slices.Contains(s.Tags(), debt.TagQE) {
			steps[s.Name] = s.Range.Start
		}
	})
	coder := coderFamily(program, inputs)
	last := map[diag.Pos]*history.Instance{}
	for _, in := range x.history.Order {
		step, isQE := steps[in.Name]
		answered := in.Ended != nil && in.Ended.State == history.OK && in.Ended.Family == coder
		if isQE && answered && (last[step] == nil || in.EndSeq > last[step].EndSeq) {
			last[step] = in
		}
	}
	var debts []run.Debt
	for in := range maps.Values(last) { // the caller sorts them
		debts = append(debts, run.Debt{Stage: in.Address, Authors: []string{coder}, Reviewer: coder})
	}
	return debts
}

func coderFamily(program *ir.Program, inputs map[string]json.RawMessage) (family string) {
	if json.Unmarshal(inputs[debt.InputCoderFamily], &family) == nil {
		return family
	}
	for _, in := range program.Plan.Inputs {
		if in.Name == debt.InputCoderFamily && in.Default != nil {
			return in.Default.Value.AsString()
		}
	}
	return ""
}
