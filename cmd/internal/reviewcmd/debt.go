package reviewcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/internal/safetext"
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

// selectDebts returns the open debts that the arguments ID [STAGE] name.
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
