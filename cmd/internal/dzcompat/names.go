package dzcompat

import (
	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

// Overrides rewrites --model flags that name steps so that they name those steps'
// stages, including redo stages.
func (p *Plan) Overrides(flags []ir.Override) (overrides []ir.Override) {
	for _, o := range flags {
		s := p.Step(string(o.Stage))
		if s == nil {
			s = p.stages[string(o.Stage)]
		}
		if s == nil {
			overrides = append(overrides, o)
			continue
		}
		overrides = append(overrides, ir.Override{Stage: ir.Pattern(s.Stage), Routes: o.Routes})
		for _, b := range p.Boundaries {
			if b.Loop != "" && b.Gate.Route == s && b.Redo != s.Stage {
				overrides = append(overrides, ir.Override{Stage: ir.Pattern(b.Redo), Routes: o.Routes})
			}
		}
	}
	return overrides
}

// ResumeArg returns the resumeArg that name stands for: name itself, or that of the
// pause stage with that name.
func (p *Plan) ResumeArg(name string) (key string, ok bool) {
	for _, b := range p.Boundaries {
		switch {
		case b.Pause == nil:
		case b.Pause.ResumeArg == name:
			return name, true
		case b.Step.Stage == name:
			key, ok = b.Pause.ResumeArg, true
		}
	}
	return key, ok
}

// Answers returns the pauses' arguments as answers to their stages.
func (p *Plan) Answers(resumeArgs map[string]string) (answers []run.Answer) {
	for _, b := range p.Boundaries {
		if b.Asks != b.Step {
			continue
		}
		if text, ok := resumeArgs[b.Pause.ResumeArg]; ok {
			answers = append(answers, run.Answer{Pause: ir.Pattern(b.Step.Stage), Text: text})
		}
	}
	return answers
}
