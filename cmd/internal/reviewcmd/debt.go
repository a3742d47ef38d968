package reviewcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/internal/policy"
	"dzplan/internal/safetext"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// NewDebt returns the debt command.
func NewDebt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debt",
		Short: "List, settle and waive reviews by an author's own family",
		Example: `  dzplan debt list
  dzplan debt settle fix-3a9c`,
	}
	cmd.AddCommand(newList(), newSettle(), newWaive())
	return cmd
}

func newList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the project's debts",
		Example: "  dzplan debt list --check   # in a pre-push hook",
		Args:    cli.Arguments(),
	}
	var p project
	cli.ProjectFlag(cmd, &p.dir)
	check := cmd.Flags().Bool("check", false, "exit with 1 if any debt is open")
	asJSON := cmd.Flags().Bool("json", false, "print them as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.open(); err != nil {
			return err
		}
		// A run that cannot be read may hold a debt, so it is an error; but the rest are shown.
		debts, unread := p.allDebts()
		var err error
		if *asJSON {
			err = safetext.WriteJSON(cmd.OutOrStdout(), struct {
				Schema string      `json:"schema"`
				Debts  []debt.Debt `json:"debts"`
			}{"dzplan-debts/1", append([]debt.Debt{}, debts...)})
		} else {
			err = printDebts(cmd.OutOrStdout(), debts)
		}
		err = errors.Join(err, unread)
		if err == nil && *check && slices.ContainsFunc(debts, isOpen) {
			return cli.Exit(cli.ExitFailed)
		}
		return err
	}
	return cmd
}

func isOpen(d debt.Debt) bool { return d.State == debt.Open }

func (p *project) allDebts() ([]debt.Debt, error) {
	debts, err := debt.At(p.root).Closed()
	ids, listErr := p.host.List()
	err = errors.Join(err, listErr)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		open, unread := p.openDebts(id)
		debts = append(debts, open...)
		err = errors.Join(err, unread)
	}
	fromDZ, unread := p.openDZDebts()
	debts = append(debts, fromDZ...)
	err = errors.Join(err, unread)
	slices.SortFunc(debts, func(a, b debt.Debt) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Stage, b.Stage)) })
	return debts, err
}

func (p *project) openDebts(id string) ([]debt.Debt, error) {
	view, err := p.host.Inspect(id)
	if err != nil {
		return nil, err
	}
	return p.stillOpen(incurredBy(view))
}

// openDZDebts returns the open debts that dz wrote, and an error for those that it cannot read.
func (p *project) openDZDebts() ([]debt.Debt, error) {
	debts, unread := dzcompat.Debts(p.root)
	open, err := p.stillOpen(debts)
	return open, errors.Join(unread, err)
}

func (p *project) stillOpen(debts []debt.Debt) (open []debt.Debt, _ error) {
	for _, incurred := range debts {
		d, err := debt.At(p.root).Lookup(incurred)
		if err != nil {
			return nil, err
		}
		if isOpen(d) {
			open = append(open, d)
		}
	}
	return open, nil
}

func printDebts(w io.Writer, debts []debt.Debt) error {
	if len(debts) == 0 {
		_, err := fmt.Fprintln(w, "no debts")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTAGE\tWRITTEN BY\tREVIEWED BY\tGRADE\tSTATE")
	for _, d := range debts {
		state := string(d.State)
		switch d.State {
		case debt.Settled:
			state += fmt.Sprintf(" by %s with grade %s in %s", d.Closed.Family, d.Closed.Grade, d.Closed.Review)
		case debt.Waived:
			state += ": " + d.Closed.Reason
		case debt.Open:
		}
		if d.Mocked {
			state += " (scripted replies)"
		}
		cells := []string{d.Run, d.Stage, strings.Join(d.Authors, ","), d.Reviewer, d.Grade, state}
		for i, cell := range cells {
			cells[i] = safetext.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// selectDebts returns the open debts that the arguments RUN [STAGE] name.
func (p *project) selectDebts(args []string) ([]debt.Debt, error) {
	if err := p.open(); err != nil {
		return nil, err
	}
	fromDZ, _ := p.openDZDebts() // `debt list` reports those that cannot be read
	fromDZ = slices.DeleteFunc(fromDZ, func(d debt.Debt) bool { return d.Run != args[0] })
	debts, err := p.openDebts(args[0])
	if f, ok := errors.AsType[*run.Failure](err); ok && f.Reason == run.RunNotFound && len(fromDZ) > 0 {
		err = nil
	}
	if err != nil {
		return nil, &cli.ExitError{Code: cli.ExitUsage, Err: err}
	}
	debts = append(debts, fromDZ...)
	if len(args) > 1 {
		debts = slices.DeleteFunc(debts, func(d debt.Debt) bool {
			own := d.Stage[strings.LastIndexByte(d.Stage, '.')+1:]
			return d.Stage != args[1] && !ir.Pattern(args[1]).Match(ir.Address(d.Stage), own)
		})
	}
	if len(debts) == 0 {
		return nil, cli.Usagef("%s has no open debt; `dzplan debt list` shows them all", strings.Join(args, " "))
	}
	return debts, nil
}

func newSettle() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settle RUN [STAGE]",
		Short: "Have another family review the same work, and close the debt if it passes",
		Long: `Settle sends what the same-family review saw to an isolated reviewer of a family that,
by the run's record, did not write it. Only a passing review closes the debt.`,
		Example: "  dzplan debt settle fix-3a9c --model gemini",
		Args:    cli.Arguments("RUN", "[STAGE]"),
	}
	r := reviewer{settling: true}
	r.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		debts, err := r.selectDebts(args)
		for _, d := range debts {
			if unsettled := r.settle(cmd, d); unsettled != nil {
				err = errors.Join(err, fmt.Errorf("the debt of %s stays open: %w", d.Stage, unsettled))
			}
		}
		return err
	}
	return cmd
}

func (r *reviewer) settle(cmd *cobra.Command, d debt.Debt) error {
	if dzcompat.IsDZDebt(d) {
		return errors.New("dz did not record what its review saw; review the work with `dzplan review --author " +
			safetext.Line(strings.Join(d.Authors, ",")) + "` and then waive it, or settle it with `dz reqe`")
	}
	work, err := r.reviewedWork(cmd.Context(), d)
	if err != nil {
		return err
	}
	if len(work.Texts) == 0 {
		return errors.New("its review saw no text and no change, so it can only be waived")
	}
	done, err := r.review(cmd, work)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), done.report())
	if err := done.canSettle(d); err != nil {
		return err
	}
	closing := debt.Closing{At: done.EndedAt, Review: done.run.ID, Family: done.Family, Grade: done.Verdict.Grade}
	if err := debt.At(r.root).Settle(d, closing); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "settled %s %s\n", d.Run, safetext.Line(d.Stage))
	return r.closeForDZ(d)
}

// closeForDZ updates the records of a loop-plan/1 run once the last of its debts is closed.
func (p *project) closeForDZ(closed debt.Debt) error {
	if dzcompat.IsDZDebt(closed) {
		return nil
	}
	open, err := p.openDebts(closed.Run)
	if err != nil || len(open) > 0 {
		return err
	}
	return dzcompat.CloseDebt(p.root, closed.Run)
}

// canSettle says why the review does not settle a debt, or returns nil.
func (r *review) canSettle(d debt.Debt) error {
	families := r.Attempts[len(r.Attempts)-1].Families
	switch {
	case r.State != run.StageOK:
		return fmt.Errorf("the review did not pass (grade %s)", r.Verdict.Grade)
	case policy.WrittenBy(d.Authors...).Include(policy.WrittenBy(families...)):
		return fmt.Errorf("the reviewer's family, %s, wrote the code", r.Family)
	case r.run.Settings.Mocked && !d.Mocked:
		return errors.New("a scripted review cannot settle a real debt")
	}
	return nil
}

func newWaive() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "waive RUN [STAGE] --reason TEXT",
		Short:   "Close a debt without a review, on the record",
		Example: `  dzplan debt waive fix-3a9c --reason "Read line by line in the pull request"`,
		Args:    cli.Arguments("RUN", "[STAGE]"),
	}
	var p project
	cli.ProjectFlag(cmd, &p.dir)
	reason := cmd.Flags().String("reason", "", "the `TEXT` that says why no other family need review it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(*reason) == "" {
			return cli.Usagef("a waiver needs a --reason")
		}
		debts, err := p.selectDebts(args)
		for _, d := range debts {
			if err := debt.At(p.root).Waive(d, *reason, time.Now()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "waived %s %s\n", safetext.Line(d.Run), safetext.Line(d.Stage))
			if err := p.closeForDZ(d); err != nil {
				return err
			}
		}
		return err
	}
	return cmd
}

// reviewedWork returns the work that a debt's review looked at. A QE step of
// loop-plan/1 has no subject of its own, so for one it returns everything that the
// run changed and the replies that the step was shown.
func (p *project) reviewedWork(ctx context.Context, d debt.Debt) (local.Work, error) {
	v, err := p.host.Inspect(d.Run)
	if err != nil {
		return local.Work{}, err
	}
	plan := dzcompat.Of(v.Program)
	if plan == nil {
		return p.host.Work(ctx, d.Run, ir.Address(d.Stage))
	}
	work, err := p.host.Work(ctx, d.Run, "")
	if err != nil {
		return work, err
	}
	prompt, replies := plan.Reviewed(v, ir.Address(d.Stage))
	maps.Copy(work.Texts, replies)
	work.Prompt = prompt
	work.Authors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(work.Authors, d.Authors))))
	return work, nil
}
