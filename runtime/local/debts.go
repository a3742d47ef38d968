package local

import (
	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/runtime/run"
)

// openDebts returns the addresses of the reviews whose debts nobody has closed.
func (h *Host) openDebts(v *run.View) (open []ir.Address, err error) {
	closed, err := h.closedDebts(v)
	if err != nil {
		return nil, err
	}
	for _, owed := range v.Debts {
		if _, isClosed := closed[owed.Stage]; !isClosed {
			open = append(open, owed.Stage)
		}
	}
	return open, nil
}

// closedDebts returns the run's debts that were settled or waived, by review.
func (h *Host) closedDebts(v *run.View) (map[ir.Address]debt.Debt, error) {
	closed := map[ir.Address]debt.Debt{}
	for _, owed := range v.Debts {
		at := v.StartedAt // for a review that a new plan no longer has
		for s := range v.All() {
			if s.Address == owed.Stage && !s.EndedAt.IsZero() {
				at = s.EndedAt
			}
		}
		d, err := debt.At(h.root).Lookup(debt.Debt{Run: v.ID, Stage: string(owed.Stage), At: at, State: debt.Open})
		if err != nil {
			return nil, err
		}
		if d.State != debt.Open {
			closed[owed.Stage] = d
		}
	}
	return closed, nil
}
