package facts

import (
	"iter"
	"math"
	"math/bits"
	"sort"
)

// A Set holds the IDs of nodes. It is a run-length encoded bitmap, so a long range of IDs,
// such as all the stages before the last of a chain, takes constant space. Sets are immutable,
// so they are shared freely.
type Set []wordRun

// A wordRun is the words from `from` up to `to`, each equal to bits, which is not 0.
type wordRun struct {
	from, to int32
	bits     uint64
}

// Span returns the IDs from `from` up to `to`.
func Span(from, to int) Set {
	if from >= to {
		return nil
	}
	first := int32(from / 64)
	last := int32((to - 1) / 64)
	head := ^uint64(0) << (from % 64)
	tail := ^uint64(0) >> (63 - (to-1)%64)
	if first == last {
		return Set{{first, first + 1, head & tail}}
	}
	return Set{}.append(first, first+1, head).append(first+1, last, ^uint64(0)).append(last, last+1, tail)
}

// With adds an ID that is no lower than any in s. It changes s, so it is only for building a
// new set.
func (s Set) With(id int) Set {
	word := int32(id / 64)
	bit := uint64(1) << (id % 64)
	if last := len(s) - 1; last >= 0 && s[last].to > word {
		bit |= s[last].bits
		s[last].to--
		if s[last].from == word {
			s = s[:last]
		}
	}
	return s.append(word, word+1, bit)
}

func (s Set) append(from, to int32, bits uint64) Set {
	switch last := len(s) - 1; {
	case bits == 0 || from == to:
		return s
	case last >= 0 && s[last].to == from && s[last].bits == bits:
		s[last].to = to
		return s
	}
	return append(s, wordRun{from, to, bits})
}

// Has reports whether the node is in s.
func (s Set) Has(n *Node) bool {
	word := int32(n.ID / 64)
	i := sort.Search(len(s), func(i int) bool { return s[i].to > word })
	return i < len(s) && s[i].from <= word && s[i].bits>>(n.ID%64)&1 != 0
}

// Union returns the nodes in either set.
func (s Set) Union(t Set) Set {
	if len(s) == 0 {
		return t
	}
	if len(t) == 0 {
		return s
	}
	return combine(s, t, func(a, b uint64) uint64 { return a | b })
}

// Intersect returns the nodes in both sets.
func (s Set) Intersect(t Set) Set {
	return combine(s.trimTo(t), t.trimTo(s), func(a, b uint64) uint64 { return a & b })
}

// Minus returns the nodes of s that are not in t.
func (s Set) Minus(t Set) Set {
	return combine(s, t.trimTo(s), func(a, b uint64) uint64 { return a &^ b })
}

// trimTo drops the runs of s that lie wholly before or after t.
func (s Set) trimTo(t Set) Set {
	if len(t) == 0 {
		return nil
	}
	s = s[sort.Search(len(s), func(i int) bool { return s[i].to > t[0].from }):]
	return s[:sort.Search(len(s), func(i int) bool { return s[i].from >= t[len(t)-1].to })]
}

func combine(s, t Set, op func(a, b uint64) uint64) Set {
	var out Set
	for at := int32(0); len(s)+len(t) > 0; {
		a, untilA := s.wordAt(at)
		b, untilB := t.wordAt(at)
		next := min(untilA, untilB)
		out = out.append(at, next, op(a, b))
		at = next
		if len(s) > 0 && s[0].to == at {
			s = s[1:]
		}
		if len(t) > 0 && t[0].to == at {
			t = t[1:]
		}
	}
	return out
}

// wordAt returns the word at an index that is not past the first run, and the index where that
// word stops repeating.
func (s Set) wordAt(at int32) (bits uint64, until int32) {
	switch {
	case len(s) == 0:
		return 0, math.MaxInt32
	case at < s[0].from:
		return 0, s[0].from
	}
	return s[0].bits, s[0].to
}

// LatestFirst yields the nodes of a set, the latest first.
func (g *Graph) LatestFirst(s Set) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for i := len(s) - 1; i >= 0; i-- {
			for word := s[i].to - 1; word >= s[i].from; word-- {
				for left := s[i].bits; left != 0; {
					bit := bits.Len64(left) - 1
					left &^= 1 << bit
					if !yield(g.Nodes[int(word)*64+bit]) {
						return
					}
				}
			}
		}
	}
}

// InOrder yields the nodes of a set, the earliest first.
func (g *Graph) InOrder(s Set) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, run := range s {
			for word := run.from; word < run.to; word++ {
				for left := run.bits; left != 0; left &= left - 1 {
					if !yield(g.Nodes[int(word)*64+bits.TrailingZeros64(left)]) {
						return
					}
				}
			}
		}
	}
}

// Select returns the nodes of a scope, and of those inside it, that pass a test.
func (s *Scope) Select(test func(*Node) bool) Set {
	var set Set
	for _, n := range s.Graph.Nodes[s.first:s.end] {
		if test(n) {
			set = set.With(n.ID)
		}
	}
	return set
}
