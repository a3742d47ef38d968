//go:build unix

package conformance

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
)

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// serveEverything starts the real MCP server over HTTP.
func (tc *testCall) serveEverything(address string) {
	_, port, _ := net.SplitHostPort(address)
	server := exec.CommandContext(tc.t.Context(), everythingServer(tc.t)[0].Command[0], "streamableHttp")
	server.Env = []string{"PATH=" + tc.searchPath, "PORT=" + port}
	require.NoError(tc.t, server.Start())
	tc.t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	require.Eventually(tc.t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 20*time.Millisecond)
}

func TestMCPServerAtAURL(t *testing.T) {
	forQuickCLIs(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		address := freeAddress(t)
		tc.MCP = []backend.MCPServer{{Name: "mine", URL: "http://" + address + "/mcp"}}
		reply := tc.runScript(done)
		requireFault(t, reply, backend.Rejected)
		assert.Contains(t, reply.Fault.Detail, `MCP server "mine" did not start`)

		tc.serveEverything(address)
		echo := step{Tool: byModelTools[cli].echo, Input: map[string]any{"message": "ping"}}
		switch cli {
		case "claude":
			echo.Tool = "mcp__mine__echo"
		case "codex":
			echo.Namespace = "mcp__mine"
			echo.Tool = "echo"
		case "gemini", "acp":
			echo.Tool = "mcp_mine_echo"
		}
		reply = tc.runScript(echo, done)
		require.Nil(t, reply.Fault)
		assert.Empty(t, reply.Denials)
		assert.True(t, tc.sent("Echo: ping"))
	}, "gemini", "acp", "opencode", "copilot", "qwen")
}
