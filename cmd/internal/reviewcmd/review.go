package reviewcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/policy"
	"dzplan/internal/safetext"
	"dzplan/internal/spell"
	"dzplan/internal/vendors"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// maxFile is more than an isolated reviewer can be sent.
const maxFile = 1 << 20

type reviewCommand struct {
	reviewer
	revisions, runID string
	authors          string
	prompt, minGrade string
	json             bool
}

// NewReview returns the review command.
func NewReview() *cobra.Command {
	c := &reviewCommand{}
	cmd := &cobra.Command{
		Use:   "review [FILE...]",
		Short: "Have a model of another family review a change",
		Long: `Review sends the uncommitted change, a range of commits, whole files or a past
run's change to an isolated reviewer of a family that did not write it. The audit
record is in .dzplan/reviews before the report is printed.

Any grade exits with 0 unless --min-grade is given. No verdict exits with 1.`,
		Example: `  dzplan review --author claude                       # the uncommitted change
  dzplan review --author codex --range main...HEAD    # a branch
  dzplan review --run fix-3a9c --min-grade B          # a run, whose authors are on record`,
		Args: cli.Arguments("[FILE...]"),
		RunE: c.execute,
	}
	c.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.revisions, "range", "",
		"review these `REVISIONS`: A..B, A...B, or A for all since then, uncommitted work too")
	flags.StringVar(&c.runID, "run", "", "review what the run with this `ID` changed")
	flags.StringVar(&c.authors, "author", "",
		"who wrote it: `FAMILIES`, backends or models, with commas between, or \"human\"")
	flags.StringVar(&c.prompt, "prompt", "", "what the change is for, or what to look at")
	flags.StringVar(&c.minGrade, "min-grade", "", "exit with 1 for a lower `GRADE`, or a blocker")
	flags.BoolVar(&c.allowSameFamily, "allow-same-family-qe", false,
		"let an author's family review when no other can, and record a debt")
	flags.BoolVar(&c.json, "json", false, "print the report as JSON")
	return cmd
}

func (c *reviewCommand) execute(cmd *cobra.Command, files []string) error {
	c.minGrade = strings.ToUpper(c.minGrade)
	if len(c.minGrade) > 1 || !strings.Contains("ABCDEF", c.minGrade) {
		return cli.Usagef("--min-grade %s: a grade is a letter from A to F", c.minGrade)
	}
	if err := c.open(); err != nil {
		return err
	}
	named, err := c.namedAuthors()
	if err != nil {
		return err
	}
	work, err := c.collectWork(cmd.Context(), files)
	if err != nil {
		return &cli.ExitError{Code: cli.ExitUsage, Err: err}
	}
	// A flag can add to the authors on record, and never take one away.
	work.Authors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(work.Authors, named))))
	work.Prompt = c.prompt
	work.MinGrade = c.minGrade
	if c.authors == "" && c.runID == "" {
		cmd.PrintErrln("note: no --author was given, so any family may review, the one that wrote this too")
	}
	done, err := c.review(cmd, work)
	if err != nil {
		return err
	}
	if err := c.print(cmd, done); err != nil {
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

func (c *reviewCommand) collectWork(ctx context.Context, files []string) (work local.Work, err error) {
	switch {
	case c.runID != "" && c.revisions != "", len(files) > 0 && c.runID+c.revisions != "":
		return work, errors.New("give one of files, --range and --run")
	case c.runID != "":
		work, err = c.host.Work(ctx, c.runID, "")
		if err == nil && len(work.Texts) == 0 {
			err = fmt.Errorf("run %s changed nothing, so there is nothing to review", c.runID)
		}
		return work, err
	case len(files) > 0:
		work.Texts, err = readFiles(files)
		return work, err
	}
	from, to, err := c.parseRange(ctx)
	if err != nil {
		return work, err
	}
	diff, err := c.host.Diff(ctx, from, to)
	if err == nil && diff == "" {
		err = fmt.Errorf("there is nothing to review: no change from %s to %s", from, cmp.Or(to, "the working tree"))
	}
	return local.Work{Texts: map[string]string{"changes.diff": diff}}, err
}

// parseRange reads --range as git diff would. The empty end is the working tree.
func (c *reviewCommand) parseRange(ctx context.Context) (from, to string, err error) {
	from, to, isRange := strings.Cut(c.revisions, "..")
	from = cmp.Or(from, "HEAD")
	if !isRange {
		return from, "", nil
	}
	to, fromFork := strings.CutPrefix(to, ".")
	to = cmp.Or(to, "HEAD")
	if !fromFork {
		return from, to, nil
	}
	base, err := exec.CommandContext(ctx, "git", "-C", c.root, "merge-base", "--end-of-options", from, to).Output()
	if err != nil {
		return "", "", fmt.Errorf("--range %s: git finds no commit that %s and %s share", c.revisions, from, to)
	}
	return strings.TrimSpace(string(base)), to, nil
}

func readFiles(paths []string) (map[string]string, error) {
	texts := map[string]string{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a directory; name files, or nothing to review the uncommitted change", path)
		}
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
		f.Close()
		switch {
		case err != nil:
			return nil, err
		case len(data) > maxFile:
			return nil, fmt.Errorf("%s: %s is over 1 MiB; review a change to it instead", run.SubjectTooLarge, path)
		case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
			return nil, fmt.Errorf("%s is not UTF-8 text", path)
		}
		texts[path] = string(data)
	}
	return texts, nil
}

func (c *reviewCommand) print(cmd *cobra.Command, r *review) error {
	if !c.json {
		cmd.PrintErrln("audit record:", safetext.Line(r.audit))
		_, err := io.WriteString(cmd.OutOrStdout(), r.report())
		return err
	}
	return safetext.WriteJSON(cmd.OutOrStdout(), struct {
		Schema string `json:"schema"`
		Run    string `json:"run"`
		OK     bool   `json:"ok"`
		*run.Verdict
		Model  string `json:"model"`
		Family string `json:"family"`
		Audit  string `json:"audit"`
		Mocked bool   `json:"mocked,omitempty"`
	}{
		"dzplan-review-report/1", r.run.ID, r.State == run.StageOK, r.Verdict,
		r.Model, r.Family, r.audit, r.run.Settings.Mocked,
	})
}
