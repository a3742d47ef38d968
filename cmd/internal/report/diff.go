package report

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dzplan/compiler/ir"
)

const (
	maxRunLines   = 10000
	maxStageLines = 1000
	maxLineBytes  = 2000
)

// A diff is the change to one file.
type diff struct {
	File           string
	Added, Removed int
	Lines          []line
	More           int // lines left out
}

type line struct{ Class, Text string }

// diffs returns what a stage changed or, for the empty address, the run.
func (p *page) diffs(ctx context.Context, stage ir.Address, maxLines int) (diffs []diff) {
	if p.Archive == nil {
		return nil
	}
	work, err := p.Archive.Work(ctx, p.ID, stage)
	p.noteGap("Some diffs", err)
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(work.Texts)) {
		all.WriteString(work.Texts[name])
	}
	return parseDiff(all.String(), maxLines)
}

// parseDiff splits git's output by file, and keeps at most maxLines lines of it.
func parseDiff(patch string, maxLines int) (diffs []diff) {
	var inHunk, inBinary bool
	for text := range strings.Lines(patch) {
		text = strings.TrimSuffix(text, "\n")
		if names, ok := strings.CutPrefix(text, "diff --git "); ok {
			diffs = append(diffs, diff{File: fileName(names)})
			inHunk = false
			inBinary = false
			continue
		}
		if len(diffs) == 0 || inBinary {
			continue
		}
		d := &diffs[len(diffs)-1]
		class := ""
		switch {
		case strings.HasPrefix(text, "@@"):
			class, inHunk = "hunk", true
		case inHunk && strings.HasPrefix(text, "+"):
			class = "add"
			d.Added = d.Added + 1
		case inHunk && strings.HasPrefix(text, "-"):
			class = "del"
			d.Removed = d.Removed + 1
		case inHunk:
		case strings.HasPrefix(text, "index "), strings.HasPrefix(text, "--- "), strings.HasPrefix(text, "+++ "):
			continue
		default:
			class = "hunk"
			inBinary = text == "GIT binary patch"
		}
		maxLines--
		if maxLines < 0 {
			d.More++
			continue
		}
		if len(text) > maxLineBytes {
			text = strings.ToValidUTF8(text[:maxLineBytes], "") + " [the rest of this line is left out]"
		}
		// A bare carriage return would begin a line with no sign before it.
		d.Lines = append(d.Lines, line{class, strings.ReplaceAll(strings.TrimSuffix(text, "\r"), "\r", `\r`)})
	}
	return diffs
}

// fileName reads "a/NAME b/NAME", in which git may have quoted both. Names that
// differ are returned as they stand.
func fileName(names string) string {
	half := len(names) / 2
	from := names[:half]
	to := strings.TrimPrefix(names[half:], " ")
	if strings.Replace(from, "a/", "b/", 1) != to {
		return names
	}
	if unquoted, err := strconv.Unquote(to); err == nil {
		to = unquoted
	}
	return strings.TrimPrefix(to, "b/")
}
