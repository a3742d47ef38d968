package vendors

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEachBackendIsComplete(t *testing.T) {
	for _, b := range AllBackends() {
		t.Run(b.Name, func(t *testing.T) {
			assert.NotEmpty(t, b.Command, "Command")
			assert.NotEmpty(t, b.Family, "Family")
			assert.Equal(t, NormalizeFamily(b.Family), b.Family)
			assert.NotEmpty(t, b.Package, "Package")
			assert.NotEmpty(t, b.TestedVersion, "TestedVersion")
			assert.NotEmpty(t, b.Login, "Login")
			for _, model := range slices.Concat(b.ModelAliases, b.ModelPrefixes) {
				implied, _ := BackendOfModel(model)
				assert.Equal(t, b.Name, implied.Name, "an earlier backend claims the model %q", model)
			}
		})
	}
}

func TestNamesAreUnique(t *testing.T) {
	for _, names := range [][]string{ProtocolNames(), BackendNames()} {
		assert.ElementsMatch(t, slices.Compact(slices.Sorted(slices.Values(names))), names)
	}
}

func TestLandingWait(t *testing.T) {
	assert.Equal(t, 30*time.Second, LandingWait("codex"))
	assert.Zero(t, LandingWait("claude"))
	assert.Zero(t, LandingWait("unknown"))
}
