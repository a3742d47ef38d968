package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// withFullContext joins the hunks of a file's diff into one that has all the lines of the old text.
func withFullContext(hunks, old string) string {
	if !strings.HasPrefix(hunks, "@@ -") {
		return hunks
	}
	oldLines := slices.Collect(strings.Lines(old))
	var body strings.Builder
	next := 0 // the first old line that is not in body
	copyUntil := func(end int) {
		for ; next < end; next++ {
			body.WriteString(" " + oldLines[next])
		}
	}
	newCount := len(oldLines)
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '@':
			start, _, _ := strings.Cut(strings.TrimPrefix(line, "@@ -"), ",")
			number, _ := strconv.Atoi(start) // the diff package wrote it
			copyUntil(number - 1)
			continue
		case '+':
			newCount++
		case '-':
			newCount--
			next++
		case ' ':
			next++
		}
		body.WriteString(line)
	}
	copyUntil(len(oldLines))
	return fmt.Sprintf("@@ -%d,%d +%d,%d @@\n%s", min(1, len(oldLines)), len(oldLines), min(1, newCount), newCount, &body)
}
