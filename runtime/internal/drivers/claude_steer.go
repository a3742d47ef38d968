package drivers

import (
	"context"
	"io"
	"sync"
)

// maxQueuedMessages is how many steers may wait for Claude Code to read its input.
const maxQueuedMessages = 64

// A claudeStdin is an input that stays open until the first result, so that more messages can follow the prompt.
type claudeStdin struct {
	lines  chan string
	unread string

	mu      sync.Mutex
	closed  bool
	steered bool
}

// openStdin returns nil if the call takes no steer. A wrapper script takes none,
// since it may read all its input before it starts the CLI.
func (c *claudeCall) openStdin(ctx context.Context) *claudeStdin {
	inbox := inboxOf(ctx)
	if inbox == nil {
		return nil
	}
	if !isInstalledCLI(c.req.Backend.Protocol, c.argv[0]) {
		inbox.Close()
		return nil
	}
	in := &claudeStdin{lines: make(chan string, maxQueuedMessages)}
	inbox.open(in.send)
	return in
}

func (in *claudeStdin) send(text string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed || len(in.lines) == cap(in.lines) {
		return false
	}
	in.lines <- claudeUserLine(text)
	in.steered = true
	return true
}

// end closes the input, and reports whether any message followed the prompt.
func (in *claudeStdin) end() (steered bool) {
	if in == nil {
		return false
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed {
		in.closed = true
		close(in.lines)
	}
	return in.steered
}

func (in *claudeStdin) Read(p []byte) (int, error) {
	if in.unread == "" {
		line, open := <-in.lines
		if !open {
			return 0, io.EOF
		}
		in.unread = line
	}
	n := copy(p, in.unread)
	in.unread = in.unread[n:]
	return n, nil
}
