package drivers

import (
	"context"
	"io"
	"log/slog"
	"os"

	"github.com/coder/acp-go-sdk"

	"dzplan/runtime/internal/proc"
)

// openEmptySession asks a CLI over ACP for a session in an empty directory, and sends
// no prompt. It is how to learn for free whether a CLI with no status command has a login.
// Both results are zero if the CLI gives no clear answer.
func openEmptySession(ctx context.Context, argv []string, e env) (id acp.SessionId, lacksLogin bool) {
	empty, err := makeTempDir(e, "dzplan-check-")
	if err != nil {
		return "", false
	}
	defer os.RemoveAll(empty)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	child, stdin, stdout, err := proc.StartPipes(ctx, proc.Cmd{Argv: argv, Dir: empty, Env: e, Stderr: io.Discard})
	if err != nil {
		return "", false
	}
	defer stdout.Close()
	defer stdin.Close()
	conn := acp.NewConnection(nil, stdin, stdout)
	conn.SetLogger(slog.New(slog.DiscardHandler))

	var opened acpOpened
	_, err = acp.SendRequest[acpAgentInfo](conn, ctx, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err == nil {
		params := jsonObject{"cwd": empty, "mcpServers": []jsonObject{}}
		opened, err = acp.SendRequest[acpOpened](conn, ctx, acp.AgentMethodSessionNew, params)
	}
	stop()
	_, _ = child.Wait()
	return opened.SessionID, needsLogin(err)
}
