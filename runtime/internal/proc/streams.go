package proc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// pipeCapacity is the most that a pipe holds, unless root has enlarged it.
const pipeCapacity = 1 << 20

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// streams are a child's standard files, indexed by descriptor.
type streams struct {
	childEnds, parentEnds [3]*os.File // nil for no stream
	err                   error       // the first failure to make one
	spares                sparePipes

	source io.Reader
	sinks  [3]io.Writer
	copied [3]error
	wg     sync.WaitGroup
}

func newStreams(ctx context.Context) *streams {
	if s := supervisorOf(ctx); s != nil {
		return &streams{spares: s.pipes}
	}
	return &streams{}
}

// pipe makes the child's descriptor fd a pipe, and returns our end.
func (s *streams) pipe(fd int) *os.File {
	var p pipe
	var err error
	if fd == 0 {
		p.childEnd, p.parentEnd, err = os.Pipe()
	} else {
		p, err = s.spares.take()
	}
	s.err = cmp.Or(s.err, err)
	s.parentEnds[fd] = p.parentEnd
	s.childEnds[fd] = p.childEnd
	return p.parentEnd
}

func (s *streams) setInput(r io.Reader) {
	s.source = r
	if r != nil {
		s.pipe(0)
	}
}

func (s *streams) setOutput(fd int, w io.Writer) {
	s.sinks[fd] = w
	if w != nil {
		s.pipe(fd)
	}
}

// begin starts copying. It calls stop if output cannot be written.
func (s *streams) begin(stop func()) {
	if s.source != nil {
		go func() {
			_, _ = io.Copy(s.parentEnds[0], s.source) // a child need not read its input
			_ = s.parentEnds[0].Close()
		}()
	}
	for fd, sink := range s.sinks {
		if sink != nil {
			s.wg.Go(func() {
				s.copied[fd] = copyPipe(sink, s.parentEnds[fd])
				if s.copied[fd] != nil {
					stop()
				}
			})
		}
	}
}

// end finishes copying once the child is gone. It does not wait for EOF,
// since a process that we cannot kill may still hold a pipe open.
func (s *streams) end() error {
	if s.source != nil {
		_ = s.parentEnds[0].Close()
	}
	for fd, sink := range s.sinks {
		if sink != nil {
			_ = s.parentEnds[fd].SetReadDeadline(time.Unix(1, 0)) // a pipe takes a deadline
		}
	}
	s.wg.Wait()
	return cmp.Or(s.copied[1], s.copied[2])
}

// close closes the output pipes, after which a write to them is fatal.
func (s *streams) close() {
	for fd, sink := range s.sinks {
		if sink != nil {
			_ = s.parentEnds[fd].Close()
		}
	}
}

// copyPipe copies a pipe until EOF. If its deadline passes first, it copies what
// the pipe holds at that moment.
func copyPipe(w io.Writer, pipe *os.File) error {
	buf := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buf)
	// The wrappers keep io from using ReadFrom or WriteTo, which allocate a buffer.
	sink := struct{ io.Writer }{w}
	_, err := io.CopyBuffer(sink, struct{ io.Reader }{pipe}, buf[:])
	if err == nil {
		_ = pipe.Close() // now, while the child's exit is still being reported
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		_, err = io.CopyBuffer(sink, io.LimitReader(nonblockingReader{pipe}, pipeCapacity), buf[:])
	}
	return err
}

// nonblockingReader reads what a pipe holds now, and never waits for more.
type nonblockingReader struct{ pipe *os.File }

func (r nonblockingReader) Read(p []byte) (n int, err error) {
	raw, err := r.pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n = readNow(fd, p) })
	}
	if n <= 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	return n, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		if f != nil {
			_ = f.Close()
		}
	}
}
