package facts_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"dzplan/lint/internal/facts"
)

func TestSetAgreesWithAList(t *testing.T) {
	const size = 400
	g := &facts.Graph{}
	for id := range size {
		g.Nodes = append(g.Nodes, &facts.Node{ID: id})
	}
	draw := func(t *rapid.T) (set facts.Set, has [size]bool) {
		for _, id := range slices.Sorted(slices.Values(rapid.SliceOf(rapid.IntRange(0, size-1)).Draw(t, "ids"))) {
			set, has[id] = set.With(id), true
		}
		from, to := rapid.IntRange(0, size).Draw(t, "from"), rapid.IntRange(0, size).Draw(t, "to")
		for id := from; id < to; id++ {
			has[id] = true
		}
		return set.Union(facts.Span(from, to)), has
	}
	rapid.Check(t, func(t *rapid.T) {
		a, inA := draw(t)
		b, inB := draw(t)
		check := func(got facts.Set, has func(id int) bool) {
			var want []*facts.Node
			for _, n := range g.Nodes {
				if assert.Equal(t, has(n.ID), got.Has(n)); has(n.ID) {
					want = append(want, n)
				}
			}
			assert.True(t, slices.Equal(want, slices.Collect(g.InOrder(got))))
			slices.Reverse(want)
			assert.True(t, slices.Equal(want, slices.Collect(g.LatestFirst(got))))
		}
		check(a.Union(b), func(id int) bool { return inA[id] || inB[id] })
		check(a.Intersect(b), func(id int) bool { return inA[id] && inB[id] })
		check(a.Minus(b), func(id int) bool { return inA[id] && !inB[id] })
	})
}
