package provenance_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/provenance"
)

func TestMissingChange(t *testing.T) {
	const present = "nothing"
	for _, c := range []struct {
		name      string
		versions  []string // before the run and after each edit; a space ends a line, and "" is no file
		now       string
		committed bool
		from      string // the version from which the work is missing
	}{
		{"as left", []string{"a old", "a newer"}, "a newer", false, present},
		{"stashed", []string{"a old", "a newer"}, "a old", true, "a old"},
		{"stashed, then edited next to it", []string{"a old", "a newer"}, "mine old", false, "a old"},
		{"edited elsewhere", []string{"a old", "a newer"}, "mine newer", false, present},
		{"edited and committed", []string{"a old", "a newer"}, "a newer!", true, present},
		{"rewritten", []string{"a old", "a newer"}, "a mine", false, present},
		{"another branch's version", []string{"a old", "a newer"}, "a theirs", true, "a old"},
		{"one of two changes taken back", []string{"one x two", "ONE! x TWO!"}, "one x TWO!", false, present},
		{"stashed with the user's own edit", []string{"a mine", "a mine added"}, "a", true, "a mine"},
		{"insertion stashed, then edited", []string{"a b c", "a added b c"}, "a b c mine", false, "a b c"},
		{"insertion rewritten", []string{"a b c", "a added b c"}, "a mine b c", false, present},
		{"only a brace in common", []string{"a", "a func{ }"}, "a other{ }", true, "a"},
		{"deletion stashed, then edited", []string{"a b c", "a c"}, "a b c mine", false, "a b c"},
		{"deletion edited and committed", []string{"a b c", "a c"}, "a c mine", true, present},
		{"new file gone", []string{"", "added"}, "", false, ""},
		{"new file rewritten", []string{"", "added"}, "mine", false, present},
		{"edited file gone", []string{"old", "newer"}, "", true, "old"},
		{"deleted file back", []string{"old", ""}, "old", true, "old"},
		{"deleted file written again", []string{"old", ""}, "mine", false, present},
		{"reset to between two edits", []string{"old", "first", "second"}, "first", true, "first"},
		{"first of two edits reverted", []string{"a x b", "first x b", "first x second"}, "a x second", true, "a x b"},
		{"replaced edit, then committed", []string{"old", "first", "second"}, "second mine", true, present},
		{"binary, replaced by hand", []string{"\x00old", "\x00new"}, "\x00mine", false, present},
		{"binary, of another branch", []string{"\x00old", "\x00new"}, "\x00theirs", true, "\x00old"},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := effect.WrittenFile{Path: "f"}
			for i, after := range c.versions[1:] {
				file.Edits = append(file.Edits, effect.Edit{Before: effect.Content(c.versions[i]), After: effect.Content(after)})
			}
			read := func(content effect.Content) string { return strings.ReplaceAll(string(content), " ", "\n") }
			now := provenance.FileState{Content: effect.Content(c.now), Committed: c.committed}
			change, missing := provenance.MissingChange(file, now, read)
			if assert.Equal(t, c.from != present, missing) && missing {
				assert.Equal(t, effect.FileChange{Path: "f", Before: effect.Content(c.from), After: file.Last().After}, change)
			}
		})
	}
}
