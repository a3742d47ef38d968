package humanize

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
)

func TestSpendNamesNoMoreCallsThanWereMade(t *testing.T) {
	assert.Equal(t, "1 call, cost unknown", Spend(run.Spend{Calls: 1, Unpriced: 4}))
	assert.Equal(t, "1 call, $2.00, part of the cost unknown", Spend(run.Spend{Calls: 1, Unpriced: 1, Reported: 2}))
	assert.Equal(t, "2 calls, $2.00, the cost of 1 call unknown", Spend(run.Spend{Calls: 2, Unpriced: 1, Reported: 2}))
}
