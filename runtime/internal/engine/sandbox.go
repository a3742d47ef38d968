package engine

import (
	"slices"

	"dzplan/compiler/ir"
)

// sandbox returns what confines the task's processes, or nil.
func (t *task) sandbox() *ir.Sandbox {
	if t.stage == nil {
		return nil
	}
	path := []*ir.Stage{t.stage}
	for owner := t.frame.owner; owner != nil; owner = owner.frame.owner {
		path = append(path, owner.stage)
	}
	slices.Reverse(path)
	return t.engine.program.SandboxOf(path, t.engine.history.Settings.Sandbox)
}
