package drivers

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dzplan/internal/schema"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/proc"
)

// claude drives Claude Code.
type claude struct{}

const claudeRetries = "CLAUDE_CODE_MAX_RETRIES"

// claudeDefaults are variables that a backend or a stage may override.
var claudeDefaults = env{
	claudeRetries + "=1", // only a retry reports the vendor's Retry-After
	"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1",
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", // they would go on after the result
	"BASH_DEFAULT_TIMEOUT_MS=1200000",        // so a long test has to run in the foreground
	"BASH_MAX_TIMEOUT_MS=86400000",
}

// A claudeCall is one run of Claude Code as it is being put together.
type claudeCall struct {
	req      backend.Request
	dir      string // private, and removed after the call, since files in it may hold credentials
	argv     []string
	env      env
	input    string
	stdin    *claudeStdin   // nil if it ends after input
	user     claudeSettings // what the CLI will load by itself, and from the backend's command
	settings map[string]any // for --settings
	notices  []string
}

func (claude) Call(ctx context.Context, req backend.Request) backend.Reply {
	c, fault := newClaudeCall(req)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	dir, err := makeTempDir(req.Environ, "dzplan-claude-")
	if err != nil {
		return failedReply(err)
	}
	defer os.RemoveAll(dir)
	c.dir = dir

	c.stdin = c.openStdin(ctx)
	defer c.stdin.end()

	c.addFlags()
	c.addAccess()
	for _, add := range []func() error{c.addEditHook, c.addSystem, c.addMCP, c.addSkills, c.addInput, c.addSettings} {
		if err := add(); err != nil {
			return failedReply(err)
		}
	}
	session, fault := c.openSession(ctx)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}

	recordLeftovers(ctx, req, Leftovers{Dirs: []string{dir}, Claude: session})
	events := &claudeStream{
		stdin:      c.stdin,
		servers:    req.MCP,
		launchers:  mcpLaunchers(dir),
		typed:      req.Output != nil,
		ownRetries: callEnv(req, c.env).get(claudeRetries) != claudeDefaults.get(claudeRetries),
	}
	cmd := proc.Cmd{Argv: c.argv, Env: c.env, Stdin: strings.NewReader(c.input)}
	if c.stdin != nil {
		cmd.Stdin = io.MultiReader(cmd.Stdin, c.stdin)
	}
	reply := runCLIWith(ctx, req, cmd, c.input, events)
	reply.Text = schema.Rooted.Read(reply.Text, req.Output)
	reply.Notices = append(c.notices, reply.Notices...)
	if err := session.save(); err != nil {
		reply.Notices = append(reply.Notices, fmt.Sprintf("Claude Code's conversation could not be kept: %v", err))
	}
	return reply
}

func newClaudeCall(req backend.Request) (*claudeCall, *backend.Fault) {
	account := findClaudeAccount(req.Setup)
	argv, fault := prepareCommand(req.Setup, account.env)
	if fault != nil {
		return nil, fault
	}
	c := &claudeCall{req: req, env: slices.Concat(claudeDefaults, account.env), settings: map[string]any{}}
	c.argv = argv
	c.user = claudeSettingsFor(req, callEnv(req, c.env))
	c.notices = claudeWithheld(req, account.env)
	return c, checkClaudeBilling(req, account, c.user)
}

func (c *claudeCall) add(args ...string) { c.argv = append(c.argv, args...) }

// addFile passes data as the file that a flag names.
func (c *claudeCall) addFile(flag, name string, data []byte) error {
	path := filepath.Join(c.dir, name)
	c.add(flag, path)
	return os.WriteFile(path, data, 0o600)
}

func (c *claudeCall) addFlags() {
	req := c.req
	c.add("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages")
	if req.Model != "" {
		c.add("--model", req.Model)
	}
	switch req.Effort {
	case "":
	case "none", "minimal":
		c.add("--effort", "low")
	default:
		c.add("--effort", req.Effort)
	}
	if req.MaxUSD > 0 {
		c.add("--max-budget-usd", strconv.FormatFloat(req.MaxUSD, 'f', -1, 64))
	}
	if req.MaxTurns > 0 {
		c.add("--max-turns", strconv.Itoa(req.MaxTurns))
	}
	if req.Output != nil {
		c.add("--json-schema", string(schema.Rooted.Of(req.Output)))
	}
	if req.Files != "" {
		c.add("--add-dir", req.Files)
	}
}

func (c *claudeCall) addSystem() error {
	if c.req.System == "" {
		return nil
	}
	// The CLI takes only one addition, so that of the backend's command is joined to the stage's.
	var own, ownFile string
	c.argv, own = cutFlag(c.argv, "--append-system-prompt")
	c.argv, ownFile = cutFlag(c.argv, "--append-system-prompt-file")
	if ownFile != "" {
		data, err := os.ReadFile(fsutil.InDir(c.req.Dir, ownFile))
		if err != nil {
			return err
		}
		own = string(data)
	}
	if own != "" {
		own += "\n\n"
	}
	return c.addFile("--append-system-prompt-file", "system.md", []byte(own+c.req.System))
}
