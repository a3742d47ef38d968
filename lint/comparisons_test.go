package lint_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/lint"
)

// A condition is an expression about one number, and the same test in Go.
type condition struct {
	text  string
	holds func(float64) bool
}

func randomCondition(random *rand.Rand, number string, depth int) condition {
	if depth > 0 && random.IntN(2) == 0 {
		a := randomCondition(random, number, depth-1)
		b := randomCondition(random, number, depth-1)
		if random.IntN(2) == 0 {
			return condition{"(" + a.text + " && " + b.text + ")", func(x float64) bool { return a.holds(x) && b.holds(x) }}
		}
		return condition{"(" + a.text + " || " + b.text + ")", func(x float64) bool { return a.holds(x) || b.holds(x) }}
	}
	c := float64(random.IntN(16)-2) / 2
	tests := []condition{
		{"%[1]s < %[2]g", func(x float64) bool { return x < c }},
		{"%[1]s <= %[2]g", func(x float64) bool { return x <= c }},
		{"%[2]g < %[1]s", func(x float64) bool { return c < x }},
		{"%[1]s >= %[2]g", func(x float64) bool { return x >= c }},
		{"%[1]s == %[2]g", func(x float64) bool { return x == c }},
		{"%[2]g != %[1]s", func(x float64) bool { return x != c }},
	}
	test := tests[random.IntN(len(tests))]
	return condition{fmt.Sprintf(test.text, number, c), test.holds}
}

// randomAgents returns agents that make one call each, and how many of them run for a number.
func randomAgents(random *rand.Rand, number string) (string, func(float64) int64) {
	var text strings.Builder
	var conditions []condition
	for i := range 4 {
		c := randomCondition(random, number, 2)
		conditions = append(conditions, c)
		fmt.Fprintf(&text, "agent \"a%d\" {\nprompt = \"Go.\"\nattempts = 1\nwhen = %s\n}\n", i, c.text)
	}
	return text.String(), func(x float64) (count int64) {
		for _, c := range conditions {
			if c.holds(x) {
				count++
			}
		}
		return count
	}
}

func TestWorstCaseOverANumberIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		agents, calls := randomAgents(random, "input.n")
		var most int64
		for x := -2.0; x <= 8; x += 0.25 {
			most = max(most, calls(x))
		}
		plan := "input \"n\" { type = number }\n" + agents
		require.Equal(t, most, *lint.Check(compileBody(t, plan), lint.Options{}).Cost.Calls.Max, plan)
	}
}

func TestWorstCaseOverRoundsIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 150 {
		agents, calls := randomAgents(random, "round")
		until := randomCondition(random, "round", 1)
		rounds := 1 + random.IntN(6)
		var total int64
		for round := 1; round <= rounds; round++ {
			total += calls(float64(round))
			if until.holds(float64(round)) {
				break
			}
		}
		plan := fmt.Sprintf("loop \"l\" {\nmax = %d\nuntil = %s\n%s}\n", rounds, until.text, agents)
		cost := lint.Check(compileBody(t, plan), lint.Options{}).Cost
		require.Equal(t, total, *cost.Calls.Max, plan)
		var instances int64
		for _, stage := range cost.Stages {
			instances += *stage.Instances
		}
		require.Equal(t, total, instances, plan)
	}
}
