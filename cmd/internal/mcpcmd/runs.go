package mcpcmd

// This file has the tools that start, watch and talk to runs.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/runcmd"
)

// Limits on the wait tool, in seconds. Some clients give up on a call after a minute.
const (
	defaultWait = 45
	maxWait     = 600
)

const (
	pausedAdvice = "The run is paused, and only a person can continue it. Tell them what it is waiting for, and ask them to type " +
		"one of the commands above in a terminal. Do not run it for them. Then call wait again."
	runningAdvice = "Call wait to go on waiting. If a pause is waiting, ask the person to type its answer command in a terminal."
	stoppedAdvice = "Only a person can resume a run; if that is wanted, ask them to type the command above in a terminal."
)

type runArgs struct {
	planArgs
	Budget int    `json:"budget" jsonschema:"The most model calls that the run may make, up to the plan's own budget. See cost."`
	ID     string `json:"id,omitempty" jsonschema:"An id for the new run. By default one is made up."`
}

func runTool(ctx context.Context, c *command, args runArgs) (*mcp.CallToolResult, error) {
	args.addTo(c)
	c.checkRun(args.ID)
	c.flag("run-id", args.ID)
	c.flag("budget", strconv.Itoa(args.Budget))
	if c.err != nil {
		return nil, c.err
	}
	if err := c.server.ceiling.reserve(args.Budget); err != nil {
		return nil, err
	}
	// A client that leaves now must not interrupt a run that has just started.
	o, err := c.execute(context.WithoutCancel(ctx), "run", "--detach")
	if err == nil && o.code != 0 {
		c.server.ceiling.release(args.Budget)
	}
	return result(o.code != 0, o.stderr, o.stdout), err
}

type statusArgs struct {
	ID string `json:"id,omitempty" jsonschema:"The run's id."`
}

func statusTool(ctx context.Context, c *command, args statusArgs) (*mcp.CallToolResult, error) {
	if args.ID == "" {
		return c.report(ctx, "runs")
	}
	return waitFor(ctx, c, args.ID, time.Millisecond)
}

type waitArgs struct {
	ID      string  `json:"id" jsonschema:"The run's id."`
	Seconds float64 `json:"seconds,omitempty" jsonschema:"How long to wait at most: 45 by default, and up to 600."`
}

func waitTool(ctx context.Context, c *command, args waitArgs) (*mcp.CallToolResult, error) {
	if args.Seconds < 0 || args.Seconds > maxWait {
		return nil, fmt.Errorf("seconds must be from 0 to %d; to wait longer, call wait again", maxWait)
	}
	limit := time.Duration(cmp.Or(args.Seconds, defaultWait) * float64(time.Second))
	return waitFor(ctx, c, args.ID, max(limit, time.Millisecond))
}

func waitFor(ctx context.Context, c *command, id string, limit time.Duration) (*mcp.CallToolResult, error) {
	c.runID(id)
	c.flag("timeout", limit.String())
	c.timeout += limit
	o, err := c.execute(ctx, "wait")
	switch o.code {
	case 0, cli.ExitUsage:
		return result(o.code != 0, o.stderr, o.stdout), err
	case runcmd.ExitPaused:
		return result(false, o.stderr, pausedAdvice), err // stdout says the same as JSON
	case runcmd.ExitStillRunning:
		return result(false, o.stderr, runningAdvice), err
	}
	return result(o.code == cli.ExitFailed, o.stderr, stoppedAdvice), err
}

type showArgs struct {
	ID    string `json:"id" jsonschema:"The run's id."`
	Stage string `json:"stage,omitempty" jsonschema:"A stage's name or address, such as code or repair[2].qe."`
	Part  string `json:"part,omitempty" jsonschema:"Only this part, such as prompt, reply, stdout or diff."`
	Try   int    `json:"try,omitempty" jsonschema:"Only this attempt of the stage, from 1."`
}

func showTool(ctx context.Context, c *command, args showArgs) (*mcp.CallToolResult, error) {
	c.runID(args.ID)
	c.operand(args.Stage)
	c.flag("part", args.Part)
	if args.Try != 0 {
		c.flag("try", strconv.Itoa(args.Try))
	}
	return c.report(ctx, "show")
}

type steerArgs struct {
	ID    string `json:"id" jsonschema:"The run's id."`
	Stage string `json:"stage,omitempty" jsonschema:"An agent stage. By default, every agent that is at work."`
	Text  string `json:"text" jsonschema:"What to tell it."`
}

func steerTool(ctx context.Context, c *command, args steerArgs) (*mcp.CallToolResult, error) {
	if args.Text == "" {
		return nil, errors.New("the text is empty; say what the agent should do")
	}
	c.runID(args.ID)
	c.operand(args.Stage)
	c.operand(args.Text)
	return c.report(ctx, "steer")
}

type cancelArgs struct {
	ID string `json:"id" jsonschema:"The run's id."`
}

// cancelTool never stops its command, which may itself be running a paused run's finally stages.
func cancelTool(ctx context.Context, c *command, args cancelArgs) (*mcp.CallToolResult, error) {
	c.runID(args.ID)
	c.timeout = 0
	var r *mcp.CallToolResult
	done := make(chan error, 1)
	go func() {
		done <- cli.Guard(func() (err error) {
			r, err = c.report(context.WithoutCancel(ctx), "cancel")
			return err
		})
	}()
	select {
	case err := <-done:
		return r, err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(c.server.timeout):
		return result(false, "The run has not stopped yet; call wait."), nil
	}
}
