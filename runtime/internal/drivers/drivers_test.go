package drivers

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
	"dzplan/runtime/internal/proc"
)

func TestEachProtocolHasADriver(t *testing.T) {
	implemented := append(slices.Collect(maps.Keys(Builtin())), vendors.CustomProtocol)
	assert.ElementsMatch(t, vendors.ProtocolNames(), implemented,
		"a protocol needs a row in internal/vendors/table.go and a line in drivers.Builtin")
}

func TestEachCLIsCredentialsAreRedacted(t *testing.T) {
	for protocol, driver := range Builtin() {
		cli, listed := vendors.CLI(protocol)
		own, hasVariables := driver.(cliDriver)
		require.Equal(t, listed, hasVariables,
			"%s needs both a built-in backend in the table and a variables method, or neither", protocol)
		if !listed {
			continue
		}
		v := own.variables()
		for name := range strings.FieldsSeq(v.key + " " + v.tokens) {
			assert.True(t, proc.MatchesName(name, cli.Variables), "add %s to %s's Variables in the table", name, cli.Name)
		}
	}
}
