package receiptcmd

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/lint/output"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

type verifyCommand struct {
	project string
	formats cli.FormatFlags
	require []string
	request run.Verify
}

// NewVerify returns the verify command.
func NewVerify() *cobra.Command {
	var c verifyCommand
	cmd := &cobra.Command{
		Use:   "verify RANGE",
		Short: "Check that receipts cover each file that a range of commits changes",
		Long: `Verify looks at each file that differs between the tip of RANGE and its merge base, and
names those whose content has no receipt with the required evidence. It calls no model.
It matches content and not commits, so a squash or a new message changes nothing.

Fetch the receipts first: git fetch origin refs/notes/dzplan:refs/notes/dzplan

Anyone who can push notes can write an unsigned receipt. With --signers, a receipt
counts only if one of those keys signed it.

The exit status is 0 if every file has the evidence, 1 if not, and 2 for a bad command line.`,
		Example: `  dzplan verify origin/main..HEAD
  dzplan verify origin/main..HEAD --require review,check,approval --signers allowed_signers
  dzplan verify origin/main..HEAD --exclude docs --format github`,
		Args: cli.Arguments("RANGE"),
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.project, "project", "", "look only at the files in `DIR` (default: the whole repository)")
	flags.StringSliceVar(&c.require, "require", []string{string(run.RequireReview), string(run.RequireCheck)},
		"the `EVIDENCE` that each file needs: any of review, check and approval")
	flags.StringVar(&c.request.Signers, "signers", "", "count only receipts signed by a key in `FILE`, an SSH list of allowed signers")
	flags.StringArrayVar(&c.request.Exclude, "exclude", nil,
		"leave out the paths that match `GLOB`, from the top of the repository (repeats)")
	c.formats.Register(cmd, "the result", output.GitHub)
	cli.CompleteWith(cmd, "require", []string{string(run.RequireReview), string(run.RequireCheck), string(run.RequireApproval)})
	return cmd
}

func (c *verifyCommand) run(cmd *cobra.Command, args []string) error {
	format, err := c.formats.Format()
	if err != nil {
		return err
	}
	// An unset variable in a CI script must not switch signatures off.
	if cmd.Flags().Changed("signers") && c.request.Signers == "" {
		return cli.Usagef("--signers is empty; name a file, or leave the flag out")
	}
	root, err := cli.ProjectRoot(c.project)
	if err != nil {
		return err
	}
	c.request.Range = args[0]
	for _, name := range c.require {
		c.request.Require = append(c.request.Require, run.Requirement(strings.TrimSpace(name)))
	}
	result, err := local.New(root, local.Options{}).Verify(cmd.Context(), c.request)
	if err != nil {
		return cli.WithExitCode(err)
	}
	failed := slices.DeleteFunc(slices.Clone(result.Files), func(f run.VerifiedFile) bool { return len(f.Problems) == 0 })
	s := cli.StreamsOf(cmd)
	switch format {
	case output.JSON:
		err = c.writeJSON(s.Out, result, len(failed) == 0)
	case output.GitHub:
		err = writeAnnotations(s.Out, failed)
		c.writeSummary(s.Err, result, len(failed))
	default:
		err = writeProblems(s.Out, failed)
		c.writeSummary(s.Err, result, len(failed))
	}
	if err == nil && len(failed) > 0 {
		return cli.Exit(cli.ExitFailed)
	}
	return err
}

func (c *verifyCommand) writeJSON(w io.Writer, result *run.Verification, ok bool) error {
	return safetext.WriteJSON(w, struct {
		Schema            string            `json:"schema"`
		OK                bool              `json:"ok"`
		Required          []run.Requirement `json:"required"`
		SignaturesChecked bool              `json:"signatures_checked"`
		*run.Verification
	}{"dzplan-verify/1", ok, c.request.Require, c.request.Signers != "", result})
}

func writeProblems(w io.Writer, failed []run.VerifiedFile) error {
	var b strings.Builder
	for _, file := range failed {
		for _, p := range file.Problems {
			fmt.Fprintf(&b, "%s: %s [%s]\n", printable(file.Path), safetext.Line(p.Detail), p.Reason)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func writeAnnotations(w io.Writer, failed []run.VerifiedFile) error {
	var diags diag.List
	for _, file := range failed {
		for _, p := range file.Problems {
			message := printable(file.Path) + ": " + safetext.Line(p.Detail)
			diags = append(diags, diag.Diagnostic{
				Rule: p.Reason, Severity: diag.Error, Message: message, Range: diag.Range{File: file.Path},
			})
		}
	}
	// The paths are from the top already, and the checkout may be of another commit.
	noFile := func(string) ([]byte, error) { return nil, fs.ErrNotExist }
	return output.Write(w, diags, output.Options{Format: output.GitHub, ReadFile: noFile})
}

func (c *verifyCommand) writeSummary(w io.Writer, result *run.Verification, failed int) {
	for _, warning := range result.Warnings {
		fmt.Fprintf(w, "warning: %s\n", safetext.Line(warning))
	}
	changed := humanize.Plural(len(result.Files), "changed file")
	summary := fmt.Sprintf("%d of %s verified (%s)", len(result.Files)-failed, changed, strings.Join(c.require, ", "))
	if n := len(result.Excluded); n > 0 {
		summary += fmt.Sprintf("; %d more excluded", n)
	}
	if c.request.Signers == "" {
		summary += "; signatures not checked"
	}
	fmt.Fprintln(w, summary)
	if failed > 0 && result.Receipts == 0 && len(result.Warnings) == 0 {
		fmt.Fprintln(w, "this clone has no receipts; fetch them with: git fetch origin refs/notes/dzplan:refs/notes/dzplan")
	}
}
