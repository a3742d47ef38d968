package reaper

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var fullRequest = Request{
	Path: "/bin/sh", Dir: "/caf\xe9", Argv: []string{"sh", "", "a\nb"}, Env: []string{"A=1"},
	Streams: [3]bool{true, false, true}, Grace: time.Hour, KeepOrphans: true, Stop: true,
}

func TestMessagesKeepEveryField(t *testing.T) {
	var request Request
	require.NoError(t, decode(encode(&fullRequest), &request))
	assert.Equal(t, fullRequest, request)

	sent := Report{syscall.ENOENT, 7, Exit{-1, syscall.SIGKILL, true}, true, true}
	var report Report
	data := encode(&sent)
	require.NoError(t, decode(data, &report))
	assert.Equal(t, sent, report)
	assert.ErrorIs(t, decode(data[:len(data)-1], new(Report)), errMalformed)
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(&fullRequest))
	f.Add([]byte("\x00\x00999999999999\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Request
		if decode(data, &first) == nil {
			require.NoError(t, decode(encode(&first), &second))
			assert.Equal(t, first, second)
		}
	})
}

// The package comment says why.
func TestImportsLittle(t *testing.T) {
	list := exec.Command("go", "list", "-deps", ".")
	list.Env = append(list.Environ(), "GOOS=linux")
	out, err := list.Output()
	require.NoError(t, err)
	for _, late := range []string{"fmt", "reflect", "strings"} {
		assert.NotContains(t, strings.Fields(string(out)), late)
	}
}
