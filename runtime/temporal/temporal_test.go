package temporal_test

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/admit"
	"dzplan/compiler/ir"
	"dzplan/runtime/temporal"
	"dzplan/test/hosttest"
	"dzplan/test/testenv"
)

// TestBehaviour runs the suite on two workers. The server asks for a new
// execution every few stages, so every case continues as new on its way.
func TestBehaviour(t *testing.T) {
	server := testenv.Temporal(t,
		"limit.historyCount.suggestContinueAsNew=16", `history.workflowIdReuseMinimalInterval="0s"`)
	sandbox(t)
	t.Setenv(hosttest.SecretVariable, hosttest.Secret)
	opts := temporal.Options{Address: server.Address, Repo: t.TempDir(), Admit: admit.Plan}
	testenv.Git(t, opts.Repo, "init", "--quiet", "--bare")

	ctx, stop := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	for range 2 {
		w := temporal.Worker{Project: t.TempDir(), Backends: ir.Builtins(), Dir: t.TempDir(), Slots: 4}
		workers.Go(func() { assert.NoError(t, w.Serve(ctx, opts)) })
	}
	t.Cleanup(func() {
		stop()
		workers.Wait()
		executions, err := server.CLI("workflow", "list", "--query", "WorkflowId = 'repair'")
		require.NoError(t, err)
		if len(executions) > 0 { // unless -run left that case out
			assert.Contains(t, string(executions), "ContinuedAsNew")
		}
	})
	hosttest.Run(t, func(t *testing.T, root string) hosttest.Host {
		host, err := temporal.Dial(t.Context(), root, opts, false)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, host.Close()) })
		return subject{host, t}
	})
}

// sandbox hides the machine's programs, and its settings for Temporal.
func sandbox(t *testing.T) {
	environ := testenv.Sandbox(t, hosttest.Path(t))
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "") // so that it is put back
		require.NoError(t, os.Unsetenv(name))
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

type subject struct {
	*temporal.Host
	t *testing.T
}

func (s subject) File(id, name string) string {
	return testenv.Git(s.t, s.Repo, "show", s.Branch(id)+":"+name) + "\n"
}
