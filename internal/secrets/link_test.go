package secrets

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// Their initialisation would slow every start, which is why the rules are a table.
func TestTheProgramsLinkNeitherGitleaksNorViper(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "dzplan/cmd/dzplan...").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "dzplan/internal/secrets")
	require.NotRegexp(t, `zricethezav/gitleaks|spf13/viper`, string(deps))
}
