package outline

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"dzplan/lang/syntax"
)

// A Token is a piece of a value.
type Token struct {
	Span
	Kind Kind
	Text string
}

// Kind tells tokens apart.
type Kind int

// The kinds of token. Every Open has its Close, which is empty and stands where
// the reader gave up if it has not been typed yet.
const (
	Word    Kind = iota // a name or digits
	Sign                // an operator or separator
	Literal             // text within a string
	Open                // ( [ { " ${ %{ or a heredoc's <<
	Close
)

// OpensString reports whether what follows the token is text and not code.
func (t Token) OpensString() bool { return t.Kind == Open && (t.Text == `"` || t.Text == "<<") }

// InWord reports whether a character may be part of a name.
func InWord(r rune) bool {
	return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

type scanner struct {
	*File
	at, end int
	depth   int

	tokens []Token // of the value that is being read
	indent int     // of its attribute; -1 where indentation says nothing
	cut    bool    // it has ended with brackets open
}

func (s *scanner) rest() string { return s.text[s.at:s.end] }

func (s *scanner) peek() byte { return s.text[s.at] }

func (s *scanner) take(prefix string) bool {
	ok := strings.HasPrefix(s.rest(), prefix)
	if ok {
		s.at += len(prefix)
	}
	return ok
}

// takeEscape takes the escapes that bear on where a quoted string ends.
func (s *scanner) takeEscape() bool { return s.take(`\\`) || s.take(`\"`) }

func (s *scanner) emit(kind Kind, start int) {
	s.tokens = append(s.tokens, Token{Span{start, s.at}, kind, s.text[start:s.at]})
}

// indentation is the width of the space before the scanner, or -1 if it is not first on its line.
func (s *scanner) indentation() int {
	before := strings.TrimRight(s.text[:s.at], " \t")
	if before != "" && before != "\uFEFF" && !strings.HasSuffix(before, "\n") {
		return -1
	}
	return s.at - len(before)
}

func (s *scanner) skipSpace() {
	for s.take(" ") || s.take("\t") || s.take("\r") || s.comment() {
	}
}

func (s *scanner) skipBlank() {
	for s.skipSpace(); s.take("\n"); s.skipSpace() {
	}
}

func (s *scanner) comment() bool {
	start := s.at
	switch {
	case s.take("#") || s.take("//"):
		line, _, _ := strings.Cut(s.rest(), "\n")
		s.at += len(line)
		s.comments = append(s.comments, Span{start + 1, s.at})
	case s.take("/*"):
		inside, _, _ := strings.Cut(s.rest(), "*/")
		s.at += len(inside)
		s.comments = append(s.comments, Span{start + 1, s.at})
		s.take("*/")
	}
	return s.at > start
}

func (s *scanner) word() Token {
	start := s.at
	for s.at < s.end {
		r, size := utf8.DecodeRuneInString(s.rest())
		if !InWord(r) || r == '-' && s.at == start {
			break
		}
		s.at += size
	}
	return Token{Span{start, s.at}, Word, s.text[start:s.at]}
}

func (s *scanner) value(attr *Item, indent int) {
	s.tokens = nil
	s.indent = indent
	s.cut = false
	if s.parses {
		s.indent = -1
	}
	s.code(false)
	attr.Value = s.tokens
	attr.Inside.End = s.at
	attr.End = attr.Inside.Start
	if len(s.tokens) > 0 {
		attr.End = s.tokens[len(s.tokens)-1].End
	}
}

// code reads tokens up to a closing bracket, or to the end of the value.
func (s *scanner) code(enclosed bool) {
	for s.skipSpace(); s.at < s.end && !s.cut; s.skipSpace() {
		start := s.at
		c := s.peek()
		bracket := strings.IndexByte("([{", c)
		switch {
		case c == '}', c == '\n' && !enclosed, (c == ')' || c == ']') && enclosed:
			return
		case c == '\n':
			s.nextLine()
		case s.depth >= syntax.MaxNesting:
			s.at++
		case bracket >= 0:
			s.enclose(1, ")]}"[bracket:bracket+1], func() { s.code(true) })
		case c == '"':
			s.enclose(1, `"`, func() { s.template(true) })
		case strings.HasPrefix(s.rest(), "<<"):
			s.heredoc()
		case s.word().Text != "":
			s.emit(Word, start)
		default:
			if !s.take("==") && !s.take("!=") && !s.take("<=") && !s.take(">=") && !s.take("=>") {
				s.at++
			}
			s.emit(Sign, start)
		}
	}
}

// nextLine moves to the next line of a value, or cuts the value if there is none.
func (s *scanner) nextLine() {
	start := s.at + 1
	for line := range strings.Lines(s.text[start:s.end]) {
		content := strings.TrimLeft(line, " \t")
		depth, blank := len(line)-len(content), strings.TrimSpace(content) == ""
		if depth > s.indent || depth == s.indent && !blank && strings.IndexByte(")]}", content[0]) >= 0 {
			s.at = start
			return
		}
		if !blank {
			break
		}
		start += len(line)
	}
	s.cut = true
}

func (s *scanner) enclose(openerSize int, closer string, inside func()) {
	s.at += openerSize
	s.emit(Open, s.at-openerSize)
	s.depth++
	inside()
	s.depth--
	start := s.at
	s.take(closer)
	s.emit(Close, start)
}

// template reads the inside of a string. A quoted one ends with its line.
func (s *scanner) template(quoted bool) {
	start := s.at
	flush := func() {
		if s.at > start {
			s.emit(Literal, start)
		}
	}
	defer flush()
	for s.at < s.end && (!quoted || strings.IndexByte("\"\r\n", s.peek()) < 0) {
		switch {
		case s.take("$${"), s.take("%%{"), quoted && s.takeEscape():
		case strings.HasPrefix(s.rest(), "${"), strings.HasPrefix(s.rest(), "%{"):
			flush()
			s.enclose(2, "}", func() { s.code(true) })
			start = s.at
		default:
			s.at++
		}
	}
}

// heredoc finds the end first, so that nothing left open inside can pass it.
func (s *scanner) heredoc() {
	s.take("<<")
	s.emit(Open, s.at-2)
	s.take("-")
	end, after := s.heredocEnd(s.word().Text)
	outerEnd, outerIndent := s.end, s.indent
	s.end = end
	s.indent = -1
	s.depth++
	s.template(false)
	s.depth--
	s.at = after
	s.end = outerEnd
	s.indent = outerIndent
	s.cut = false
	s.emit(Close, end)
}

// heredocEnd returns where the text of a heredoc ends, and where its marker does.
// Without the marker, it ends before the brace of its block.
func (s *scanner) heredocEnd(marker string) (end, after int) {
	at, brace := s.at, s.end
	for line := range strings.Lines(s.rest()) {
		switch content := strings.TrimSpace(line); {
		case at == s.at:
		case content == marker && marker != "":
			return at, at + strings.Index(line, marker) + len(marker)
		case content == "}" && strings.IndexByte(line, '}') < s.indent:
			brace = min(brace, at-1)
		}
		at += len(line)
	}
	return brace, brace
}
