package drivers

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

func (c *claudeCall) addMCP() error {
	if len(c.req.MCP) == 0 {
		return nil
	}
	launchers := mcpLaunchers(c.dir)
	if err := launchers.write(c.req); err != nil {
		return err
	}
	servers := map[string]any{}
	for i, server := range c.req.MCP {
		// Without alwaysLoad, the first request would not wait for the server.
		config := map[string]any{"alwaysLoad": true}
		if len(server.Command) == 0 {
			config["type"] = "http"
			config["url"] = claudeLiteral(server.URL)
		} else {
			command := launchers.command(i)
			var args []string
			for _, arg := range command[1:] {
				args = append(args, claudeLiteral(arg))
			}
			config["command"] = command[0]
			config["args"] = args
		}
		servers[server.Name] = config
		c.add("--allowedTools=" + claudeMCPPrefix + claudeNameSyntax().ReplaceAllString(server.Name, "_"))
	}
	data, err := json.Marshal(map[string]any{"mcpServers": servers})
	if err != nil {
		return err
	}
	return c.addFile("--mcp-config", "mcp.json", data)
}

// claudeNameSyntax matches what Claude Code replaces in a server's name to make a tool's.
var claudeNameSyntax = lazyRegexp(`[^\w-]`)

// claudeLiteral keeps Claude Code from expanding ${NAME} in a server's configuration.
// The dollar sign becomes the default of a variable that is never set.
func claudeLiteral(text string) string {
	return strings.ReplaceAll(text, "${", "${DZPLAN_NEVER_SET:-$}{")
}

// limitUsersServers loads the user's MCP servers only if the model may call one of their tools.
func (c *claudeCall) limitUsersServers(named bool) {
	if named && !isReview(c.req) {
		return
	}
	if hasDefaultWriterTools(c.req) {
		servers := map[string]any{}
		for _, source := range slices.Concat(c.user, readClaudeSettings(filepath.Join(c.req.Dir, ".mcp.json"))) {
			isMCP := func(rule string) bool { return strings.HasPrefix(rule, claudeMCPPrefix) }
			if slices.ContainsFunc(source.Permissions.Allow, isMCP) {
				return
			}
			maps.Copy(servers, source.MCPServers)
		}
		for _, server := range c.req.MCP {
			delete(servers, server.Name)
		}
		if names := slices.Sorted(maps.Keys(servers)); len(names) > 0 {
			c.notices = append(c.notices, fmt.Sprintf(
				"Claude Code's own MCP servers (%s) are not loaded; to use one, add %q to extra_tools",
				strings.Join(names, ", "), claudeMCPPrefix+names[0]))
		}
	}
	c.add("--strict-mcp-config")
}
