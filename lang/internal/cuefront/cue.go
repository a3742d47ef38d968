// Package cuefront reads plans written in CUE.
//
// CUE evaluates the file, with the packages that it imports, to plain data in the
// shape `kind: name: {...}`. The tables in stdlib say which fields of that data
// are blocks; the rest are attributes, whose strings are HCL templates. Most of
// the work here is to trace data back to the CUE text that it came from, so that
// the compiler's errors point there.
package cuefront

import (
	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// A Cleaner prepares an imported file's bytes as the plan's own were prepared.
type Cleaner func(name string, data []byte) ([]byte, diag.List)

// Parse reads a plan whose text has no byte order mark and no CRLF.
// The file is nil if there are diagnostics.
func Parse(src syntax.Source, clean Cleaner) (*syntax.File, diag.List) {
	return withLimits(src.Name, perPlan, func() (*syntax.File, diag.List) { return parse(src, clean) })
}

func parse(src syntax.Source, clean Cleaner) (*syntax.File, diag.List) {
	l := newLoader(src, clean)
	instance := l.plan()
	if l.diags != nil {
		return nil, l.diags.Sorted()
	}
	l.root = cuecontext.New().BuildInstance(instance)

	// Lowering comes first because it stops at the limits, and validation would not.
	lower := newLowering(l.sources)
	body := lower.body(l.root, stdlib.PlanFile(), l.main.span(0, 0))
	if lower.overLimit != nil {
		return nil, diag.List{*lower.overLimit}
	}
	if err := l.root.Validate(cue.Concrete(true)); err != nil {
		return nil, l.diagnostics(err, evaluationRule)
	}
	if lower.diags != nil {
		return nil, lower.diags.Sorted()
	}
	return &syntax.File{Name: src.Name, Body: body, Directives: l.directives}, nil
}
