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

// A process is a git that is talked to while it runs.
type process struct {
	start func() error // does nothing the second time
	Wait  func() error // hangs up and waits; likewise
	in    *bufio.Writer
	out   *bufio.Reader
}

// process prepares a command. It costs nothing unless it is started.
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
		p.in, p.out = bufio.NewWriterSize(stdin, 1<<16), bufio.NewReaderSize(stdout, 1<<16)
		p.Wait = sync.OnceValue(func() error {
			_, _ = p.in.Flush(), stdin.Close() // if git is gone, its status says why
			_, _ = io.Copy(io.Discard, stdout)
			err := cmd.Wait()
			return commandError(ctx, args[0], stderr.String(), err)
		})
		return nil
	})
	return p
}

// readLine sends what has been written, and reads a line.
func (p *process) readLine() (string, error) {
	if err := p.in.Flush(); err != nil {
		return "", p.explain(err)
	}
	line, err := p.out.ReadString('\n')
	return line, p.explain(err)
}

// explain prefers what git said as it died to the broken pipe that followed.
func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(p.Wait(), err)
}

// Close ends a process whose work is done or given up.
func (p *process) Close() { _ = p.Wait() }
