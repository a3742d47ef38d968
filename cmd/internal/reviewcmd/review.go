package reviewcmd

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/limits"
	"dzplan/internal/policy"
	"dzplan/internal/safetext"
	"dzplan/internal/spell"
	"dzplan/internal/vendors"
	"dzplan/lint/output"
	"dzplan/runtime/run"
)

const grades = "ABCDEF"

type reviewCommand struct {
	reviewer
	revisions, runID string
	authors          string
	prompt, minGrade string
	formats          cli.FormatFlags
	format           output.Format
}

// NewReview returns the review command.
func NewReview() *cobra.Command {
	c := &reviewCommand{}
	cmd := &cobra.Command{
		Use:   "review [PATH...]",
		Short: "Have a model of another family review a change",
		Long: `Review sends the uncommitted change, a range of commits, whole files or a past
run's change to an isolated reviewer of a family that did not write it. The audit
record is in .dzplan/reviews before the report is printed.

Paths alone are whole files to review. With --range or --run they are files,
directories or globs to which the change is narrowed.

Any grade exits with 0 unless --min-grade is given. No verdict exits with 1.`,
		Example: `  dzplan review --author claude                       # the uncommitted change
  dzplan review --author codex --range main...HEAD    # a branch
  dzplan review --author human --range main src       # one directory of it
  dzplan review --run fix-3a9c --min-grade B          # a run, whose authors are on record`,
		Args: cli.Arguments("[PATH...]"),
		RunE: c.execute,
	}
	c.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.revisions, "range", "",
		"review these `REVISIONS`: A..B, A...B, or A for all since then, uncommitted work too")
	flags.StringVar(&c.runID, "run", "", "review what the run with this `ID` changed")
	flags.StringVar(&c.authors, "author", "",
		"who wrote it: `FAMILIES`, backends or models, with commas between, or \"human\"")
	flags.StringVar(&c.prompt, "prompt", "", "the `TEXT` that says what the change is for, or what to look at")
	flags.StringVar(&c.minGrade, "min-grade", "", "exit with 1 for a lower `GRADE`, or a blocker")
	flags.BoolVar(&c.allowSameFamily, "allow-same-family-qe", false,
		"let an author's family review when no other can, and record a debt")
	flags.BoolVar(&c.readTree, "read-tree", false, "let the reviewer read the working tree, and so take a larger change")
	c.formats.Register(cmd, "the report", output.SARIF, output.GitHub)
	cli.CompleteWith(cmd, "min-grade", strings.Split(grades, ""))
	return cmd
}

func (c *reviewCommand) execute(cmd *cobra.Command, paths []string) error {
	format, err := c.formats.Format()
	if err != nil {
		return err
	}
	c.format = format
	c.minGrade = strings.ToUpper(c.minGrade)
	if len(c.minGrade) > 1 || !strings.Contains(grades, c.minGrade) {
		return cli.Usagef("--min-grade %s: a grade is a letter from A to F", c.minGrade)
	}
	if err := c.open(); err != nil {
		return err
	}
	named, err := c.namedAuthors()
	if err != nil {
		return err
	}
	work, err := c.collectWork(cmd.Context(), paths)
	if err != nil {
		return &cli.ExitError{Code: cli.ExitUsage, Err: err}
	}
	if size := work.size(); size > limits.InlineSubject && !c.readTree {
		return fmt.Errorf("%s: the subject is %d KiB, and an isolated review takes at most %d KiB; "+
			"name fewer paths, as in `--range HEAD src`, or add --read-tree", run.SubjectTooLarge, (size+1023)>>10, limits.InlineSubject>>10)
	}
	// A flag can add to the authors on record, and never take one away.
	work.Authors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(work.Authors, named))))
	work.Prompt = c.prompt
	if len(work.omitted) > 0 {
		names := safetext.Line(strings.Join(work.omitted, ", "))
		cmd.PrintErrln("note: the change is too large with its lock files, so they are not reviewed:", names)
		work.Prompt = fmt.Sprintf("%s\n\nThese lock files changed too, and are left out for their size: %q",
			cmp.Or(c.prompt, "Review all of the change."), work.omitted)
	}
	work.MinGrade = c.minGrade
	if c.authors == "" && c.runID == "" {
		cmd.PrintErrln("note: no --author was given, so any family may review, the one that wrote this too; for a run's work, give --run ID")
	}
	done, err := c.review(cmd, work.Work)
	if err != nil {
		return err
	}
	if err := c.print(cmd, done, work); err != nil {
		return err
	}
	if c.minGrade != "" && done.State != run.StageOK {
		return cli.Exit(cli.ExitFailed)
	}
	return nil
}

// namedAuthors returns the families that --author means. A misspelt one would
// let its own family review, so it is refused.
func (c *reviewCommand) namedAuthors() (families []string, err error) {
	project, _ := compiler.Project(compiler.Options{Project: c.root}) // its errors are reported with the plan's
	if project == nil {
		project = &ir.Program{Backends: ir.Builtins()}
	}
	known := []string{"human"}
	for _, b := range project.Backends {
		known = append(known, b.Family)
		known = append(known, slices.Sorted(maps.Values(b.Families))...)
	}
	for name := range strings.FieldsFuncSeq(c.authors, func(r rune) bool { return r == ',' || r == ' ' }) {
		route, err := project.Route(name)
		if family, listed := vendors.FamilyNamed(name); listed && route.Family == vendors.UnknownFamily {
			families = append(families, family.Name) // a backend of several vendors may share its name
		} else if err == nil {
			families = append(families, route.Families()...)
		} else if !policy.ShareFamily(known, []string{name}) {
			return nil, cli.Usagef("--author %s: there is no such family, backend or model; %s", name, spell.Hint(name, known))
		} else if name != "human" {
			families = append(families, name)
		}
	}
	return families, nil
}

func (c *reviewCommand) print(cmd *cobra.Command, r *review, work subject) error {
	format := c.format
	if format != output.JSON {
		cmd.PrintErrln("audit record:", safetext.Line(r.audit))
	}
	if format == output.Text {
		_, err := io.WriteString(cmd.OutOrStdout(), r.report())
		return err
	}
	if format != output.JSON {
		cmd.PrintErrf("Grade %s\n", r.Verdict.Grade)
		return c.annotate(cmd.OutOrStdout(), r.Verdict.Findings, work)
	}
	return safetext.WriteJSON(cmd.OutOrStdout(), struct {
		Schema string `json:"schema"`
		Run    string `json:"run"`
		OK     bool   `json:"ok"`
		*run.Verdict
		Model   string   `json:"model"`
		Family  string   `json:"family"`
		Audit   string   `json:"audit"`
		Mocked  bool     `json:"mocked,omitempty"`
		Omitted []string `json:"omitted,omitempty"`
	}{
		"dzplan-review-report/1", r.run.ID, r.State == run.StageOK, r.Verdict,
		r.Model, r.Family, r.audit, r.run.Settings.Mocked, work.omitted,
	})
}
