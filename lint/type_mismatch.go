package lint

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

// The compiler reports most type mismatches. This rule checks the values that depend on inputs
// or items, which a run would otherwise find only after it has spent money.
var typeMismatch = &rule{
	id:       ruleid.TypeMismatch,
	severity: diag.Error,
	doc:      "An operand, template or input of the wrong type, or a value that its attribute cannot have.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			attrs := n.Definition().Attrs
			for i := range attrs {
				// The rule unbounded checks the counts that bound the work.
				if attr := &attrs[i]; n.Attrs[attr.Name] != nil && !slices.Contains(counts(n), attr.Name) {
					p.checkValue(n, attr)
				}
			}
		}
	},
}

func (p *pass) checkValue(n *facts.Node, attr *kind.Attr) {
	e := n.Attrs[attr.Name]
	check := kind.ValidatorOf(attr)
	if check == nil || e.Op == ir.OpConst { // the compiler has tested a constant
		return
	}
	value := n.Attr(attr.Name)
	if !value.IsKnown() || value.IsNull() {
		return
	}
	value, err := values.Convert(value, attr.Type)
	if err != nil {
		return
	}
	for _, f := range check(value) {
		at := e.Range
		if f.Element > 0 && e.Op == ir.OpTuple {
			at = e.Args[f.Element-1].Range
		}
		if p.mayRun(n) && !n.InEmptyFanout() {
			p.report(p.at(at, "the `%s` of %s %s", attr.Name, n, f.Problem).WithFix("%s", f.Fix))
		}
	}
}
