package skillcmd

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"

	"dzplan/stdlib/guide"
)

var (
	//go:embed workflow.md
	workflow string

	//go:embed testing.md
	planTests string
)

// checksumPrefix starts the last line of an installed skill.
const checksumPrefix = "<!-- `dzplan skill install` updates this file unless it has been edited. sha256:"

// Guide returns the part of the skill that teaches the language and plan tests.
func Guide() string { return guide.Language() + "\n" + normalize(planTests) }

// skill returns the text of SKILL.md.
func skill() string { return withChecksum(normalize(workflow) + "\n" + Guide() + "\n") }

func withChecksum(body string) string {
	return fmt.Sprintf("%s%s%x -->\n", body, checksumPrefix, sha256.Sum256([]byte(body)))
}

// isUnedited reports whether some version of dzplan wrote exactly this normalized text.
func isUnedited(text string) bool {
	body, _, found := strings.Cut(text, checksumPrefix)
	return found && withChecksum(body) == text
}

// normalize undoes what a checkout or an editor may do to a file without anyone editing it.
func normalize(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	return strings.TrimRight(text, "\n") + "\n"
}
