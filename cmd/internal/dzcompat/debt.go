package dzcompat

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/loopplan"
	"dzplan/runtime/run"
)

// Graded returns a run's debts with the verdict of each QE step that is a gate.
func (p *Plan) Graded(v *run.View, debts []run.Debt) []run.Debt {
	debts = slices.Clone(debts)
	for s, step := range p.agents(v) {
		i := slices.IndexFunc(debts, func(d run.Debt) bool { return d.Stage == s.Address })
		if i >= 0 && step.Kind == loopplan.KindGate {
			debts[i].Grade = loopplan.Verdict(s.Text)
		}
	}
	return debts
}

// Reviewed returns what the QE step at an address was asked, and the last
// replies of the steps that it depends on, by title.
func (p *Plan) Reviewed(v *run.View, qe ir.Address) (prompt string, replies map[string]string) {
	replies = map[string]string{}
	for _, review := range v.Find(ir.Pattern(qe)) {
		step := p.stages[review.Name]
		if !kind.Of(review.Kind).Authors() || step == nil {
			continue
		}
		upstream := map[*loopplan.Boundary]bool{}
		for _, dep := range step.Deps {
			upstream[dep.Boundary] = true
		}
		if g := step.Boundary.Gate; g != nil && g.Route != nil {
			upstream[g.Route.Boundary] = true
		}
		for s, other := range p.agents(v) {
			title := other.ID
			if other.Boundary.Fanout != nil {
				title = string(s.Address)
			}
			if upstream[other.Boundary] && s.Text != "" && !s.EndedAt.After(review.StartedAt) {
				replies[title] = s.Text
			}
		}
		prompt = step.Prompt
	}
	return prompt, replies
}
