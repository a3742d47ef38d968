package lint

// A generated plan is admitted only if the whole program keeps its invariants with that plan in
// place. That settles `every`, `no` and `independent of`, of which the run also enforces the
// first and last. But two plans can each keep `at most` or `beside` and break it together,
// so for those a call counts here as the worst plan that its limits allow.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/internal/subset"
	"dzplan/lint/internal/facts"
)

// callsThatMayHold returns the calls whose generated plan may have a stage that a selector picks.
func (t *invariantCheck) callsThatMayHold(selector ir.Selector) facts.Set {
	calls := t.scope.Select((*facts.Node).AwaitsPlan)
	if len(calls) == 0 {
		return nil
	}
	picked := t.pick(selector, false)
	return t.scope.Select(func(call *facts.Node) bool {
		if !calls.Has(call) {
			return false
		}
		tags := slices.Concat(call.SelectorTraits(t.scope).Inherited, call.Tags())
		countsOnce := t.Form != ir.FormAfter && t.Form != ir.FormIndependent
		for n := call; countsOnce && n != t.scope.Owner; n = n.Scope.Owner {
			if picked.Has(n) {
				tags = nil // see pickOutermost
			}
		}
		return slices.ContainsFunc(kind.All(), func(d *kind.Definition) bool { return t.mayHold(call, d, selector, tags) })
	})
}

// mayHold reports whether a call's limits allow a stage of one kind that a selector picks.
func (t *invariantCheck) mayHold(call *facts.Node, d *kind.Definition, selector ir.Selector, tags []string) bool {
	traits := kind.Of(d.Kind)
	commands := call.Attr(kind.AttrCommands)
	hasCommands := !commands.IsKnown() || !commands.IsNull() && commands.LengthInt() > 0
	writes := t.given.Writes(call)
	changesFiles := traits.SavesText || traits.AppliesPatches
	if !subset.HasBlock(string(d.Kind)) || traits.CallsModel && !call.Traits.CallsModel ||
		traits.RunsCommand && !hasCommands || traits.SavesText && writes.None() {
		return false
	}
	// A stage may write less than it is allowed.
	selector.Tests = slices.DeleteFunc(slices.Clone(selector.Tests), func(test ir.Test) bool {
		return test.Key == "writes" && test.Negated
	})
	// It has no name here, since admission refuses the names that invariants test.
	stage := ir.Traits{Stage: &ir.Stage{Kind: d.Kind}, Inherited: tags}
	if traits.CallsModel {
		for _, route := range call.Routing().All {
			stage.Families = append(stage.Families, route.Families()...)
		}
	}
	if !traits.Writes && !changesFiles {
		return selector.Matches(stage)
	}
	return slices.ContainsFunc(writes.Outcomes(false), func(paths []string) bool {
		stage.Writes = glob.WithDirectories(paths)
		return selector.Matches(stage)
	})
}

// leaveToAdmission notes that the invariant is also about stages that are not written yet.
func (t *invariantCheck) leaveToAdmission() {
	calls := t.callsThatMayHold(t.Subject)
	if t.Form == ir.FormIndependent {
		calls = calls.Union(t.callsThatMayHold(t.Object))
	}
	for call := range t.InOrder(calls) {
		t.leaveToRun("the plan of %s is admitted only if it keeps the rule", call)
	}
}

// mostGeneratedRuns returns how often the stages that a selector picks may run in one generated plan.
func mostGeneratedRuns(call *facts.Node, selector ir.Selector) float64 {
	if kind.Of(kind.Name(selector.Kind)).CallsModel || selector.Asks("family") {
		return min(limits.GeneratedRuns, callsOf(call).Max)
	}
	return limits.GeneratedRuns
}

func atMostFix(hasGeneratedPlan bool) string {
	if hasGeneratedPlan {
		return "narrow the limits of the generated plan, or select by a name or tag, which its stages cannot have"
	}
	return "lower a `max` or `max_items`, or remove a stage"
}
