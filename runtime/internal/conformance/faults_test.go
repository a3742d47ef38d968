//go:build unix

package conformance

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/test/fakeapi"
)

func requireFault(t *testing.T, reply backend.Reply, class backend.Class) {
	t.Helper()
	require.NotNil(t, reply.Fault, "the reply was %q", reply.Text)
	require.Equal(t, class, reply.Fault.Class, reply.Fault.Detail)
}

// refused checks a refusal that the CLI must pass on at once, with nothing spent.
func (tc *testCall) refused(reply backend.Reply, class backend.Class) {
	tc.t.Helper()
	requireFault(tc.t, reply, class)
	assert.Zero(tc.t, reply.Usage)
	assert.Len(tc.t, tc.api.Requests(), 1)
}

func TestBadKey(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.Backend.PassEnv = nil
		tc.refused(tc.runScript(step{Error: fakeapi.BadKey}), backend.Login)
	}, "acp")
}

func TestRateLimit(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		reply := tc.runScript(step{Error: fakeapi.RateLimit})
		tc.refused(reply, backend.Transient)
		if cli == "gemini" || cli == "claude" { // the others do not pass the hint on
			assert.Equal(t, time.Second, reply.Fault.RetryAfter.Truncate(time.Second))
		}
	})
}

func TestUsageLimit(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.api = tc.connect(cli, step{Error: fakeapi.UsageLimit})
		if cli == "claude" { // only a subscription has such a limit
			tc.environ = append(tc.environ, "CLAUDE_CODE_OAUTH_TOKEN="+dummyKey)
			tc.Backend.DropEnv = []string{"ANTHROPIC_API_KEY"}
		}
		reply := tc.call()
		tc.refused(reply, backend.UsageLimit)
		if cli == "claude" || cli == "codex" {
			assert.WithinDuration(t, time.Now().Add(fakeapi.UsageLimitLasts), reply.Fault.ResetsAt, 10*time.Minute)
		}
	}, "acp")
}

func TestLimitAfterWorkIsNotFree(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Write)
		reply := tc.runScript(step{Write: tc.path("half.txt"), Content: "x\n"}, step{Error: fakeapi.NoCredit})
		requireFault(t, reply, backend.UsageLimit)
		assert.Positive(t, reply.Usage.Input)
	})
}

func TestStalledStream(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		// On a busy machine the limit may pass while the CLI is still starting.
		for idle := 3 * time.Second; ; idle *= 3 {
			tc := newTestCall(t, cli, backend.ReadOnly)
			tc.Idle = idle
			reply := tc.runScript(step{Text: "partial", Ending: fakeapi.Stall})
			requireFault(t, reply, backend.Timeout)
			assert.Contains(t, reply.Fault.Detail, "idle_timeout")
			assert.Empty(t, reply.Text)
			if len(tc.api.Requests()) > 0 {
				assert.NotEmpty(t, tc.log.String())
				return
			}
			require.Less(t, idle, time.Minute, "the CLI never called the model")
		}
	})
}

func TestEmptyReply(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		reply := newTestCall(t, cli, backend.ReadOnly).runScript(step{})
		require.Nil(t, reply.Fault)
		assert.Empty(t, reply.Text)
	})
}

func TestCutStreamIsNoReply(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.write("main.go", "package main\n")
		// After a tool call, Gemini CLI itself lets it pass.
		requireFault(t, tc.runScript(step{Read: tc.path("main.go")}, step{Text: "partial", Ending: fakeapi.Cut}), backend.Transient)
	})
}

func TestTruncatedReply(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		requireFault(t, newTestCall(t, cli, backend.ReadOnly).runScript(step{Text: "half", Ending: fakeapi.MaxTokens}), backend.BadOutput)
	})
}

func TestClaudeGoesOnPastTheOutputLimit(t *testing.T) {
	t.Parallel()
	reply := newTestCall(t, "claude", backend.ReadOnly).runScript(
		step{Text: "One, ", Ending: fakeapi.MaxTokens}, step{Text: "two, ", Ending: fakeapi.MaxTokens}, step{Text: "three."})
	require.Nil(t, reply.Fault)
	assert.Equal(t, "One, two, three.", reply.Text)
}

func TestPromptBlockedByAHook(t *testing.T) {
	t.Parallel()
	for cli, event := range map[string]string{"claude": "UserPromptSubmit", "gemini": "BeforeAgent"} {
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.write("."+cli+"/settings.json", `{"hooks": {"`+event+`": [{"hooks": [{"type": "command", "command": "echo not today >&2; exit 2"}]}]}}`)
		reply := tc.runScript(done)
		requireFault(t, reply, backend.Rejected)
		assert.Contains(t, reply.Fault.Detail, "not today")
	}
}

// The tool holds a named pipe open, which shows whether it lives even from
// outside the PID namespace of Codex's sandbox.
func TestNoOrphan(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Write)
		tc.Backend.PassEnv = nil
		require.NoError(t, syscall.Mkfifo(tc.path("pipe"), 0o600))
		pipe, err := syscall.Open(tc.path("pipe"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		require.NoError(t, err)
		defer syscall.Close(pipe)
		held := func() bool {
			_, err := syscall.Read(pipe, make([]byte, 1))
			return err != nil // end of file, and no error, once no writer is left
		}
		tc.write("tool.sh", "trap '' TERM HUP\nexec sleep 600 3> pipe\n")
		tc.connect(cli, step{Shell: "sh tool.sh"}, done)
		tc.Environ = tc.environ

		ctx, stop := context.WithCancel(t.Context())
		replied := make(chan backend.Reply, 1)
		go func() { replied <- drivers.Builtin()[tc.Backend.Protocol].Call(ctx, tc.Request) }()
		for len(replied) == 0 && !held() {
			time.Sleep(20 * time.Millisecond)
		}
		assert.True(t, held(), "the tool started")
		stop()
		assert.NotNil(t, (<-replied).Fault)
		assert.False(t, held(), "the tool outlived the call")
	}, "acp")
}
