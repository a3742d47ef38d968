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
	"maps"
	"slices"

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

func (f *frame) previousRound() *frame { return f.owner.container.frames[f.round-2] }

// A state's sources lead back through every earlier round. So that a loop need not follow
// them all again in each round, it keeps those that it has traced in its last two.
type tracedState struct {
	round *frame
	name  string
}

// keepsSourcesOf reports whether stateSources has the answer for a round, or would keep it.
func (f *frame) keepsSourcesOf(state *ir.State) bool {
	loop := f.owner.container
	_, traced := loop.traced[tracedState{f, state.Name}]
	return traced || f.round == len(loop.frames)
}

// stateSources returns what the whole of a state is made of, in a round after the first.
func (f *frame) stateSources(state *ir.State) []source {
	loop := f.owner.container
	key := tracedState{f, state.Name}
	if sources, traced := loop.traced[key]; traced {
		return sources
	}
	var tr tracer
	sources := tr.run(f.previousRound(), nil, []*ir.Expr{state.Next})
	if tr.statesRead > 1 { // or the list could double in each round
		sources = withoutRepeats(sources)
	}
	if loop.traced == nil {
		loop.traced = map[tracedState][]source{}
	}
	maps.DeleteFunc(loop.traced, func(old tracedState, _ []source) bool { return old.round.round < f.round-1 })
	loop.traced[key] = sources
	return sources
}

func withoutRepeats(sources []source) []source {
	seen := make(map[source]bool, len(sources))
	return slices.DeleteFunc(sources, func(s source) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}
