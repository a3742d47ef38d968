package compiler

import (
	"dzplan/compiler/ir"
	"dzplan/internal/values"
)

// maxExpansion limits the nodes that templatefile may copy into one plan. A
// template that reads a variable twice doubles it, and such calls can nest.
const maxExpansion = 1 << 20

// An expander puts the arguments of templatefile calls into their templates.
type expander struct {
	nodes int // copied so far, in the whole plan
}

func (x *expander) overLimit() bool { return x.nodes > maxExpansion }

// substitute returns e with each variable replaced by its expression.
func (x *expander) substitute(e *ir.Expr, bound map[string]*ir.Expr) *ir.Expr {
	if value := bound[e.Name]; e.Op == ir.OpVar && value != nil {
		value.Walk(func(part *ir.Expr) bool {
			text, _ := values.Text(part.Value)
			x.nodes += 1 + len(text)/64
			return !x.overLimit()
		})
		return value
	}
	out := withoutArgs(e)
	for _, arg := range e.Args {
		out.Args = append(out.Args, x.substitute(arg, bound))
	}
	if out.Op == ir.OpTemplate && !x.overLimit() {
		return normalizeTemplate(out)
	}
	return out
}
