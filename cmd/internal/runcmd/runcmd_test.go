package runcmd

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func TestAShellReadsWordsBackExactly(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", `scan["a b"].ask=yes`, "$(echo x)", "`x`", "a*b", "~", "#x", "é\n;", `\`}
	out, err := exec.Command(testenv.Tool(t, "sh"), "-c", `printf '%s\0' `+ShellWords(words...)).Output()
	require.NoError(t, err)
	require.Equal(t, append(words, ""), strings.Split(string(out), "\x00"))
}
