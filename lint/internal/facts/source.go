package facts

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// A Source is an expression and the scope in which it is evaluated.
type Source struct {
	Expr  *ir.Expr
	Scope *Scope
}

// A Use is an expression that a stage evaluates, and the attribute that holds it.
type Use struct {
	Source
	Attr string // an attribute's name, or one of the constants below
}

// The uses that are not attributes of the stage.
const (
	UseInitial = "initial" // of a state
	UseNext    = "next"    // of a state
	UseBudget  = "budget"
)

// Uses returns every expression of the stage itself, in a fixed order. One that
// is evaluated inside a container appears once for each of its bodies.
func (n *Node) Uses() []Use {
	var uses []Use
	add := func(attr string, e *ir.Expr, inside bool) {
		if e != nil && !inside {
			uses = append(uses, Use{Source{e, n.Scope}, attr})
		} else if e != nil {
			for _, body := range n.Bodies {
				uses = append(uses, Use{Source{e, body}, attr})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		attr := n.Definition().Attr(name)
		add(name, n.Attrs[name], attr != nil && (attr.Phase == kind.Inside || attr.Phase == kind.ForEachItem))
	}
	for _, state := range n.States {
		add(UseInitial, state.Initial, false)
		add(UseNext, state.Next, true)
	}
	if b := n.Budget; b != nil {
		for _, e := range []*ir.Expr{b.Calls, b.USD, b.Tokens, b.Time} {
			add(UseBudget, e, false)
		}
	}
	return uses
}
