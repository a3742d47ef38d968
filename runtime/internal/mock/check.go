package mock

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/runtime/internal/site"
)

// Check returns an error for each pattern that names no agent or review of the
// program. A value that its stage would refuse gets only a warning, since it
// may be there to try that out.
func (s *Script) Check(program *ir.Program) diag.List {
	all := site.All(program)
	var diags diag.List
	for _, stage := range s.Stages {
		diags = append(diags, stage.check(all)...)
	}
	return diags.Sorted()
}

func (s Stage) check(all []site.Site) diag.List {
	var diags diag.List
	var choices []string
	var other *site.Site
	found := false
	for _, at := range all {
		matches := s.Pattern.Match(at.Addr, at.Qualified)
		switch {
		case matches && kind.Of(at.Kind).CallsModel:
			found = true
			diags = append(diags, s.typeWarnings(at)...)
		case at.MayContain(s.Pattern):
			found = true
		case matches:
			other = &at
		case kind.Of(at.Kind).CallsModel:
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

func (s Stage) typeWarnings(at site.Site) diag.List {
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
