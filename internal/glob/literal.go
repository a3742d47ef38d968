package glob

import "strings"

// Literal returns the pattern that matches one path, and all in it if it is a directory.
func Literal(path string) string {
	var pattern strings.Builder
	for i := range len(path) {
		if strings.IndexByte(`\*?[]{}!~:`, path[i]) >= 0 {
			pattern.WriteByte('\\')
		}
		pattern.WriteByte(path[i])
	}
	return pattern.String()
}
