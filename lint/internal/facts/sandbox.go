package facts

import (
	"slices"

	"dzplan/compiler/ir"
)

// Confinement returns the node's sandbox, or nil if it has none. Forced is `run --sandbox`.
func (n *Node) Confinement(forced bool) *ir.Sandbox {
	var path []*ir.Stage
	for at := n; at != nil; at = at.Scope.Owner {
		path = append(path, at.Stage)
	}
	slices.Reverse(path)
	return n.Scope.Graph.Program.SandboxOf(path, forced)
}
