package lint

import (
	"math"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var unbounded = &rule{
	id:       "unbounded",
	severity: diag.Error,
	doc:      "A loop without `max`, or a fanout over the run's own data without `max_items`.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			switch {
			case n.IsLoop() && n.Attr(kind.AttrMax).IsNull():
				p.report(p.at(n.Range, "%s has no `max`, so it could repeat for ever", n).
					WithFix("set `max` to the most rounds that are worth paying for"))
			case lacksMaxItems(n):
				if cause, ok := p.knownOnlyAtRunTime(n, kind.AttrOver); ok {
					d := p.at(n.Range, "%s has no `max_items`, and only the run can tell how long `over` is", n)
					p.report(withCause(d, cause).
						WithFix("set `max_items`; with more than that, the fanout fails before any item starts"))
				}
			}
			if n.AwaitsPlan() {
				p.checkLimitsAreKnown(n)
			}
			for _, attr := range counts(n) {
				p.checkCount(n, attr)
			}
		}
	},
}

func lacksMaxItems(n *facts.Node) bool {
	return n.IsFanout() && n.Items < 0 && n.Attr(kind.AttrMaxItems).IsNull() && math.IsInf(n.ItemsByType(), 1)
}

// counts returns the attributes that bound how often a stage does its work.
func counts(n *facts.Node) []string {
	switch {
	case n.IsLoop():
		return []string{kind.AttrMax}
	case n.IsFanout():
		return []string{kind.AttrMaxItems}
	case n.Traits.CallsModel:
		return []string{kind.AttrAttempts}
	}
	return nil
}

func (p *pass) checkCount(n *facts.Node, attr string) {
	e := n.Attrs[attr]
	value, err := n.Scope.Eval(e)
	if cause, ok := p.knownOnlyAtRunTime(n, attr); ok {
		d := p.at(e.Range, "the `%s` of %s is not known until the run, so it bounds nothing", attr, n)
		p.report(withCause(d, cause).WithFix("use a number, or an input that has a default"))
	} else if err != nil {
		p.report(p.at(e.Range, "the `%s` of %s has no value: %v", attr, n, err))
	} else if count, ok := facts.Number(value); ok && (count < 1 || count != math.Trunc(count)) && p.mayRun(n) {
		p.report(p.at(e.Range, "the `%s` of %s is %g", attr, n, count).WithFix("make it a whole number from 1"))
	}
}

// checkLimitsAreKnown reports a limit that a caller has made depend on the run.
func (p *pass) checkLimitsAreKnown(call *facts.Node) {
	exprs := []*ir.Expr{call.Attrs[kind.AttrWrites], call.Attrs[kind.AttrCommands]}
	if call.Budget != nil {
		exprs = append(exprs, call.Budget.Calls)
	}
	for _, e := range exprs {
		if call.Scope.Value(e).IsWhollyKnown() || call.InEmptyFanout() {
			continue
		}
		if cause := p.UnknownCause(facts.Source{Expr: e, Scope: call.Scope}); cause.Input == nil && !cause.Broken {
			d := p.at(e.Range, "this limit of %s is not known until the run, so it bounds nothing", call)
			p.report(withCause(d, cause).WithFix("compute it from inputs and constants alone"))
		}
	}
}
