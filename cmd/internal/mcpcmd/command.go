package mcpcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dzplan/cmd/internal/cli"
	"dzplan/runtime/local"
)

const (
	// maxArgument is under the least limit that Linux and macOS put on one argument.
	maxArgument = 100 << 10

	// gracePeriod is how long a command has between an interrupt and a kill.
	gracePeriod = 3 * time.Second
)

// A command is the dzplan command line for one tool call.
type command struct {
	server   *server
	call     cli.ToolCall
	words    []string // the command's name and flags
	operands []string
	timeout  time.Duration
	err      error // the first bad argument
}

// An outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	code           int
}

func (s *server) newCommand(req *mcp.CallToolRequest) *command {
	c := &command{server: s, timeout: s.timeout, call: cli.ToolCall{Sender: "MCP client", Root: s.root, AllowDebt: s.allowDebt}}
	if client := req.ClientInfo(); client != nil && client.Name != "" {
		c.call.Sender += fmt.Sprintf(" %.60q", client.Name)
	}
	if len(req.Params.Arguments) > 0 {
		// The SDK's own decoding rounds numbers to float64.
		var raw struct{ Inputs map[string]json.RawMessage }
		c.err = json.Unmarshal(req.Params.Arguments, &raw)
		c.call.Inputs = raw.Inputs
	}
	return c
}

// flag adds a flag, unless its value is empty.
func (c *command) flag(name, value string) {
	if value != "" {
		c.words = append(c.words, "--"+name+"="+value)
	}
}

// operand adds an argument, unless it is empty.
func (c *command) operand(value string) {
	if value != "" {
		c.operands = append(c.operands, value)
	}
}

func (c *command) requireInside(path string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.server.root, path)
	}
	if c.err == nil {
		c.err = c.call.CheckPath(path)
	}
}

// path adds the name of a file, directory or library plan.
func (c *command) path(name string) {
	if name == "" {
		return
	}
	if !cli.IsBuiltin(name) || strings.Contains(name, "..") {
		name = filepath.Clean(name) // so that ".." after a link means the same to the check and to the command
	}
	c.requireInside(name)
	c.operand(name)
}

// checkRun refuses a run whose records are not the project's. The commands check the form of the id.
func (c *command) checkRun(id string) {
	c.requireInside(local.New(c.server.root, local.Options{}).Dir(id))
}

// runID adds the id of a run.
func (c *command) runID(id string) {
	c.checkRun(id)
	c.operands = append(c.operands, id)
}

// execute runs the command until it ends, ctx does, or its time is up.
func (c *command) execute(ctx context.Context, name ...string) (outcome, error) {
	if c.err != nil {
		return outcome{}, c.err
	}
	args := slices.Concat(name, c.words, []string{"--project=" + c.server.root, "--"}, c.operands)
	if slices.ContainsFunc(args, func(arg string) bool { return len(arg) > maxArgument || strings.ContainsRune(arg, 0) }) {
		return outcome{}, errors.New("an argument is too long or has a NUL character; put a long text in a file, and name that")
	}
	remove, err := c.call.Save()
	if err != nil {
		return outcome{}, err
	}
	defer remove()
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}

	var stdout, stderr output
	cmd := exec.CommandContext(ctx, c.server.program, args...)
	cmd.Dir = c.server.root
	cmd.Env = append(cmd.Environ(), c.call.Environ()...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // run passes it on to the detached process
	cmd.WaitDelay = gracePeriod
	err = cmd.Run()
	switch state := cmd.ProcessState; {
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && (state == nil || !state.Success()):
		return outcome{}, fmt.Errorf("dzplan %s was stopped after %v; try a smaller plan or fewer files, "+
			"or ask the person to raise the server's --timeout", name[0], c.timeout)
	case state == nil || !state.Exited():
		return outcome{}, fmt.Errorf("dzplan %s did not finish: %w", name[0], err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, nil
}

// check runs a command that compiles plans.
func (c *command) check(ctx context.Context, name ...string) (*mcp.CallToolResult, error) {
	select {
	case c.server.checks <- struct{}{}:
		defer func() { <-c.server.checks }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return c.report(ctx, name...)
}

// report runs the command, and returns all that it printed.
func (c *command) report(ctx context.Context, name ...string) (*mcp.CallToolResult, error) {
	o, err := c.execute(ctx, name...)
	return result(o.code != 0, o.stdout, o.stderr), err
}

func result(isError bool, paragraphs ...string) *mcp.CallToolResult {
	text := strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n")
	if text == "" {
		text = "(nothing)"
	}
	return &mcp.CallToolResult{IsError: isError, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
