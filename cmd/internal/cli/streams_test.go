//go:build unix

package cli_test

import (
	"io"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"

	"dzplan/cmd/internal/cli"
	"dzplan/test/testenv"
)

func TestColour(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		testenv.Missing(t, "this test needs a terminal: %v", err)
	}
	defer screen.Close()
	defer terminal.Close()

	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.True(t, cli.Colour(terminal))
	assert.False(t, cli.Colour(io.Discard))
	t.Setenv("NO_COLOR", "1")
	assert.False(t, cli.Colour(terminal))
}
