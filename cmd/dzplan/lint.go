package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/cmd/internal/lintset"
	"dzplan/internal/userfile"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/lint/output"
)

type lintCommand struct {
	flags           cli.PlanFlags
	formats         cli.FormatFlags
	strict, changed bool
	explain         bool
}

func newLint() *cobra.Command {
	var c lintCommand
	cmd := &cobra.Command{
		Use:   "lint [PATH...]",
		Short: "Find what is wrong with plans, without running anything",
		Long: `Find what is wrong with plans, without running anything.

A directory is searched for *.plan.hcl, *.plan.cue and *.plan.json; the default is
the working directory. Naming a sub-plan, a prompt file or dzplan.hcl also lints
the project's plans that use it.

The exit status is 0 if there is no error, 1 if there is, 2 for a bad command line,
and 3 if the result is inconclusive (give the input with --arg).`,
		Example: `  dzplan lint
  dzplan lint fix.plan.hcl --model code=codex
  dzplan lint --strict --format sarif plans > dzplan.sarif`,
		RunE: c.run,
	}
	c.flags.Register(cmd)
	c.formats.Register(cmd, "the diagnostics", output.SARIF, output.GitHub)
	cmd.Flags().BoolVar(&c.strict, "strict", false, "exit with 1 on a warning too")
	cmd.Flags().BoolVar(&c.changed, "changed", false,
		"the paths are changed files of any kind: lint the plans they affect, if any")
	cmd.Flags().BoolVar(&c.explain, "explain", false,
		"say of each invariant and review whether it is proved, refused or left to the run")
	return cmd
}

func (c *lintCommand) run(cmd *cobra.Command, paths []string) error {
	format, err := c.formats.Format()
	if err != nil {
		return err
	}
	if c.explain && format != output.Text && format != output.JSON {
		return cli.Usagef("--explain cannot be written as %s; use --format text or json", format)
	}
	request, err := c.flags.Request()
	if err != nil {
		return err
	}
	request.Explain = c.explain
	if len(paths) == 0 && !c.changed {
		paths = []string{"."}
	}
	result, err := lintset.Lint(request, paths, c.changed)
	if err != nil {
		return err
	}

	s := cli.StreamsOf(cmd)
	diags := result.Diagnostics
	options := output.Options{
		Format: format, Colour: cli.Colour(s.Out), Version: cli.Version(),
		Root: userfile.Root(request.Root), // a forge names files from the top of the repository
	}
	if c.explain {
		options.Explanations = append([]lint.Explanation{}, result.Explanations...)
	}
	if err := output.Write(s.Out, diags, options); err != nil {
		return err
	}
	if options.Format == output.Text {
		if len(diags)+len(options.Explanations) > 0 {
			fmt.Fprintln(s.Err)
		}
		fmt.Fprintln(s.Err, lintSummary(result))
	}
	switch {
	case diags.Has(diag.Error), c.strict && diags.Has(diag.Warning):
		return cli.Exit(cli.ExitFailed)
	case diags.Has(diag.Inconclusive):
		return cli.Exit(cli.ExitInconclusive)
	}
	return nil
}

func lintSummary(result lintset.Result) string {
	counts := map[diag.Severity]int{}
	for _, d := range result.Diagnostics {
		counts[d.Severity]++
	}
	var found []string
	for _, severity := range []diag.Severity{diag.Error, diag.Inconclusive, diag.Warning} {
		switch n := counts[severity]; {
		case n == 0:
		case severity == diag.Inconclusive: // no noun, so no plural
			found = append(found, fmt.Sprintf("%d %s", n, severity))
		default:
			found = append(found, humanize.Plural(n, string(severity)))
		}
	}
	if found == nil {
		found = []string{"clean"}
	}
	return humanize.Plural(result.Plans, "plan") + ": " + strings.Join(found, ", ")
}
