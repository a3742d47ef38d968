package runcmd

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// A resultSwitch is a flag, such as --json, that makes stdout end with a result
// line.
type resultSwitch struct{ pflag.Value }

func markResultFlags(set *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := set.Lookup(name)
		flag.Value = resultSwitch{flag.Value}
	}
}

// ReportUsage implements [cli.UsageReporter].
func (resultSwitch) ReportUsage(cmd *cobra.Command, err error) {
	failure := &run.Failure{Reason: run.BadUsage, Detail: err.Error()}
	line := newResultLine(&run.Result{Status: run.Failed, Failure: failure}, cli.ExitUsage)
	line.Refused = true
	_ = safetext.WriteJSON(cmd.OutOrStdout(), line) // the usage error is the one to report
}
