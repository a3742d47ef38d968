package local

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/runtime/run"
)

// openDebts returns the addresses of the reviews whose debts nobody has closed.
func (h *Host) openDebts(v *run.View) (open []ir.Address, err error) {
	for s := range v.All() {
		if !slices.ContainsFunc(v.Debts, func(d run.Debt) bool { return d.Stage == s.Address }) {
			continue
		}
		d, err := debt.At(h.root).Lookup(debt.Debt{Run: v.ID, Stage: string(s.Address), At: s.EndedAt, State: debt.Open})
		if err != nil {
			return nil, err
		}
		if d.State == debt.Open {
			open = append(open, s.Address)
		}
	}
	return open, nil
}
