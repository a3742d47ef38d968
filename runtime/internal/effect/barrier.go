package effect

import (
	"slices"
	"strings"
	"time"

	"dzplan/internal/glob"
)

// Barrier asks to wait for Files, or for Argv to exit with 0. It fails with
// barrier-timeout.
type Barrier struct {
	Files    []string      `json:"files,omitempty"`
	Argv     []string      `json:"argv,omitempty"`
	Interval time.Duration `json:"interval"`
	Timeout  time.Duration `json:"timeout"`
}

// Match returns the files that b.Files match, sorted. It stops at the first glob
// that matches none, and returns that too. List returns the files that one glob
// may match.
func (b *Barrier) Match(list func(pattern string) []FileName) (found []FileName, unmatched string) {
	for _, pattern := range b.Files {
		if strings.HasPrefix(pattern, "!") {
			continue
		}
		matches := glob.Within(b.Files, glob.Within([]string{pattern}, list(pattern)))
		if len(matches) == 0 {
			unmatched = pattern
			break
		}
		found = append(found, matches...)
	}
	slices.Sort(found)
	return slices.Compact(found), unmatched
}

// BarrierResult is the result of a Barrier.
type BarrierResult struct {
	Matches []FileName `json:"changed,omitempty"`
}

// Trees implements Effect.
func (*Barrier) Trees() []Tree { return nil }

// Trees implements Result.
func (BarrierResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (b *Barrier) ReplaceText(replace func(string) string) {
	replaceInLists(replace, b.Files, b.Argv)
}

func (*Barrier) key() string                          { return "barrier" }
func (*Barrier) newResult() Result                    { return &BarrierResult{} }
func (*Barrier) yields(BarrierResult)                 {}
func (b *Barrier) dispatch(h Handler) (Result, error) { return boxed(h.Barrier(b)) }
