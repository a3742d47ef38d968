package prompt

import (
	"fmt"
	"strings"
	"unicode"
)

const maxName = 50 // characters, which fit any file system's 255 bytes

// Names picks the file names in one directory of documents.
type Names map[string]bool

// For returns a name like title that is new in the directory, even ignoring
// case, and is neither hidden nor a path.
func (used Names) For(title string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, title))
	base := strings.TrimLeft(string(runes[max(len(runes)-maxName, 0):]), ".-") // the end has the extension
	if base == "" {
		base = "file"
	}
	name := base
	for n := 2; used[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%d-%s", n, base)
	}
	used[strings.ToLower(name)] = true
	return name
}
