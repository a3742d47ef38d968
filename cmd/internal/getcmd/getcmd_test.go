package getcmd

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/internal/modules"
)

func TestAProjectMayName1000Sources(t *testing.T) {
	g := getter{root: t.TempDir(), locked: true, asked: map[modules.Module]error{}}
	for i := 1; i <= 1001; i++ {
		_, _ = g.fetch(t.Context(), fmt.Sprintf("git::./%d.git//p.plan.hcl", i)) // g.failures has the cause
	}
	assert.ErrorContains(t, g.failures[999], "not pinned")
	assert.ErrorContains(t, g.failures[1000], "limit of 1000 git sources")
}
