package runcmd

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/cmd/internal/humanize"
	"dzplan/test/testenv"
)

func TestAShellReadsWordsBackExactly(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", `scan["a b"].ask=yes`, "$(echo x)", "`x`", "a*b", "~", "#x", "é\n;", `\`}
	out, err := exec.Command(testenv.Tool(t, "sh"), "-c", `printf '%s\0' `+ShellWords(words...)).Output()
	require.NoError(t, err)
	require.Equal(t, append(words, ""), strings.Split(string(out), "\x00"))
}

func TestDurationsAreReadAsTheyAreWritten(t *testing.T) {
	for text, want := range map[string]string{"90": "1m30s", "0.25": "250ms", "600": "10m", "1h": "1h", "70m": "1h10m"} {
		var d, again duration
		require.NoError(t, d.Set(text))
		require.Equal(t, want, humanize.Duration(time.Duration(d)))
		require.NoError(t, again.Set(want))
		require.Equal(t, d, again)
	}
	for _, text := range []string{"", "0", "-1", "NaN", "1e30", "1 day"} {
		require.Error(t, new(duration).Set(text), text)
	}
}
