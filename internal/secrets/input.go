package secrets

import (
	"bytes"
	"encoding/binary"
	"sync"
)

// An input is a text, with what every rule needs to know of it.
type input struct {
	text   []byte
	lower  []byte // with ASCII letters in lower case, so offsets are those of text
	folded []int  // the offsets of the characters of foldsToASCII
}

func newInput(text []byte) *input {
	in := &input{text: text, lower: make([]byte, len(text))}
	table := lowerCase()
	for i, b := range text {
		in.lower[i] = table[b]
	}
	for _, r := range foldsToASCII {
		in.folded = appendIndexes(in.folded, text, string(r))
	}
	return in
}

// lowerCase is a table because a branch for each byte is slow on binary data.
var lowerCase = sync.OnceValue(func() *[256]byte {
	var table [256]byte
	for b := range table {
		table[b] = byte(b)
		if 'A' <= b && b <= 'Z' {
			table[b] += 'a' - 'A'
		}
	}
	return &table
})

// headLength is how many of its first bytes a keyword is looked up by.
const headLength = 4

// A keywordIndex finds the keywords of all rules in one pass over a text.
type keywordIndex struct {
	short  []string
	byHead map[uint32][]string
	hashes [1 << 16]bool // of the keys of byHead, which is too slow to ask at each byte
}

func hashOfHead(head uint32) uint16 { return uint16(head * 0x9e3779b1 >> 16) }

var keywords = sync.OnceValue(func() *keywordIndex {
	index := &keywordIndex{byHead: make(map[uint32][]string, len(rules))}
	for i := range rules {
		for _, keyword := range rules[i].keywords {
			if len(keyword) < headLength {
				index.short = append(index.short, keyword)
				continue
			}
			head := binary.LittleEndian.Uint32([]byte(keyword))
			index.byHead[head] = append(index.byHead[head], keyword)
			index.hashes[hashOfHead(head)] = true
		}
	}
	return index
})

// keywords returns the keywords that the text has.
func (in *input) keywords() map[string]bool {
	lower := in.lower
	for upper, letter := range map[string]string{"\u212a": "k", "\u0130": "i"} { // as Unicode lowers them
		if bytes.Contains(lower, []byte(upper)) {
			lower = bytes.ReplaceAll(lower, []byte(upper), []byte(letter))
		}
	}
	index := keywords()
	found := map[string]bool{}
	for _, keyword := range index.short {
		if bytes.Contains(lower, []byte(keyword)) {
			found[keyword] = true
		}
	}
	for rest := lower; len(rest) >= headLength; rest = rest[1:] {
		head := binary.LittleEndian.Uint32(rest)
		if !index.hashes[hashOfHead(head)] {
			continue
		}
		for _, keyword := range index.byHead[head] {
			if bytes.HasPrefix(rest, []byte(keyword)) {
				found[keyword] = true
			}
		}
	}
	return found
}
