package compiler

import (
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// validate checks what a type cannot say: that an attribute is known as early
// as it must be, and that the constant parts of its value make sense.
func (c *checker) validate(a *attr, e *ir.Expr) bool {
	reported := len(c.diags)
	v, name := a.value, a.spec.Name
	switch {
	case a.spec.Phase == stdlib.Constant && !v.IsWhollyKnown():
		if !a.reads.broken {
			c.report(diag.Errorf(ruleid.TypeMismatch, e.Range, "%s must be a constant", name).WithFix("it is needed at compile time, so it cannot read inputs or stages"))
		}
		return false
	case a.spec.Phase == stdlib.Bound && a.reads.runtimeRef != nil && !v.IsWhollyKnown() && !boundByLint(name):
		d := diag.Errorf(ruleid.TypeMismatch, e.Range, "%s must be known before the run, but it reads %s", name, c.path(a.reads.runtimeRef))
		if !contains(e.Range, a.reads.runtimeRef.Range) {
			d = d.WithRelated(a.reads.runtimeRef.Range, "it is read here")
		}
		c.report(d.WithFix("compute it from inputs and constants alone"))
	case !v.IsKnown():
	case v.IsNull():
		if a.spec.Required && a.spec.Type.Kind != types.KindAny && !a.spec.OneOrMany {
			c.report(diag.Errorf(ruleid.TypeMismatch, e.Range, "%s is required, so it cannot be null", name).WithFix("give it a value"))
		}
	case a.spec.Doc != "": // a local may have an attribute's name, but has no rules
		c.validateValue(a.spec, v, e)
	}
	return len(c.diags) == reported
}

// boundByLint reports whether lint has a rule of its own for an attribute that
// is known too late: dynamic-model or unbounded.
func boundByLint(name string) bool { return name == "model" || name == "max" || name == "max_items" }

func (c *checker) validateValue(spec *stdlib.Attr, v cty.Value, e *ir.Expr) {
	refuse := func(at diag.Range, fix, format string, args ...any) {
		c.report(diag.Errorf(ruleid.TypeMismatch, at, "%s %s", spec.Name, fmt.Sprintf(format, args...)).WithFix("%s", fix))
	}
	if check := kind.ValidatorOf(spec); check != nil {
		for _, f := range check(v) {
			at := e.Range
			switch {
			case f.Key != "":
				at = fieldOf(e, f.Key).Range
			case f.Element > 0 && e.Op == ir.OpTuple:
				at = e.Args[f.Element-1].Range
			}
			refuse(at, f.Fix, "%s", f.Problem)
		}
	}
	// The rest are faults only in a constant: a run can make sense of them, or has a reason of its own to fail with.
	switch {
	case spec.Name == "price":
		if v.IsWhollyKnown() && (!isAmount(v.GetAttr("input")) || !isAmount(v.GetAttr("output"))) {
			refuse(e.Range, "write US dollars per million tokens", "must have an input and an output of zero or more")
		}
	case spec.Name == "stop" || spec.Name == "source" || spec.Name == "family":
		if v.AsString() == "" {
			refuse(e.Range, "give it a value, or remove it", "is empty")
		}
	case spec.Name == "max_items":
		if n, _ := values.Int(v); n > limits.Items {
			refuse(e.Range, "work through the items in batches", "is over the limit of 100,000 items in a fanout")
		}
	case spec.Name == "over":
		if v.CanIterateElements() && v.LengthInt() > limits.Items {
			refuse(e.Range, "work through the items in batches", "has more than the limit of 100,000 items in a fanout")
		}
	case spec.Name == "attach" && values.IsMapping(v):
		for _, name := range values.Keys(v) {
			if strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/\\\x00") {
				refuse(fieldOf(e, name).Range, `write a plain file name, such as "notes.md"`, "cannot have the name %q", name)
			}
		}
	case spec.OneOrMany || spec.Type.Kind == types.KindList:
		if v.LengthInt() == 0 && (spec.Name == "command" && !spec.Required || spec.Name == "model" || spec.Name == "files") {
			refuse(e.Range, "list at least one", "is empty")
		}
		for i, element := range v.AsValueSlice() {
			at := e.Range
			if e.Op == ir.OpTuple {
				at = e.Args[i].Range
			}
			if element.IsNull() {
				refuse(at, "remove it, or drop the nulls with compact(...)", "has a null element")
			}
		}
	}
}

func isAmount(v cty.Value) bool { return !v.IsNull() && v.AsBigFloat().Sign() >= 0 }
