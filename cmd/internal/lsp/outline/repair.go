package outline

import (
	"sort"
	"strings"
)

// A Repaired is a text that parses, made of the valid pieces of one that may not.
type Repaired struct {
	Text   string
	pieces []piece
}

// A piece was copied from the original to an offset of the repaired text.
type piece struct {
	from Span
	to   int
}

// Repair drops the text that is neither a block nor an attribute, and closes every
// block. A value that does not parse is replaced by the undefined name _, to which
// the compiler gives the type any. So
//
//	agent "a" {
//	  prompt = upper(input.
//
// becomes
//
//	agent "a" {
//	prompt = _
//	}
func (f *File) Repair() *Repaired {
	if f.parses {
		return &Repaired{Text: f.text, pieces: []piece{{from: Span{0, len(f.text)}}}}
	}
	m := repairer{original: f.text}
	m.items(f.Root)
	return &Repaired{Text: m.text.String(), pieces: m.pieces}
}

type repairer struct {
	original string
	text     strings.Builder
	pieces   []piece
}

func (m *repairer) items(block *Item) {
	set := map[string]bool{}
	for _, item := range block.Items {
		switch {
		case item.IsBlock:
			if m.keep(Span{item.Start, item.Inside.Start}, "\n", "}\n") {
				m.items(item)
				m.text.WriteString("}\n")
			}
		case !set[item.Name.Text]:
			set[item.Name.Text] = m.keep(item.Span, "\n", "") || m.keep(item.Name.Span, " = _\n", "")
		}
	}
}

// keep copies a span and adds a suffix, if they would parse with the closer that is to come.
func (m *repairer) keep(from Span, suffix, closer string) bool {
	text := m.original[from.Start:from.End] + suffix
	if !parses(text + closer) {
		return false
	}
	m.pieces = append(m.pieces, piece{from, m.text.Len()})
	m.text.WriteString(text)
	return true
}

// Original returns the offset in the original of one in the repaired text. What
// was added counts as the end of the piece before it.
func (m *Repaired) Original(offset int) int {
	next := sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].to > offset })
	if next == 0 {
		return 0
	}
	p := m.pieces[next-1]
	return min(p.from.Start+offset-p.to, p.from.End)
}

// Offset returns the offset in the repaired text of one in the original, unless that was left out.
func (m *Repaired) Offset(original int) (int, bool) {
	for _, p := range m.pieces {
		if p.from.Touches(original) {
			return p.to + original - p.from.Start, true
		}
	}
	return 0, false
}
