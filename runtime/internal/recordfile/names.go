package recordfile

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Slug makes a name for a file or branch that is readable, short, and different
// for different texts even where case is ignored.
func Slug(text string) string {
	return fmt.Sprintf("%.40s-%s", Sanitize(text), Digest(text)[:8])
}

// Sanitize keeps the runs of ASCII letters, digits and underscores, joined by hyphens.
func Sanitize(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}), "-")
}

// Digest returns the SHA-256 of a text, in hex.
func Digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
