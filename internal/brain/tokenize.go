package brain

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// SQLite finds words by the spaces between them. Text in a script that has
// none is therefore cut up here, into overlapping pairs of characters:
// "日本語" is searched for as "日本" and "本語".

// maxQueryWords bounds the work for a query that is a whole document.
const maxQueryWords = 2000

// indexed returns the words by which a text is found.
func indexed(text string) string { return strings.Join(words(text, true), " ") }

// anyOf returns the FTS5 query for any of a text's words, or "" if it has none.
// Each is quoted and holds no punctuation, so none is taken for an operator.
func anyOf(text string) string {
	seen := map[string]bool{}
	var terms []string
	for _, word := range words(text, false) {
		if !seen[word] && len(terms) < maxQueryWords {
			seen[word] = true
			terms = append(terms, `"`+word+`"`)
		}
	}
	return strings.Join(terms, " OR ")
}

// words cuts up a text. With singles it also returns each unspaced character
// alone, so that a query of one such character can find it.
func words(text string, singles bool) []string {
	var all []string
	runes := []rune(strings.ToLower(norm.NFKC.String(text)))
	for start, end := 0, 0; start < len(runes); start = end {
		kind := classOf(runes[start])
		for end < len(runes) && classOf(runes[end]) == kind {
			end++
		}
		switch run := runes[start:end]; {
		case kind == separator:
		case kind == spaced || len(run) == 1:
			all = append(all, string(run))
		default:
			for i := range run {
				if singles {
					all = append(all, string(run[i]))
				}
				if i > 0 {
					all = append(all, string(run[i-1:i+1]))
				}
			}
		}
	}
	return all
}

type class int

const (
	separator class = iota
	spaced
	unspaced
)

func classOf(r rune) class {
	switch {
	case !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
		return separator
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return spaced
}
