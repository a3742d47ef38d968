package layout

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func TestTheProgramsTypeCheckOnOtherSystems(t *testing.T) {
	testenv.OnlyInCI(t)
	for _, system := range []string{"darwin", "windows"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			packages, err := load(system, "dzplan/cmd/dzplan", "dzplan/cmd/dzplan-temporal")
			require.NoError(t, err)
			assert.True(t, slices.ContainsFunc(packages, func(p pkg) bool { return p.Path() == "dzplan/cmd/dzplan" }))
		})
	}
}
