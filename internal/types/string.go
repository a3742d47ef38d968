package types

import (
	"strconv"
	"strings"
	"unicode"
)

// String is the type as a plan writes it, such as `list(object({id = number}))`.
func (t *Type) String() string {
	var b strings.Builder
	t.write(&b)
	return b.String()
}

func (t *Type) write(b *strings.Builder) {
	// Types share parts, so a short plan can make one of astronomical length.
	const longest = 64 << 10
	if t == nil || b.Len() > longest {
		b.WriteString("...")
		return
	}
	if t.Command {
		b.WriteString("command")
		return
	}
	list := func(open string, n int, item func(int), end string) {
		b.WriteString(open)
		for i := range n {
			if i > 0 {
				b.WriteString(", ")
			}
			item(i)
		}
		b.WriteString(end)
	}
	b.WriteString(string(t.Kind))
	switch t.Kind {
	case KindEnum:
		list("(", len(t.Values), func(i int) { b.WriteString(strconv.Quote(t.Values[i])) }, ")")
	case KindList, KindSet, KindMap:
		list("(", 1, func(int) { t.Elem.write(b) }, ")")
	case KindTuple:
		list("([", len(t.Elems), func(i int) { t.Elems[i].write(b) }, "])")
	case KindObject:
		list("({", len(t.Fields), func(i int) { t.Fields[i].write(b) }, "})")
	}
}

func (f Field) write(b *strings.Builder) {
	if isName(f.Name) {
		b.WriteString(f.Name + " = ")
	} else {
		b.WriteString(strconv.Quote(f.Name) + " = ")
	}
	if !f.Optional {
		f.Type.write(b)
		return
	}
	b.WriteString("optional(")
	f.Type.write(b)
	if len(f.Default) > 0 {
		b.WriteString(", " + string(f.Default))
	}
	b.WriteString(")")
}

// isName reports whether s can follow a dot in an expression.
func isName(s string) bool {
	for i, r := range s {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r) && r != '-') {
			return false
		}
	}
	return s != ""
}
