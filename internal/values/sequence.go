package values

// Reading a cty list allocates for each element, and reading a set sorts it. A fanout whose
// items search one set, or a loop that adds to its state, would pay that each time. So what
// has been worked out about the last few long sequences is kept. Values never change, so
// this affects no result.

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zclconf/go-cty/cty"
)

const (
	minRemembered = 32 // elements
	maxRemembered = 8  // sequences
)

// A sequence is a known list, set or tuple, and what has been worked out about it.
type sequence struct {
	value cty.Value // which keeps its storage from being reused
	id    storage
	elems []cty.Value

	size        func() int
	whollyKnown func() bool

	extended atomic.Bool // the spare capacity of elems has been used

	mu        sync.Mutex
	searched  bool
	positions map[string][]int // by the elements' JSON; made for the second search
}

// A storage identifies the slice or map in which cty keeps the elements of a value.
type storage struct {
	address uintptr
	length  int
}

var remembered struct {
	sync.Mutex
	sequences []*sequence // the last used first
}

// storageOf reads private fields of v, since cty's API has no test of identity that
// does not read every element. It returns false for a short sequence, and for a layout
// that it does not know, which only costs time. TestStorageOfKnowsTheLayoutOfCty then fails.
func storageOf(v cty.Value) (storage, bool) {
	if !IsSequence(v) {
		return storage{}, false
	}
	elems := reflect.ValueOf(v).FieldByName("v")
	if elems.Kind() == reflect.Interface {
		elems = elems.Elem()
	}
	if elems.Kind() == reflect.Struct {
		elems = elems.FieldByName("vals")
	}
	if elems.Kind() != reflect.Slice && elems.Kind() != reflect.Map || elems.Len() < minRemembered {
		return storage{}, false
	}
	return storage{elems.Pointer(), elems.Len()}, true
}

// recall returns v if it is remembered, or else nil.
func recall(v cty.Value) *sequence {
	id, ok := storageOf(v)
	if !ok {
		return nil
	}
	remembered.Lock()
	defer remembered.Unlock()
	all := remembered.sequences
	i := slices.IndexFunc(all, func(s *sequence) bool { return s.id == id })
	if i < 0 {
		return nil
	}
	s := all[i]
	copy(all[1:], all[:i])
	all[0] = s
	return s
}

func remember(s *sequence) {
	var ok bool
	s.id, ok = storageOf(s.value)
	if !ok {
		return
	}
	remembered.Lock()
	defer remembered.Unlock()
	kept := min(len(remembered.sequences), maxRemembered-1)
	remembered.sequences = slices.Insert(remembered.sequences[:kept], 0, s)
}

func newSequence(v cty.Value, elems []cty.Value) *sequence {
	return &sequence{
		value: v,
		elems: elems,
		size: sync.OnceValue(func() (size int) {
			for _, elem := range elems {
				size = addSize(size+ElemSize, elem)
				if size > MaxSize {
					break
				}
			}
			return size
		}),
		whollyKnown: sync.OnceValue(func() bool {
			return !slices.ContainsFunc(elems, func(elem cty.Value) bool { return !elem.IsWhollyKnown() })
		}),
	}
}

func sequenceOf(v cty.Value) *sequence {
	s := recall(v)
	if s == nil {
		s = newSequence(v, v.AsValueSlice())
		remember(s)
	}
	return s
}

// Concat returns the elements of the sequences, one after another.
func Concat(lists []cty.Value) (cty.Value, error) {
	var elems []cty.Value
	size := 0
	for i, list := range lists {
		s := sequenceOf(list)
		size += s.size()
		if size > MaxSize {
			return cty.NilVal, ErrTooLarge
		}
		if i == 0 && !s.extended.Swap(true) {
			elems = s.elems
		} else {
			elems = append(elems, s.elems...)
		}
	}
	joined := newSequence(cty.TupleVal(elems), elems)
	joined.size = func() int { return size }
	remember(joined)
	return joined.value, nil
}

// Position returns the index of the first element of a sequence that is the [Same] as v, or -1.
// Known is false if a part of either is unknown.
func Position(list, v cty.Value) (position int, known bool) {
	s := sequenceOf(list)
	if !s.whollyKnown() || !v.IsWhollyKnown() {
		return -1, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.searched {
		s.searched = true
		return slices.IndexFunc(s.elems, func(elem cty.Value) bool { return Same(elem, v) }), true
	}
	if s.positions == nil {
		s.positions = make(map[string][]int, len(s.elems))
		for i, elem := range s.elems {
			key := Hash(elem)
			s.positions[key] = append(s.positions[key], i)
		}
	}
	for _, i := range s.positions[Hash(v)] {
		if Same(s.elems[i], v) {
			return i, true
		}
	}
	return -1, true
}

// Hash returns a text that is equal for values that are the [Same].
func Hash(v cty.Value) string {
	text, _ := Encode(v) // what has no JSON shares one text
	return string(text)
}
