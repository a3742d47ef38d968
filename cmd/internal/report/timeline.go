package report

// A run may be paused for days between minutes of work, so the timeline's axis is
// not linear. Intervals in which something ran are drawn to scale, and each long
// wait between them is a narrow break. With 10 minutes of work, a pause of 8 hours
// and 10 more minutes of work, the pause is drawn as 36 seconds: breakShare of the
// 20 minutes.
//
// A large fanout has one row for each item that ran concurrently, not one for each
// item.

import (
	"fmt"
	"slices"
	"time"

	"dzplan/cmd/internal/humanize"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

const (
	shortestBreak = 5 * time.Second
	breakShare    = 0.03 // a break's drawn length, as a share of the working time
	breakRatio    = 0.25 // the shortest wait that is a break, likewise
	maxLanes      = 32   // rows for one fanout
)

type timeline struct {
	Rows   []lane
	Breaks []bar
	Length string
}

type lane struct {
	Label, Link string
	Items       string // how many it holds, if it is one of a large fanout's
	Depth       int
	Group       bool // it is a container's
	Bars        []bar
}

// A bar's place is in per cent of the axis.
type bar struct {
	Left, Width float64
	State       run.State
	Title       string
}

type interval struct{ from, to time.Time }

func (s interval) length() time.Duration { return s.to.Sub(s.from) }

// An axis maps times to positions.
type axis struct {
	interval
	breaks []interval
	drawn  time.Duration // the length that each break is given
}

// newAxis returns the axis for the interval whole, of which the busy parts had work.
func newAxis(whole interval, busy []interval) axis {
	slices.SortFunc(busy, func(a, b interval) int { return a.from.Compare(b.from) })
	var waits []interval
	working := whole.length()
	reached := whole.from
	for _, s := range append(busy, interval{whole.to, whole.to}) {
		if s.from.After(reached) {
			waits = append(waits, interval{reached, s.from})
			working = working - s.from.Sub(reached)
		}
		if s.to.After(reached) {
			reached = s.to
		}
	}
	minBreak := max(time.Duration(breakRatio*float64(working)), shortestBreak)
	breaks := slices.DeleteFunc(waits, func(s interval) bool { return s.length() < minBreak })
	return axis{whole, breaks, max(time.Duration(breakShare*float64(working)), time.Millisecond)}
}

// offset returns how far along the axis a moment is drawn.
func (a axis) offset(t time.Time) float64 {
	offset := float64(t.Sub(a.from))
	for _, b := range a.breaks {
		passed := min(max(float64(t.Sub(b.from))/float64(b.length()), 0), 1)
		offset -= passed * float64(b.length()-a.drawn)
	}
	return offset
}

func (a axis) bar(s interval, state run.State, title string) bar {
	place := func(t time.Time) float64 { return min(max(100*a.offset(t)/max(a.offset(a.to), 1), 0), 100) }
	return bar{place(s.from), max(place(s.to)-place(s.from), 0), state, title}
}

// intervalOf returns when a stage or call ran. One with no end ran as long as the run.
func (p *page) intervalOf(from, to time.Time) interval {
	if to.IsZero() {
		to = p.UpdatedAt
	}
	return interval{from, to}
}

func (p *page) addTimeline() {
	var busy []interval
	for s := range p.All() {
		for _, a := range s.Attempts {
			busy = append(busy, p.intervalOf(a.StartedAt, a.EndedAt))
		}
		if len(s.Attempts)+len(s.Stages) == 0 && !kind.Of(s.Kind).AsksPerson && !s.StartedAt.IsZero() {
			busy = append(busy, p.intervalOf(s.StartedAt, s.EndedAt))
		}
	}
	a := newAxis(interval{p.StartedAt, p.UpdatedAt}, busy)
	p.Timeline.Length = humanize.Duration(a.length())
	for _, b := range a.breaks {
		p.Timeline.Breaks = append(p.Timeline.Breaks, a.bar(b, "", "nothing ran for "+humanize.Duration(b.length())))
	}
	p.addLanes(a, p.Stages, 0)
}

func (p *page) addLanes(a axis, stages []*run.Stage, depth int) {
	for _, s := range stages {
		if isRoundOrItem(s) {
			p.addLanes(a, s.Stages, depth)
			continue
		}
		if s.StartedAt.IsZero() {
			continue
		}
		row := lane{
			Label: string(s.Address), Link: p.entries[s].ID, Depth: depth,
			Group: len(s.Stages) > 0, Bars: []bar{p.barOf(a, s)},
		}
		for _, call := range s.Attempts {
			if call.Fault != nil || call.Interrupted {
				row.Bars = append(row.Bars,
					a.bar(p.intervalOf(call.StartedAt, call.EndedAt), "fault", humanize.Attempt(call)))
			}
		}
		p.Timeline.Rows = append(p.Timeline.Rows, row)
		if kind.Of(s.Kind).Body == kind.PerItem && len(s.Stages) > fewItems {
			p.Timeline.Rows = append(p.Timeline.Rows, p.pack(a, s, depth+1)...)
		} else {
			p.addLanes(a, s.Stages, depth+1)
		}
	}
}

func (p *page) barOf(a axis, s *run.Stage) bar {
	word, _ := humanize.Status(s)
	when := p.intervalOf(s.StartedAt, s.EndedAt)
	return a.bar(when, s.State, fmt.Sprintf("%s: %s, %s", s.Address, word, humanize.Duration(when.length())))
}

// pack puts each item in the row that has been free the longest, or in a new one
// if none is free.
func (p *page) pack(a axis, fanout *run.Stage, depth int) (rows []lane) {
	items := slices.DeleteFunc(slices.Clone(fanout.Stages), func(s *run.Stage) bool { return s.StartedAt.IsZero() })
	slices.SortStableFunc(items, func(a, b *run.Stage) int { return a.StartedAt.Compare(b.StartedAt) })
	var freeFrom []time.Time
	for _, item := range items {
		i := 0
		for j, t := range freeFrom {
			if t.Before(freeFrom[i]) {
				i = j
			}
		}
		if len(rows) == 0 || freeFrom[i].After(item.StartedAt) && len(rows) < maxLanes {
			i = len(rows)
			rows = append(rows, lane{Label: fmt.Sprintf("%s, row %d:", fanout.Address, i+1), Depth: depth})
			freeFrom = append(freeFrom, time.Time{})
		}
		rows[i].Bars = append(rows[i].Bars, p.barOf(a, item))
		freeFrom[i] = p.intervalOf(item.StartedAt, item.EndedAt).to
		rows[i].Items = humanize.Plural(len(rows[i].Bars), "item")
	}
	return rows
}
