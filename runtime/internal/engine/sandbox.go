package engine

import (
	"slices"

	"dzplan/compiler/ir"
)

// sandbox returns what confines the task's processes, or nil. Those of the run itself are the checks of backends.
func (t *task) sandbox() *ir.Sandbox {
	if t.stage == nil {
		return t.engine.preflight.sandbox
	}
	path := []*ir.Stage{t.stage}
	for owner := t.frame.owner; owner != nil; owner = owner.frame.owner {
		path = append(path, owner.stage)
	}
	slices.Reverse(path)
	return t.engine.program.SandboxOf(path, t.engine.history.Settings.Sandbox)
}
