package glob

// Lists of patterns are compared by searching for a path that tells them
// apart. Write every path with a slash after each segment; then a pattern is a
// small automaton over characters, in which "**" takes whole segments. The
// search walks the automata of all lists in step, one character at a time,
// trying only one character from each range that the patterns treat alike. It
// is exact, exclusions included. Only if it grows past maxStates does it give
// up, with the answer that is safe for the caller.
//
// For example, Covers(["src/**"], ["**/*.go"]) searches for a path that the second
// list selects and the first does not. It finds one, such as ".go", and so
// returns false. For ["src/*.go"] the search runs out of states, and it returns true.

import (
	"encoding/binary"
	"slices"
	"strings"
)

const maxStates = 4096

// Overlap reports whether some path may be selected by both lists. A name counts
// as a directory only if the other list names something in it, so "a.txt" does
// not overlap "**/*.go", but "src" overlaps "src/*.go".
func Overlap(a, b []string) bool { return !RegionOf(a).Within(b).Empty() }

// MayOverlap is Overlap where any name may be a directory.
func MayOverlap(a, b []string) bool { return !RegionOf(a).Within(b).SurelyEmpty() }

// Covers reports whether outer surely selects every path that inner does, with
// names read as by Overlap.
func Covers(outer, inner []string) bool { return RegionOf(inner).Without(outer).Empty() }

// ComparisonCost returns the steps that Overlap, and Covers in both directions, take
// for two lists. It stops counting soon after limit.
func ComparisonCost(a, b []string, limit int) int {
	counter := &stepCounter{limit: limit}
	for _, r := range []Region{RegionOf(a).Within(b), RegionOf(a).Without(b), RegionOf(b).Without(a)} {
		r.counter = counter
		r.Empty()
	}
	return counter.steps
}

type stepCounter struct{ steps, limit int }

// add reports whether the count is still within the limit. A nil counter has none.
func (c *stepCounter) add(steps int) bool {
	if c == nil {
		return true
	}
	c.steps += steps
	return c.steps <= c.limit
}

// A Region is the paths that some lists all select, and that others do not.
type Region struct {
	in, out [][]string
	counter *stepCounter
}

// RegionOf returns the paths that a list selects.
func RegionOf(patterns []string) Region { return Region{in: [][]string{patterns}} }

// Within returns the paths of r that a list selects.
func (r Region) Within(patterns []string) Region {
	r.in = append(slices.Clip(r.in), patterns)
	return r
}

// Without returns the paths of r that a list does not select.
func (r Region) Without(patterns []string) Region {
	r.out = append(slices.Clip(r.out), patterns)
	return r
}

// Empty reports whether r has no path, with names read as by Overlap.
func (r Region) Empty() bool { return r.empty(namedDirectories) }

// SurelyEmpty is Empty where any name may be a directory.
func (r Region) SurelyEmpty() bool {
	return r.empty(func([]rule) func([]string) bool { return anyDirectory })
}

func (r Region) empty(directoriesOf func([]rule) func([]string) bool) bool {
	var lists [][]rule
	alternatives := 0
	for _, patterns := range slices.Concat(r.in, r.out) {
		rules, ok := parseAll(patterns)
		if !ok {
			return false
		}
		lists = append(lists, rules)
		for _, rule := range rules {
			alternatives += len(rule.alternatives)
		}
	}
	if !r.counter.add(alternatives * alternatives) { // the tests below compare each pair
		return false
	}
	for i, patterns := range r.in {
		excluded := slices.ContainsFunc(r.out, func(other []string) bool { return slices.Equal(patterns, other) })
		if excluded || i > 0 && disjointPrefixes(lists[0], lists[i]) {
			return true
		}
	}
	isDirectory := directoriesOf(slices.Concat(lists...))
	for i, rules := range lists {
		lists[i] = withDirectories(rules, isDirectory)
	}
	return !mayFind(lists[:len(r.in)], lists[len(r.in):], r.counter)
}

// namedDirectories returns a test of whether some rule names a path inside another.
func namedDirectories(rules []rule) func([]string) bool {
	return func(name []string) bool {
		return slices.ContainsFunc(rules, func(r rule) bool {
			return slices.ContainsFunc(r.alternatives, func(a []string) bool {
				return len(a) > len(name) && slices.Equal(a[:len(name)], name)
			})
		})
	}
}

func withDirectories(rules []rule, isDirectory func([]string) bool) []rule {
	extended := make([]rule, len(rules))
	for i, r := range rules {
		extended[i] = r.withDirectories(isDirectory)
	}
	return extended
}

func parseAll(patterns []string) ([]rule, bool) {
	rules := make([]rule, len(patterns))
	for i, pattern := range patterns {
		var err error
		rules[i], err = parse(pattern)
		if err != nil {
			return nil, false
		}
	}
	return rules, true
}

// disjointPrefixes decides the most common case without a search: patterns that start in different
// directories. A fanout asks this for each pair of its items.
func disjointPrefixes(a, b []rule) bool {
	for _, x := range a {
		for _, y := range b {
			for _, p := range x.alternatives {
				if slices.ContainsFunc(y.alternatives, func(q []string) bool { return !diverge(p, q) }) {
					return false
				}
			}
		}
	}
	return true
}

func diverge(p, q []string) bool {
	const special = `*?[\`
	for i := range min(len(p), len(q)) {
		if strings.ContainsAny(p[i], special) || strings.ContainsAny(q[i], special) {
			return false
		}
		if p[i] != q[i] {
			return true
		}
	}
	return false
}

// mayFind reports whether there may be a path that every list of in selects, and no list of out.
func mayFind(in, out [][]rule, counter *stepCounter) bool {
	var m machine
	var start, ends []int
	for _, rules := range slices.Concat(in, out) {
		start = append(start, m.add(rules)...)
		ends = append(ends, len(m))
	}
	alphabet := m.alphabet()

	// test reports whether a path that has led to some states is such a path, and whether a longer one can be.
	test := func(states []int) (found, alive bool) {
		found = true
		for i, end := range ends {
			cut, _ := slices.BinarySearch(states, end)
			if i < len(in) && cut == 0 {
				return false, false
			}
			found = found && m.selects(states[:cut]) == (i < len(in))
			states = states[cut:]
		}
		return found, true
	}

	queue := []position{{states: start}}
	seen := map[string]bool{}
	counter.add(len(m))
	for ; len(queue) > 0; queue = queue[1:] {
		if !counter.add(len(alphabet) * len(queue[0].states)) {
			return true
		}
		for _, r := range alphabet {
			if r == '/' && !queue[0].inSegment {
				continue // no segment is empty
			}
			next := position{states: m.step(queue[0].states, r), inSegment: r != '/'}
			found, alive := test(next.states)
			if !alive {
				continue
			}
			if r == '/' && found || len(seen) > maxStates {
				return true
			}
			if key := next.key(); !seen[key] {
				seen[key] = true
				queue = append(queue, next)
			}
		}
	}
	return false
}

// A position is where the automata stand after part of a path.
type position struct {
	states    []int // sorted
	inSegment bool
}

func (p position) key() string {
	var key []byte
	for _, s := range p.states {
		key = binary.AppendUvarint(key, uint64(s)+1)
	}
	if p.inSegment {
		key = append(key, 0)
	}
	return string(key)
}

// A machine is the states of many patterns, laid end to end in their order.
type machine []state

type state struct {
	kind  stateKind
	class class
}

type stateKind int

const (
	takeOne      stateKind = iota // one character of the class
	takeMany                      // "*"
	takeSlash                     // the end of a segment
	takeSegments                  // "**", between segments; the next state is finishSegment
	finishSegment
	included
	excluded
)

// add appends the rules' states and returns those in which they start.
func (m *machine) add(rules []rule) (start []int) {
	for _, r := range rules {
		last := state{kind: included}
		if r.exclude {
			last.kind = excluded
		}
		for _, segments := range r.alternatives {
			first := len(*m)
			for _, segment := range segments {
				*m = append(*m, statesOf(segment)...)
			}
			*m = append(*m, last)
			start = m.enter(start, first)
		}
	}
	return start
}

func statesOf(segment string) []state {
	if segment == globstar {
		return []state{{kind: takeSegments}, {kind: finishSegment}}
	}
	var states []state
	for _, term := range terms(segment) {
		s := state{kind: takeOne, class: classOf(term)}
		if term == "*" {
			s.kind = takeMany
		}
		states = append(states, s)
	}
	return append(states, state{kind: takeSlash})
}

// enter adds state i to a set, with those that it reaches by taking nothing.
func (m machine) enter(set []int, i int) []int {
	for {
		set = append(set, i)
		switch m[i].kind {
		case takeMany:
			i++
		case takeSegments:
			i += 2
		default:
			return set
		}
	}
}

func (m machine) step(from []int, r rune) []int {
	var to []int
	slash := r == '/'
	for _, i := range from {
		switch s := m[i]; {
		case s.kind == takeOne && !slash && s.class.has(r),
			s.kind == takeSlash && slash,
			s.kind == takeSegments && !slash:
			to = m.enter(to, i+1)
		case s.kind == takeMany && !slash, s.kind == finishSegment && !slash:
			to = m.enter(to, i)
		case s.kind == finishSegment:
			to = m.enter(to, i-1)
		}
	}
	slices.Sort(to)
	return slices.Compact(to)
}

// selects reports whether the last pattern that has matched includes.
func (m machine) selects(set []int) bool {
	for _, i := range slices.Backward(set) {
		if kind := m[i].kind; kind == included || kind == excluded {
			return kind == included
		}
	}
	return false
}

// alphabet returns a character from each range that every state treats alike.
func (m machine) alphabet() []rune {
	runes := []rune{1, '/', '/' + 1}
	for _, s := range m {
		for _, span := range s.class.spans {
			runes = append(runes, span.lo, span.hi+1)
		}
	}
	slices.Sort(runes)
	return slices.Compact(runes)
}
