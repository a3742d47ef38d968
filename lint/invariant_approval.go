package lint

import (
	"slices"

	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

// approvalWarning returns a test that warns if the invariant holds for a subject only
// through a pause that every answer passes.
func (t *invariantCheck) approvalWarning(objects facts.Set, search *facts.Search) func(*facts.Node) {
	alwaysYes := t.scope.Select(func(n *facts.Node) bool { return n.Traits.AsksPerson && !n.MaySayNo() && objects.Has(n) })
	if len(alwaysYes) == 0 {
		return func(*facts.Node) {}
	}
	without := t.given.Search(t.Invariant, t.scope, objects.Minus(alwaysYes))
	return func(n *facts.Node) {
		pauses := slices.Collect(t.LatestFirst(n.Start().Past.Intersect(alwaysYes)))
		if len(pauses) == 0 || search.Before(n).Answer == facts.Refused || without.Before(n).Answer != facts.Refused {
			return
		}
		d := t.at(pauses[0].Range, "invariant %q counts %s, which cannot say no: any answer passes", t.Name, pauses[0]).
			WithFix("ask for the approval in a pause without an `answer` type, and take any text from its `comment`").
			WithRelated(t.Range, "the rule is `%s`", t.Invariant)
		d.Severity = diag.Warning
		t.report(d)
	}
}
