//go:build unix

package conformance

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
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
func (tr *trial) refused(reply backend.Reply, class backend.Class) {
	tr.t.Helper()
	requireFault(tr.t, reply, class)
	assert.Zero(tr.t, reply.Usage)
	assert.Len(tr.t, tr.api.Requests(), 1)
}

func TestBadKey(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.Backend.PassEnv = nil
		tr.refused(tr.play(step{Error: fakeapi.BadKey}), backend.Login)
	}, "acp")
}

func TestRateLimit(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		reply := tr.play(step{Error: fakeapi.RateLimit})
		tr.refused(reply, backend.Transient)
		if cli == "gemini" { // the others do not pass the hint on
			assert.Equal(t, time.Second, reply.Fault.RetryAfter)
		}
	})
}

func TestUsageLimit(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.api = tr.connect(cli, step{Error: fakeapi.UsageLimit})
		if cli == "claude" { // only a subscription has such a limit
			tr.environ = append(tr.environ, "CLAUDE_CODE_OAUTH_TOKEN="+dummyKey)
			tr.Backend.DropEnv = []string{"ANTHROPIC_API_KEY"}
		}
		reply := tr.call()
		tr.refused(reply, backend.UsageLimit)
		if cli == "claude" || cli == "codex" {
			assert.WithinDuration(t, time.Now().Add(fakeapi.UsageLimitLasts), reply.Fault.ResetsAt, 10*time.Minute)
		}
	}, "acp")
}

func TestLimitAfterWorkIsNotFree(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.Write)
		reply := tr.play(step{Write: tr.path("half.txt"), Content: "x\n"}, step{Error: fakeapi.NoCredit})
		requireFault(t, reply, backend.UsageLimit)
		assert.Positive(t, reply.Usage.Input)
	})
}

func TestStalledStream(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		// On a busy machine the limit may pass while the CLI is still starting.
		for idle := 3 * time.Second; ; idle *= 3 {
			tr := newTrial(t, cli, backend.ReadOnly)
			tr.Idle = idle
			reply := tr.play(step{Text: "partial", Ending: fakeapi.Stall})
			requireFault(t, reply, backend.Timeout)
			assert.Contains(t, reply.Fault.Detail, "idle_timeout")
			assert.Empty(t, reply.Text)
			if len(tr.api.Requests()) > 0 {
				assert.NotEmpty(t, tr.log.String())
				return
			}
			require.Less(t, idle, time.Minute, "the CLI never called the model")
		}
	})
}

func TestEmptyReply(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		reply := newTrial(t, cli, backend.ReadOnly).play(step{})
		require.Nil(t, reply.Fault)
		assert.Empty(t, reply.Text)
	})
}

func TestCutStreamIsNoReply(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.write("main.go", "package main\n")
		// After a tool call, Gemini CLI itself lets it pass.
		requireFault(t, tr.play(step{Read: tr.path("main.go")}, step{Text: "partial", Ending: fakeapi.Cut}), backend.Transient)
	})
}

func TestTruncatedReply(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		requireFault(t, newTrial(t, cli, backend.ReadOnly).play(step{Text: "half", Ending: fakeapi.MaxTokens}), backend.BadOutput)
	})
}

func TestClaudeGoesOnPastTheOutputLimit(t *testing.T) {
	t.Parallel()
	reply := newTrial(t, "claude", backend.ReadOnly).play(
		step{Text: "One, ", Ending: fakeapi.MaxTokens}, step{Text: "two, ", Ending: fakeapi.MaxTokens}, step{Text: "three."})
	require.Nil(t, reply.Fault)
	assert.Equal(t, "One, two, three.", reply.Text)
}

func TestPromptBlockedByAHook(t *testing.T) {
	t.Parallel()
	for cli, event := range map[string]string{"claude": "UserPromptSubmit", "gemini": "BeforeAgent"} {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.write("."+cli+"/settings.json", `{"hooks": {"`+event+`": [{"hooks": [{"type": "command", "command": "echo not today >&2; exit 2"}]}]}}`)
		reply := tr.play(done)
		requireFault(t, reply, backend.Rejected)
		assert.Contains(t, reply.Fault.Detail, "not today")
	}
}

// The tool holds a named pipe open, which shows whether it lives even from
// outside the PID namespace of Codex's sandbox.
func TestNoOrphan(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.Write)
		tr.Backend.PassEnv = nil
		require.NoError(t, syscall.Mkfifo(tr.path("pipe"), 0o600))
		pipe, err := syscall.Open(tr.path("pipe"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		require.NoError(t, err)
		defer syscall.Close(pipe)
		held := func() bool {
			_, err := syscall.Read(pipe, make([]byte, 1))
			return err != nil // end of file, and no error, once no writer is left
		}
		tr.write("tool.sh", "trap '' TERM HUP\nexec sleep 600 3> pipe\n")
		tr.connect(cli, step{Shell: "sh tool.sh"}, done)
		tr.Environ = tr.environ

		ctx, stop := context.WithCancel(t.Context())
		replied := make(chan backend.Reply, 1)
		go func() { replied <- drivers.Builtin()[cli].Call(ctx, tr.Request) }()
		for len(replied) == 0 && !held() {
			time.Sleep(20 * time.Millisecond)
		}
		assert.True(t, held(), "the tool started")
		stop()
		assert.NotNil(t, (<-replied).Fault)
		assert.False(t, held(), "the tool outlived the call")
	}, "acp")
}

func TestPinsAreTheTestedVersions(t *testing.T) {
	pins, err := os.ReadFile("package.json")
	require.NoError(t, err)
	for _, cli := range vendors.Backends() {
		assert.Contains(t, string(pins), `"`+cli.Package+`": "`+cli.TestedVersion+`"`)
	}
}
