package oracle

import "strings"

// Globs are patterns of the forms that generated plans use: `**`, `dir/**`, a
// directory or a file. A leading ! excludes, and the last match decides.
type Globs []string

// Match reports whether the patterns select a path.
func (g Globs) Match(path string) bool {
	selected := false
	for _, pattern := range g {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		dir := strings.TrimSuffix(pattern, "/**")
		if pattern == "**" || pattern == path || strings.HasPrefix(path, dir+"/") {
			selected = !excludes
		}
	}
	return selected
}
