package mock

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/diag"
)

// A Site is a stage with its place in a program.
type Site struct {
	*ir.Stage
	Addr      ir.Address // without rounds and items
	Qualified string
}

func (s Site) callsModel() bool { return kind.Of(s.Kind).CallsModel }

// Sites returns all of a program's stages, each container before its body.
func Sites(program *ir.Program) []Site { return sites(program.Plan.Body, "", "") }

func sites(block *ir.Block, addr ir.Address, prefix string) []Site {
	if block == nil {
		return nil
	}
	var all []Site
	for _, stage := range block.Stages {
		s := Site{stage, addr.Child(stage.Name), prefix + stage.Name}
		inner := prefix
		if stage.Callee != nil {
			inner = s.Qualified + "."
		}
		all = append(append(all, s), sites(stage.Inner(), s.Addr, inner)...)
	}
	return all
}

// Check returns an error for each pattern that names no agent or review of the
// program. A value that its stage would refuse gets only a warning, since it
// may be there to try that out.
func (s *Script) Check(program *ir.Program) diag.List {
	all := Sites(program)
	var diags diag.List
	for _, stage := range s.Stages {
		diags = append(diags, stage.check(all)...)
	}
	return diags.Sorted()
}

func (s Stage) check(all []Site) diag.List {
	var diags diag.List
	var choices []string
	var other *Site
	found := false
	for _, at := range all {
		matches := s.Pattern.Match(at.Addr, at.Qualified)
		switch {
		case matches && at.callsModel():
			found = true
			diags = append(diags, s.typeWarnings(at)...)
		case matches:
			other = &at
		case at.callsModel():
			choices = append(choices, at.Qualified)
		}
	}
	if found {
		return diags
	}
	d := diag.Errorf(ruleid.UnknownReference, s.Range, "%q names no agent or review in the plan", s.Pattern)
	if other != nil {
		d = d.WithRelated(other.Range, "it names this %s", other.Kind)
		return diag.List{d.WithFix("a mock block scripts only model calls")}
	}
	return diag.List{d.WithFix("%s", spell.Hint(string(s.Pattern), choices))}
}

func (s Stage) typeWarnings(at Site) diag.List {
	want := at.Type
	if kind.Of(at.Kind).Reviews() {
		want = kind.Verdict
	}
	var diags diag.List
	for _, r := range s.Replies {
		if want == nil || r.Form != FormOutput && r.Form != FormVerdict {
			continue
		}
		if _, err := values.Decode(want, []byte(r.Text)); err != nil {
			d := diag.Errorf(ruleid.TypeMismatch, r.Range, "%s %q will refuse this reply: %v", at.Kind, at.Qualified, err)
			d.Severity = diag.Warning
			d = d.WithFix("give a value of type %s, or use text for a reply that is meant to be wrong", want)
			diags = append(diags, d)
		}
	}
	return diags
}
