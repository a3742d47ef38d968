package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
)

// A process is a long-lived git that reads requests and writes replies.
type process struct {
	start func() error // does nothing the second time
	Wait  func() error // closes the input and waits; also does nothing the second time
	in    *bufio.Writer
	out   *bufio.Reader
}

// process prepares a command, which is not started until its first use.
func (g Runner) process(ctx context.Context, args ...string) *process {
	p := &process{Wait: func() error { return nil }}
	p.start = sync.OnceValue(func() error {
		var stderr strings.Builder
		cmd := g.command(ctx, args...)
		cmd.Stderr = &stderr
		stdin, inErr := cmd.StdinPipe()
		stdout, outErr := cmd.StdoutPipe()
		if err := cmp.Or(errors.Join(inErr, outErr), cmd.Start()); err != nil {
			return commandError(ctx, args[0], "", err)
		}
		p.in = bufio.NewWriterSize(stdin, 1<<16)
		p.out = bufio.NewReaderSize(stdout, 1<<16)
		p.Wait = sync.OnceValue(func() error {
			// If git has exited, its status says why.
			_ = p.in.Flush()
			_ = stdin.Close()
			_, _ = io.Copy(io.Discard, stdout)
			err := cmd.Wait()
			return commandError(ctx, args[0], stderr.String(), err)
		})
		return nil
	})
	return p
}

// readLine flushes the requests written so far, and reads one line of reply.
func (p *process) readLine() (string, error) {
	if err := p.in.Flush(); err != nil {
		return "", p.explain(err)
	}
	line, err := p.out.ReadString('\n')
	return line, p.explain(err)
}

// explain returns the error with which git exited, if any, in place of the broken pipe that it caused.
func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(p.Wait(), err)
}

// Close ends the process, ignoring its exit status.
func (p *process) Close() { _ = p.Wait() }
