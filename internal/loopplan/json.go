package loopplan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"dzplan/internal/diag"
	"dzplan/internal/limits"
	"dzplan/internal/sourcetext"
)

// RuleParse is the rule of a document that is not JSON of the format's shape.
const RuleParse = "PARSE"

// A jsonType is written as a message names it.
type jsonType string

const (
	typeNull   jsonType = "null"
	typeBool   jsonType = "a boolean"
	typeNumber jsonType = "a number"
	typeString jsonType = "a string"
	typeArray  jsonType = "an array"
	typeObject jsonType = "an object"
)

// A value is a piece of JSON with its position. Its methods accept a nil receiver
// for an absent value, so that a path can be followed without checks.
type value struct {
	typ     jsonType
	literal string   // of a scalar, as written
	text    string   // of a string
	elems   []*value // of an array or object, in order

	parent *value
	key    *value // in an object
	index  int    // in its parent
	at     diag.Range
}

func (v *value) get(key string) *value {
	for _, e := range v.list() {
		if e.key.str() == key {
			return e
		}
	}
	return nil
}

func (v *value) list() []*value {
	if v == nil {
		return nil
	}
	return v.elems
}

func (v *value) str() string {
	if v == nil {
		return ""
	}
	return v.text
}

func (v *value) strs() (texts []string) {
	for _, e := range v.list() {
		texts = append(texts, e.text)
	}
	return texts
}

func (v *value) isTrue() bool { return v != nil && v.literal == "true" }

func (v *value) number() float64 {
	if v == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(v.literal, 64) // out of range is infinite, as in JavaScript
	return n
}

// maxCount is the largest count that the plan language has.
const maxCount = math.MaxInt32 - 1

// count returns a number as a whole one from 0. The format checks few ranges.
func (v *value) count(absent int) int {
	if v == nil {
		return absent
	}
	return int(max(0, min(v.number(), maxCount)))
}

// path is the value's place as the format writes it, such as $.steps[0].retry.
func (v *value) path() string {
	switch {
	case v.parent == nil:
		return "$"
	case v.key == nil:
		return fmt.Sprintf("%s[%d]", v.parent.path(), v.index)
	case !madeOf(v.key.text, wordChars+"-"):
		// Split takes ": " for the end of the path.
		key := strings.ReplaceAll(fmt.Sprintf("%.64q", v.key.text), ": ", `:\u0020`)
		return v.parent.path() + "[" + key + "]"
	}
	return v.parent.path() + "." + v.key.text
}

func (v *value) errorf(rule, format string, args ...any) diag.Diagnostic {
	return diag.Errorf(rule, v.at, "%s: %s", v.path(), fmt.Sprintf(format, args...))
}

// keyErrorf is errorf for an error in the value's key.
func (v *value) keyErrorf(rule, format string, args ...any) diag.Diagnostic {
	d := v.errorf(rule, format, args...)
	d.Range = v.key.at
	return d
}

// Split returns the path with which a diagnostic's message begins, and the rest.
func Split(message string) (path, rest string) {
	if !strings.HasPrefix(message, "$") {
		return "$", message
	}
	path, rest, _ = strings.Cut(message, ": ")
	return path, rest
}

// A reader walks text that is known to be JSON, and notes positions.
type reader struct {
	file    string
	rest    []byte
	pos     diag.Pos
	tooDeep bool
	diags   diag.List
}

// read returns a document's tree, which is nil if there is none to be had.
func read(file string, text []byte) (*value, diag.List) {
	r := &reader{file: file, rest: text, pos: diag.Pos{Line: 1, Column: 1}}
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		r.advance(max(int(syntaxErr.Offset)-1, 0))
		return nil, diag.List{notJSON(text, syntaxErr, diag.Range{File: file, Start: r.pos, End: r.pos})}
	}
	doc := &value{}
	r.value(doc, 0)
	if r.tooDeep {
		return nil, r.diags
	}
	return doc, r.diags
}

func notJSON(text []byte, syntaxErr error, at diag.Range) diag.Diagnostic {
	cause, fix := sourcetext.PasteError(text, at.Start)
	switch message := syntaxErr.Error(); {
	case cause != "":
	case strings.Contains(message, "max depth"): // the decoder's own limit, far past ours
		return tooDeep(at)
	case strings.Contains(message, "unexpected end"):
		cause = message
		fix = "it is empty or was cut short; save or copy all of it"
	default:
		cause = message
		fix = "JSON has no comments, and no comma before a closing bracket"
	}
	return diag.Errorf(RuleParse, at, "$: the file is not JSON: %s", cause).WithFix("%s", fix)
}

func tooDeep(at diag.Range) diag.Diagnostic {
	return diag.Errorf(RuleParse, at, "$: nesting is deeper than the limit of %d levels", limits.Nesting).
		WithFix("flatten the value")
}

func (r *reader) advance(n int) (passed []byte) {
	passed = r.rest[:n]
	r.rest = r.rest[n:]
	line := passed
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		r.pos = diag.Pos{Line: r.pos.Line + bytes.Count(passed, []byte("\n")), Column: 1}
		line = passed[last+1:]
	}
	r.pos.Column += utf8.RuneCount(line)
	return passed
}

// peek passes over white space and separators to the next token's first byte.
func (r *reader) peek() byte {
	r.advance(len(r.rest) - len(bytes.TrimLeft(r.rest, " \t\r\n,:")))
	return r.rest[0]
}

func (r *reader) value(v *value, depth int) {
	first := r.peek()
	v.at = diag.Range{File: r.file, Start: r.pos}
	switch first {
	case '{':
		v.typ = typeObject
		r.elements(v, depth)
	case '[':
		v.typ = typeArray
		r.elements(v, depth)
	case '"':
		end := 1
		for ; r.rest[end] != '"'; end++ {
			if r.rest[end] == '\\' {
				end++
			}
		}
		v.typ = typeString
		v.literal = string(r.advance(end + 1))
		_ = json.Unmarshal([]byte(v.literal), &v.text) // it has been checked
	default:
		v.literal = string(r.advance(len(r.rest) - len(bytes.TrimLeft(r.rest, wordChars+"+-."))))
		switch first {
		case 'n':
			v.typ = typeNull
		case 't', 'f':
			v.typ = typeBool
		default:
			v.typ = typeNumber
		}
	}
	v.at.End = r.pos
}

func (r *reader) elements(v *value, depth int) {
	r.advance(1)
	if depth >= limits.Nesting {
		at := diag.Range{File: r.file, Start: v.at.Start, End: r.pos}
		r.diags = append(r.diags, tooDeep(at))
		r.tooDeep = true
		return
	}
	keys := map[string]*value{}
	for r.peek() != '}' && r.peek() != ']' {
		e := &value{parent: v, index: len(v.elems)}
		if v.typ == typeObject {
			e.key = &value{}
			r.value(e.key, depth)
		}
		r.value(e, depth+1)
		if r.tooDeep {
			return
		}
		if first := keys[e.key.str()]; first != nil {
			r.diags = append(r.diags, e.keyErrorf(RuleParse, "the key is given twice").
				WithRelated(first.at, "first given here").
				WithFix("keep one"))
			continue
		}
		v.elems = append(v.elems, e)
		if e.key != nil {
			keys[e.key.text] = e.key
		}
	}
	r.advance(1)
}

const (
	digits    = "0123456789"
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	wordChars = lowercase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" + digits
)

// madeOf reports whether s is one or more of the characters.
func madeOf(s, chars string) bool { return s != "" && strings.Trim(s, chars) == "" }
