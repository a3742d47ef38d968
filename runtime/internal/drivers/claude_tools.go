package drivers

import (
	"slices"
	"strings"

	"dzplan/runtime/backend"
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
