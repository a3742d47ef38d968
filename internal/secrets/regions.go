package secrets

// Go's regexp takes up to a microsecond for each byte, so a rule's pattern is run
// only on the regions of a text where it can match. They are derived from the pattern.
// For `\b(\w{6}_mmk[0-9]{8})`:
//
//	literals  "_mmk"             every match has one of these, in some case
//	tail      `^_mmk[0-9]{8}`    which is where this part of the pattern starts
//	alphabet  letters, digits, _ a match has no other bytes
//
// In `a_mmk, "abcdef_mmk12345678" b` the literal occurs twice, and the tail matches at the
// second. The region is the run of alphabet bytes around it, plus the two quotes, which
// `\b` and `$` need to see. No match crosses the edge of a region, so the matches in the
// regions are exactly those in the whole text.

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	maxLiterals   = 16
	enoughLiteral = 4   // bytes; a longer literal is hardly rarer
	maxTailRead   = 512 // bytes; a tail that needs more is taken to match
)

// foldsToASCII are the long s and the Kelvin sign, which (?i) takes for s and k.
const foldsToASCII = "\u017f\u212a"

// A regionFinder finds the regions of a text in which a pattern may match.
type regionFinder struct {
	anchors  []anchor // one for each alternative of the pattern; nil if one of them has no literal
	alphabet [256]bool
}

// An anchor is a part of a pattern that is quick to look for.
type anchor struct {
	literals []string // in lower case
	tail     func() *regexp.Regexp
}

type region struct{ start, end int }

func newRegionFinder(source string) *regionFinder {
	f := &regionFinder{}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return f // compiling the pattern reports it
	}
	f.addToAlphabet(tree)
	alternatives := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpAlternate {
		alternatives = tree.Sub
	}
	for _, alternative := range alternatives {
		a := anchorOf(alternative)
		if a.literals == nil {
			f.anchors = nil
			break
		}
		f.anchors = append(f.anchors, a)
	}
	return f
}

// anchorOf picks the part of re whose shortest literal is longest.
func anchorOf(re *syntax.Regexp) (a anchor) {
	tail := &syntax.Regexp{Op: syntax.OpConcat}
	parts := sequence(re)
	longest := 0
	for i := range parts {
		literals, _ := prefixesOfSequence(parts[i:])
		shortest := enoughLiteral
		for _, literal := range literals {
			shortest = min(shortest, len(literal))
		}
		if shortest > longest {
			longest = shortest
			a.literals = literals
			tail.Sub = parts[i:]
		}
	}
	loosen(tail)
	a.tail = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + tail.String() + ")") })
	return a
}

// regions returns the regions in order.
func (f *regionFinder) regions(in *input) (found []region) {
	text := in.text
	if f.anchors == nil {
		return []region{{0, len(text)}}
	}
	starts := slices.Clone(in.folded) // a literal that is spelt with one of these is not found
	for _, a := range f.anchors {
		for _, literal := range a.literals {
			starts = appendIndexes(starts, in.lower, literal)
		}
	}
	slices.Sort(starts)
	end := 0
	for _, start := range starts {
		if start < end || !f.alphabet[text[start]] || text[start] < utf8.RuneSelf && !f.tailMayMatch(text[start:]) {
			continue
		}
		end = start
		for start > 0 && f.alphabet[text[start-1]] {
			start--
		}
		for end < len(text) && f.alphabet[text[end]] {
			end++
		}
		found = append(found, region{max(start-1, 0), min(end+1, len(text))})
	}
	return found
}

func (f *regionFinder) tailMayMatch(text []byte) bool {
	return slices.ContainsFunc(f.anchors, func(a anchor) bool {
		r := bytes.NewReader(text[:min(len(text), maxTailRead)])
		return a.tail().MatchReader(r) || len(text) > maxTailRead && r.Len() == 0
	})
}

func appendIndexes(indexes []int, text []byte, literal string) []int {
	for at := 0; ; at++ {
		i := bytes.Index(text[at:], []byte(literal))
		if i < 0 {
			return indexes
		}
		at += i
		indexes = append(indexes, at)
	}
}

// sequence returns the parts that re matches one after another.
func sequence(re *syntax.Regexp) (parts []*syntax.Regexp) {
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return []*syntax.Regexp{re}
	}
	for _, sub := range re.Sub {
		parts = append(parts, sequence(sub)...)
	}
	return parts
}

// prefixes returns texts in lower case, with one of which every match of re starts.
// If whole, every match is one of them.
func prefixes(re *syntax.Regexp) (texts []string, whole bool) {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpWordBoundary:
		return []string{""}, true
	case syntax.OpLiteral:
		if slices.Max(re.Rune) < utf8.RuneSelf {
			return []string{strings.ToLower(string(re.Rune))}, true
		}
	case syntax.OpCharClass: // such as [Ss], whose ranges are S-S and s-s
		if r := re.Rune; len(r) == 4 && r[0] == r[1] && r[2] == r[3] && r[3] < utf8.RuneSelf {
			return slices.Compact([]string{strings.ToLower(string(r[0])), strings.ToLower(string(r[2]))}), true
		}
	case syntax.OpAlternate:
		whole = true
		for _, sub := range re.Sub {
			more, subWhole := prefixes(sub)
			texts = append(texts, more...)
			whole = whole && subWhole
		}
		return slices.Compact(slices.Sorted(slices.Values(texts))), whole
	case syntax.OpConcat, syntax.OpCapture:
		return prefixesOfSequence(re.Sub)
	}
	return []string{""}, false
}

func prefixesOfSequence(parts []*syntax.Regexp) (texts []string, whole bool) {
	texts = []string{""}
	for _, part := range parts {
		next, whole := prefixes(part)
		if len(texts) > 1 && len(texts)*len(next) > maxLiterals {
			return texts, false
		}
		var joined []string
		for _, first := range texts {
			for _, second := range next {
				joined = append(joined, first+second)
			}
		}
		texts = joined
		if !whole {
			return texts, false
		}
	}
	return texts, true
}

// loosen makes a tail match more than it did, which only costs a region.
func loosen(re *syntax.Regexp) {
	switch {
	case re.Op == syntax.OpWordBoundary, re.Op == syntax.OpNoWordBoundary: // it does not see the byte before it
		re.Op = syntax.OpEmptyMatch
	case re.Op == syntax.OpCharClass && slices.Contains(re.Rune, unicode.MaxRune): // printing one takes milliseconds
		re.Op = syntax.OpAnyChar
	}
	for _, sub := range re.Sub {
		loosen(sub)
	}
}

func (f *regionFinder) addToAlphabet(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		f.addRange(0, unicode.MaxRune)
	case syntax.OpCharClass:
		for pair := range slices.Chunk(re.Rune, 2) {
			f.addRange(pair[0], pair[1])
		}
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			f.addRange(r, r)
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				f.addRange(other, other)
			}
		}
	}
	for _, sub := range re.Sub {
		f.addToAlphabet(sub)
	}
}

func (f *regionFinder) addRange(first, last rune) {
	if first == last && first != utf8.RuneError {
		for _, b := range []byte(string(first)) {
			f.alphabet[b] = true
		}
		return
	}
	if last >= utf8.RuneSelf { // any byte of a longer character, or one that is not UTF-8
		first = min(first, utf8.RuneSelf)
		last = 0xff
	}
	for b := first; b <= last; b++ {
		f.alphabet[b] = true
	}
}
