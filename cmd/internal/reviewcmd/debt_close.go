package reviewcmd

// This file has the commands that close a debt: settle and waive.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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

func newSettle() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settle ID [STAGE]",
		Short: "Have another family review the same work, and close the debt if it passes",
		Long: `Settle sends what the same-family review saw to an isolated reviewer of a family that,
by the run's record, did not write it. Only a passing review closes the debt.`,
		Example: "  dzplan debt settle fix-3a9c --model gemini",
		Args:    cli.Arguments("ID", "[STAGE]"),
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
		Use:     "waive ID [STAGE] --reason TEXT",
		Short:   "Close a debt without a review, on the record",
		Example: `  dzplan debt waive fix-3a9c --reason "Read line by line in the pull request"`,
		Args:    cli.Arguments("ID", "[STAGE]"),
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
