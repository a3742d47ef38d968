package compiler

// A loop state has no declared type, so this file infers one that fits both its
// `initial` and its `next`. The difficulty is that next may read the state itself:
//
//	state "notes" {
//	  initial = []
//	  next    = concat(state.notes, [agent.code.text])
//	}
//
// The checker makes a trial: it assumes that the state has the type of initial (an
// empty tuple), infers the type of next (a tuple of one string), and unifies the
// two as list(string). It then discards every result and error of the trial, and
// checks the loop with that type.

import (
	"dzplan/compiler/ir"
	"dzplan/internal/typing"
	"dzplan/lang/types"
)

// maxTrials limits trials within trials, each of which doubles the work.
const maxTrials = 4

func (c *checker) prepareState(st *state) {
	for _, a := range st.attrs {
		a.customCheck = func(e *ir.Expr) typed {
			t := c.stateType(st)
			return typed{c.expect(e, wanted{t, "the " + a.spec.Name + " value of state." + st.name}), t}
		}
	}
}

func (c *checker) stateType(st *state) *types.Type {
	if st.progress != unchecked {
		return st.typ
	}
	st.progress = checking
	st.typ = types.Any
	if initial, next := st.attr("initial"), st.attr("next"); initial != nil && next != nil {
		st.typ = widen(c.trial(initial.tree))
		// A number, bool or string keeps its type; a next value that does not fit is an error.
		if st.typ.Kind != types.KindNumber && st.typ.Kind != types.KindBool && st.typ.Kind != types.KindString {
			if both, ok := typing.Unify(st.typ, widen(c.trial(next.tree))); ok {
				st.typ = both
			}
		}
		st.typ = c.sizes.limit(loosen(st.typ))
	}
	c.markChecked(&st.progress)
	return st.typ
}

// trial returns an expression's type, and restores the checker's state afterwards.
func (c *checker) trial(e *ir.Expr) *types.Type {
	if c.trials == maxTrials {
		return types.Any
	}
	before := *c
	diags := len(c.diags)
	uses := len(c.uses)
	c.surroundings = surroundings{}
	c.trials++
	t := c.infer(e, wanted{}).typ
	for _, p := range c.checkedInTrial[len(before.checkedInTrial):] {
		*p = unchecked
	}
	*c = before
	c.diags = c.diags[:diags]
	c.uses = c.uses[:uses]
	return t
}
