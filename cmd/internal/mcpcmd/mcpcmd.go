// Package mcpcmd implements `dzplan mcp`, a Model Context Protocol server.
//
// Each tool runs one of dzplan's own commands in a child process and returns what it
// prints. So the server never compiles a plan, and a plan that crashes or runs away
// costs only that process. A [cli.ToolCall] tells the command which limits apply.
package mcpcmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
)

const instructions = `dzplan checks and runs plans: HCL files that order the work of coding agents, commands and reviews.
Read guide before you write a plan. Use plans to find one and its inputs, then lint and cost, then run and wait.
Paths start from the project's root. Only a person can answer a pause, raise a budget or waive a debt.`

// maxCheckCommands is how many commands may compile plans at once.
const maxCheckCommands = 4

// A server holds the settings and state that the tools share.
type server struct {
	program   string // this executable
	root      string
	timeout   time.Duration
	allowDebt bool
	ceiling   ceiling
	checks    chan struct{} // a semaphore
}

// New returns the command.
func New() *cobra.Command {
	s := &server{timeout: time.Minute, checks: make(chan struct{}, maxCheckCommands)}
	var project string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent check and run plans, as an MCP server",
		Long: `Serve an agent by the Model Context Protocol, on standard input and output. It can lint,
cost, draw and test the project's plans, start a run with a call budget, and watch, steer or
cancel it. It cannot answer a pause, raise a budget or waive a debt. Runs outlive the server.

Your agent starts it; docs/inside-an-agent.md has the set-up.`,
		Example: "  dzplan mcp --max-calls 40 --max-total-calls 200   # as the command that an agent starts",
		Args:    cli.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if s.ceiling.each < 1 && cmd.Flags().Changed("max-calls") || s.ceiling.total < 1 && cmd.Flags().Changed("max-total-calls") {
				return cli.Usagef("--max-calls and --max-total-calls take a number from 1")
			}
			s.root, err = cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			return s.serve(cmd)
		},
	}
	cli.ProjectFlag(cmd, &project)
	flags := cmd.Flags()
	flags.IntVar(&s.ceiling.each, "max-calls", 0, "refuse a run whose budget is over `N` calls")
	flags.IntVar(&s.ceiling.total, "max-total-calls", 0, "refuse a run once the budgets of this server's runs would pass `N` calls in all")
	flags.BoolVar(&s.allowDebt, "allow-debt", false, `start plans whose reviews have same_family = "debt"`)
	flags.Var((*cli.Duration)(&s.timeout), "timeout", "the longest `DURATION` that a tool may take, apart from waiting for a run")
	cmd.AddCommand(newPlans())
	return cmd
}

func (s *server) serve(cmd *cobra.Command) (err error) {
	s.program, err = os.Executable()
	if err != nil {
		return err
	}
	if cli.IsTerminal(cmd.InOrStdin()) {
		fmt.Fprintln(cmd.ErrOrStderr(), "dzplan mcp is waiting for an agent's messages; see dzplan mcp --help. Ctrl-C ends it.")
	}
	ctx, stop := cli.UntilSignal(cmd.Context())
	defer stop()
	protocol := mcp.NewServer(&mcp.Implementation{Name: "dzplan", Version: cli.Version()}, &mcp.ServerOptions{Instructions: instructions})
	s.addTools(ctx, protocol)
	err = protocol.Run(ctx, &mcp.StdioTransport{})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
