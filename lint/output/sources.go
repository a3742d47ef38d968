package output

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"dzplan/internal/secrets"
	"dzplan/internal/userfile"
	"dzplan/lang"
	"dzplan/lang/diag"
)

// sources reads each file that diagnostics name once.
type sources struct {
	read  func(string) ([]byte, error)
	files map[string]source

	longLines map[lineID]columns // split once, since one may have very many errors
}

type lineID struct {
	file   string
	number int
}

// columns are a line, split into characters.
type columns struct {
	chars      []string
	codePoints []int // before each character, and in all
}

// A source is a file as it may be shown.
type source struct {
	lines       []string // with stars in place of the credentials
	credentials []string
}

func newSources(read func(string) ([]byte, error)) *sources {
	if read == nil {
		read = userfile.Read
	}
	return &sources{read: read, files: map[string]source{}, longLines: map[lineID]columns{}}
}

func (s *sources) file(name string) source {
	src, ok := s.files[name]
	if !ok {
		src = s.load(name)
		s.files[name] = src
	}
	return src
}

func (s *sources) load(name string) source {
	data, err := s.read(name)
	if err != nil {
		return source{}
	}
	text, diags := lang.Text(name, data)
	if diags != nil {
		return source{}
	}
	var src source
	shown := slices.Clone(text)
	for _, found := range secrets.Find("", text) {
		src.credentials = append(src.credentials, strings.Fields(string(text[found.Start:found.End]))...)
		for i := found.Start; i < found.End; i++ {
			if shown[i] != '\n' {
				shown[i] = '*'
			}
		}
	}
	src.lines = strings.Split(string(shown), "\n")
	return src
}

// line returns a line by its number, or false if there is none to show.
func (s *sources) line(file string, number int) (string, bool) {
	lines := s.file(file).lines
	if number < 1 || number > len(lines) {
		return "", false
	}
	return lines[number-1], true
}

// columns is like line, but splits it.
func (s *sources) columns(file string, number int) (columns, bool) {
	id := lineID{file, number}
	if split, ok := s.longLines[id]; ok {
		return split, true
	}
	line, ok := s.line(file, number)
	split := columns{codePoints: []int{0}}
	for state, codePoints := -1, 0; line != ""; {
		var char string
		char, line, _, state = uniseg.FirstGraphemeClusterInString(line, state)
		codePoints += utf8.RuneCountInString(char)
		split.chars = append(split.chars, char)
		split.codePoints = append(split.codePoints, codePoints)
	}
	if len(split.chars) > excerptColumns {
		s.longLines[id] = split
	}
	return split, ok
}

// withoutCredentials returns the diagnostics with any credential that they quote from the
// source redacted.
func (s *sources) withoutCredentials(diags diag.List) diag.List {
	for _, d := range diags {
		if d.Rule == "secret-leak" {
			s.hideTokens(d.Range)
		}
	}
	clean := make(diag.List, len(diags))
	for i, d := range diags {
		credentials := slices.Clone(s.file(d.Range.File).credentials)
		for _, related := range d.Related {
			credentials = append(credentials, s.file(related.Range.File).credentials...)
		}
		d.Message = redact(d.Message, credentials)
		d.Fix = redact(d.Fix, credentials)
		d.Related = slices.Clone(d.Related)
		for r := range d.Related {
			d.Related[r].Message = redact(d.Related[r].Message, credentials)
		}
		clean[i] = d
	}
	return clean
}

// hideTokens hides anything that could be a credential on the lines of a range. Lint can
// recognise one by a name on another line, which a scan of the file's text misses.
func (s *sources) hideTokens(at diag.Range) {
	isDelimiter := func(r rune) bool { return strings.ContainsRune(" \t\"'`,(){}[]", r) }
	src := s.file(at.File)
	for n := max(at.Start.Line, 1); n <= min(at.End.Line, len(src.lines)); n++ {
		for word := range strings.FieldsFuncSeq(src.lines[n-1], isDelimiter) {
			if looksRandom(word) {
				src.lines[n-1] = strings.ReplaceAll(src.lines[n-1], word,
					strings.Repeat("*", utf8.RuneCountInString(word)))
				src.credentials = append(src.credentials, word)
			}
		}
	}
	s.files[at.File] = src
}

func looksRandom(word string) bool {
	const shortest = 10
	if len(word) < shortest || strings.HasPrefix(word, "input.") || strings.HasPrefix(word, "local.") {
		return false
	}
	mixedCase := strings.ToLower(word[1:]) != word[1:] && strings.ToUpper(word) != word
	return mixedCase || strings.ContainsAny(word, "0123456789")
}

// redact replaces each credential in text, even one that has been cut short.
func redact(text string, credentials []string) string {
	const minLength = 8 // fewer characters than this may be a word
	for _, credential := range credentials {
		if len(credential) < minLength {
			continue
		}
		pieces := strings.Split(text, credential[:minLength])
		for i := 1; i < len(pieces); i++ {
			for rest := credential[minLength:]; rest != "" && pieces[i] != "" && rest[0] == pieces[i][0]; {
				rest = rest[1:]
				pieces[i] = pieces[i][1:]
			}
		}
		text = strings.Join(pieces, "***")
	}
	return text
}
