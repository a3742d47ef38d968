package drivers

// Codex has no limit of turns, and its events do not show where a request ends. Its
// rollout does, so the driver follows that file and stops Codex at the limit.

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
)

// codexTurnPoll is far shorter than a model takes to answer.
const codexTurnPoll = 50 * time.Millisecond

// codexTurns counts the replies of one call that asked for tools.
type codexTurns struct {
	sessions string
	path     string // of the main rollout; "" until it exists
	offset   int64  // read so far
	lines    lineWriter

	callsTool bool // the reply in progress
	count     int
}

// limitCodexTurns returns a context that ends when a call has used its turns. After the
// call, end must be called; it returns the call's fault if it reached the limit.
func limitCodexTurns(
	ctx context.Context, limit int, sessions string, before codexRollouts,
) (_ context.Context, end func() *backend.Fault) {
	if limit == 0 {
		return ctx, func() *backend.Fault { return nil }
	}
	t := &codexTurns{sessions: sessions, path: before.path}
	t.lines.handle = t.line
	if info, err := os.Stat(before.path); err == nil {
		t.offset = info.Size()
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer stop()
		for t.count < limit && sleep.For(ctx, codexTurnPoll) {
			t.read()
		}
	}()
	return ctx, func() *backend.Fault {
		stop()
		<-stopped
		t.read()
		if t.count < limit {
			return nil
		}
		return turnLimitFault(limit)
	}
}

// read takes in what Codex has added to the rollout.
func (t *codexTurns) read() {
	if t.path == "" {
		t.path = readCodexRollouts(t.sessions).path
	}
	file, err := os.Open(t.path)
	if err != nil {
		return
	}
	defer file.Close()
	if _, err := file.Seek(t.offset, io.SeekStart); err == nil {
		n, _ := io.Copy(&t.lines, file) // the next read goes on after an error
		t.offset += n
	}
}

func (t *codexTurns) line(text []byte) {
	var line codexRolloutLine
	if !decodeEvent(text, &line) {
		return
	}
	switch item := line.Payload.Type; {
	case line.Type == "response_item" && strings.HasSuffix(item, "_call"):
		// The API runs these within one request.
		t.callsTool = t.callsTool || item != "web_search_call" && item != "image_generation_call"
	case line.Type == "token_usage_record" && t.callsTool:
		t.callsTool = false
		t.count++
	}
}
