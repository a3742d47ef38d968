package loopplan

// The format's digest is the SHA-256 of what JavaScript's JSON.stringify returns for
// the document with its keys sorted. To match it, strings here are UTF-16, which
// decides their order and allows an unpaired surrogate. And keys that are array
// indexes come first, in numeric order, as in every JavaScript object:
//
//	{"b": 1.0, "10": 0, "a": -0, "9": 0}  is hashed as  {"9":0,"10":0,"a":0,"b":1}

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Digest returns the plan's digest by the format's own rule, in bare hex.
func (p *Plan) Digest() string {
	steps := *p.doc.get("steps")
	steps.elems = nil
	for _, s := range p.Steps {
		step := s.doc.without("title")
		if s.Kind == KindAgent && step.get("retry") == nil {
			once := &value{key: keyOf("maxAttempts"), typ: typeNumber, literal: "1"}
			step.elems = append(step.elems, &value{key: keyOf("retry"), typ: typeObject, elems: []*value{once}})
		}
		steps.elems = append(steps.elems, step)
	}
	doc := p.doc.without("steps")
	doc.elems = append(doc.elems, &steps)
	return fmt.Sprintf("%x", sha256.Sum256(doc.canonical(nil)))
}

// Document returns the plan as compact JSON, which [Parse] reads back.
func (p *Plan) Document() string { return string(p.doc.canonical(nil)) }

func keyOf(name string) *value {
	return &value{typ: typeString, text: name, literal: strconv.Quote(name)}
}

func (v *value) without(key string) *value {
	rest := *v
	rest.elems = slices.DeleteFunc(slices.Clone(v.elems), func(e *value) bool { return e.key.text == key })
	return &rest
}

func (v *value) canonical(out []byte) []byte {
	if v == nil {
		return append(out, "null"...)
	}
	switch v.typ {
	case typeString:
		return appendString(out, codeUnits(v.literal))
	case typeNumber:
		n := v.number()
		if math.IsInf(n, 0) {
			return append(out, "null"...)
		}
		if n == 0 {
			return append(out, '0') // and never -0
		}
		text, _ := json.Marshal(n) // which writes any other as JavaScript does
		return append(out, text...)
	case typeArray:
		return append(appendElements(append(out, '['), v.elems), ']')
	case typeObject:
		return append(appendElements(append(out, '{'), slices.SortedFunc(slices.Values(v.elems), byKey)), '}')
	default:
		return append(out, v.literal...)
	}
}

func appendElements(out []byte, elems []*value) []byte {
	for i, e := range elems {
		if i > 0 {
			out = append(out, ',')
		}
		if e.key != nil {
			out = append(e.key.canonical(out), ':')
		}
		out = e.canonical(out)
	}
	return out
}

func byKey(a, b *value) int {
	rank := func(key string) uint64 {
		if n, err := strconv.ParseUint(key, 10, 32); err == nil && strconv.FormatUint(n, 10) == key {
			return n
		}
		return math.MaxUint32 // the first number that is no array index
	}
	return cmp.Or(cmp.Compare(rank(a.key.text), rank(b.key.text)),
		slices.Compare(codeUnits(a.key.literal), codeUnits(b.key.literal)))
}

// The characters that JSON escapes by a letter, and those letters.
const escaped, escapes = "\"\\\b\f\n\r\t", `"\bfnrt`

// codeUnits returns what a valid string literal stands for.
func codeUnits(literal string) (units []uint16) {
	for rest := literal[1 : len(literal)-1]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r != '\\':
			units = utf16.AppendRune(units, r)
		case rest[1] == 'u':
			n, _ := strconv.ParseUint(rest[2:6], 16, 16)
			units = append(units, uint16(n))
			size = 6
		case rest[1] == '/':
			units = append(units, '/')
			size = 2
		default:
			units = append(units, uint16(escaped[strings.IndexByte(escapes, rest[1])]))
			size = 2
		}
		rest = rest[size:]
	}
	return units
}

func appendString(out []byte, units []uint16) []byte {
	out = append(out, '"')
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if i+1 < len(units) {
			if pair := utf16.DecodeRune(r, rune(units[i+1])); pair != utf8.RuneError {
				r = pair
				i++
			}
		}
		switch letter := strings.IndexRune(escaped, r); {
		case letter >= 0:
			out = append(out, '\\', escapes[letter])
		case r < ' ' || utf16.IsSurrogate(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
