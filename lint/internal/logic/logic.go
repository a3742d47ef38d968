// Package logic decides propositional formulas, as reduced ordered binary
// decision diagrams with complement edges (Brace, Rudell and Bryant, 1990).
//
// A formula is a graph of if-then-else nodes, and equal formulas are the same node. With the
// variables A and then B, `A && B` is `if B then A else false`. Newer variables are nearer the
// root. Plans are read in the order they run, so each stage of a chain adds one node to a
// formula.
//
// Diagrams can grow exponentially, so every operation has a step limit. Past it, a formula
// becomes a new variable, about which nothing can be proved, and a question gets the answer
// "maybe". That loses precision, but never soundness.
package logic

import (
	"cmp"
	"math"
	"slices"
)

// A Formula belongs to the Store that made it. Equal formulas are ==.
// Its lowest bit negates it, and the others index a node.
type Formula uint32

// The constants.
const (
	False Formula = iota
	True
)

// Not negates a formula.
func Not(f Formula) Formula { return f ^ 1 }

// Bool returns True or False.
func Bool(b bool) Formula {
	if b {
		return True
	}
	return False
}

// A node is `if variable then high else low`. Low is never negated.
type node struct {
	variable  int32
	low, high Formula
}

type operation uint32

const (
	opAnd operation = iota + 1
	opCompatible
	opCofactor
	opForget // plus the depth
)

type question struct {
	op   operation
	a, b Formula
}

type answer struct {
	question
	result Formula
}

// A Store holds formulas.
type Store struct {
	nodes  []node
	unique map[node]Formula
	cache  []answer // direct-mapped; a collision costs only time
	depths []int    // by variable

	stepLimit int // steps for one operation, plus a few for each variable
	stepsLeft int // what is left of them

	Budget *Budget // for all operations together; nil is no limit
}

// A Budget is a number of steps that stores share. Once it is spent, every operation is past its limit.
type Budget struct{ Steps int }

// Spent reports whether no step is left. A nil budget never is.
func (b *Budget) Spent() bool { return b != nil && b.Steps <= 0 }

// NewStore returns an empty Store.
func NewStore() *Store {
	return &Store{
		nodes: []node{{variable: -1}}, unique: map[node]Formula{}, cache: make([]answer, 1<<8), stepLimit: 1 << 18,
	}
}

// Variable returns a new variable. Its depth is for [Store.Forget].
func (s *Store) Variable(depth int) Formula {
	s.depths = append(s.depths, depth)
	return s.node(int32(len(s.depths)-1), False, True)
}

// And is the conjunction of any number of formulas.
func (s *Store) And(fs ...Formula) Formula {
	if len(fs) > 2 { // oldest first, so that each goes on top of the last
		fs = slices.SortedFunc(slices.Values(fs), func(a, b Formula) int { return cmp.Compare(s.top(a), s.top(b)) })
	}
	all := True
	for _, f := range fs {
		s.resetSteps()
		all = s.and(all, f)
		if s.exhausted() {
			all = s.Variable(math.MaxInt)
		}
	}
	return all
}

// Or is the disjunction of any number of formulas.
func (s *Store) Or(fs ...Formula) Formula {
	negated := make([]Formula, len(fs))
	for i, f := range fs {
		negated[i] = Not(f)
	}
	return Not(s.And(negated...))
}

// If is the formula `a implies b`.
func (s *Store) If(a, b Formula) Formula { return Not(s.And(a, Not(b))) }

// Choose is `cond ? a : b`.
func (s *Store) Choose(cond, a, b Formula) Formula {
	return s.And(s.If(cond, a), s.If(Not(cond), b))
}

// Compatible reports whether a and b may hold together.
func (s *Store) Compatible(a, b Formula) bool {
	s.resetSteps()
	return s.compatible(a, b) == True || s.exhausted()
}

// Proves reports whether b surely holds wherever a does.
func (s *Store) Proves(a, b Formula) bool { return !s.Compatible(a, Not(b)) }

// Forget returns what f says about the variables up to a depth, whatever values
// the deeper ones have: it quantifies those existentially.
func (s *Store) Forget(f Formula, depth int) Formula {
	s.resetSteps()
	f = s.forget(f, depth)
	if s.exhausted() {
		return True
	}
	return f
}

// Assume returns f with a variable, or a negated one, taken to be true.
func (s *Store) Assume(f, literal Formula) Formula {
	s.resetSteps()
	f = s.cofactor(f, literal)
	if s.exhausted() {
		return s.Variable(math.MaxInt)
	}
	return f
}

func (s *Store) resetSteps() { s.stepsLeft = s.stepLimit + 8*len(s.depths) }

// exhausted reports whether the last operation hit its limit. A plan that does so once will do
// so again, so the limit is then halved.
func (s *Store) exhausted() bool {
	if s.stepsLeft < 0 {
		s.stepLimit = max(s.stepLimit/2, 1<<10)
	}
	return s.stepsLeft < 0
}

func (s *Store) and(a, b Formula) Formula {
	a, b = min(a, b), max(a, b)
	switch {
	case a == False || a == Not(b):
		return False
	case a == True || a == b:
		return b
	}
	return s.cached(question{opAnd, a, b}, func() Formula {
		v := max(s.top(a), s.top(b))
		a0, a1 := s.branches(a, v)
		b0, b1 := s.branches(b, v)
		return s.node(v, s.and(a0, b0), s.and(a1, b1))
	})
}

func (s *Store) compatible(a, b Formula) Formula {
	a, b = min(a, b), max(a, b)
	switch {
	case a == False || a == Not(b):
		return False
	case a == True || a == b:
		return True
	}
	return s.cached(question{opCompatible, a, b}, func() Formula {
		v := max(s.top(a), s.top(b))
		a0, a1 := s.branches(a, v)
		b0, b1 := s.branches(b, v)
		return Bool(s.compatible(a0, b0) == True || s.compatible(a1, b1) == True)
	})
}

func (s *Store) forget(f Formula, depth int) Formula {
	if f <= True {
		return f
	}
	return s.cached(question{opForget + operation(depth), f, False}, func() Formula {
		v := s.top(f)
		low, high := s.branches(f, v)
		low = s.forget(low, depth)
		high = s.forget(high, depth)
		if s.depths[v] > depth {
			return Not(s.and(Not(low), Not(high)))
		}
		return s.node(v, low, high)
	})
}

func (s *Store) cofactor(f, literal Formula) Formula {
	v := s.top(f)
	low, high := s.branches(f, v)
	switch {
	case f <= True || v < s.top(literal):
		return f
	case v == s.top(literal) && literal&1 == 0:
		return high
	case v == s.top(literal):
		return low
	}
	return s.cached(question{opCofactor, f, literal}, func() Formula {
		return s.node(v, s.cofactor(low, literal), s.cofactor(high, literal))
	})
}

// cached takes one step of an operation. Once no steps are left, its result is meaningless and
// is not cached.
func (s *Store) cached(q question, compute func() Formula) Formula {
	if known := s.slot(q); known.question == q {
		return known.result
	}
	s.stepsLeft--
	if s.Budget != nil {
		s.Budget.Steps--
	}
	if s.Budget.Spent() {
		s.stepsLeft = -1
	}
	if s.stepsLeft < 0 {
		return False
	}
	result := compute()
	if s.stepsLeft >= 0 {
		*s.slot(q) = answer{q, result}
	}
	return result
}

func (s *Store) slot(q question) *answer {
	hash := (uint64(q.a)<<32 | uint64(q.b)) + uint64(q.op)*0xff51afd7ed558ccd
	hash = (hash ^ hash>>29) * 0x9e3779b97f4a7c15
	return &s.cache[hash>>32&uint64(len(s.cache)-1)]
}

func (s *Store) top(f Formula) int32 { return s.nodes[f>>1].variable }

// branches returns f with the variable v false and true. None is above v.
func (s *Store) branches(f Formula, v int32) (low, high Formula) {
	n := s.nodes[f>>1]
	if n.variable != v {
		return f, f
	}
	return n.low ^ f&1, n.high ^ f&1
}

func (s *Store) node(variable int32, low, high Formula) Formula {
	if low == high {
		return low
	}
	negated := low & 1
	n := node{variable, low ^ negated, high ^ negated}
	f, ok := s.unique[n]
	if !ok {
		f = Formula(len(s.nodes) << 1)
		s.nodes = append(s.nodes, n)
		s.unique[n] = f
		if 2*len(s.nodes) > len(s.cache) {
			s.cache = make([]answer, 4*len(s.cache))
		}
	}
	return f ^ negated
}
