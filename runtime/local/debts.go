package local

import (
	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/runtime/run"
)

// openDebts returns the addresses of the reviews whose debts nobody has closed.
func (h *Host) openDebts(v *run.View) (open []ir.Address, err error) {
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
		if d.State == debt.Open {
			open = append(open, owed.Stage)
		}
	}
	return open, nil
}
