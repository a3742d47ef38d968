package lint

import (
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

var staleEvidence = &rule{
	id:       "stale-evidence",
	severity: diag.Error,
	doc:      "A gate or `until` that requires a verdict after which a writer may have run.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			if e := n.Attrs[kind.AttrRequire]; n.Traits.Asserts && e != nil {
				p.checkFresh(n, facts.Source{Expr: e, Scope: n.Scope}, n.Start(), p.given.Reach(n))
			}
			if e := n.Attrs[kind.AttrUntil]; e != nil && len(n.Bodies) > 0 {
				body := n.Bodies[0]
				p.checkFresh(n, facts.Source{Expr: e, Scope: body}, body.End(), p.given.Ended(body))
			}
		}
	},
}

func (p *pass) checkFresh(n *facts.Node, condition facts.Source, now facts.Moment, context logic.Formula) {
	r := p.given
	if p.has(condition.Expr.Range) {
		return
	}
	for _, on := range r.VerdictReads(condition) {
		for write := range r.InterveningWrites(on.Verdict, now, on.Verdict.Covers()) {
			stale := r.And(context, write.Ran, r.TrueBecauseOf(r.Truth(condition), on))
			if stale == logic.False || r.DependsOnError(stale) {
				continue
			}
			harmless := r.SavesReport(write.Writer) || r.LandsOnlyWhatWasShown(write.Writer, on.Verdict)
			if harmless || r.Proves(stale, r.Superseded(on.Verdict, write.Writer, condition, now)) {
				continue
			}
			p.report(p.at(condition.Expr.Range, "%s relies on %s, but %s may change what that covers afterwards", n,
				on.Verdict, write.Writer).
				WithRelated(on.Verdict.Range, "the verdict is given here").
				WithRelated(write.Writer.Range, "and this may write after it").
				WithFix("move %s before %s; if it only repairs what %[2]s rejects, give it `when = !%s.%s.ok` in place of `after`",
					write.Writer, on.Verdict, on.Verdict.Kind, on.Verdict.Name))
			return
		}
	}
}
