package drivers

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

const (
	mcpStartTimeout = 2 * time.Minute

	mcpInitialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{},"clientInfo":{"name":"dzplan","version":"1"}}}` + "\n"
)

// probe starts each of the stage's MCP servers once, for an agent that would go on without one.
func (dir mcpLaunchers) probe(ctx context.Context, req backend.Request) *backend.Fault {
	for i, server := range req.MCP {
		limited, cancel := context.WithTimeout(ctx, mcpStartTimeout)
		var answers bool
		if server.URL != "" {
			answers = mcpURLAnswers(limited, server.URL)
		} else {
			answers = mcpCommandAnswers(limited, dir.command(i), req.Dir)
		}
		cancel()
		switch {
		case ctx.Err() != nil:
			return faultf(backend.Timeout, "stopped while MCP server %q was starting: %v", server.Name, context.Cause(ctx))
		case !answers:
			return dir.failureOf(req, server.Name)
		}
	}
	return nil
}

// failureOf is the fault of a call in which the named server did not start.
func (dir mcpLaunchers) failureOf(req backend.Request, name string) *backend.Fault {
	i := slices.IndexFunc(req.MCP, func(s backend.MCPServer) bool { return s.Name == name })
	return faultf(backend.Rejected, "MCP server %q did not start; check the command or url in its mcp block\n%s",
		name, dir.lastPrinted(i))
}

func mcpCommandAnswers(ctx context.Context, argv []string, dir string) (answers bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	child, stdin, stdout, err := proc.StartPipes(ctx, proc.Cmd{Argv: argv, Dir: dir})
	if err != nil {
		return false
	}
	defer stdin.Close()
	defer stdout.Close()
	context.AfterFunc(ctx, func() { _ = stdout.Close() })
	_, _ = io.WriteString(stdin, mcpInitialize) // a server that has exited gives no answer
	_, _ = io.Copy(&lineWriter{handle: func(line []byte) {
		var response struct{ ID, Result json.RawMessage }
		if json.Unmarshal(line, &response) == nil && string(response.ID) == "1" {
			answers = response.Result != nil
			stop()
		}
	}}, stdout)
	stop()
	_, _ = child.Wait()
	return answers
}

func mcpURLAnswers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(mcpInitialize))
	if err != nil {
		return false
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	// The agent may have a login that dzplan lacks.
	return response.StatusCode < http.StatusBadRequest || response.StatusCode == http.StatusUnauthorized
}
