package mcpcmd

// This file lists the tools, and has those that start no run.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/skillcmd"
)

// A toolSet is a server while its tools are added.
type toolSet struct {
	*server
	ctx      context.Context // ends with the server
	protocol *mcp.Server
}

func (s *server) addTools(ctx context.Context, protocol *mcp.Server) {
	set := toolSet{s, ctx, protocol}
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	acts := &mcp.ToolAnnotations{}
	add(set, "guide", reads, guideTool, "How to write and test a plan, with examples.")
	add(set, "plans", reads, plansTool, "List the project's plans and the library's, or get the JSON Schema of one plan's inputs.")
	add(set, "lint", reads, lintTool, "Find what is wrong with plans, without running anything.")
	add(set, "cost", reads, costTool, "The least and the most that a run of a plan can spend.")
	add(set, "render", reads, renderTool, "Draw a plan, or a run with the outcome of each stage.")
	add(set, "test", reads, testTool, "Run plans' *.test.hcl files, with scripted models and commands. Nothing is started or spent.")
	add(set, "run", acts, runTool, "Lint a plan and start it in the background. It calls models, runs commands and may change files. "+
		"Returns the run's id, for wait.")
	add(set, "status", reads, statusTool, "How a run stands now, or without an id the list of runs.")
	add(set, "wait", reads, waitTool, "Wait until a run completes, fails or pauses, or the time is up. Returns its summary and outputs.")
	add(set, "show", reads, showTool, "A run's stages, or one stage's prompts, replies and logs.")
	add(set, "steer", acts, steerTool, "Pass a text to a run's agent: to its running call if possible, or else its next one.")
	add(set, "cancel", acts, cancelTool, "Stop a run. Its work is kept, and a person can resume it.")
}

// A tool builds and runs the command for one call.
type tool[Args any] func(context.Context, *command, Args) (*mcp.CallToolResult, error)

func add[Args any](set toolSet, name string, hints *mcp.ToolAnnotations, call tool[Args], description string) {
	handler := func(ctx context.Context, req *mcp.CallToolRequest, args Args) (r *mcp.CallToolResult, _ any, err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(set.ctx, cancel)() // the SDK waits for calls before it shuts down
		err = cli.Guard(func() (err error) {
			r, err = call(ctx, set.newCommand(req), args)
			return err
		})
		if err != nil {
			var text output // an error may quote a long argument
			_, _ = text.Write([]byte(err.Error()))
			r = result(true, text.String())
		}
		return r, nil, nil
	}
	mcp.AddTool(set.protocol, &mcp.Tool{Name: name, Description: description, Annotations: hints}, handler)
}

// settings are the arguments that say how a plan is to be run.
type settings struct {
	Inputs map[string]any    `json:"inputs,omitempty" jsonschema:"The plan's inputs by name, as JSON of the types that the plans tool gives."`
	Models map[string]string `json:"models,omitempty" jsonschema:"Routes in place of the plan's, by stage name, such as opus or codex,gemini."`
}

// addTo leaves the inputs to newCommand.
func (s settings) addTo(c *command) {
	for _, stage := range slices.Sorted(maps.Keys(s.Models)) {
		c.flag("model", stage+"="+s.Models[stage])
	}
}

type planArgs struct {
	Plan string `json:"plan" jsonschema:"A plan's file, or std/NAME."`
	settings
}

func (a planArgs) addTo(c *command) {
	c.path(a.Plan)
	a.settings.addTo(c)
}

func guideTool(context.Context, *command, struct{}) (*mcp.CallToolResult, error) {
	return result(false, skillcmd.Guide()), nil
}

type plansArgs struct {
	Plan string `json:"plan,omitempty" jsonschema:"A plan's file, or std/NAME."`
}

func plansTool(ctx context.Context, c *command, args plansArgs) (*mcp.CallToolResult, error) {
	c.path(args.Plan)
	return c.check(ctx, "mcp", "plans")
}

type lintArgs struct {
	Path string `json:"path,omitempty" jsonschema:"A plan, std/NAME or a directory. By default, the whole project."`
	settings
}

func lintTool(ctx context.Context, c *command, args lintArgs) (*mcp.CallToolResult, error) {
	c.path(args.Path)
	args.addTo(c)
	return c.check(ctx, "lint")
}

func costTool(ctx context.Context, c *command, args planArgs) (*mcp.CallToolResult, error) {
	args.addTo(c)
	return c.check(ctx, "cost")
}

type renderArgs struct {
	Plan   string `json:"plan,omitempty" jsonschema:"A plan's file, or std/NAME."`
	ID     string `json:"id,omitempty" jsonschema:"A run, in place of a plan."`
	Format string `json:"format,omitempty" jsonschema:"text (the default), mermaid or dot."`
	settings
}

func renderTool(ctx context.Context, c *command, args renderArgs) (*mcp.CallToolResult, error) {
	format := cmp.Or(args.Format, "text")
	if !slices.Contains([]string{"text", "mermaid", "dot"}, format) {
		return nil, errors.New("the format must be text, mermaid or dot")
	}
	c.flag("format", format)
	c.path(args.Plan)
	if args.ID != "" {
		c.checkRun(args.ID)
		c.flag("run", args.ID)
	}
	args.addTo(c)
	return c.check(ctx, "render")
}

type testArgs struct {
	Path    string `json:"path,omitempty" jsonschema:"A test file, a plan or a directory. By default, the whole project."`
	Name    string `json:"name,omitempty" jsonschema:"Run only the tests whose names contain this."`
	Verbose bool   `json:"verbose,omitempty" jsonschema:"Show how each stage ended."`
}

func testTool(ctx context.Context, c *command, args testArgs) (*mcp.CallToolResult, error) {
	c.path(args.Path)
	c.flag("run", args.Name)
	if args.Verbose {
		c.flag("verbose", "true")
	}
	return c.check(ctx, "test")
}
