package compiler

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// validate checks the rules that an attribute's type cannot express: that the
// value is known as early as it must be, and that its constant parts satisfy the
// attribute's constraints. E is the checked expression.
func (a *attr) validate(u *unit, e *ir.Expr) bool {
	reported := len(u.diags)
	v := a.value
	name := a.spec.Name
	runtimeRef := a.reads.runtimeRef
	switch {
	case a.spec.Phase == stdlib.Constant && !v.IsWhollyKnown():
		if !a.reads.broken {
			u.report(diag.Errorf(ruleid.TypeMismatch, e.Range, "%s must be a constant", name).
				WithFix("it is needed at compile time, so it cannot read inputs or stages"))
		}
		return false
	case a.spec.Phase == stdlib.Bound && runtimeRef != nil && !v.IsWhollyKnown() && !kind.HasLintRule(a.spec):
		d := diag.Errorf(ruleid.TypeMismatch, e.Range, "%s must be known before the run, but it reads %s", name,
			u.path(runtimeRef))
		if !contains(e.Range, runtimeRef.Range) {
			d = d.WithRelated(runtimeRef.Range, "it is read here")
		}
		u.report(d.WithFix("compute it from inputs and constants alone"))
	case !v.IsKnown():
	case v.IsNull():
		if a.spec.Required && a.spec.Type.Kind != types.KindAny && !a.spec.OneOrMany {
			u.report(diag.Errorf(ruleid.TypeMismatch, e.Range, "%s is required, so it cannot be null", name).
				WithFix("give it a value"))
		}
	case !a.isDefault:
		for _, found := range violations(a.spec, v) {
			d := diag.Errorf(ruleid.TypeMismatch, violationRange(e, found), "%s %s", name, found.Problem)
			u.report(d.WithFix("%s", found.Fix))
		}
	}
	return len(u.diags) == reported
}

// violations returns what is wrong with a value that is neither unknown nor null.
func violations(spec *stdlib.Attr, v cty.Value) []kind.Violation {
	var all []kind.Violation
	for _, check := range []kind.Validator{kind.ValidatorOf(spec), kind.ConstantValidatorOf(spec)} {
		if check != nil {
			all = append(all, check(v)...)
		}
	}
	if spec.OneOrMany || spec.Type.Kind == types.KindList {
		for i, element := range v.AsValueSlice() {
			if element.IsNull() {
				all = append(all, kind.Violation{
					Problem: "has a null element",
					Fix:     "remove it, or drop the nulls with compact(...)",
					Element: i + 1,
				})
			}
		}
	}
	return all
}

// violationRange returns the part of e that a violation is about.
func violationRange(e *ir.Expr, v kind.Violation) diag.Range {
	switch {
	case v.Key != "" || e.Op == ir.OpObject: // the key that is wrong may be ""
		return fieldOf(e, v.Key).Range
	case v.Element > 0 && e.Op == ir.OpTuple:
		return e.Args[v.Element-1].Range
	}
	return e.Range
}
