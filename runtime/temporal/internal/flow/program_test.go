package flow_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/temporal/internal/flow"
)

// The first release reads a run's program with ir.Decode, in the workflow and before each job.
func TestAnOlderWorkerRefusesAConfinedRun(t *testing.T) {
	state, program := newState(t, `plan "p" {}`)
	plain, err := flow.EncodeProgram(program, false)
	require.NoError(t, err)
	_, err = ir.Decode(plain)
	require.NoError(t, err)

	state.Pin.Program, err = flow.EncodeProgram(program, true)
	require.NoError(t, err)
	assert.JSONEq(t, `{"schema": "dzplan-confined/1", "program": `+string(plain)+`}`, string(state.Pin.Program))
	_, err = ir.Decode(state.Pin.Program)
	require.ErrorContains(t, err, `has the format "dzplan-confined/1"`)

	loaded, history, err := state.Load()
	require.NoError(t, err)
	assert.Equal(t, program.Digest, loaded.Digest)
	assert.True(t, history.Settings.Sandbox, "although no record says so")
}

func TestConfinedVersion1(t *testing.T) {
	stored, err := os.ReadFile("testdata/confined-1.json")
	require.NoError(t, err)
	program, confined, err := flow.DecodeProgram(stored)
	require.NoError(t, err)
	assert.True(t, confined)
	assert.Equal(t, "confined", program.Plan.Name)
	require.Len(t, program.Plan.Body.Stages, 1)
	assert.Equal(t, "test", program.Plan.Body.Stages[0].Name)
}
