// Dzplan compiles, checks and runs plans for coding agents.
//
// A small command is a file of this package, and a large one a package under
// cmd/internal. newRoot lists them all.
package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/doctorcmd"
	"dzplan/cmd/internal/getcmd"
	"dzplan/cmd/internal/initcmd"
	"dzplan/cmd/internal/mcpcmd"
	"dzplan/cmd/internal/receiptcmd"
	"dzplan/cmd/internal/reviewcmd"
	"dzplan/cmd/internal/runcmd"
	"dzplan/cmd/internal/showcmd"
	"dzplan/cmd/internal/skillcmd"
	"dzplan/cmd/internal/testcmd"
)

func main() {
	root := newRoot()
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], cobra.ShellCompRequestCmd) {
		addCompletion(root)
	}
	os.Exit(cli.Execute(root, os.Args[1:]))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use: "dzplan",
		Long: `dzplan compiles a plan for coding agents, shows what it can and cannot do before
any money is spent, and runs it so that a crash or a usage limit loses nothing.`,
		Example: `  dzplan lint                                        # check every plan in this directory
  dzplan cost fix.plan.hcl                           # the best and the worst case
  dzplan run fix.plan.hcl --arg task="Fix the bug"   # run it
  dzplan resume fix-3a9c --arg approve=yes           # answer its question and go on`,
		Version: cli.Version(),
	}
	group := func(heading string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: heading, Title: heading})
		for _, cmd := range commands {
			cmd.GroupID = heading
			root.AddCommand(cmd)
		}
	}
	const other = "Other commands:"
	group("Run a plan:", newDemo(), runcmd.NewRun(runcmd.Local), runcmd.NewResume(runcmd.Local), reviewcmd.NewReview())
	group("Talk to a run:", runcmd.NewControl(runcmd.Local)...)
	group("Check a plan without running it:", newLint(), newCost(), newRender(), newCompile(), testcmd.New())
	group("Write plans:", initcmd.New(), getcmd.New(), newFmt(), newImport(), newSchema(), newLSP())
	group("Work from inside an agent:", mcpcmd.New(), skillcmd.New())
	group("Manage runs:", newRuns(), showcmd.NewShow(showcmd.Local),
		newRevert(), newClean(), reviewcmd.NewDebt(), doctorcmd.New())
	group("Record and check the evidence for commits:", receiptcmd.NewAttest(), receiptcmd.NewVerify())
	group(other, newBrain(), newVersion())
	root.SetHelpCommandGroupID(other)
	root.SetCompletionCommandGroupID(other)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Short = "Print the script that completes plans, runs and stages in a shell"
		completion.Example = "  source <(dzplan completion bash)\n  dzplan completion fish | source"
	}
	return root
}
