package local

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/lang/diag"
	"dzplan/runtime/run"
)

// openDebts returns the addresses of the reviews whose debts nobody has closed.
func (h *Host) openDebts(v *run.View) (open []ir.Address, err error) {
	reviews := debt.LastReviews(v.Stages, func(s *run.Stage) (debt.Node, []*run.Stage) {
		return debt.Node{Name: s.Name, Kind: s.Kind, Round: s.Kind == run.Round, Verdict: s.Verdict != nil}, s.Stages
	})
	reviews = slices.DeleteFunc(reviews, func(s *run.Stage) bool { return !s.Verdict.Debt })
	for _, s := range slices.Concat(reviews, sameFamilyQESteps(v)) {
		d, err := debt.At(h.root).Lookup(debt.Debt{Run: v.ID, Stage: string(s.Address), At: s.EndedAt, State: debt.Open})
		if err != nil {
			return nil, err
		}
		if d.State == debt.Open {
			open = append(open, s.Address)
		}
	}
	return open, nil
}

// sameFamilyQESteps returns, for each QE step of an imported plan, the last reply
// that the coder's own family was allowed to give.
func sameFamilyQESteps(v *run.View) (replies []*run.Stage) {
	if v.Program == nil || v.Program.Imported == nil || string(v.Settings.Inputs[debt.InputWaiver]) != "true" {
		return nil
	}
	// A step that a gate sends back becomes two stages, both with the step's position.
	steps := map[string]diag.Pos{}
	v.Program.Plan.Body.Walk(func(s *ir.Stage) {
		if slices.Contains(s.Tags(), debt.TagQE) {
			steps[s.Name] = s.Range.Start
		}
	})
	coder := coderFamily(v)
	last := map[diag.Pos]*run.Stage{}
	for s := range v.All() {
		if step, isQE := steps[s.Name]; isQE && s.State == run.StageOK && s.Family == coder {
			last[step] = s
		}
	}
	inSourceOrder := func(a, b diag.Pos) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) }
	for _, step := range slices.SortedFunc(maps.Keys(last), inSourceOrder) {
		replies = append(replies, last[step])
	}
	return replies
}

func coderFamily(v *run.View) (family string) {
	if json.Unmarshal(v.Settings.Inputs[debt.InputCoderFamily], &family) == nil {
		return family
	}
	for _, in := range v.Program.Plan.Inputs {
		if in.Name == debt.InputCoderFamily && in.Default != nil {
			return in.Default.Value.AsString()
		}
	}
	return ""
}
