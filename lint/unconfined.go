package lint

import (
	"slices"

	"dzplan/internal/kind"
	"dzplan/lint/internal/facts"
)

// unconfined returns the names of those of the nodes that may run a model's commands or code
// outside a sandbox. Lint reasons about stages, and cannot see what such a shell does.
func (p *pass) unconfined(nodes []*facts.Node) []string {
	var names []string
	for _, n := range nodes {
		if (n.Traits.Confined() || n.AwaitsPlan()) && !n.Flag(kind.AttrIsolated) && n.Confinement(p.options.Sandbox) == nil {
			names = append(names, n.QualifiedName())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unconfinedAuthors returns the agents that could have a model of another family do their work.
func (p *pass) unconfinedAuthors() []string {
	return p.unconfined(slices.DeleteFunc(slices.Clone(p.Nodes), func(n *facts.Node) bool { return !n.Traits.Authors() }))
}
