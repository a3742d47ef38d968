package provenance

// A file that differs from what a run left has either lost the run's work, as after
// a stash, or was edited further. The lines of the edit tell which. For an edit that
// replaced the line "old" by "new":
//
//	the file now has   and is        so the edit is
//	new                              present
//	old                              undone
//	neither            uncommitted   present: a person has rewritten it
//	neither            committed     undone: this is another branch's version

import (
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
)

// A FileState is a file as a host finds it.
type FileState struct {
	Content   effect.Content
	Committed bool // git's HEAD has the same content
}

// A TextReader returns the text of a content, which is never empty. It may return
// "" for one that is too large to compare by lines.
type TextReader func(effect.Content) string

// MissingChange returns the part of a run's work on a file that is gone, if any is.
func MissingChange(file effect.WrittenFile, now FileState, read TextReader) (_ effect.FileChange, missing bool) {
	final := file.Last().After
	change := effect.FileChange{Path: file.Path, Before: file.Edits[0].Before, After: final}
	if now.Content == final {
		return change, false
	}
	for _, edit := range file.Edits {
		if edit.Before == now.Content {
			change.Before = edit.Before
			return change, true
		}
	}
	if now.Content == "" || final == "" {
		return change, now.Content == "" || now.Committed
	}

	lines := func(content effect.Content) []string {
		if content == "" {
			return nil
		}
		return linesOf(read(content))
	}
	finalLines := lines(final)
	nowLines := lines(now.Content)
	for i, edit := range file.Edits {
		d := diffLines(lines(change.Before), lines(edit.After))
		isLast := i == len(file.Edits)-1
		switch {
		case !isLast && !d.survivesIn(finalLines):
			// A later stage replaced this edit, so the two count as one.
		case d.undoneIn(nowLines, now.Committed):
			return change, true
		case !isLast:
			change.Before = file.Edits[i+1].Before
		}
	}
	return change, false
}

// linesOf returns the lines of a text that are not blank, trimmed. A binary file is one line.
func linesOf(text string) []string {
	if strings.Contains(text, "\x00") {
		return []string{text}
	}
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// A lineDiff is the lines that an edit added and removed, in whatever order.
type lineDiff struct {
	before, after  []string
	added, removed []string
}

func diffLines(before, after []string) lineDiff {
	return lineDiff{before: before, after: after, added: without(after, before), removed: without(before, after)}
}

// without returns lines less one occurrence of each of others.
func without(lines, others []string) []string {
	count := map[string]int{}
	for _, line := range others {
		count[line]++
	}
	var rest []string
	for _, line := range lines {
		count[line]--
		if count[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

const (
	minDistinctLine = 4   // bytes; a shorter line, such as "}", may be anybody's
	maxSearches     = 100 // for lines inside other lines
)

// survivesIn reports whether some lines have any that the edit added, perhaps made longer.
func (d lineDiff) survivesIn(lines []string) bool {
	written := without(lines, d.before)
	distinct := slices.DeleteFunc(slices.Clone(d.added), func(line string) bool { return len(line) < minDistinctLine })
	if len(distinct) == 0 {
		return len(without(d.added, written)) < len(d.added)
	}
	if len(without(distinct, written)) < len(distinct) {
		return true
	}
	text := strings.Join(written, "\n")
	return slices.ContainsFunc(distinct[:min(len(distinct), maxSearches)], func(line string) bool {
		return strings.Contains(text, line)
	})
}

func (d lineDiff) undoneIn(lines []string, committed bool) bool {
	switch {
	case d.survivesIn(lines):
		return false
	case len(d.added) > 0 && committed:
		return true
	case len(d.removed) > 0:
		return len(without(d.removed, without(lines, d.after))) == 0 // all are back
	case len(d.added) > 0:
		return !d.insertionRewrittenIn(lines)
	}
	// It changed only the mode, the spacing or the order.
	return committed && slices.Equal(lines, d.before) && !slices.Equal(lines, d.after)
}

// insertionRewrittenIn reports whether a new line stands where the edit first inserted one.
func (d lineDiff) insertionRewrittenIn(lines []string) bool {
	at := 0
	for at < len(d.before) && d.before[at] == d.after[at] {
		at++
	}
	written := map[string]bool{}
	for _, line := range without(lines, d.before) {
		written[line] = true
	}
	for i, line := range lines {
		if written[line] && (lineAt(lines, i-1) == lineAt(d.before, at-1) || lineAt(lines, i+1) == lineAt(d.before, at)) {
			return true
		}
	}
	return false
}

// lineAt returns "" beyond either end.
func lineAt(lines []string, i int) string {
	if i < 0 || i >= len(lines) {
		return ""
	}
	return lines[i]
}
