package lint

import (
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

var maybeMissing = &rule{
	id:       "maybe-missing",
	severity: diag.Error,
	doc:      "An unguarded read of a stage that may be skipped or may have failed.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			for _, use := range n.Uses() {
				p.reportMissingReads(use.Source, use.Attr, func() logic.Formula { return evaluated(p.given, n, use) })
			}
		}
		for _, s := range p.Scopes {
			if !s.IsTop() {
				continue
			}
			for _, output := range s.Plan.Outputs {
				src := facts.Source{Expr: output.Value, Scope: s}
				p.reportMissingReads(src, "", func() logic.Formula { return p.given.Ended(s) })
			}
		}
	},
}

// evaluated holds where the run evaluates one of a stage's expressions.
func evaluated(r *facts.Reasoner, n *facts.Node, use facts.Use) logic.Formula {
	if use.Attr == kind.AttrWhen {
		return r.WhenEvaluated(n)
	}
	if use.Scope == n.Scope || use.Attr == kind.AttrNeeds {
		return r.Reach(n)
	}
	ended := r.Ended(use.Scope)
	until := facts.Source{Expr: n.Attrs[kind.AttrUntil], Scope: use.Scope}
	switch {
	case until.Expr == nil:
	case use.Attr == facts.UseNext, use.Attr == kind.AttrStall:
		return r.And(ended, logic.Not(r.Truth(until)))
	case use.Attr == kind.AttrResult && !n.Flag(kind.AttrAllowFailure):
		return r.And(ended, r.Truth(until))
	}
	return ended
}

func (p *pass) reportMissingReads(src facts.Source, attr string, context func() logic.Formula) {
	for _, read := range p.given.MissingReads(src, context) {
		n := read.Stage
		name := string(n.Kind) + "." + n.Name
		how := "be skipped"
		at := n.Range
		why := "it is skipped unless all in its `after` are ok"
		switch {
		case !read.Skipped && n.Flag(kind.AttrAllowFailure):
			how = "have failed"
			at = n.Attrs[kind.AttrAllowFailure].Range
			why = "its failure is allowed here"
		case !read.Skipped && n.Traits.Checks():
			how, why = "not pass", "a check has an output only if it is ok"
		case n.Attrs[kind.AttrWhen] != nil:
			at = n.Attrs[kind.AttrWhen].Range
			why = "it is skipped if this is false"
		case len(n.Stage.After) > 0:
			at = n.Stage.After[0].Range
		}
		d := p.at(read.Read.Range, "%s may %s, and then has no `%s`", name, how, read.Read.Field).
			WithRelated(at, "%s", why).
			WithFix("wrap the read in try(..., fallback), test %s.ok first, or put %[1]s in the reader's `after`", name)
		if attr == kind.AttrRequire {
			// With the stage in its `after`, the gate would be skipped along with it.
			d = d.WithFix("test %s.ok first, as in %[1]s.ok && ..., so that the gate fails without it", name)
		}
		if attr == "" { // an output has no `after`
			d = d.WithFix("wrap the read in try(..., fallback), or test %s.ok first", name)
		}
		if read.Through != nil {
			d = d.WithRelated(read.Through.Range, "it is read here, through local.%s, with no guard", read.Through.Name)
		}
		p.report(d)
	}
}
