package reads

import (
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// Output returns a function that reports whether a plan may read the stdout or stderr of an instance.
// It takes stages of one name in different plans for the same.
func Output(plan *ir.Plan) func(stage ir.Address, field string) bool {
	type stageField struct{ name, field string }
	read := map[stageField]bool{}
	note := func(e *ir.Expr) bool {
		switch {
		case e.Op != ir.OpStage:
		case e.Field == kind.FieldStdout, e.Field == kind.FieldOutput:
			read[stageField{e.Name, kind.FieldStdout}] = true
		case e.Field == kind.FieldStderr:
			read[stageField{e.Name, kind.FieldStderr}] = true
		}
		return true
	}
	add := func(plan *ir.Plan) {
		for _, e := range expressions(plan) {
			e.Walk(note)
		}
	}
	add(plan)
	plan.Body.Walk(func(s *ir.Stage) {
		if s.Callee != nil {
			add(s.Callee)
		}
	})
	return func(stage ir.Address, field string) bool {
		name := stage[strings.LastIndexByte(string(stage), '.')+1:]
		return read[stageField{string(name), field}]
	}
}
