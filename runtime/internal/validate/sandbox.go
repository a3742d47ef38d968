package validate

import (
	"errors"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

// Sandbox refuses a program that confines a stage if check fails, and points at that stage.
func Sandbox(p *ir.Program, forced bool, check func() error) error {
	var confined *ir.Stage
	p.Plan.Body.WalkPaths(func(path []*ir.Stage) {
		if confined == nil && p.SandboxOf(path, forced) != nil {
			confined = path[len(path)-1]
		}
	})
	if confined == nil {
		return nil
	}
	err := check()
	if failure, ok := errors.AsType[*run.Failure](err); ok && failure.Reason == run.SandboxUnavailable {
		failure.Range = confined.Range
	}
	return err
}
