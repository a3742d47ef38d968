package perform

import (
	"context"
	"fmt"
	"strings"

	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/redact"
)

// runQuietly runs a program that has no log. It returns the last line of its output,
// redacted, in a form that can follow a message.
func runQuietly(ctx context.Context, cmd proc.Cmd, secrets redact.Set) (_ proc.Exit, lastLine string, _ error) {
	var output proc.Tail
	stdout := secrets.Writer(&output)
	stderr := secrets.Writer(&output)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	exit, err := proc.Run(ctx, cmd)
	_, _ = stdout.Flush(), stderr.Flush() // a Tail takes every write
	if text := strings.TrimSpace(output.String()); text != "" {
		lastLine = fmt.Sprintf(": %.500s", text[strings.LastIndexByte(text, '\n')+1:])
	}
	return exit, lastLine, err
}
