package drivers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"dzplan/runtime/backend"
)

// serverNames returns the name that each of the stage's MCP servers has in the CLI.
func (u geminiUser) serverNames(req backend.Request) []string {
	var names []string
	for _, server := range req.MCP {
		name := server.Name
		if _, taken := u.effective.at("mcpServers")[name]; taken { // a project's server would win
			name = "stage-" + name
		}
		names = append(names, name)
	}
	return names
}

// allowedServers returns the servers to start in a stage that has its own: those, and any whose tools it names.
// The CLI does not say which server failed, so the user's others must not be able to fail the call.
func (u geminiUser) allowedServers(req backend.Request) []string {
	if len(req.MCP) == 0 {
		return nil
	}
	names := u.serverNames(req)
	tools := slices.Concat(req.Tools, req.ExtraTools)
	for _, name := range slices.Sorted(maps.Keys(u.effective.at("mcpServers"))) {
		if slices.ContainsFunc(tools, func(tool string) bool { return strings.HasPrefix(tool, "mcp_"+name+"_") }) {
			names = append(names, name)
		}
	}
	return names
}

func (u geminiUser) addServers(req backend.Request, names []string, launchers mcpLaunchers) {
	for i, server := range req.MCP {
		entry := u.settings.at("mcpServers", names[i])
		entry["trust"] = true
		if len(server.Command) == 0 {
			entry["url"] = server.URL
			continue
		}
		argv := launchers.command(i)
		entry["command"] = argv[0]
		entry["args"] = argv[1:]
	}
}

var errGeminiServer = errors.New("an MCP server did not start")

// runGemini runs the CLI, and stops it if one of the stage's servers does not start.
// The CLI says so only on stderr, and would go on without the server.
func runGemini(ctx context.Context, req backend.Request, argv []string, e env, prompt string,
	events *geminiStream, launchers mcpLaunchers,
) backend.Reply {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if len(req.MCP) > 0 {
		req.ErrLog = io.MultiWriter(ignoreErrors(req.ErrLog), &lineWriter{handle: func(line []byte) {
			if !events.worked.Load() && bytes.Contains(line, []byte("MCP issues detected")) {
				cancel(errGeminiServer)
			}
		}})
	}
	reply := runCLI(ctx, req, argv, e, prompt, events)
	if errors.Is(context.Cause(ctx), errGeminiServer) {
		reply.Text = ""
		reply.Fault = launchers.fault(req.MCP)
	}
	return reply
}
