//go:build linux || darwin

package control

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/run"
)

var steer = run.Message{ID: "1", Kind: run.SteerMessage, Text: "Use tabs."}

// listen returns a run's directory, and the messages that reach its handler.
func listen(t *testing.T) (string, chan run.Message) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long é ", 30))
	require.NoError(t, os.Mkdir(dir, 0o700))
	got := make(chan run.Message, 10)
	server, err := Listen(dir, func(m run.Message) (*run.Delivery, error) {
		got <- m
		return &run.Delivery{Status: run.Running}, nil
	})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return dir, got
}

func TestBadRequestsAreRefusedAndHarmNothing(t *testing.T) {
	dir, got := listen(t)
	silent, err := net.Dial("unix", SocketOf(dir))
	require.NoError(t, err)
	defer silent.Close()

	for text, want := range map[string]string{
		"hello\n":                        "is not dzplan-control/1",
		`{"schema": "dzplan-control/2"}`: "send it with the dzplan that is running it",
		`{"schema": "dzplan-control/1", "budget": 9}`: "unknown field",
		strings.Repeat("[", 20_000):                   "is not dzplan-control/1",
		`{"text": "` + strings.Repeat("x", 2<<20):     "over the limit of 1 MiB",
	} {
		conn, err := net.Dial("unix", SocketOf(dir))
		require.NoError(t, err)
		_, _ = conn.Write([]byte(text)) // the server may hang up first
		var r response
		require.NoError(t, json.NewDecoder(conn).Decode(&r))
		assert.Contains(t, r.Refusal.Detail, want)
		require.NoError(t, conn.Close())
	}
	assert.Empty(t, got)

	_, err = Send(t.Context(), dir, steer)
	require.NoError(t, err)
	assert.Equal(t, steer, <-got)
}

func TestVersion1(t *testing.T) {
	stored, err := os.ReadFile("testdata/request-1.json")
	require.NoError(t, err)
	req, err := decodeRequest(bytes.NewReader(stored))
	require.NoError(t, err)
	answer := run.Message{ID: "1", Kind: run.AnswerMessage, By: "test", Stage: "items[a].approve", Text: "no", Comment: "Not yet."}
	assert.Equal(t, request{schema, "/project/.dzplan/runs/r", answer}, req)
}

func TestTheSocketIsInAPrivateDirectory(t *testing.T) {
	dir, _ := listen(t)
	info, err := os.Stat(filepath.Dir(SocketOf(dir)))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestACopyOfARunLeavesTheOriginalAlone(t *testing.T) {
	dir, got := listen(t)
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))

	_, err := Send(t.Context(), copied, steer)
	require.ErrorIs(t, err, ErrNotListening)
	assert.Empty(t, got)

	RemoveStale(copied)
	_, err = Send(t.Context(), dir, steer)
	require.NoError(t, err)
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"schema":"dzplan-control/1","run":"/r","id":"1","kind":"answer","stage":"a[1].b","text":"yes"}`))
	f.Add([]byte(`{"schema":1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		req, err := decodeRequest(bytes.NewReader(data))
		if err != nil {
			require.ErrorAs(t, err, new(*run.Failure))
			return
		}
		encoded, err := json.Marshal(req)
		require.NoError(t, err)
		if again, err := decodeRequest(bytes.NewReader(encoded)); len(encoded) < maxRequest {
			require.NoError(t, err)
			require.Equal(t, req, again)
		}
	})
}

func TestAMessagesNamesMayHave1KiB(t *testing.T) {
	name := strings.Repeat("x", 1<<10)
	assert.NoError(t, engine.CheckMessage(run.Message{ID: name, Kind: run.CancelMessage, By: name, Stage: ir.Pattern(name)}))
	for _, m := range []run.Message{{ID: name + "x"}, {ID: "1", By: name + "x"}, {ID: "1", Stage: ir.Pattern(name + "x")}} {
		m.Kind = run.CancelMessage
		assert.ErrorContains(t, engine.CheckMessage(m), "may each have 1024 bytes")
	}
}
