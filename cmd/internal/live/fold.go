package live

// The tree of stages is folded until it fits the window. Each level of folding is
// tried in turn. A fanout has three items of two stages each, and two items are
// done:
//
//	allOpen       10 rows: the fanout, each item, and each item's stages
//	doneFolded     6 rows: only the running item shows its stages
//	itemsFolded    4 rows: the fanout, and one for each item
//
// If the last level is still too long, the least urgent rows are left out. At every
// level a loop opens only its latest round and a fanout lists only a few items, so
// the number of rows does not grow with the run.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dzplan/cmd/internal/humanize"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

const (
	maxRounds = 3
	fewItems  = 8 // a fanout with no more lists them all
)

type level int

const (
	allOpen     level = iota
	doneFolded        // a container that went well is one row
	itemsFolded       // and so is every item
)

// A row is one line of the tree, not yet escaped. A row without a state is a note.
type row struct {
	depth                     int
	state                     run.State
	name, time, model, detail string
}

type treeBuilder struct {
	snapshot
	level   level
	maxRows int
	rows    []row
}

// fold returns the tree in at most maxRows rows.
func fold(s snapshot, maxRows int) []row {
	f := treeBuilder{snapshot: s, maxRows: max(maxRows, 1)}
	for level := range itemsFolded + 1 {
		f.level = level
		f.rows = nil
		f.block(s.view.Stages, 0)
		if len(f.rows) <= f.maxRows {
			return f.rows
		}
	}
	kept := mostUrgent(f.rows, max(f.maxRows-1, 1), func(r row) run.State { return r.state })
	return append(kept, row{name: fmt.Sprintf("and %d more", len(f.rows)-len(kept))})[:f.maxRows]
}

func (f *treeBuilder) block(stages []*run.Stage, depth int) {
	for _, s := range stages {
		if len(f.rows) > f.maxRows && f.level < itemsFolded {
			return // this level will not do
		}
		f.rows = append(f.rows, f.row(s, depth))
		switch {
		case s.State == run.StagePending, s.State == run.StageOK && f.level >= doneFolded:
		case kind.Of(s.Kind).Body == kind.Repeated:
			f.rounds(s.Stages, depth+1)
		case kind.Of(s.Kind).Body == kind.PerItem:
			f.items(s.Stages, depth+1)
		case s.Verdict != nil && f.level < itemsFolded:
			for _, finding := range topFindings(s) {
				f.addNote(depth+1, finding)
			}
		default:
			f.block(s.Stages, depth+1)
		}
	}
}

func (f *treeBuilder) addNote(depth int, text string) {
	f.rows = append(f.rows, row{depth: depth, name: text})
}

func (f *treeBuilder) rounds(rounds []*run.Stage, depth int) {
	if earlier := len(rounds) - maxRounds; earlier > 1 {
		f.addNote(depth, humanize.Plural(earlier, "earlier round"))
		rounds = rounds[earlier:]
	}
	for i, round := range rounds {
		r := f.row(round, depth)
		if i == len(rounds)-1 {
			f.rows = append(f.rows, r)
			f.block(round.Stages, depth+1)
			break
		}
		var problems []string
		for _, s := range round.Stages {
			if s.State == run.StageNo || s.State == run.StageFailed {
				r.state = run.StageNo
				problems = append(problems, shortName(s)+" "+humanize.Outcome(s))
			}
		}
		r.detail = strings.Join(problems, "; ")
		f.rows = append(f.rows, r)
	}
}

func (f *treeBuilder) items(items []*run.Stage, depth int) {
	unlisted := 0
	if len(items) > fewItems { // the fanout's own row counts those that went well
		open := slices.DeleteFunc(slices.Clone(items), func(s *run.Stage) bool { return s.State == run.StageOK })
		items = mostUrgent(open, max(f.maxRows/2, fewItems), stateOf)
		unlisted = len(open) - len(items)
	}
	for _, item := range items {
		r := f.row(item, depth)
		alone := len(item.Stages) == 1 && len(item.Stages[0].Stages) == 0
		if !alone && f.level < itemsFolded && (item.State != run.StageOK || f.level < doneFolded) {
			f.rows = append(f.rows, r)
			f.block(item.Stages, depth+1)
			continue
		}
		if s := focus(item); s != item {
			inner := f.row(s, depth)
			r.model = inner.model
			r.detail = inner.detail
			if !alone {
				r.detail = humanize.Join(": ", inner.name, inner.detail)
			}
			if alone && s.State == run.StageNo {
				r.state = s.State
			}
		}
		f.rows = append(f.rows, r)
	}
	if unlisted > 0 {
		f.addNote(depth, fmt.Sprintf("and %d more", unlisted))
	}
}

// focus returns the stage within s that best shows its progress: the latest of the
// most urgent.
func focus(s *run.Stage) *run.Stage {
	for len(s.Stages) > 0 {
		s = slices.MaxFunc(s.Stages, func(a, b *run.Stage) int {
			return cmp.Or(cmp.Compare(urgency(a.State), urgency(b.State)), a.StartedAt.Compare(b.StartedAt))
		})
	}
	return s
}

func stateOf(s *run.Stage) run.State { return s.State }

// urgency is higher for a state that is more important to show.
func urgency(state run.State) int {
	return slices.Index([]run.State{
		run.StageSkipped, run.StagePending, run.StageOK, run.StageWaived, run.StageNo, run.StageInterrupted,
		run.StageFailed, run.StageWaiting, run.StageRunning,
	}, state)
}

// mostUrgent returns at most n of a list, in the order that they had.
func mostUrgent[T any](list []T, n int, state func(T) run.State) []T {
	indexes := make([]int, len(list))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int {
		return cmp.Compare(urgency(state(list[b])), urgency(state(list[a])))
	})
	var kept []T
	for _, i := range slices.Sorted(slices.Values(indexes[:min(n, len(list))])) {
		kept = append(kept, list[i])
	}
	return kept
}
