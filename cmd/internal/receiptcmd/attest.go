// Package receiptcmd has the commands attest and verify.
package receiptcmd

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// NewAttest returns the attest command.
func NewAttest() *cobra.Command {
	var project, key string
	cmd := &cobra.Command{
		Use:   "attest ID [COMMIT]",
		Short: "Attach a run's evidence to a commit, as a receipt",
		Long: `Attest records who wrote each file that a run changed, and which checks, reviews and
approvals passed on it. The receipt is a git note under refs/notes/dzplan, which
"dzplan verify" reads. It replaces the same run's earlier receipt on that commit.

Without COMMIT it takes each branch that the run made, or else HEAD.`,
		Example: `  dzplan attest fix-3a9c
  dzplan attest fix-3a9c HEAD~1 --key ~/.ssh/id_ed25519
  git push origin refs/notes/dzplan`,
		Args: cli.Arguments("ID", "[COMMIT]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("key") && key == "" {
				return cli.Usagef("--key is empty; name a key file, or leave the flag out")
			}
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			commit := ""
			if len(args) > 1 {
				commit = args[1]
			}
			written, err := local.New(root, local.Options{}).Attest(cmd.Context(), args[0], commit, key)
			for _, a := range written {
				describeAttested(cli.StreamsOf(cmd), args[0], a)
			}
			return cli.WithExitCode(err)
		},
	}
	cli.ProjectFlag(cmd, &project)
	cmd.Flags().StringVar(&key, "key", "", "sign with the SSH key in `FILE` (default: $DZPLAN_SIGNING_KEY, else unsigned)")
	return cmd
}

func describeAttested(s cli.Streams, id string, a run.Attested) {
	signed := "unsigned"
	if a.Signed {
		signed = "signed"
	}
	fmt.Fprintf(s.Out, "attested %s of run %s on %.12s, %s\n", humanize.Plural(len(a.Files), "file"), id, a.Commit, signed)
	listPaths(s.Err, "the commit has these with other content than the run left:", a.Differ)
	listPaths(s.Err, "left out, since the commit does not have their change:", a.Absent)
	listPaths(s.Err, "a check or review did not pass on these:", a.Rejected)
	if a.Scripted {
		fmt.Fprintln(s.Err, "the run had scripted replies, so `dzplan verify` will not count this receipt")
	}
	if a.OpenDebts > 0 {
		fmt.Fprintf(s.Err, "the run has %s, so `dzplan verify` will not count this receipt; "+
			"run `dzplan debt settle %s`, and attest again\n",
			humanize.Plural(a.OpenDebts, "open debt"), id)
	}
}

func listPaths(w io.Writer, heading string, paths []string) {
	if len(paths) > 0 {
		fmt.Fprintln(w, heading)
	}
	for _, path := range paths {
		fmt.Fprintf(w, "  %s\n", printable(path))
	}
}

// printable quotes a path that could not be told from another if it were only made safe,
// or that GitHub Actions would take for a command at the start of a line.
func printable(path string) string {
	if safetext.Line(path) != path || strings.TrimSpace(path) != path || strings.HasPrefix(path, "::") {
		return strconv.Quote(path)
	}
	return path
}
