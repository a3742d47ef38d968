package perform

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/redact"
)

// runQuietly runs a program that has no log. It returns the last line of its output,
// redacted, in a form that can follow a message.
func runQuietly(ctx context.Context, cmd proc.Cmd, secrets redact.Set) (_ proc.Exit, lastLine string, _ error) {
	var output tailBuffer
	stdout := secrets.Writer(&output)
	stderr := secrets.Writer(&output)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	exit, err := proc.Run(ctx, cmd)
	_, _ = stdout.Flush(), stderr.Flush() // a tailBuffer takes every write
	if text := strings.TrimSpace(validUTF8(string(output.data))); text != "" {
		lastLine = fmt.Sprintf(": %.500s", text[strings.LastIndexByte(text, '\n')+1:])
	}
	return exit, lastLine, err
}

// A tailBuffer keeps the end of what is written to it. It is safe for concurrent use.
type tailBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *tailBuffer) Write(p []byte) (int, error) {
	const keep = 4 << 10
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p...)
	b.data = b.data[max(0, len(b.data)-keep):]
	return len(p), nil
}
