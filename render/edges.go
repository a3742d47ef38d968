package render

import (
	"math/big"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// An edge says that one stage waits for another.
type edge struct {
	from, to   *node
	conditions []string
	reviews    bool // `to` is a review of `from`
	onBreach   bool // it lies on the path that breaks an invariant
}

func (e *edge) label() string {
	if e.reviews {
		return strings.Join(append([]string{"reviewed by"}, e.conditions...), ", ")
	}
	return strings.Join(e.conditions, ", ")
}

// edge returns the edge between two nodes, adding it if there is none.
func (d *diagram) edge(from, to *node) *edge {
	if i := slices.IndexFunc(to.incoming, func(e *edge) bool { return e.from == from }); i >= 0 {
		return to.incoming[i]
	}
	e := &edge{from: from, to: to}
	d.edges = append(d.edges, e)
	to.incoming = append(to.incoming, e)
	return e
}

// connect adds the edges into a block's nodes. It leaves out an edge that others imply (a
// transitive reduction), unless the edge shows more than order: who is reviewed, or that a
// verdict must be yes where no chain of `after` already shows that.
func (d *diagram) connect(nodes []*node, path, top ir.Address) {
	position := make(map[string]int, len(nodes))
	earlier := make([]big.Int, len(nodes))
	required := make([]big.Int, len(nodes))
	for i, n := range nodes {
		s := n.stage
		position[s.Name] = i
		for _, name := range s.Needs {
			earlier[i].Or(&earlier[i], &earlier[position[name]])
		}
		for _, ref := range s.After {
			if j, sibling := position[ref.Name]; sibling {
				required[i].Or(&required[i], &required[j])
			}
		}
		for _, name := range s.Needs {
			if j := position[name]; earlier[i].Bit(j) == 0 {
				d.edge(nodes[j], n)
				earlier[i].SetBit(&earlier[i], j, 1)
			}
		}
		for _, ref := range s.After {
			j, sibling := position[ref.Name]
			if sibling && required[i].Bit(j) == 1 {
				continue
			}
			if sibling {
				required[i].SetBit(&required[i], j, 1)
			}
			if other := d.visible(ref.Name, path, top); other != nil && maySayNo(other.stage) {
				e := d.edge(other, n)
				e.conditions = append(e.conditions, "if ok")
			}
		}
		for _, ref := range s.Of {
			if other := d.visible(ref.Name, path, top); other != nil {
				d.edge(other, n).reviews = true
			}
		}
		for _, ref := range s.Uses {
			if other := d.visible(ref.Name, path, top); other != nil {
				d.edge(other, n)
			}
		}
		for _, e := range n.incoming {
			if kind.Of(e.from.stage.Kind).Background && !kind.Of(s.Kind).CleansUp {
				e.conditions = append(e.conditions, "used by")
			}
		}
		for _, ref := range s.Undoes {
			e := d.edge(nodes[position[ref.Name]], n)
			e.conditions = append(e.conditions, "undone by")
		}
		showWhen(n)
	}
}

// visible returns the stage that a name means in the block at path.
func (d *diagram) visible(name string, path, top ir.Address) *node {
	for {
		if n := d.byPath[path.Child(name)]; n != nil || path == top {
			return n
		}
		path = path[:max(strings.LastIndexByte(string(path), '.'), 0)]
	}
}

func maySayNo(s *ir.Stage) bool {
	return kind.Of(s.Kind).GivesVerdict() || s.Flag(kind.AttrAllowFailure)
}

// showWhen puts a stage's condition on the edge from a stage that it reads, or
// else on any edge into it, or else on the stage.
func showWhen(n *node) {
	when := n.stage.Attrs[kind.AttrWhen]
	if when == nil {
		return
	}
	text := "if " + truncate(when.String(), noteWidth)
	if len(n.incoming) == 0 {
		n.notes = append(n.notes, text)
		return
	}
	labelled := n.incoming[0]
	when.Walk(func(e *ir.Expr) bool {
		i := slices.IndexFunc(n.incoming, func(in *edge) bool { return in.from.stage.Name == e.Name })
		if e.Op == ir.OpStage && i >= 0 {
			labelled = n.incoming[i]
		}
		return true
	})
	labelled.conditions = append(labelled.conditions, text)
}
