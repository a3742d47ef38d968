package flow_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/temporal/internal/flow"
)

func replay(t *testing.T, stored string) error {
	history, err := client.HistoryFromJSON(strings.NewReader(stored), client.HistoryJSONOptions{})
	require.NoError(t, err)
	options := worker.WorkflowReplayerOptions{DisableDeadlockDetection: true}
	replayer, err := worker.NewWorkflowReplayerWithOptions(options)
	require.NoError(t, err)
	replayer.RegisterWorkflowWithOptions(flow.Run, workflow.RegisterOptions{Name: flow.Workflow})
	return replayer.ReplayWorkflowHistory(silent, history)
}

// If this fails, the workflow now issues other commands for the same events, and an
// upgrade would break the runs that are open: put the change behind workflow.GetVersion.
// The histories are real ones. To add some, rename the directory testdata/pause and run
// dzplan-temporal's tests with DZPLAN_UPDATE=1.
func TestStoredHistoriesReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, replay(t, string(stored)), path)
		if altered := strings.Replace(string(stored), flow.Publish, flow.Adopt, 1); altered != string(stored) {
			require.ErrorContains(t, replay(t, altered), "nondeterministic", path)
		}
	}
}
