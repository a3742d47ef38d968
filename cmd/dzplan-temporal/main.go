// Dzplan-temporal runs dzplan's plans on many machines, with a Temporal server
// and a git remote.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"dzplan/admit"
	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/runcmd"
	"dzplan/cmd/internal/showcmd"
	"dzplan/internal/safetext"
	"dzplan/runtime/temporal"
)

func main() { os.Exit(execute(os.Args[1:])) }

func execute(args []string) int {
	c := &cluster{Options: temporal.Options{Admit: admit.Plan}}
	defer c.close()
	root := &cobra.Command{
		Use: "dzplan-temporal",
		Long: `dzplan-temporal runs plans on many machines. A Temporal server keeps each run,
workers carry its stages out, and files travel through a git remote.

TLS and API keys are set as for any Temporal client: with TEMPORAL_API_KEY and
TEMPORAL_TLS_*, or a profile in temporal.toml.`,
		Example: `  dzplan-temporal worker                                 # on each machine, in a clone
  dzplan-temporal run fix.plan.hcl --arg task="Fix it"   # ends as the branch dzplan/ID
  dzplan-temporal resume fix-3a9c07e1 --arg approve=yes  # from any machine`,
		Version: cli.Version(),
	}
	flags := root.PersistentFlags()
	flags.StringVar(&c.Address, "address", "",
		"the server's `HOST:PORT` (default: $TEMPORAL_ADDRESS, else localhost:7233)")
	flags.StringVar(&c.Namespace, "namespace", "", "the namespace's `NAME` (default: $TEMPORAL_NAMESPACE, else default)")
	flags.StringVar(&c.TaskQueue, "task-queue", "",
		"the `NAME` that a project's commands and workers share (default dzplan)")
	flags.StringVar(&c.Repo, "repo", "", "the `GIT_URL`, or name, of the remote that they share (default origin)")

	var printing sync.Mutex
	c.Notify = func(line string) {
		printing.Lock()
		defer printing.Unlock()
		root.PrintErrln(safetext.Block(line))
	}
	connect := func(cmd *cobra.Command, project string) (runcmd.Host, error) { return c.dial(cmd.Context(), project) }
	for _, cmd := range []*cobra.Command{runcmd.NewRun(connect), runcmd.NewResume(connect)} {
		if id := cmd.Flags().Lookup("run-id"); id != nil {
			id.Usage = strings.Replace(id.Usage, "four", "eight", 1)
		}
		root.AddCommand(renameInExamples(cmd))
	}
	show := showcmd.NewShow(func(cmd *cobra.Command, project string) (showcmd.Host, error) {
		h, err := c.dial(cmd.Context(), project)
		return h, withExitCode(err)
	})
	for _, cmd := range append(runcmd.NewControl(connect), show) {
		root.AddCommand(renameInExamples(cmd))
	}
	root.AddCommand(newWorker(c))
	root.AddCommand(unsupported("attest", "set `attest = true` on an `apply`, and the worker pushes the receipt"))
	root.AddCommand(unsupported("verify", "run `dzplan verify`, which needs only the repository"))
	return cli.Execute(root, args)
}

// unsupported returns a hidden command that says what to use in place of one of dzplan's.
func unsupported(name, instead string) *cobra.Command {
	return &cobra.Command{
		Use: name, Hidden: true, DisableFlagParsing: true, Args: cobra.ArbitraryArgs,
		RunE: func(*cobra.Command, []string) error {
			return cli.Usagef("%s is not available on Temporal; %s", name, instead)
		},
	}
}

// renameInExamples puts this program's name in the examples of a command shared with
// dzplan.
func renameInExamples(cmd *cobra.Command) *cobra.Command {
	cmd.Example = strings.ReplaceAll(cmd.Example, "  dzplan ", "  dzplan-temporal ")
	return cmd
}

// A cluster is what the flags say of the server, and the connection to it.
type cluster struct {
	temporal.Options
	host *temporal.Host
}

func (c *cluster) dial(ctx context.Context, project string) (h host, err error) {
	c.host, err = temporal.Dial(ctx, project, c.Options, false)
	return host{c.host}, err
}

func (c *cluster) close() {
	if c.host != nil {
		_ = c.host.Close() // all that it can leave is a temporary directory
	}
}

// A host is a [runcmd.Host] and a [showcmd.Host].
type host struct{ *temporal.Host }

func (h host) Locate(id string) (statePath string, flags []string) {
	flags = []string{"--address", h.Address, "--namespace", h.Namespace, "--task-queue", h.TaskQueue, "--repo", h.Repo}
	return fmt.Sprintf("temporal://%s/%s/%s", h.Address, h.Namespace, id), flags
}

func (h host) Fetch(id string) []string { return []string{"git", "fetch", h.Repo, h.Branch(id)} }
