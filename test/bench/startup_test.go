//go:build linux || darwin

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

type initCost struct{ bytes, allocations int }

var (
	packageBudget = initCost{70_000, 450}
	totalBudget   = initCost{2_000_000, 10_000}

	// Each of these is needed by what its comment names.
	largerBudgets = map[string]initCost{
		"github.com/cockroachdb/apd/v3":                {620_000, 2700}, // CUE
		"google.golang.org/protobuf/reflect/protodesc": {210_000, 1100}, // CUE
		"github.com/google/go-cmp/cmp":                 {200_000, 450},  // HCL's formatter
		"github.com/google/jsonschema-go/jsonschema":   {100_000, 450},  // MCP
		"dzplan/internal/kind":                         {150_000, 450},  // every plan; an optimised build takes half
	}
)

// Every command pays for the initialisation of every package, and so does each reaper process.
func TestNoPackageIsCostlyToInitialise(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testenv.Build(t, "dzplan/cmd/dzplan"), "version")
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	trace, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", trace)

	const advice = "initialising %s takes %d bytes in %d allocations, and may take %d in %d; " +
		"build tables on first use (sync.OnceValue, lazyregexp), or do without the import"
	check := func(name string, cost, budget initCost) {
		if cost.bytes > budget.bytes || cost.allocations > budget.allocations {
			t.Errorf(advice, name, cost.bytes, cost.allocations, budget.bytes, budget.allocations)
		}
	}
	var total initCost
	for line := range strings.Lines(string(trace)) {
		if !strings.HasPrefix(line, "init ") {
			continue
		}
		var name, start, took string
		var cost initCost
		_, err := fmt.Sscanf(line, "init %s %s ms, %s ms clock, %d bytes, %d allocs", &name, &start, &took, &cost.bytes, &cost.allocations)
		require.NoError(t, err, line)
		budget, ok := largerBudgets[name]
		if !ok {
			budget = packageBudget
		}
		check(name, cost, budget)
		total.bytes += cost.bytes
		total.allocations += cost.allocations
	}
	assert.Positive(t, total.allocations, "the trace has no package")
	check("all packages", total, totalBudget)
}
