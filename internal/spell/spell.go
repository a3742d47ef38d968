// Package spell finds the name that a misspelling was meant to be.
package spell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Closest returns the candidate nearest to given, or "" if none is near.
func Closest(given string, candidates []string) string {
	best := ""
	limit := min(len(given)/3+1, 3)
	for _, c := range slices.Sorted(slices.Values(candidates)) {
		if len(c) > len(given)+limit || len(given) > len(c)+limit {
			continue
		}
		if d := levenshtein.Distance(strings.ToLower(given), strings.ToLower(c), nil); d <= limit {
			best = c
			limit = d - 1
		}
	}
	return best
}

// Hint is the advice for an unknown name: the nearest candidate if one is
// near, else the first few choices, else "".
func Hint(given string, candidates []string) string {
	const most = 12
	if near := Closest(given, candidates); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(candidates) == 0 {
		return ""
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(candidates)))
	if len(sorted) > most {
		sorted = append(sorted[:most], "...")
	}
	return "choose from " + strings.Join(sorted, ", ")
}
