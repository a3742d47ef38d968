package lint

import (
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

// unknownCause explains an attribute whose value is not known yet.
func (p *pass) unknownCause(n *facts.Node, attr string) (cause facts.UnknownCause, unknown bool) {
	value, err := n.Scope.Eval(n.Attrs[attr])
	if err != nil || value.IsWhollyKnown() || n.InEmptyFanout() {
		return cause, false
	}
	cause = p.UnknownCause(facts.Source{Expr: n.Attrs[attr], Scope: n.Scope})
	return cause, !cause.Broken
}

// knownOnlyAtRunTime reports whether an attribute stays unknown whatever inputs are given.
func (p *pass) knownOnlyAtRunTime(n *facts.Node, attr string) (facts.UnknownCause, bool) {
	cause, unknown := p.unknownCause(n, attr)
	return cause, unknown && cause.Input == nil
}

// withCause adds a note that names the reference that makes a value unknown.
func withCause(d diag.Diagnostic, cause facts.UnknownCause) diag.Diagnostic {
	ref := cause.Result
	switch {
	case ref.Expr == nil || ref.Expr.Range == d.Range && !ref.Scope.Folded:
		return d
	case ref.Scope.Folded && ref.Scope.Owner.Items > 0:
		return d.WithRelated(ref.Scope.Owner.Range,
			"the plan is too large to check each of this fanout's %d items by itself", ref.Scope.Owner.Items)
	case ref.Expr.Op == ir.OpStage:
		return d.WithRelated(ref.Expr.Range, "it depends on %s.%s", ref.Scope.Resolve(ref.Expr).Stage, ref.Expr.Field)
	}
	return d.WithRelated(ref.Expr.Range, "it depends on %s", ref.Expr)
}

// mayRun reports whether a stage can start with the inputs that a run would have.
func (p *pass) mayRun(n *facts.Node) bool { return p.bound.Reach(n) != logic.False }
