package proc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

const (
	pipeCapacity = 1 << 20 // the most that a pipe holds, unless root has enlarged it
	bufferSize   = 64 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// streams are a child's standard files, indexed by descriptor.
type streams struct {
	childEnds, parentEnds [3]*os.File // nil for no stream
	err                   error       // the first failure to make one or to copy it
	spares                sparePipes

	source io.Reader

	mu      sync.Mutex // held while output is copied
	outputs []*output
	buffer  *[bufferSize]byte // nil until the first read
	stop    func()            // stops the child
}

// An output is a pipe that is copied to a writer.
type output struct {
	pipe  *os.File
	sink  io.Writer
	state outputState
}

type outputState int

const (
	copying  outputState = iota
	atEOF                // not closed yet
	finished             // nothing more is read
)

func newStreams(ctx context.Context) *streams {
	s := &streams{stop: func() {}}
	if supervisor := supervisorOf(ctx); supervisor != nil {
		s.spares = supervisor.pipes
	}
	return s
}

// pipe makes the child's descriptor fd a pipe, and returns our end. Closing that interrupts its user.
func (s *streams) pipe(fd int) *os.File {
	r, w, err := os.Pipe()
	s.err = cmp.Or(s.err, err)
	if fd == 0 {
		s.childEnds[fd], s.parentEnds[fd] = r, w
	} else {
		s.childEnds[fd], s.parentEnds[fd] = w, r
	}
	return s.parentEnds[fd]
}

func (s *streams) setInput(r io.Reader) {
	s.source = r
	if r != nil {
		s.pipe(0)
	}
}

func (s *streams) setOutput(fd int, w io.Writer) {
	if w == nil {
		return
	}
	p, err := s.spares.take()
	if err != nil {
		s.err = cmp.Or(s.err, err)
		return
	}
	s.parentEnds[fd] = p.parentEnd
	s.childEnds[fd] = p.childEnd
	s.outputs = append(s.outputs, &output{pipe: p.parentEnd, sink: w})
}

// begin starts to copy the input. Stop is called later if output cannot be written.
func (s *streams) begin(stop func()) {
	s.stop = stop
	if s.source != nil {
		go func() {
			_, _ = io.Copy(s.parentEnds[0], s.source) // a child need not read its input
			_ = s.parentEnds[0].Close()
		}()
	}
}

// copyUntil copies output until there is something to read from done, or no more can come.
func (s *streams) copyUntil(done *os.File) {
	for {
		pipes := s.awaitedPipes()
		if len(pipes) == 0 {
			return
		}
		ready, err := readable(append(pipes, done), true)
		if err == nil && ready[len(pipes)] { // copyOnce reports an error that lasts
			return
		}
		s.mu.Lock()
		s.copyOnce()
		s.mu.Unlock()
	}
}

// awaitedPipes returns the pipes that are still copied. It closes those at EOF, while the child's exit is still being reported.
func (s *streams) awaitedPipes() (pipes []*os.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.outputs {
		switch o.state {
		case copying:
			pipes = append(pipes, o.pipe)
		case atEOF:
			_ = o.pipe.Close()
			o.state = finished
		case finished:
		}
	}
	return pipes
}

// flush copies what the pipes hold now, and does not wait for more.
func (s *streams) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range pipeCapacity / bufferSize {
		if !s.copyOnce() {
			return
		}
	}
}

// end finishes copying once the child is gone. It does not wait for EOF,
// since a process that we cannot kill may still hold a pipe open.
func (s *streams) end() error {
	if s.source != nil {
		_ = s.parentEnds[0].Close()
	}
	s.flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.outputs {
		o.state = finished
	}
	if s.buffer != nil {
		buffers.Put(s.buffer)
	}
	return s.err
}

// copyOnce copies up to a buffer from each output that can be read now, and reports whether any could.
// The caller holds mu. It polls for itself, since a flush may have emptied a pipe that was ready, and a read would block.
func (s *streams) copyOnce() (copied bool) {
	var open []*output
	var pipes []*os.File
	for _, o := range s.outputs {
		if o.state == copying {
			open = append(open, o)
			pipes = append(pipes, o.pipe)
		}
	}
	if len(open) == 0 {
		return false
	}
	ready, err := readable(pipes, false)
	for i, o := range open {
		if err != nil {
			s.fail(o, err)
		} else if ready[i] {
			s.copy(o)
			copied = true
		}
	}
	return copied
}

func (s *streams) copy(o *output) {
	if s.buffer == nil {
		s.buffer = buffers.Get().(*[bufferSize]byte)
	}
	n, err := o.pipe.Read(s.buffer[:])
	if errors.Is(err, io.EOF) {
		o.state = atEOF
		return
	}
	if err == nil {
		_, err = o.sink.Write(s.buffer[:n])
	}
	if err != nil {
		s.fail(o, err)
	}
}

func (s *streams) fail(o *output, err error) {
	o.state = finished
	s.err = cmp.Or(s.err, err)
	s.stop()
}

// close closes the output pipes, after which a write to them is fatal.
func (s *streams) close() {
	for _, o := range s.outputs {
		_ = o.pipe.Close()
	}
}

func closeAll(files []*os.File) {
	for _, f := range files {
		if f != nil {
			_ = f.Close()
		}
	}
}
