package engine

// A loop keeps the state of its first round and of its latest. If it kept all, a
// list that grows in each round would take memory quadratic in the rounds.
//
// An earlier round's state is seldom read: a tracer reads it if a condition or an
// index in `next` depends on it. It is then evaluated again, which gives the same
// values, since all that `next` reads has ended. A resume relies on that too.
//
// Say that a loop is in round 9 and a tracer reads round 4. Round 1 has its state,
// so `next` is evaluated in rounds 1, 2 and 3. Rounds 2 to 4 then keep their state,
// and so no `next` is evaluated more than twice.

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
)

func initialState(s *ir.State) *ir.Expr { return s.Initial }
func nextState(s *ir.State) *ir.Expr    { return s.Next }

// evalStates evaluates one expression of each of a loop's states.
func (f *frame) evalStates(loop *ir.Stage, expr func(*ir.State) *ir.Expr) (map[string]cty.Value, error) {
	states := make(map[string]cty.Value, len(loop.States))
	for _, s := range loop.States {
		v, err := expr(s).Eval(f)
		if err != nil {
			return nil, err
		}
		states[s.Name] = v
	}
	return states, nil
}

// releaseValues drops the state and the locals of a round that another has followed.
func (f *frame) releaseValues() {
	f.locals = nil
	if f.round > 1 {
		f.states = nil
	}
}

// state returns one of the states of a round.
func (f *frame) state(name string) (cty.Value, error) {
	if f.states == nil && f.round > 1 {
		if err := f.restoreStates(); err != nil {
			return null, err
		}
	}
	return f.states[name], nil
}

func (f *frame) restoreStates() error {
	rounds := f.owner.container.frames[:f.round]
	kept := len(rounds) - 1
	for rounds[kept].states == nil {
		kept--
	}
	for i := kept + 1; i < len(rounds); i++ {
		states, err := rounds[i-1].evalStates(f.owner.stage, nextState)
		if err != nil {
			return err
		}
		rounds[i].states = states
	}
	return nil
}
