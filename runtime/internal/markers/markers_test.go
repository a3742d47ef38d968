package markers

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLeftoverMarkers(t *testing.T) {
	const heading = "Heading\n=======\n"
	for name, c := range map[string]struct {
		file File
		line int
	}{
		"untouched":            {File{Conflicted: true, Text: "x\n" + Around("a", "b")}, 2},
		"resolved":             {File{Conflicted: true, Text: "a\nb\n"}, 0},
		"only the separator":   {File{Conflicted: true, Text: "a\r\n=======\r\nb\r\n"}, 2},
		"relabelled":           {File{Conflicted: true, Text: "\ufeff<<<<<<< HEAD\na\n"}, 1},
		"the base's heading":   {File{Conflicted: true, Base: heading, Text: heading + "a\n"}, 0},
		"the patch's heading":  {File{Conflicted: true, Edits: []Edit{{After: heading}}, Text: heading}, 0},
		"a heading and more":   {File{Conflicted: true, Base: heading, Edits: []Edit{{heading, heading}}, Text: heading + "=======\n"}, 3},
		"moved to a new file":  {File{Text: Around("a", "b")}, 1},
		"a new file's heading": {File{Text: heading}, 0},
	} {
		assert.Equal(t, c.line, c.file.firstMarker(), name)
	}
}
