package lsp

// What may be typed next in a value follows from the tokens before it. They are
// replayed onto a stack with a frame for each bracket or string that is still
// open. A closed one leaves only its opener behind, so `a.b[i + 1].c` reads as
// the flat chain `a . b [ . c`, whose type can be followed from left to right.

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/compiler"
	"dzplan/lang/types"
)

// An expression is the part of a value that comes before some offset.
type expression struct {
	frames    []*frame // the first is the value itself
	symbols   map[string]compiler.Symbol
	onNewLine bool // the offset is on a later line than the last token
}

type frame struct {
	opener outline.Token
	terms  []term
	loops  [][]variable // of each %{for} that is open in a string
}

// A term is a token, or a whole bracket or string, for which its opener stands.
type term struct {
	outline.Token
	inside []term
}

func (t term) is(text string) bool { return t.Text == text && t.Kind != outline.Literal }

// A variable is bound by a for expression or directive.
type variable struct {
	name string
	typ  *types.Type
}

func (c *cursor) expressionBefore(offset int) *expression {
	e := &expression{frames: []*frame{{}}, symbols: c.visible()}
	for _, t := range c.attr.Value {
		if t.End > offset || t.Start == offset { // a closer that is missing is empty
			break
		}
		switch top := e.top(); t.Kind {
		case outline.Open:
			e.frames = append(e.frames, &frame{opener: t})
		case outline.Close:
			e.close()
		default:
			top.terms = append(top.terms, term{Token: t})
		}
		e.onNewLine = strings.HasSuffix(strings.TrimRight(c.doc.content[t.End:offset], " \t"), "\n")
	}
	return e
}

func (e *expression) top() *frame { return e.frames[len(e.frames)-1] }

func (e *expression) close() {
	closed := e.top()
	e.frames = e.frames[:len(e.frames)-1]
	top := e.top()
	top.terms = append(top.terms, term{closed.opener, closed.terms})
	if closed.opener.Text != "%{" {
		return
	}
	directive := slices.DeleteFunc(slices.Clone(closed.terms), func(t term) bool { return t.is("~") })
	switch {
	case len(directive) == 0:
	case directive[0].is("for"):
		top.loops = append(top.loops, bind(directive, e.names(e.frames)))
	case directive[0].is("endfor") && len(top.loops) > 0:
		top.loops = top.loops[:len(top.loops)-1]
	}
}

// names returns the type of each symbol and variable in scope within frames.
func (e *expression) names(frames []*frame) map[string]*types.Type {
	names := map[string]*types.Type{}
	for name, s := range e.symbols {
		names[name] = s.Type
	}
	for _, f := range frames {
		bound := slices.Concat(f.loops...)
		colon := slices.IndexFunc(f.terms, func(t term) bool { return t.is(":") })
		if colon > 0 && f.terms[0].is("for") {
			bound = bind(f.terms[:colon], names)
		}
		for _, v := range bound {
			maps.DeleteFunc(names, func(name string, _ *types.Type) bool { return strings.HasPrefix(name, v.name+".") })
			names[v.name] = v.typ
		}
	}
	return names
}

// bind reads `for KEY, VALUE in COLLECTION`.
func bind(clause []term, names map[string]*types.Type) []variable {
	in := slices.IndexFunc(clause, func(t term) bool { return t.is("in") })
	if in != 2 && in != 4 {
		return nil
	}
	key, value := types.Any, types.Any
	if t := typeOf(clause[in+1:], names); t != nil {
		key = keyType(t)
		value = elementType(t)
	}
	if in == 2 {
		return []variable{{clause[1].Text, value}}
	}
	return []variable{{clause[1].Text, key}, {clause[3].Text, value}}
}

// atKey reports whether the offset is where an object's next key goes.
func (e *expression) atKey() bool {
	top := e.top()
	if top.opener.Text != "{" || len(top.terms) > 0 && top.terms[0].is("for") {
		return false
	}
	return len(top.terms) == 0 || top.terms[len(top.terms)-1].is(",") || e.onNewLine
}

// afterOperand reports whether only an operator or a separator can come next.
func (e *expression) afterOperand() bool {
	terms := e.top().terms
	if len(terms) == 0 {
		return false
	}
	last := terms[len(terms)-1]
	return last.Kind != outline.Sign && !last.is("in") && !last.is("if")
}

// wanted returns the type that suits the offset, in a value that must have type t. It may be nil.
func (e *expression) wanted(t *types.Type) *types.Type {
	frames := e.frames
	if e.top().opener.OpensString() {
		frames = frames[:len(frames)-1]
	}
	terms := frames[len(frames)-1].terms
	if last := len(terms) - 1; last > 0 && (terms[last].is("==") || terms[last].is("!=")) {
		return typeOf(lastChain(terms[:last]), e.names(frames))
	}
	for i, f := range frames[1:] {
		switch key := f.lastKey(); {
		case t == nil:
		case f.opener.Text == "[":
			t = cmp.Or(t.Elem, t) // an attribute may take one value or a list of them
		case f.opener.Text != "{":
			t = nil
		case i+2 < len(frames) || !e.atKey():
			t = memberType(t, key)
		}
	}
	return t
}

// keys returns those that an object has so far.
func (f *frame) keys() []string {
	var keys []string
	for i, t := range f.terms {
		if i > 0 && t.is("=") {
			keys = append(keys, f.terms[i-1].Text)
		}
	}
	return keys
}

func (f *frame) lastKey() string {
	if keys := f.keys(); keys != nil {
		return keys[len(keys)-1]
	}
	return ""
}
