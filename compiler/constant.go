package compiler

import (
	"errors"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
)

// A constEvaluator computes values at compile time, from literals and the locals
// that have been checked so far.
type constEvaluator struct{ *unit }

// evaluate computes the constant parts of an expression; the rest are unknown.
// It reports an error, since the expression would then fail in every run.
func (c constEvaluator) evaluate(e *ir.Expr) (v cty.Value, valid bool) {
	v, err := e.Eval(c)
	if err == nil {
		return v, true
	}
	at := e.Range
	if placed, ok := errors.AsType[*ir.EvalError](err); ok && placed.Range != (diag.Range{}) {
		at = placed.Range
	}
	c.report(diag.Errorf(ruleid.TypeMismatch, at, "%v", err).
		WithFix("this is computed from constants, so it would fail in every run"))
	return cty.DynamicVal, false
}

// Lookup makes c an [ir.Env] in which only constant locals are known.
func (c constEvaluator) Lookup(ref *ir.Expr) (cty.Value, error) {
	if ref.Op == ir.OpLocal {
		if a := c.localAttr(ref); a.progress == checked {
			return a.value, nil
		}
	}
	return cty.DynamicVal, nil
}

// fold records that e is replaced by its value. The IR will then not show that the
// locals in e are read, so fold silences lint's `unused` warning for them.
func (c constEvaluator) fold(e *ir.Expr) {
	e.Walk(func(part *ir.Expr) bool {
		if part.Op != ir.OpLocal {
			return true
		}
		if a := c.localAttr(part); !a.folded {
			a.folded = true
			c.loader.silenced = append(c.loader.silenced, ir.Silence{Rule: "unused", Range: a.at})
			c.fold(a.checked.Expr)
		}
		return false
	})
}

// text returns a string that is written out, here or in a local.
func (c constEvaluator) text(e *ir.Expr) (string, bool) {
	if e.Op == ir.OpLocal {
		v, _ := c.Lookup(e)
		if !v.IsKnown() {
			return "", false
		}
		e = constant(v, e.Range)
	}
	return values.Text(e.Value)
}

// constant returns a checked attribute's value, if it is set and valid.
func (b *block) constant(name string) (cty.Value, bool) {
	a := b.attr(name)
	if a == nil || a.progress != checked || !a.value.IsWhollyKnown() || a.value.IsNull() {
		return cty.NilVal, false
	}
	return a.value, true
}

func (b *block) text(name string) string {
	if v, ok := b.constant(name); ok {
		return v.AsString()
	}
	return ""
}

func (b *block) texts(name string) []string {
	var texts []string
	if v, ok := b.constant(name); ok {
		for _, element := range v.AsValueSlice() {
			texts = append(texts, element.AsString())
		}
	}
	return texts
}
