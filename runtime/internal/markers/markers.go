// Package markers writes conflict markers, and finds those that were left in a file.
package markers

import (
	"fmt"
	"strings"

	"dzplan/internal/lazyregexp"
	"dzplan/runtime/run"
)

// The labels of a conflict's three sides.
const (
	Current = "current files"
	Base    = "before both changes"
	Patch   = "incoming patch"
)

const (
	opening = "<<<<<<< " + Current
	closing = ">>>>>>> " + Patch
)

var anyMarker = lazyregexp.New(`^(={7}$|(<{7}|\|{7}|>{7})( |$))`)

// Around returns two versions of a whole file as one conflict. A deleted version is empty.
func Around(current, patched string) string {
	return opening + "\n" + withLineEnd(current) + "=======\n" + withLineEnd(patched) + closing + "\n"
}

func withLineEnd(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// A File is a changed file of a workspace that started with conflicts.
type File struct {
	Path       string
	Text       string // as it is now
	Base       string // as it was before the patches
	Edits      []Edit // what each patch did to it
	Conflicted bool   // it started with markers
}

// An Edit is one patch's two versions of a file.
type Edit struct{ Before, After string }

// firstMarker returns the number of the first line that is a leftover marker, or 0.
//
// A file may have such lines of its own, as a Markdown heading has "=======" under it. So
// a line is left over only if it occurs more often than the base and the patches explain.
// If the base has it once and a patch adds it once, the third occurrence is left over.
func (f File) firstMarker() int {
	allowed := f.count(f.Base)
	for _, edit := range f.Edits {
		before := f.count(edit.Before)
		for line, n := range f.count(edit.After) {
			allowed[line] += max(0, n-before[line])
		}
	}
	number := 0
	for line := range strings.Lines(f.Text) {
		number++
		if marker := f.marker(line); marker != "" {
			allowed[marker]--
			if allowed[marker] < 0 {
				return number
			}
		}
	}
	return 0
}

// marker returns a line without its end if it is a marker, and otherwise "". In a file that
// had no conflict only the labelled ones count, which have then been moved or copied there.
func (f File) marker(line string) string {
	line = strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), " \t\r\n")
	if line == opening || line == closing || f.Conflicted && anyMarker().MatchString(line) {
		return line
	}
	return ""
}

func (f File) count(text string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(text) {
		if marker := f.marker(line); marker != "" {
			counts[marker]++
		}
	}
	return counts
}

// Check returns a failure that names the markers left in the files, or nil.
func Check(files []File) *run.Failure {
	const most = 10
	var places []string
	for _, f := range files {
		if line := f.firstMarker(); line > 0 {
			places = append(places, fmt.Sprintf("%q, line %d", f.Path, line))
		}
	}
	if len(places) == 0 {
		return nil
	}
	if len(places) > most {
		places = append(places[:most], fmt.Sprintf("and %d more", len(places)-most))
	}
	return run.Failf(run.UnresolvedConflict, "conflict markers are left in %s", strings.Join(places, "; "))
}
