package engine

import (
	"errors"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/types"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Budget returns the caps on a run as they stand. It changes nothing.
func Budget(program *ir.Program, h *history.History) run.Budget {
	caps, _ := (&Engine{program: program, history: h}).openRoot() // a budget that cannot be evaluated has failed the run
	return caps.Public()
}

// tighten returns caps, lowered to the limits of a budget block.
func (f *frame) tighten(caps budget.Caps, b *ir.Budget) (budget.Caps, error) {
	if b == nil {
		return caps, nil
	}
	amounts := []struct {
		name string
		expr *ir.Expr
		cap  *float64
	}{
		{"calls", b.Calls, &caps.Calls},
		{"usd", b.USD, &caps.USD},
		{"tokens", b.Tokens, &caps.Tokens},
	}
	for _, amount := range amounts {
		// Not the block's own definition, since a cap worked out from inputs may be 0.
		v, err := f.evalAttr(kind.Attr{Name: "budget." + amount.name, Type: types.Number}, amount.expr)
		if err != nil {
			return caps, err
		}
		if v.IsNull() {
			continue
		}
		if asFloat(v) < 0 {
			return caps, &ir.EvalError{Range: amount.expr.Range, Err: errors.New("a budget cannot be negative")}
		}
		*amount.cap = min(*amount.cap, asFloat(v))
	}
	v, err := f.evalAttr(kind.Attr{Name: "time", Form: kind.Duration, Type: types.String}, b.Time)
	if err == nil && !v.IsNull() {
		caps.Time = min(caps.Time, asDuration(v))
	}
	return caps, err
}

// outOfBudget returns the wait of a task whose budgets cannot pay for another
// call, or nil. A container's budget halts the container; the run's pauses it.
func (t *task) outOfBudget(metered bool) *wait {
	short := t.engine.ledger.Shortfall(t.frame.accounts, metered)
	switch {
	case short == nil:
		return nil
	case short.Temporary:
		return &wait{}
	case short.Owner != "":
		failure := run.Failf(run.BudgetExhausted, "%s, and %s needs another call", short.Detail, t.addr)
		t.engine.tasks[short.Owner].haltContainer(failure)
		return &wait{}
	default:
		return t.holdForBudget(short.Limit, short.Detail)
	}
}

func (t *task) holdForBudget(limit run.Limit, detail string) *wait {
	hold := t.hold(run.BudgetExhausted, detail)
	hold.Limit = limit
	return &wait{hold: hold}
}
