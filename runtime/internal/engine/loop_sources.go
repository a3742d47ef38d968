package engine

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
)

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
