package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/lint"
)

func newCost() *cobra.Command {
	var flags cli.PlanFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "cost PLAN",
		Short: "Show the least and the most that a run can spend",
		Long: `Show the least and the most that a run can spend, for each stage that calls a
model and in total, beside the plan's budget.

The worst case takes every round, item, retry and timeout. Money is bounded only
where stages set max_usd. In JSON, what has no bound is null.`,
		Example: "  dzplan cost fix.plan.hcl\n  dzplan cost audit.plan.hcl --arg rounds=5 --json",
		Args:    cli.Arguments("PLAN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := flags.Request()
			if err != nil {
				return err
			}
			plan, err := request.Load(args[0])
			if err != nil {
				return err
			}
			cli.PrintDiagnostics(cmd.ErrOrStderr(), plan.Diagnostics)
			switch {
			case plan.Program == nil || plan.Program.Partial:
			case asJSON:
				err = safetext.WriteIndentedJSON(cmd.OutOrStdout(), costDocument{"dzplan-cost/1", plan.Report.Cost})
			default:
				err = printCost(cmd.OutOrStdout(), plan.Report.Cost)
				explainNoCalls(cmd.ErrOrStderr(), plan.Report.Cost)
			}
			if err == nil && plan.Diagnostics.Has(diag.Error) {
				return cli.Exit(cli.ExitFailed)
			}
			return err
		},
	}
	flags.Register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type costDocument struct {
	Schema string `json:"schema"`
	lint.Cost
}

func printCost(w io.Writer, cost lint.Cost) error {
	const noBound, noCap = "no bound", "none"
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name, instances string, s lint.Spend, routes string) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\n", safetext.Line(name), instances, s.Calls.Min,
			orElse(s.Calls.Max, whole, noBound), orElse(s.Seconds.Max, elapsed, noBound),
			orElse(s.USD.Max, dollars, noBound), safetext.Line(routes))
	}
	fmt.Fprintln(table, "STAGE\tMAX RUNS\tMIN CALLS\tMAX CALLS\tMAX TIME\tMAX USD\tROUTES")
	for _, s := range cost.Stages {
		row(string(s.Kind)+"."+s.Name, orElse(s.Instances, whole, noBound), s.Spend, strings.Join(s.Routes, ", "))
	}
	row("total", "", cost.Spend, "")
	b := cost.Budget
	fmt.Fprintf(table, "budget\t\t\t%s\t%s\t%s\t\n",
		orElse(b.Calls, whole, noCap), orElse(b.Seconds, elapsed, noCap), orElse(b.USD, dollars, noCap))
	if err := table.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// explainNoCalls keeps a table of zeros from being read as a plan that costs nothing.
func explainNoCalls(w io.Writer, cost lint.Cost) {
	if len(cost.Stages) > 0 && cost.Calls.Max != nil && *cost.Calls.Max == 0 {
		fmt.Fprintln(w, "With these inputs, a run makes no call. Give the inputs with --arg or --arg-file.")
	}
}

func orElse[T any](bound *T, format func(T) string, none string) string {
	if bound == nil {
		return none
	}
	return format(*bound)
}

func whole[T int64 | float64](n T) string { return strconv.FormatInt(int64(n), 10) }

func dollars(usd float64) string { return fmt.Sprintf("$%.2f", usd) }

// elapsed writes "9h30m". A worst case can be too long for a time.Duration.
func elapsed(seconds float64) string {
	text := ""
	for _, unit := range []struct {
		seconds float64
		name    string
	}{{3600, "h"}, {60, "m"}} {
		if n := float64(int64(seconds / unit.seconds)); n > 0 {
			text += whole(n) + unit.name
			seconds -= n * unit.seconds
		}
	}
	if seconds > 0 || text == "" {
		text += strconv.FormatFloat(seconds, 'g', 4, 64) + "s"
	}
	return text
}
