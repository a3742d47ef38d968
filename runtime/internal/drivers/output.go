package drivers

import (
	"bytes"
	"io"
	"strings"

	"dzplan/runtime/backend"
)

const (
	maxLine  = 10<<20 - 1 // of one event; the ACP library takes no more
	maxReply = 16 << 20   // the largest value that a plan can read
)

// lineWriter is a writer that calls handle with each whole line. One longer than maxLine is
// skipped, so memory stays bounded whatever a program prints.
type lineWriter struct {
	handle   func(line []byte) // must not keep the line
	partial  []byte
	skipping bool
}

func (l *lineWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		chunk, after, ended := bytes.Cut(rest, []byte("\n"))
		l.skipping = l.skipping || len(l.partial)+len(chunk) > maxLine
		if l.skipping {
			l.partial = nil
		} else {
			l.partial = append(l.partial, chunk...)
		}
		if ended {
			l.flush()
		}
		rest = after
	}
	return len(p), nil
}

// flush ends the current line.
func (l *lineWriter) flush() {
	if line := bytes.TrimSpace(l.partial); len(line) > 0 {
		l.handle(line)
	}
	l.partial = l.partial[:0]
	l.skipping = false
}

// replyBuilder gathers a reply that arrives in pieces.
type replyBuilder struct {
	text     strings.Builder
	tooLarge bool
	stale    bool // a tool has been used since the last piece
}

func (b *replyBuilder) add(piece string) {
	if piece == "" {
		return
	}
	if b.stale {
		*b = replyBuilder{}
	}
	b.tooLarge = b.tooLarge || b.text.Len()+len(piece) > maxReply
	if !b.tooLarge {
		b.text.WriteString(piece)
	}
}

// noteToolCall makes the next piece start a new reply, since what the model says
// before a tool call is not part of its answer.
func (b *replyBuilder) noteToolCall() { b.stale = true }

func (b *replyBuilder) reply() backend.Reply {
	if b.tooLarge {
		return backend.Reply{Fault: faultf(backend.BadOutput, "the reply is larger than %d MiB", maxReply>>20)}
	}
	return backend.Reply{Text: b.text.String()}
}

// writerFunc is a writer that cannot fail.
type writerFunc func(p []byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// ignoreErrors hides a log's write errors, which are for the log's owner to handle.
func ignoreErrors(log io.Writer) io.Writer {
	if log == nil {
		return io.Discard
	}
	return writerFunc(func(p []byte) { _, _ = log.Write(p) })
}
