package compiler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// A lowerer builds the IR of a plan that has been checked.
type lowerer struct{ *unit }

// lower puts the checked parts together, each list in an order that does not
// depend on how the file was laid out.
func (l lowerer) lower(invariants []*ir.Invariant) *ir.Plan {
	p := &ir.Plan{Body: l.lowerScope(l.root), Invariants: invariants, Range: l.start()}
	if l.header != nil {
		p.Name = l.header.name
		p.Description = l.header.text("description")
		p.Budget = lowerBudget(l.header)
		p.Sandbox = lowerSandbox(l.header)
	}
	for _, name := range slices.Sorted(maps.Keys(l.inputs)) {
		p.Inputs = append(p.Inputs, l.inputs[name].checked)
	}
	for _, b := range slices.SortedFunc(slices.Values(l.outputs), byName) {
		p.Outputs = append(p.Outputs, &ir.Binding{
			Name: b.name, Description: b.text("description"), Value: b.expr("value"), Range: b.at,
		})
	}
	return p
}

// expr returns a required attribute, or OpBad if it is missing.
func (b *block) expr(name string) *ir.Expr {
	if a := b.attr(name); a != nil {
		return a.checked.Expr
	}
	return bad(b.at)
}

func (l lowerer) lowerScope(s *scope) *ir.Block {
	out := &ir.Block{}
	for _, n := range s.nodes {
		if n.local != nil {
			out.Locals = append(out.Locals, &ir.Binding{Name: n.name, Value: n.local.checked.Expr, Range: n.at})
		} else {
			out.Stages = append(out.Stages, l.lowerStage(n))
		}
	}
	slices.SortFunc(out.Locals, func(a, b *ir.Binding) int { return cmp.Compare(a.Name, b.Name) })
	return out
}

func (l lowerer) lowerStage(n *node) *ir.Stage {
	b := n.stage
	s := &ir.Stage{
		Kind: n.definition().Kind, Name: n.name, Attrs: map[string]*ir.Expr{},
		After: b.refs(kind.AttrAfter), WaitFor: b.refs(kind.AttrWaitFor), Of: b.refs(kind.AttrOf), Needs: n.needs,
		Uses: b.refs(kind.AttrUses), Undoes: b.refs(kind.AttrUndoes),
		Type: n.declared, Budget: lowerBudget(b), Sandbox: lowerSandbox(b), Range: n.at,
	}
	for i := range b.spec.Attrs {
		if e := l.lowerAttr(b, &b.spec.Attrs[i]); e != nil {
			s.Attrs[b.spec.Attrs[i].Name] = e
		}
	}
	if n.writesPlan {
		s.WritesPlan = true
		s.Type = nil // the reply is the plan's text, and not JSON
	}
	switch {
	case n.inner != nil:
		s.Body = l.lowerScope(n.inner)
		for _, st := range n.inner.sortedStates() {
			s.States = append(s.States, &ir.State{
				Name: st.name, Initial: st.expr("initial"), Next: st.expr("next"), Range: st.at,
			})
		}
	case n.callee != nil:
		s.Callee = n.callee.plan
	case n.traits().Body == kind.Callee:
		s.Callee = &ir.Plan{Body: &ir.Block{}} // of a Partial program, or until a planner has written one
	}
	return s
}

func (b *block) refs(name string) []ir.Ref {
	if a := b.attr(name); a != nil {
		return a.refs
	}
	return nil
}

// lowerAttr returns a stage's attribute with its default filled in, or nil if
// it has neither. An optional attribute that is null counts as not set.
func (l lowerer) lowerAttr(b *block, spec *stdlib.Attr) *ir.Expr {
	a := b.attr(spec.Name)
	hasDefault := spec.Default != cty.NilVal
	switch {
	case spec.Form == stdlib.Stages || spec.Form == stdlib.TypeExpr:
		return nil
	case spec.Required, a != nil && spec.Phase == stdlib.Inside && spec.Name == kind.AttrResult:
		return b.expr(spec.Name)
	case hasDefault && a == nil:
		return literal(b.defaultOf(spec), diag.Range{})
	case hasDefault:
		return l.orDefault(a.checked.Expr, spec.Default)
	case a == nil || isNull(a.checked.Expr):
		return nil
	}
	return a.checked.Expr
}

func isNull(e *ir.Expr) bool { return e.Op == ir.OpConst && e.Value.IsNull() }

// orDefault returns an expression that returns fallback where e gives null.
func (u *unit) orDefault(e *ir.Expr, fallback cty.Value) *ir.Expr {
	switch {
	case fallback.IsNull() || !u.nullable(e):
		return e
	case isNull(e):
		return defaultExpr(fallback)
	}
	return unlessNull(e, defaultExpr(fallback), e)
}

// defaultExpr is like literal, but adds a conversion if the value contains a set,
// for which there is no literal.
func defaultExpr(v cty.Value) *ir.Expr {
	e := literal(v, diag.Range{})
	if t := values.Of(v); containsKind(t, types.KindSet) {
		return &ir.Expr{Op: ir.OpConvert, Type: t, Args: []*ir.Expr{e}}
	}
	return e
}

func lowerBudget(container *block) *ir.Budget {
	b := container.first("budget")
	if b == nil {
		return nil
	}
	limit := func(name string) *ir.Expr {
		if a := b.attr(name); a != nil && !isNull(a.checked.Expr) {
			return a.checked.Expr
		}
		return nil
	}
	return &ir.Budget{
		Calls: limit("calls"), USD: limit("usd"), Tokens: limit("tokens"), Time: limit("time"), Range: b.at,
	}
}
