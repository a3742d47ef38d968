package drivers

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

var (
	claudeReadTools = []string{"Read", "Grep", "Glob"}
	claudeEditTools = []string{"Edit", "Write", "NotebookEdit"}

	// These promise the model a later turn, which a call does not have.
	claudeLaterTools = []string{
		"ScheduleWakeup", "CronCreate", "CronDelete", "CronList", "Monitor", "RemoteTrigger", "Workflow", "SendMessage",
	}
)

const claudeMCPPrefix = "mcp__"

func hasDefaultWriterTools(req backend.Request) bool {
	return req.Access == backend.Write && req.Tools == nil
}

// claudeRules returns the stage's tools, each a name or a rule such as Bash(go test *).
// A default writer is offered all of the CLI's tools besides.
func claudeRules(req backend.Request) []string {
	rules := req.Tools
	switch {
	case hasDefaultWriterTools(req):
		rules = []string{"Bash"}
	case rules == nil && req.Access != backend.Isolated:
		rules = claudeReadTools
	}
	rules = slices.Concat(rules, req.ExtraTools)
	if req.Files != "" {
		rules = append(rules, "Read")
	}
	if len(req.Skills) > 0 {
		rules = append(rules, "Skill", "Read")
	}
	return rules
}

// addAccess withholds tools instead of relying on permission rules, which
// the user's or the repository's settings could widen.
func (c *claudeCall) addAccess() {
	req := c.req
	if req.Access == backend.Write {
		c.add("--permission-mode", "acceptEdits") // bypassPermissions is refused to root
		c.add("--disallowedTools=" + strings.Join(claudeLaterTools, ","))
	} else {
		c.add("--permission-mode", "dontAsk")
		c.add("--disallowedTools=" + strings.Join(slices.Concat(claudeEditTools, claudeLaterTools), ","))
	}
	if isReview(req) {
		c.addReviewLimits()
	}

	var offered, allowed []string
	namesServer := false
	for _, rule := range claudeRules(req) {
		tool, _, _ := strings.Cut(rule, "(")
		switch {
		case slices.Contains(claudeLaterTools, tool):
			c.notices = append(c.notices, tool+" is not offered, since a call has no later turn")
			continue
		case strings.HasPrefix(tool, claudeMCPPrefix):
			namesServer = true
		case !slices.Contains(offered, tool):
			offered = append(offered, tool)
		}
		// The mode lets these work in the workspace. Allowing them would open the whole disk.
		if !slices.Contains(claudeEditTools, tool) && !slices.Contains(claudeReadTools, tool) {
			allowed = append(allowed, rule)
		}
	}
	if !hasDefaultWriterTools(req) {
		c.add("--tools=" + strings.Join(offered, ","))
	}
	for _, rule := range allowed {
		c.add("--allowedTools=" + rule)
	}
	c.limitUsersServers(namesServer)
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

// addReviewLimits keeps the repository's hooks and instructions from a reviewer.
func (c *claudeCall) addReviewLimits() {
	req := c.req
	c.add("--setting-sources", "user")
	if len(req.MCP)+len(req.Skills) == 0 {
		c.add("--safe-mode")
	} else { // safe mode would also switch off the stage's own servers and skills
		c.settings["disableAllHooks"] = true
		c.env = append(c.env,
			"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS=1")
	}
	if req.Access != backend.Isolated {
		return
	}
	// Read is kept to the attachments, whatever rules and directories the user's settings allow.
	permissions := map[string]any{"blockReadsOutsideWorkingDirectories": true}
	if relativePath(req.Root, req.Files) == "" { // TMPDIR may lie in the project
		permissions["deny"] = []any{"Read(/" + req.Root + "/**)"}
	}
	c.settings["permissions"] = permissions
}

func (c *claudeCall) addMCP() error {
	if len(c.req.MCP) == 0 {
		return nil
	}
	servers := map[string]any{}
	for _, server := range c.req.MCP {
		// Without alwaysLoad, the first request would not wait for the server.
		config := map[string]any{"alwaysLoad": true}
		if len(server.Command) == 0 {
			config["type"] = "http"
			config["url"] = claudeLiteral(server.URL)
		} else {
			args := []string{}
			for _, arg := range server.Command[1:] {
				args = append(args, claudeLiteral(arg))
			}
			config["command"] = claudeLiteral(server.Command[0])
			config["args"] = args
			config["env"] = c.serverEnv(server)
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

// serverEnv returns a server's variables. It would inherit the CLI's credentials, so those are blanked.
func (c *claudeCall) serverEnv(server backend.MCPServer) map[string]string {
	variables := map[string]string{}
	for _, entry := range c.user.apply(c.env) {
		name, _, _ := strings.Cut(entry, "=")
		if proc.CredentialName(name) || name == "ANTHROPIC_CUSTOM_HEADERS" {
			variables[name] = ""
		}
	}
	for _, entry := range server.Env {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = claudeLiteral(value)
	}
	return variables
}

// claudeLiteral keeps Claude Code from expanding ${NAME} in a server's configuration.
// The dollar sign becomes the default of a variable that is never set.
func claudeLiteral(text string) string {
	return strings.ReplaceAll(text, "${", "${DZPLAN_NEVER_SET:-$}{")
}

// addSkills loads the stage's skills as a plugin. They are copied, since the
// model must be able to read their other files, and a writer could then edit them too.
func (c *claudeCall) addSkills() error {
	if len(c.req.Skills) == 0 {
		return nil
	}
	plugin := filepath.Join(c.dir, "stage")
	for i, skill := range c.req.Skills {
		target := filepath.Join(plugin, "skills", filepath.Base(skill))
		if exists(target) {
			target += fmt.Sprint("-", i+1)
		}
		if err := os.CopyFS(target, os.DirFS(skill)); err != nil {
			return fmt.Errorf("cannot copy the skill %s: %w", skill, err)
		}
	}
	manifest := filepath.Join(plugin, ".claude-plugin", "plugin.json")
	if err := os.Mkdir(filepath.Dir(manifest), 0o700); err != nil {
		return err
	}
	c.add("--plugin-dir", plugin, "--add-dir", plugin)
	return os.WriteFile(manifest, []byte(`{"name": "stage"}`), 0o600)
}
