package history

// A Fact has a field for every kind of fact, and so takes over 300 bytes. A run
// records seven for each call, so a History keeps only the field that is set.

import (
	"iter"
	"reflect"

	"dzplan/compiler/ir"
)

// A compactFact is a Fact as a History keeps it.
type compactFact struct {
	stage ir.Address
	body  factBody
}

// A factBody is the field that is set in a frequent kind of fact, or else the whole fact.
type factBody interface{ fact() Fact }

func (s *Started) fact() Fact  { return Fact{Started: s} }
func (c *Calling) fact() Fact  { return Fact{Calling: c} }
func (r *Replied) fact() Fact  { return Fact{Replied: r} }
func (c *Called) fact() Fact   { return Fact{Called: c} }
func (e *Ended) fact() Fact    { return Fact{Ended: e} }
func (o *Observed) fact() Fact { return Fact{Observed: o} }
func (m *Measured) fact() Fact { return Fact{Measured: m} }
func (f *Fact) fact() Fact     { return *f }

func compact(f Fact) compactFact {
	var body factBody
	rest := f
	rest.Stage = ""
	switch {
	case f.Started != nil:
		body = f.Started
		rest.Started = nil
	case f.Calling != nil:
		body = f.Calling
		rest.Calling = nil
	case f.Replied != nil:
		body = f.Replied
		rest.Replied = nil
	case f.Called != nil:
		body = f.Called
		rest.Called = nil
	case f.Ended != nil:
		body = f.Ended
		rest.Ended = nil
	case f.Observed != nil:
		body = f.Observed
		rest.Observed = nil
	case f.Measured != nil:
		body = f.Measured
		rest.Measured = nil
	}
	if body == nil || !reflect.ValueOf(&rest).Elem().IsZero() {
		body = new(f)
	}
	return compactFact{f.Stage, body}
}

// Fact returns the fact numbered seq.
func (h *History) Fact(seq Seq) Fact {
	kept := h.facts[seq-1]
	f := kept.body.fact()
	f.Stage = kept.stage
	return f
}

// Facts returns the facts that follow the one numbered after, up to and including last.
func (h *History) Facts(after, last Seq) iter.Seq2[Seq, Fact] {
	return func(yield func(Seq, Fact) bool) {
		for seq := after + 1; seq <= last; seq++ {
			if !yield(seq, h.Fact(seq)) {
				return
			}
		}
	}
}

// FactsAfter returns all the facts that follow the one numbered seq.
func (h *History) FactsAfter(seq Seq) iter.Seq2[Seq, Fact] { return h.Facts(seq, h.Seq) }

// HasFact reports whether one of the [History.Facts] in a range passes the test.
func (h *History) HasFact(after, last Seq, test func(Fact) bool) bool {
	for _, f := range h.Facts(after, last) {
		if test(f) {
			return true
		}
	}
	return false
}
