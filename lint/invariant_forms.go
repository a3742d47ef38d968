package lint

import (
	"fmt"
	"math"
	"slices"

	"dzplan/lint/internal/facts"
)

func (t *invariantCheck) after(n *facts.Node, search *facts.Search) {
	outcome := search.Before(n)
	if outcome.Answer == facts.LeftToRun {
		t.leaveToRun("before %s, only the run can tell %s", n, runTimeData[outcome.Cause])
	}
	if outcome.Answer != facts.Refused || t.given.DependsOnError(t.given.Reach(n)) || t.scope.Incomplete() {
		return
	}
	if t.hasUnknownRoute() {
		t.leaveToRun("a route depends on an input, which is checked when the run starts")
		return
	}
	miss := outcome.Miss
	evidence, writer := miss.Stage, miss.Writer
	switch miss.Reason {
	case facts.Optional:
		t.breach(n, fmt.Sprintf("%s may run although %s has not passed", n, evidence),
			fmt.Sprintf("require %s.ok in a gate or a loop's `until`, and put that stage in the `after` of %s", evidence, n),
			note(steps(facts.Path(evidence, n)), evidence, "may be skipped or not ok")...)
	case facts.Defaulted:
		t.breach(n, fmt.Sprintf("%s may run on the default of %s, which is not a person's approval", n, evidence),
			fmt.Sprintf("set `default = false`, or require !%s.timed_out", evidence),
			note(steps(facts.Path(evidence, n)), evidence, "may time out")...)
	case facts.Stale:
		path := slices.Concat(facts.Path(evidence, writer), facts.Path(writer, n)[1:])
		verdict := evidence.String()
		passes := "passes"
		if (evidence.Traits.AppliesPatches || evidence.IsWorkspace()) && t.Object.Kind != string(evidence.Kind) {
			verdict = fmt.Sprintf("the %s carried by %s", t.Object.Kind, evidence)
			passes = "carries a passed " + t.Object.Kind
		}
		t.breach(n, fmt.Sprintf("%s may run after %s has changed what %s covers", n, writer, verdict),
			fmt.Sprintf("move %s before the %s, or require another %[2]s after it", writer, t.Object.Kind),
			note(note(steps(path), evidence, passes), writer, "may write afterwards")...)
	case facts.Unreviewed:
		t.breach(n, fmt.Sprintf("%s may run although no passed review has seen what %s wrote", n, writer),
			fmt.Sprintf("add %s to a review's `of`, or leave `of` out to review the whole change", writer),
			note(steps(facts.Path(writer, n)), writer, "writes outside the subject of every passed review")...)
	case facts.Unjudged:
		t.breach(n, fmt.Sprintf("%s may run although no %s has passed on what %s wrote", n, t.Object, writer),
			fmt.Sprintf("require a %s that follows %s and covers its `writes`", t.Object.Kind, writer),
			note(steps(facts.Path(writer, n)), writer, fmt.Sprintf("may write what %s covers", evidence))...)
	case facts.NotInPatch:
		verb := "land"
		if evidence != n {
			verb = "act on"
		}
		t.breach(n, fmt.Sprintf("%s may %s a patch in whose workspace no %s has passed", n, verb, t.Object),
			fmt.Sprintf("put a %s in each workspace, and require it to be ok", t.Object.Kind),
			steps(facts.Path(nil, n))...)
	default:
		t.breach(n, fmt.Sprintf("%s may run before any %s has passed", n, t.Object),
			fmt.Sprintf("require a %s to be ok in a gate or a loop's `until`, and put that stage in the `after` of %s",
				t.Object, n), steps(facts.Path(nil, n))...)
	}
}

// deferForLifetimes withdraws a proof that takes a service or a `finally` to run in its turn.
func (t *invariantCheck) deferForLifetimes(n *facts.Node, servicesWrite bool) {
	switch {
	case n.Traits.CleansUp:
		t.leaveToRun("only the run can tell how far the block of %s has got", n)
	case t.Fresh && n.Traits.Background:
		t.leaveToRun("only the run can tell when %s starts", n)
	case t.Fresh && servicesWrite:
		t.leaveToRun("before %s, only the run can tell what a service has written", n)
	}
}

// hasUnknownRoute reports whether the evidence may be a stage whose family is not known yet.
func (t *invariantCheck) hasUnknownRoute() bool {
	return t.Object.Asks("family") && len(t.scope.Select(func(n *facts.Node) bool { return n.Routing().Unknown })) > 0
}

func (t *invariantCheck) beside(n *facts.Node, objects facts.Set) {
	for other, foldedFanout := range t.given.Concurrent(n, objects, t.scope) {
		first, second := distinctNames(n, other, foldedFanout)
		fix := "order them with `after` or `wait_for`"
		if foldedFanout != nil || other.Stage == n.Stage {
			fix = "set `parallel = 1` in the fanout"
		}
		t.breach(n, fmt.Sprintf("%s may run beside %s", first, second), fix, step{other, "may be running"}, step{n, "starts"})
		return
	}
	if len(t.services) == 0 {
		return
	}
	for other := range t.InOrder(objects) {
		if n.MayRunDuring(other) || other.MayRunDuring(n) {
			t.breach(n, fmt.Sprintf("%s may run beside %s", n, other),
				"put the service and its users in a block of their own, such as a called plan",
				step{other, "may be running"}, step{n, "starts"})
			return
		}
	}
}

func (t *invariantCheck) atMost(subjects facts.Set) {
	calls := t.callsThatMayHold(t.Subject)
	each := func(n *facts.Node) (count facts.Amount) {
		if subjects.Has(n) {
			count.Max = 1
		}
		if calls.Has(n) {
			count.Max += mostGeneratedRuns(n, t.Subject)
		}
		return count
	}
	meter := t.given.Meter(each, nil)
	most := meter.Block(t.scope).Max
	if math.IsInf(most, 1) { // unbounded or inconclusive reports it
		t.withoutBound()
		return
	}
	if most <= float64(t.Limit) {
		return
	}
	var path []step
	for n := range t.InOrder(subjects.Union(calls)) {
		if count := meter.Instances(n, t.scope).Times(each(n)).Max; count == 1 {
			path = append(path, step{n, "may run once"})
		} else if count > 1 {
			path = append(path, step{n, fmt.Sprintf("may run %.0f times", count)})
		}
	}
	if len(path) == 0 { // no stage can run, though their sum was too costly to work out
		return
	}
	t.breach(path[len(path)-1].node, fmt.Sprintf("%s may run %.0f times", t.Subject, most),
		atMostFix(len(calls) > 0), path...)
}
