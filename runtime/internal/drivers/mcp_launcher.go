package drivers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// mcpLaunchers is a private directory with a script for each of a stage's MCP servers.
// A script keeps a server's credentials off the CLI's command line, and its
// arguments from the CLI's expansion of $NAME. It also saves the server's stderr.
type mcpLaunchers string

func (dir mcpLaunchers) path(index int, extension string) string {
	return filepath.Join(string(dir), fmt.Sprintf("mcp-%d.%s", index, extension))
}

// command returns the command that starts req.MCP[index].
func (dir mcpLaunchers) command(index int) []string {
	return []string{"/usr/bin/env", "-i", "/bin/sh", dir.path(index, "sh")}
}

func (dir mcpLaunchers) write(req backend.Request) error {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	for i, server := range req.MCP {
		if len(server.Command) == 0 {
			continue
		}
		var script strings.Builder
		fmt.Fprintf(&script, "exec 2>>%s\ncd %s || exit\n", quote(dir.path(i, "log")), quote(req.Dir))
		for _, entry := range append(proc.BaseEnv(req.Environ), server.Env...) {
			fmt.Fprintf(&script, "export %s\n", quote(entry))
		}
		script.WriteString("exec")
		for _, word := range server.Command {
			script.WriteString(" " + quote(word))
		}
		if err := os.WriteFile(dir.path(i, "sh"), []byte(script.String()+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// lastPrinted returns the last lines of the stderr of req.MCP[index].
func (dir mcpLaunchers) lastPrinted(index int) string {
	log, _ := os.ReadFile(dir.path(index, "log")) // a server at a URL has none
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-3):], "\n")
}

// fault is the fault of a call in which a server did not start. It quotes what each one printed last.
func (dir mcpLaunchers) fault(servers []backend.MCPServer) *backend.Fault {
	var names []string
	var printed strings.Builder
	for i, server := range servers {
		names = append(names, fmt.Sprintf("%q", server.Name))
		if last := dir.lastPrinted(i); last != "" {
			fmt.Fprintf(&printed, "\n%s printed: %s", server.Name, last)
		}
	}
	return faultf(backend.Rejected, "MCP server %s did not start; check the command or url in its mcp block%s",
		strings.Join(names, " or "), printed.String())
}
