// Package excerpt shortens a command's output.
//
// A test runner may report a failure and then print thousands of lines about tests that
// pass, so the end of its output is not enough. [Failures] gives up to half of its limit
// to the lines that report a failure, with the lines around them, and the rest to the end.
package excerpt

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

// Output is a text that need not be in memory.
type Output interface {
	io.ReaderAt
	Size() int64
}

const (
	earlierLeftOut = "[earlier output left out]\n"
	leftOut        = "[output left out]\n"

	maxMatches = 200  // of each rank
	maxContext = 2048 // bytes around one line
	maxLine    = 400  // bytes kept of a line that reports a failure
)

// markers are what a line that reports a failure contains. A test runner's own come
// first, since a passing test may log errors. A newline stands for the line's start.
var markers = [][]string{
	{
		"FAIL", "\nnot ok ", "panic:", "panicked at", "Traceback (", "AssertionError", "\nE  ", "Failure:", "\nFailed ",
		"✕", "✗", "✘", "✖", "× ", "● ",
	},
	{"error:", "error[", " error ", "Error:", "ERROR", "Exception", "fatal:", " failed", " failing"},
}

// passMarkers rule a line out, since a passing test's name may hold a marker.
var passMarkers = []string{"PASS", "\nok ", "... ok", "\n=== ", "✓", "✔", " 0 failed"}

// A span is a range of bytes.
type span struct{ from, to int64 }

// Tail returns the end of an output, in about limit bytes.
func Tail(out Output, limit int64) (string, error) { return join(out, nil, limit) }

// Failures returns the failures that an output reports and its end, in about limit bytes.
func Failures(out Output, limit int64) (string, error) {
	if out.Size() <= limit {
		return Tail(out, limit)
	}
	ranks, err := findFailures(io.NewSectionReader(out, 0, out.Size()-limit/2))
	if err != nil {
		return "", err
	}
	var kept []span
	for _, lines := range ranks {
		context := min(maxContext, (limit/2-cost(kept))/int64(max(len(lines), 1)))
		for _, line := range lines {
			wide, err := withContext(out, line, context-cost([]span{line}))
			if err != nil {
				return "", err
			}
			if more := merge(append(slices.Clone(kept), wide)); cost(more) <= limit/2 {
				kept = more
			}
		}
	}
	return join(out, kept, limit)
}

// findFailures returns the first lines that have a marker of each rank.
func findFailures(r io.Reader) ([][]span, error) {
	ranks := make([][]span, len(markers))
	lines := bufio.NewReaderSize(r, 64<<10) // a longer line is read in pieces
	var text []byte
	for offset := int64(0); ; {
		line, err := lines.ReadSlice('\n')
		text = append(append(text[:0], '\n'), bytes.TrimLeft(line, " \t")...)
		for rank, words := range markers {
			at := indexAny(text, words)
			if at < 0 {
				continue
			}
			if len(ranks[rank]) < maxMatches && indexAny(text, passMarkers) < 0 {
				from := max(0, at+len(line)-len(text)-maxLine/2)
				ranks[rank] = append(ranks[rank], span{offset + int64(from), offset + int64(min(len(line), from+maxLine))})
			}
			break
		}
		offset += int64(len(line))
		switch {
		case errors.Is(err, io.EOF):
			return ranks, nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

func indexAny(text []byte, words []string) int {
	for _, word := range words {
		if i := bytes.Index(text, []byte(word)); i >= 0 {
			return i
		}
	}
	return -1
}

// withContext widens a line by whole lines of up to size bytes, most of them after it.
func withContext(out Output, line span, size int64) (span, error) {
	size = max(size, 0)
	before, err := read(out, span{max(0, line.from-size/3), line.from})
	if err != nil {
		return line, err
	}
	after, err := read(out, span{line.to, min(out.Size(), line.to+size*2/3)})
	if int64(len(before)) < line.from {
		_, before, _ = strings.Cut(before, "\n")
	}
	return span{line.from - int64(len(before)), line.to + int64(strings.LastIndexByte(after, '\n')+1)}, err
}

// merge sorts spans, and joins those that touch.
func merge(spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range spans {
		if n := len(merged); n > 0 && s.from <= merged[n-1].to {
			merged[n-1].to = max(merged[n-1].to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// cost returns the bytes that spans take up in an excerpt.
func cost(spans []span) (size int64) {
	for _, s := range spans {
		size += s.to - s.from + int64(len(leftOut))
	}
	return size
}

// join returns some spans and as much of the end as fits, with each gap marked.
func join(out Output, spans []span, limit int64) (string, error) {
	tail := span{max(0, out.Size()-limit+cost(spans)), out.Size()}
	if tail.from > 0 {
		text, err := read(out, tail)
		if err != nil {
			return "", err
		}
		if _, lines, _ := strings.Cut(text, "\n"); len(lines) > len(text)/2 {
			tail.from = tail.to - int64(len(lines))
		}
	}
	var b strings.Builder
	for i, s := range merge(append(spans, tail)) {
		switch {
		case i == 0 && s.from > 0:
			b.WriteString(earlierLeftOut)
		case i > 0 && strings.HasSuffix(b.String(), "\n"):
			b.WriteString(leftOut)
		case i > 0:
			b.WriteString("\n" + leftOut)
		}
		text, err := read(out, s)
		if err != nil {
			return "", err
		}
		b.WriteString(text)
	}
	return strings.ToValidUTF8(b.String(), "\uFFFD"), nil
}

func read(out Output, s span) (string, error) {
	var text strings.Builder
	_, err := io.CopyN(&text, io.NewSectionReader(out, s.from, s.to-s.from), s.to-s.from)
	return text.String(), err
}
