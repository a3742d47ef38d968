package temporal

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

// refuseHooks refuses a plan that asks for commit hooks, since a worker's checkout has none.
func refuseHooks(program *ir.Program) (err error) {
	program.Plan.Body.Walk(func(s *ir.Stage) {
		if err == nil && s.Flag(kind.AttrHooks) {
			err = run.Failf(run.BadUsage, "%s.%s has `hooks = true`, but your hooks do not travel to the workers; "+
				"remove it, and run their commands in a check", s.Kind, s.Name)
		}
	})
	return err
}
