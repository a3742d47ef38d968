package view

import (
	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// A patchID tells a workspace's patch from those that it made before a redo.
type patchID struct {
	workspace ir.Address
	tree      effect.Tree
}

func idOf(p history.Patch) patchID { return patchID{p.Workspace, p.Tree} }

// appliedPatches returns the patches that an apply has landed, and those that their workspaces began from.
func appliedPatches(h *history.History) map[patchID]bool {
	applied := map[patchID]bool{}
	var add func([]history.Patch)
	add = func(patches []history.Patch) {
		for _, p := range patches {
			if applied[idOf(p)] {
				continue
			}
			applied[idOf(p)] = true
			if in := h.Instances[p.Workspace]; in != nil && in.Forked != nil {
				add(in.Forked.From)
			}
		}
	}
	for _, in := range h.Order {
		if in.Ended != nil && in.Ended.Applied != nil && in.Ended.State == history.OK {
			add(in.Ended.Applied.Patches)
		}
	}
	return applied
}
