package compiler

import (
	"cmp"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// reads sums up what an expression depends on, through locals too.
type reads struct {
	runtimeRef *ir.Expr // a reference that has no value before the run, if there is one
	broken     bool     // an error in it has been reported
	nullable   bool     // its value may be null
}

func (u *unit) localAttr(ref *ir.Expr) *attr {
	return u.scopeNamed(ref.Scope).locals[ref.Name].local
}

func (u *unit) readsOf(e *ir.Expr) reads {
	r := reads{nullable: u.nullable(e)}
	e.Walk(func(part *ir.Expr) bool {
		var more reads
		switch part.Op {
		case ir.OpBad:
			more.broken = true
		case ir.OpStage, ir.OpState, ir.OpRound, ir.OpRunID, ir.OpRunModels:
			more.runtimeRef = part
		case ir.OpLocal:
			more = u.localAttr(part).reads
		case ir.OpEachKey, ir.OpEachValue:
			if over := u.stages[part.Scope].stage.attr(kind.AttrOver); over != nil {
				more = over.reads
			}
		}
		r.runtimeRef = cmp.Or(r.runtimeRef, more.runtimeRef)
		r.broken = r.broken || more.broken
		return true
	})
	return r
}

// nullable reports whether a checked expression may return null.
func (u *unit) nullable(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpConst:
		return e.Value.IsNull()
	case ir.OpInput:
		fallback := u.inputs[e.Name].checked.Default
		return fallback != nil && u.nullable(fallback)
	case ir.OpLocal:
		return u.localAttr(e).reads.nullable
	case ir.OpStage:
		field := u.stages[e.Name].definition().Field(e.Field)
		return kind.IsNullable(field) || field.Type == nil && field.Name == kind.FieldResult
	case ir.OpConvert:
		return u.nullable(e.Args[0])
	case ir.OpCond:
		return u.nullable(e.Args[1]) || u.nullable(e.Args[2])
	case ir.OpState, ir.OpEachValue, ir.OpVar, ir.OpAttr, ir.OpIndex, ir.OpCall, ir.OpTry:
		return true
	}
	return false
}
