package render

import (
	"fmt"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
)

var notifierShape = shape{"»", `shape=box style="filled,dotted"`, "[", "]"}

// notifierNodes returns a node for each notify block. It has no edges, since it waits for the whole run.
func notifierNodes(notifiers []*ir.Notifier) []*node {
	nodes := make([]*node, len(notifiers))
	for i, n := range notifiers {
		nodes[i] = &node{
			id: fmt.Sprint("n", i), kind: "notify", name: safetext.Line(n.Name), shape: notifierShape, source: n.Range,
			path: ir.Address(n.Name),
			notes: []string{
				"$ " + truncate(strings.Join(n.Command, " "), noteWidth),
				"on " + truncate(strings.Join(n.On, ", "), noteWidth),
			},
		}
	}
	return nodes
}
