package soundness

import (
	"fmt"
	"maps"
	"slices"

	"dzplan/runtime/internal/soundness/oracle"
)

// A counterexample is a plan and a scenario in which a property does not hold.
type counterexample struct {
	plan     *plan
	scenario scenario
	property oracle.Property
}

func (c counterexample) String() string {
	s := simulate(c.plan, c.scenario, true)
	return fmt.Sprintf("%s: %s\nlint accepts the plan: %t; disturbances: %q\n%s-- transcript --\n%s",
		c.property, s.oracle.Violation.Detail, c.plan.accepted, c.scenario.enabled, c.plan.root.source(), s.transcript())
}

// shrink removes disturbances, blocks and attributes for as long as the same property fails.
func (c counterexample) shrink() counterexample {
	for shrunk := true; shrunk; {
		shrunk = false
		for _, d := range slices.Clone(c.scenario.enabled) {
			fewer := slices.DeleteFunc(slices.Clone(c.scenario.enabled), func(other disturbance) bool { return other == d })
			shrunk = c.try(c.plan, fewer) || shrunk
		}
		for i := 0; i < len(smallerPlans(c.plan.root)); i++ {
			p, err := compile(smallerPlans(c.plan.root)[i]())
			if err == nil && (p.accepted || !c.plan.accepted) && c.try(p, c.scenario.enabled) {
				shrunk = true
				i--
			}
		}
	}
	return c
}

// try replaces the counterexample if a smaller one fails too. A change can shift
// the random choices, so it tries a few seeds.
func (c *counterexample) try(p *plan, enabled []disturbance) bool {
	const seeds = 5
	for i := range uint64(seeds) {
		sc := scenario{c.scenario.seed + i, enabled}
		if v := simulate(p, sc, false).violation(); v != nil && v.Property == c.property {
			c.plan = p
			c.scenario = sc
			return true
		}
	}
	return false
}

// smallerPlans returns a function for each way to make a plan smaller, the largest steps first.
func smallerPlans(root *block) []func() *block {
	var removals, simplifications []func() *block
	position := 0
	root.walk(func(_, original *block) {
		position++
		changed := changeAt(root, position)
		removals = append(removals, changed(func(root, parent, b *block) { root.remove(parent, b) }))
		if slices.Contains([]string{"loop", "fanout", "workspace"}, original.kind) {
			removals = append(removals, changed(func(root, parent, b *block) {
				parent.body = append(parent.body, b.body...)
				root.remove(parent, b)
			}))
		}
		for _, name := range slices.Sorted(maps.Keys(original.attrs)) {
			simplifications = append(simplifications, changed(func(_, _, b *block) { delete(b.attrs, name) }))
			if plain := plainValues[name]; plain != "" && len(plain) < len(original.attrs[name]) {
				simplifications = append(simplifications, changed(func(_, _, b *block) { b.attrs[name] = plain }))
			}
		}
	})
	return append(removals, simplifications...)
}

// plainValues read no stage, and stand in for attributes that cannot be left out.
var plainValues = map[string]string{
	"prompt": `"text"`, "initial": `"text"`, "next": `"text"`, "inputs": `{ note = "text" }`, "value": "true",
	"writes": `["**"]`,
}

// changeAt makes functions that change one block, by its position, in a copy of the plan.
func changeAt(original *block, position int) func(change func(root, parent, b *block)) func() *block {
	return func(change func(root, parent, b *block)) func() *block {
		return func() *block {
			root := original.clone()
			var parent, chosen *block
			n := 0
			root.walk(func(p, b *block) {
				n++
				if n == position {
					parent, chosen = p, b
				}
			})
			change(root, parent, chosen)
			return root
		}
	}
}
