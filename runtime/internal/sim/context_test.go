package sim

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFullContextHasEveryLine(t *testing.T) {
	const middle = "1\n2\n3\n4\n5\n6\n7\n8\n"
	context := " " + strings.ReplaceAll(strings.TrimSuffix(middle, "\n"), "\n", "\n ") + "\n"
	for _, c := range []struct{ old, changed, want string }{
		{middle, middle + "z\n", "@@ -1,8 +1,9 @@\n" + context + "+z\n"},
		{"a\n" + middle, middle, "@@ -1,9 +1,8 @@\n-a\n" + context},
		{"a\n" + middle, middle + "z\n", "@@ -1,9 +1,9 @@\n-a\n" + context + "+z\n"},
		{"", "a\n", "@@ -0,0 +1,1 @@\n+a\n"},
	} {
		hunks := Files{"f": c.old}.hunks(Files{"f": c.changed}, "f")
		assert.Equal(t, c.want, withFullContext(hunks, c.old))
	}
}
