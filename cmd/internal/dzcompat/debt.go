package dzcompat

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/loopplan"
	"dzplan/runtime/run"
)

// A Debt is a QE step that the coder's own family answered.
type Debt struct {
	run.Debt
	Review *run.Stage
}

// Debts returns a run's debts: at most one for each QE step, that of its last reply.
func (p *Plan) Debts(v *run.View) (debts []Debt) {
	coder := p.setting(v.Settings, loopplan.InputCoderFamily)
	last := map[*loopplan.Step]*run.Stage{}
	for s, step := range p.agents(v) {
		if step.IsQE() && s.State == run.StageOK && s.Family == coder && waived(v.Settings) {
			last[step] = s
		}
	}
	for _, step := range p.Steps {
		if s := last[step]; s != nil {
			d := run.Debt{Stage: s.Address, Authors: []string{coder}, Reviewer: s.Family}
			if step.Kind == loopplan.KindGate {
				d.Grade = loopplan.Verdict(s.Text)
			}
			debts = append(debts, Debt{d, s})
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
