package admit

import (
	"slices"
	"strings"

	"dzplan/internal/glob"
)

// Lint compares the globs of each pair of stages, which is most of its work on a generated
// plan. These limits bound that work by a count, so admission does not depend on a clock.
const (
	maxGlobs      = 50  // in one list
	maxGlobLength = 200 // in bytes
	maxGlobSteps  = 10_000_000
)

// A globCounter counts the steps that it takes to compare each pair of a plan's lists of globs.
type globCounter struct {
	lists [][]string
	costs map[[2]string]int // of the pairs seen so far
	steps int
}

// add adds a list, and reports whether the plan is still within the limits.
func (c *globCounter) add(patterns []string) bool {
	isTooLong := func(pattern string) bool { return len(pattern) > maxGlobLength }
	if len(patterns) > maxGlobs || slices.ContainsFunc(patterns, isTooLong) {
		return false
	}
	c.lists = append(c.lists, patterns)
	key := strings.Join(patterns, "\x00")
	for _, other := range c.lists {
		pair := [2]string{key, strings.Join(other, "\x00")}
		if _, ok := c.costs[pair]; !ok {
			c.costs[pair] = glob.ComparisonCost(patterns, other, maxGlobSteps-c.steps)
		}
		c.steps += c.costs[pair]
		if c.steps > maxGlobSteps {
			return false
		}
	}
	return true
}
