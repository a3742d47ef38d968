// Package outline finds the blocks, attributes and tokens of an HCL file that
// is being typed.
//
// HCL's parser is of little use there: after an open quote or bracket it
// misreads all that follows. This reader knows no grammar of expressions. It
// matches brackets and quotes, and in a file that does not parse it trusts the
// indentation over them: a value ends before the next line that is no deeper
// than its name, and a block before the next header that is no deeper than its
// own. So an error stays within its attribute, and [File.Repair] can leave it out.
//
// All places are byte offsets into the text as it was given.
package outline

import (
	"slices"

	"dzplan/lang"
	"dzplan/lang/syntax"
)

// A Span is the text from Start up to End.
type Span struct{ Start, End int }

// Touches reports whether a cursor at offset is in the span or at either end.
func (s Span) Touches(offset int) bool { return s.Start <= offset && offset <= s.End }

// A File is the outline of one text.
type File struct {
	Root     *Item // a block without a header
	text     string
	parses   bool
	comments []Span // the offsets at which a cursor is in one
}

// An Item is a block or an attribute.
type Item struct {
	Span
	Name    Token
	IsBlock bool
	Inside  Span // between a block's braces, or after an attribute's equals sign

	Labels []string // of a block
	Items  []*Item  // of a block
	Value  []Token  // of an attribute
}

// Read outlines a text. One that is too large to be a plan has no items.
func Read(text string) *File {
	f := &File{text: text, parses: parses(text), Root: &Item{IsBlock: true, Inside: Span{0, len(text)}}}
	if len(text) <= syntax.MaxFileSize {
		s := scanner{File: f, end: len(text)}
		s.take("\uFEFF")
		s.body(f.Root, -1)
	}
	return f
}

func parses(text string) bool {
	file, _ := lang.Parse(syntax.Source{Name: "text.hcl", Text: []byte(text)})
	return file != nil
}

// Path returns the items that a cursor is inside, from Root inwards.
func (f *File) Path(offset int) []*Item {
	path := []*Item{f.Root}
	for {
		items := path[len(path)-1].Items
		i := slices.IndexFunc(items, func(item *Item) bool { return item.Inside.Touches(offset) })
		if i < 0 {
			return path
		}
		path = append(path, items[i])
	}
}

// InComment reports whether a cursor is inside a comment.
func (f *File) InComment(offset int) bool {
	return slices.ContainsFunc(f.comments, func(c Span) bool { return c.Touches(offset) })
}

// Head is a block's type and labels, or an attribute's name.
func (i *Item) Head() Span {
	if i.IsBlock {
		return Span{i.Start, i.Inside.Start - 1}
	}
	return i.Name.Span
}

// Label returns a block's first label, or "".
func (i *Item) Label() string {
	if len(i.Labels) == 0 {
		return ""
	}
	return i.Labels[0]
}

// body reads the items of a block whose header is indented so far.
func (s *scanner) body(block *Item, indent int) {
	for s.skipBlank(); s.at < s.end; s.skipBlank() {
		start := s.at
		column := s.indentation()
		if block != s.Root && s.peek() == '}' {
			block.Inside.End = s.at
			if s.parses || column < 0 || column >= indent {
				s.at++
			} else { // the brace is an outer block's
				block.Inside.End = start - column - 1
			}
			block.End = max(block.Inside.End+s.at-start, block.Inside.Start)
			return
		}
		item := s.head()
		switch {
		case item == nil:
			s.skipInvalid(start)
		case !item.IsBlock:
			s.value(item, max(column, indent))
		case !s.parses && column >= 0 && column <= indent: // it follows this block, which was never closed
			s.at = start
			block.Inside.End = start - column - 1
			block.End = start - column - 1
			return
		case s.depth >= syntax.MaxNesting:
			continue
		default:
			s.depth++
			s.body(item, max(column, indent))
			s.depth--
		}
		if item != nil {
			block.Items = append(block.Items, item)
		}
	}
	block.Inside.End = s.end
	block.End = s.end
}

// head reads `name =` or `type "label" {`, and returns nil at anything else.
func (s *scanner) head() *Item {
	name := s.word()
	if name.Text == "" {
		return nil
	}
	item := &Item{Span: name.Span, Name: name}
	for {
		s.skipSpace()
		switch {
		case item.Labels == nil && s.take("="):
		case s.take("{"):
			item.IsBlock = true
		default:
			label, ok := s.label()
			if !ok {
				return nil
			}
			item.Labels = append(item.Labels, label)
			continue
		}
		item.Inside.Start = s.at
		return item
	}
}

func (s *scanner) label() (string, bool) {
	if !s.take(`"`) {
		word := s.word().Text
		return word, word != ""
	}
	start := s.at
	for s.at < s.end && s.peek() != '"' && s.peek() != '\n' {
		if !s.takeEscape() {
			s.at++
		}
	}
	label := s.text[start:s.at]
	return label, s.take(`"`)
}

// skipInvalid passes over the rest of a line that is no item, but not a brace that may end its block.
func (s *scanner) skipInvalid(start int) {
	s.at = max(s.at, start+1)
	for s.at < s.end && s.peek() != '\n' && s.peek() != '}' && !s.comment() {
		s.at++
	}
}
