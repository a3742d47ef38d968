// Package hcllimit refuses text that would exhaust HCL's parser.
//
// HCL's parser recurses once for each level of nesting, and its lexer keeps
// about a hundred bytes for each token, so a small hostile file can overflow
// the stack or fill the memory. [Scan] walks the tokens first, keeping none, and
// refuses a text whose syntax tree would be too tall.
//
// A tree grows in three ways: brackets, strings and template directives enclose
// one another; operators chain (`!!a`, `a + b + c`, `a ? b : c ? d : e`); and
// suffixes chain (`a.b[0].c`). The scanner keeps a frame for each open bracket or
// string. Within a frame, the height of the current item, which a comma or a
// significant newline ends, is its number of operators plus the height of its
// tallest operand. A frame that closes becomes an operand, one taller, of the
// frame around it. So `a.b + c` has the height 2, and `(a.b + c) * d` the height 4.
package hcllimit

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/internal/diag"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
)

// A Mode says what kind of text a frame encloses.
type Mode int

// The kinds of text. A scan begins in one that is exported.
const (
	InBody     Mode = iota // a file, block or object, where a newline ends an item
	InBrackets             // any other code
	inQuotes
	inHeredoc
	InBareTemplate
)

type frame struct {
	mode        Mode
	closer      byte   // of code
	marker      []byte // of a heredoc
	started     bool   // it holds a token
	start       int    // of a string
	pieces      int    // into which HCL's lexer has cut that string so far
	copied      int64  // bytes, to join those
	isDirective bool   // it is a template's %{...}

	operators int // in the current item; in a template, the open directives
	operand   int // the height of the current operand
	tallest   int // among the operands of the current item
	height    int // of the tallest item so far
}

type scanner struct {
	text       []byte
	i          int
	frames     []frame
	unclosed   int // brackets that were never closed, in which HCL's parser may still be
	tokens     int
	copied     int64 // bytes, as HCL's parser joins the pieces of strings
	problem    *diag.Diagnostic
	directives []sourcetext.Directive
	places     cursor
}

// Scan refuses text that nests too deeply, and gathers its directives. The
// text begins in file at start.
func Scan(text []byte, file string, start diag.Pos, m Mode) ([]sourcetext.Directive, diag.List) {
	s := scanner{text: text, frames: []frame{{mode: m}}}
	s.places = cursor{text: text, file: file, pos: start}
	for s.i < len(text) && s.problem == nil {
		if f := s.top(); f.mode == InBody || f.mode == InBrackets {
			s.code(f)
		} else {
			s.template(f)
		}
	}
	if f := s.top(); f.mode == inHeredoc { // HCL would blame the end of the file
		s.i = f.start - len("\n")
		s.refuse(bytes.LastIndex(text[:s.i], []byte("<<")), "end it with a line that holds only "+string(f.marker),
			"the heredoc never ends")
	}
	for len(s.frames) > 1 && s.problem == nil {
		s.close()
	}
	if s.problem != nil {
		return nil, diag.List{*s.problem}
	}
	return s.directives, nil
}

// refuse ends the scan with an error about the text from start to the current offset.
func (s *scanner) refuse(start int, fix, format string, args ...any) {
	if end := min(s.i, len(s.text)); s.problem == nil {
		s.problem = new(diag.Errorf(ruleid.Syntax, s.places.span(min(start, end), end), format, args...).
			WithFix("%s", fix))
	}
}

func (s *scanner) top() *frame { return &s.frames[len(s.frames)-1] }

func (s *scanner) open(f frame) {
	f.start = s.i
	s.frames = append(s.frames, f)
	s.measure()
}

func (s *scanner) close() {
	height := s.top().height + 1
	s.frames = s.frames[:len(s.frames)-1]
	s.top().operand = max(s.top().operand, height)
	s.measure()
}

func (s *scanner) measure() {
	f := s.top()
	f.tallest = max(f.tallest, f.operand)
	f.height = max(f.height, f.operators+f.tallest)
	if s.unclosed+len(s.frames)-1+f.height > limits.Nesting {
		s.refuse(s.i-1, "move parts into locals; each bracket, operator, index and directive is a level",
			"nesting is deeper than the limit of %d levels", limits.Nesting)
	}
}

// count refuses a text so dense that HCL would need gigabytes for its tokens.
// A plan of 50,000 ordinary stages has about two million.
func (s *scanner) count(tokens int) {
	const most = 2_500_000
	s.tokens += tokens
	if s.tokens > most {
		s.refuse(s.i, "split it, or put large data in a file and read it with jsondecode(file(...))",
			"the file has more than the limit of 2,500,000 words, signs and line ends")
	}
}

func (f *frame) endItem() {
	f.operators = 0
	f.operand = 0
	f.tallest = 0
}

// take consumes prefix if it comes next.
func (s *scanner) take(prefix string) bool {
	if len(s.text)-s.i < len(prefix) || string(s.text[s.i:s.i+len(prefix)]) != prefix {
		return false
	}
	s.i += len(prefix)
	return true
}

// code consumes one token outside a string.
func (s *scanner) code(f *frame) {
	start := s.i
	c := s.text[s.i]
	switch {
	case c == ' ' || c == '\t' || c == '\r':
		s.i++
		return
	case c == '\n':
		s.i++
		if f.mode == InBody {
			f.endItem()
		}
		s.count(1)
		return
	case s.take("#") || s.take("//"):
		s.lineComment(start)
		return
	case s.take("/*"):
		s.blockComment(start)
		s.count(1)
		return
	}
	s.count(1)
	first := !f.started
	f.started = true
	switch {
	case isLetter(c):
		s.word(f, first)
	case isDigit(c):
		s.digits()
	case s.take("<<"):
		s.heredoc(start)
	default:
		s.i++
		s.punctuation(f, c)
	}
}

func (s *scanner) punctuation(f *frame, c byte) {
	switch c {
	case '"':
		s.open(frame{mode: inQuotes})
	case '{':
		s.open(frame{mode: InBody, closer: '}'})
	case '(':
		s.open(frame{mode: InBrackets, closer: ')'})
	case '[':
		f.operand++
		s.open(frame{mode: InBrackets, closer: ']'})
	case ')', ']':
		if f.closer == c {
			s.close()
		}
	case '}':
		s.closeBrace()
	case ',':
		f.endItem()
	case '.':
		f.operand++
		s.measure()
	case '=':
		if s.take("=") {
			s.operator(f)
		} else {
			s.take(">")
		}
	case '&', '|':
		s.take(string(c))
		s.operator(f)
	case '!', '<', '>':
		s.take("=")
		s.operator(f)
	case '+', '-', '*', '/', '%', '?':
		s.operator(f)
	}
}

func (s *scanner) operator(f *frame) {
	f.operators++
	f.operand = 0
	s.measure()
}

// closeBrace also closes the brackets left open inside the brace, since HCL's
// lexer counts only braces to find where an interpolation ends.
func (s *scanner) closeBrace() {
	for len(s.frames) > 1 {
		closer := s.top().closer
		s.close()
		if closer == '}' {
			return
		}
		s.unclosed++
	}
}

func (s *scanner) word(f *frame, first bool) {
	start := s.i
	for s.i < len(s.text) && isWordByte(s.text[s.i]) {
		s.i++
	}
	if !first || f.closer != '}' {
		return
	}
	word := string(s.text[start:s.i])
	if word == "for" {
		f.mode = InBrackets // newlines mean nothing in {for ...}
	}
	if outer := &s.frames[len(s.frames)-2]; f.isDirective {
		switch whole := s.i == len(s.text) || s.text[s.i] < utf8.RuneSelf; {
		case word == "if" || word == "for":
			outer.operators++
		case whole && (word == "endif" || word == "endfor"):
			outer.operators = max(outer.operators-1, 0)
		}
	}
}

// digits refuses a number that would take HCL minutes to read.
func (s *scanner) digits() {
	const most = 1000
	start := s.i
	for s.i < len(s.text) && isDigit(s.text[s.i]) {
		s.i++
	}
	if s.i-start > most {
		s.refuse(start, "write it as a string", "the number has more than the limit of %d digits", most)
	}
}

func isLetter(c byte) bool   { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isWordByte(c byte) bool { return isLetter(c) || c == '-' || isDigit(c) }
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }

func (s *scanner) lineComment(start int) {
	line, _, _ := bytes.Cut(s.text[s.i:], []byte("\n"))
	s.i += len(line)
	if text, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte(sourcetext.DirectivePrefix)); ok {
		before := bytes.TrimRight(s.text[:start], " \t")
		alone := len(before) == 0 || before[len(before)-1] == '\n'
		s.directives = append(s.directives, sourcetext.Directive{
			Text: string(text), Alone: alone, Range: s.places.span(start, s.i),
		})
	}
}

func (s *scanner) blockComment(start int) {
	length := bytes.Index(s.text[s.i:], []byte("*/"))
	if length < 0 {
		s.refuse(start, "close it with */", "the comment never ends")
		return
	}
	s.i += length + len("*/")
}

// heredoc consumes the rest of "<<EOT\n" or "<<-EOT\n".
func (s *scanner) heredoc(start int) {
	const longestMarker = 256
	s.take("-")
	line, _, ended := bytes.Cut(s.text[s.i:], []byte("\n"))
	marker := bytes.TrimSuffix(line, []byte("\r"))
	if !ended || len(marker) > longestMarker || !hclsyntax.ValidIdentifier(string(marker)) {
		s.refuse(start, "write <<EOT or <<-EOT, with nothing after it on its line, not even a space",
			"the start of the heredoc is invalid")
		return
	}
	s.i += len(line) + 1
	s.open(frame{mode: inHeredoc, marker: marker})
}

// template consumes one piece of a string.
func (s *scanner) template(f *frame) {
	if f.mode == inHeredoc && s.text[s.i-1] == '\n' {
		line, _, _ := bytes.Cut(s.text[s.i:], []byte("\n"))
		if bytes.Equal(bytes.TrimSpace(line), f.marker) {
			s.i += len(line)
			s.close()
			return
		}
	}
	if c := s.text[s.i]; c == '$' || c == '%' {
		s.cut(f, 2)
	} else if s.i > 0 && s.text[s.i-1] == '\n' {
		s.cut(f, 1)
	}
	switch {
	case s.take("$${") || s.take("%%{"):
	case s.take("${") || s.take("%{"):
		f.operand = 0
		f.tallest = 0
		s.open(frame{mode: InBrackets, closer: '}', isDirective: s.text[s.i-2] == '%'})
		s.take("~")
	case f.mode == inQuotes && s.take(`"`):
		s.close()
	case f.mode == inQuotes && s.take(`\`):
		s.i++
	default:
		s.i++
		for s.i < len(s.text) && s.text[s.i-1] != '\n' && strings.IndexByte(`$%"\`, s.text[s.i]) < 0 {
			s.i++
		}
	}
}

// cut counts more pieces of a string. HCL's lexer cuts at each line, $ and %,
// and its parser joins the pieces by copying, for each, the text so far and the
// list of pieces. That would take it many minutes for a file within the size limit.
func (s *scanner) cut(f *frame, pieces int) {
	const mostCopied, pieceCost = 4 << 30, 32
	f.pieces += pieces
	s.count(pieces)
	cost := int64(pieces) * int64(s.i-f.start+pieceCost*f.pieces)
	f.copied += cost
	s.copied += cost
	if s.copied <= mostCopied {
		return
	}
	what := "the string is longer than"
	if f.copied < mostCopied*9/10 {
		what = "the file's long strings together pass"
	}
	s.refuse(f.start, "put the text in a file of its own, and read it with file(...)",
		"%s the limit of about 8,000 lines or $ and %% signs", what)
}
