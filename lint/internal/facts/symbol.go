package facts

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/typing"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// A symbol is what is known about a value before the run. Symbols are interned, so two
// expressions that compute the same thing from the same sources have the same symbol, and
// therefore the same variables.
type symbol struct {
	id     int
	shape  shape
	depth  int       // how many repeating scopes it varies with
	parts  []*symbol // what it is made or computed from
	broken bool      // some of that did not compile

	value   cty.Value       // constant
	formula logic.Formula   // boolean; the condition of a choice
	names   []string        // object: of its parts, sorted
	guards  []logic.Formula // list: the condition under which each part is an element
	filters []*symbol       // list: the symbols that its guards were computed from
	sampled bool            // list: a part may stand for many elements
	leaves  int             // choice: how many outcomes it has

	typ      *types.Type // opaque: nil if not known
	nullable bool
	converts *symbol  // opaque: what it is a conversion of
	computed *ir.Expr // opaque: the operation that it is the result of, if that was not analysed
	counts   *symbol  // opaque: the list whose length it is
	literals *options // opaque: the constants it has been compared with
	numeric           // opaque

	origin Source // the reference that it is the value of, if that could not be followed further
	node   *Node  // the stage that produces it
}

type shape byte

const (
	opaque shape = iota
	constant
	boolean
	object
	list
	choice // parts[0] where formula holds, else parts[1]
	patch  // of the workspace node
)

const (
	maxLeaves   = 64        // outcomes of one choice
	maxElements = 2_000_000 // the total that is evaluated one by one in comprehensions
)

type symbols struct {
	interned  map[string]*symbol
	bound     map[boundKey]*symbol
	missing   map[boundKey]logic.Formula
	works     map[Source]logic.Formula // where an expression under try does not fail
	errorVars []logic.Formula          // the variables of broken symbols
	count     int
	elements  int
}

// A boundKey names a reference by the scope that binds it.
type boundKey struct {
	scope       *Scope
	op          ir.Op
	name, field string
}

func newSymbols() symbols {
	return symbols{
		interned: map[string]*symbol{}, bound: map[boundKey]*symbol{}, missing: map[boundKey]logic.Formula{},
		works: map[Source]logic.Formula{},
	}
}

// fresh returns a symbol that equals no other.
func (t *symbols) fresh(s symbol) *symbol {
	t.count++
	s.id = t.count
	for _, part := range slices.Concat(s.parts, s.filters) {
		s.depth = max(s.depth, part.depth)
		s.broken = s.broken || part.broken
	}
	return &s
}

// intern returns the symbol of that shape, label and parts.
func (t *symbols) intern(label string, s symbol) *symbol {
	key := binary.AppendUvarint([]byte{byte(s.shape)}, uint64(s.formula))
	key = binary.AppendUvarint(key, uint64(len(s.parts)))
	for _, part := range s.parts {
		key = binary.AppendUvarint(key, uint64(part.id))
	}
	for _, guard := range s.guards {
		key = binary.AppendUvarint(key, uint64(guard))
	}
	key = append(key, label...)
	if t.interned[string(key)] == nil {
		t.interned[string(key)] = t.fresh(s)
	}
	return t.interned[string(key)]
}

func (t *symbols) constant(v cty.Value) *symbol {
	s := symbol{shape: constant, value: v}
	switch {
	case v.IsNull():
		return t.intern("null", s)
	case v.Type() == cty.String:
		return t.intern(`"`+v.AsString(), s)
	case v.Type().IsPrimitiveType():
		return t.intern(v.GoString(), s)
	}
	return t.fresh(s)
}

func (t *symbols) opaque(label string, typ *types.Type, parts ...*symbol) *symbol {
	return t.intern(label, symbol{typ: typ, parts: parts})
}

func (t *symbols) boolean(f logic.Formula, parts ...*symbol) *symbol {
	if f <= logic.True && !slices.ContainsFunc(parts, func(s *symbol) bool { return s.shape != constant }) {
		return t.constant(cty.BoolVal(f == logic.True))
	}
	return t.intern("", symbol{shape: boolean, formula: f, parts: parts})
}

func (t *symbols) object(fields map[string]*symbol) *symbol {
	s := symbol{shape: object, names: slices.Sorted(maps.Keys(fields))}
	label := ""
	for _, name := range s.names {
		s.parts = append(s.parts, fields[name])
		label = label + name + "\x00"
	}
	return t.intern(label, s)
}

func (t *symbols) list(s symbol) *symbol {
	s.shape = list
	if s.sampled {
		return t.fresh(s)
	}
	return t.intern("", s)
}

// choose returns `cond ? a : b`. The symbols that cond was computed from become further parts.
func (t *symbols) choose(cond logic.Formula, a, b *symbol, sources ...*symbol) *symbol {
	switch cond {
	case logic.True:
		return a
	case logic.False:
		return b
	}
	s := symbol{
		shape: choice, formula: cond, parts: append([]*symbol{a, b}, sources...),
		leaves: max(a.leaves, 1) + max(b.leaves, 1),
	}
	if s.leaves > maxLeaves {
		s.shape = opaque
		s.leaves = 0
	}
	return t.intern("", s)
}

// mapChoice applies f to each outcome of a choice.
func (t *symbols) mapChoice(s *symbol, f func(*symbol) *symbol) *symbol {
	return t.choose(s.formula, f(s.parts[0]), f(s.parts[1]), s.parts[2:]...)
}

// attr returns s.name.
func (t *symbols) attr(s *symbol, name string) *symbol {
	switch s.shape {
	case choice:
		return t.mapChoice(s, func(s *symbol) *symbol { return t.attr(s, name) })
	case object:
		if i, ok := slices.BinarySearch(s.names, name); ok {
			return s.parts[i]
		}
	case constant:
		if v, ok := fold(&ir.Expr{Op: ir.OpAttr, Name: name}, s); ok {
			return t.constant(v)
		}
	}
	field := symbol{parts: []*symbol{s}, nullable: true}
	if s.typ != nil {
		if f, ok := s.typ.Field(name); ok {
			field.typ = f.Type
			field.nullable = f.Optional && len(f.Default) == 0
		}
	}
	return t.intern("."+name, field)
}

// index returns s[key].
func (t *symbols) index(s, key *symbol) *symbol {
	if key.shape == constant && !key.value.IsNull() {
		if key.value.Type() == cty.String {
			return t.attr(s, key.value.AsString())
		}
		i, _ := Number(key.value)
		if s.shape == list && !s.sampled && 0 <= i && i < float64(len(s.parts)) &&
			!slices.ContainsFunc(s.guards[:int(i)+1], isConditional) {
			return s.parts[int(i)]
		}
	}
	return t.opaque("[]", s.elementType(), s, key)
}

func isConditional(f logic.Formula) bool { return f != logic.True }

func (s *symbol) elementType() *types.Type {
	if s.typ == nil {
		return nil
	}
	return s.typ.Elem
}

// asList returns s with the shape of a list, if its elements are known.
func (t *symbols) asList(s *symbol) (*symbol, bool) {
	if s.shape == constant && countable(s.value) && !s.value.Type().IsObjectType() && !s.value.Type().IsMapType() &&
		t.reserve(s.value.LengthInt()) {
		var l symbol
		for _, v := range s.value.AsValueSlice() {
			l.parts = append(l.parts, t.constant(v))
			l.guards = append(l.guards, logic.True)
		}
		return t.list(l), true
	}
	return s, s.shape == list && t.reserve(len(s.parts))
}

// reserve counts elements against maxElements, and reports whether they fit.
func (t *symbols) reserve(elements int) bool {
	if t.elements+elements > maxElements {
		return false
	}
	t.elements += elements
	return true
}

// convert returns s as a value of a type.
func (t *symbols) convert(s *symbol, to *types.Type) *symbol {
	if to == nil || to.Kind == types.KindAny {
		return s
	}
	isText := func(typ *types.Type) bool {
		return typ != nil && (typ.Kind == types.KindString || typ.Kind == types.KindEnum)
	}
	switch {
	case s.shape == constant:
		if v, err := values.Convert(s.value, to); err == nil {
			return t.constant(v)
		}
	case s.shape == choice:
		return t.mapChoice(s, func(s *symbol) *symbol { return t.convert(s, to) })
	case s.shape == list && to.Kind == types.KindList:
		l := symbol{guards: s.guards, filters: s.filters, sampled: s.sampled, depth: s.depth}
		for _, part := range s.parts {
			l.parts = append(l.parts, t.convert(part, to.Elem))
		}
		return t.list(l)
	case s.shape == object && (to.Kind == types.KindObject || to.Kind == types.KindMap):
		fields := map[string]*symbol{}
		for i, name := range s.names {
			if to.Kind == types.KindMap {
				fields[name] = t.convert(s.parts[i], to.Elem)
				continue
			}
			f, _ := to.Field(name)
			fields[name] = t.convert(s.parts[i], f.Type)
			if len(f.Default) > 0 && s.parts[i].shape != boolean {
				fields[name] = t.opaque("or "+string(f.Default), f.Type, s.parts[i]) // null takes the default
			}
		}
		return t.object(fields)
	case to.Kind == types.KindBool, to.Kind == types.KindNumber, to.Kind == types.KindPatch,
		isText(to) && isText(s.typ), s.typ != nil && typing.Equal(s.typ, to):
		return s
	}
	return t.intern("as "+to.String(), symbol{typ: to, nullable: true, converts: s, parts: []*symbol{s}})
}

// fold applies an operation to constants.
func fold(op *ir.Expr, args ...*symbol) (cty.Value, bool) {
	e := *op
	e.Args = make([]*ir.Expr, len(args))
	for i, arg := range args {
		if arg.shape != constant {
			return cty.NilVal, false
		}
		e.Args[i] = &ir.Expr{Op: ir.OpConst, Value: arg.value}
	}
	v, err := e.Eval(nil)
	return v, err == nil && v.IsWhollyKnown()
}

// walk yields s and every symbol that it is computed from, once each. If more is not nil, it
// also follows the symbols that more returns.
func (s *symbol) walk(more func(*symbol) []*symbol) iter.Seq[*symbol] {
	return func(yield func(*symbol) bool) {
		seen := map[*symbol]bool{s: true}
		for queue := []*symbol{s}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			next := slices.Concat(queue[0].parts, queue[0].filters)
			if more != nil {
				next = slices.Concat(next, more(queue[0]))
			}
			for _, part := range next {
				if !seen[part] {
					seen[part] = true
					queue = append(queue, part)
				}
			}
		}
	}
}
