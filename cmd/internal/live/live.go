// Package live shows a run on a terminal as a tree that is redrawn in place, and
// asks its pauses' questions there.
//
// The run never waits for the terminal. An event only updates a few fields of the
// [Screen]. Ten times a second the drawing goroutine takes a snapshot of them, with
// a new view of the run if it has changed. A frame is a pure function of that
// snapshot, the window's size and the answer being typed.
//
// Styles come from x/ansi and not lipgloss, whose package initialiser reads terminfo
// and runs "tmux info", which would slow every command.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

const (
	tick = 100 * time.Millisecond

	// Building a view locks the run, so a huge run is viewed less often: for at most
	// 1/viewShare of the time.
	viewShare = 20
)

var errPostponed = errors.New("the question was left for later")

// Supported reports whether the streams are a terminal that this process has to
// itself, and that can move its cursor.
func Supported(s cli.Streams) bool {
	kind := os.Getenv("TERM")
	return kind != "" && kind != "dumb" && s.Interactive() && cli.IsTerminal(s.Out) && InForeground(s.In)
}

// A Screen is the [run.Observer] that draws. It takes the terminal after the
// first event, and until it is closed or its context ends.
type Screen struct {
	Following bool // the run is another process's

	streams cli.Streams
	view    func() *run.View

	ctx     context.Context
	stop    context.CancelFunc
	started bool
	drawing sync.WaitGroup
	broken  chan struct{} // closed if the terminal fails

	mu       sync.Mutex
	latest   snapshot
	stale    bool      // latest.view is out of date
	nextView time.Time // the earliest time to build another
	onScreen bool      // a frame may be on the terminal
	notices  []string  // lines waiting to be printed above it
}

// A snapshot is all that a frame says of the run.
type snapshot struct {
	view     *run.View
	actions  map[ir.Address]string // the latest of each call under way
	question *question
	notices  []string // since the last snapshot
	now      time.Time
}

type question struct {
	run.Hold
	answer chan string // closed to leave it for later
}

// New returns a screen for streams that are [Supported].
func New(ctx context.Context, streams cli.Streams) *Screen {
	s := &Screen{streams: streams, broken: make(chan struct{})}
	s.ctx, s.stop = context.WithCancel(ctx)
	s.latest.actions = map[ir.Address]string{}
	return s
}

// Attach implements [run.Observer].
func (s *Screen) Attach(view func() *run.View) { s.view = view }

// Observe implements [run.Observer].
func (s *Screen) Observe(e run.Event) {
	if e.Kind == run.StageWarned {
		fmt.Fprintln(s, safetext.Line(string(e.Address)+": "+humanize.Progress(e)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.Kind == run.ModelActed {
		s.latest.actions[e.Address] = humanize.FirstLine(e.Action)
		return
	}
	delete(s.latest.actions, e.Address)
	s.stale = true
	if !s.started {
		s.started = true
		s.drawing.Go(s.drawLoop)
	}
}

// Ask implements the Ask of a [run.Audience]. If a signal closes the screen, the
// question stays open until the run cancels it, so that the run ends as interrupted
// and not as paused.
func (s *Screen) Ask(ctx context.Context, hold run.Hold) (string, error) {
	q := &question{hold, make(chan string, 1)}
	s.setQuestion(q)
	defer s.setQuestion(nil)
	select {
	case text, ok := <-q.answer:
		if ok {
			return text, nil
		}
	case <-s.broken:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	return "", errPostponed
}

func (s *Screen) setQuestion(q *question) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest.question = q
}

// Write prints whole lines, which the caller has escaped, above the tree.
func (s *Screen) Write(lines []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.onScreen {
		return s.streams.Err.Write(lines)
	}
	s.notices = append(s.notices, strings.TrimSuffix(string(lines), "\n"))
	return len(lines), nil
}

func (s *Screen) setOnScreen(onScreen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, notice := range s.notices {
		fmt.Fprintln(s.streams.Err, notice)
	}
	s.onScreen = onScreen
	s.notices = nil
}

// Close restores the terminal, and prints the final tree. Call it once the run has
// returned.
func (s *Screen) Close() {
	s.stop()
	s.drawing.Wait()
	if s.started {
		f := s.newFrame()
		f.view = s.view()
		fmt.Fprint(s.streams.Err, "\n", strings.Join(append(f.last(), ""), "\n"))
	}
}

func (s *Screen) newFrame() frame {
	f := frame{width: 80, height: 24, colour: cli.Colour(s.streams.Err), following: s.Following}
	if file, ok := s.streams.Err.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			f.width = width
			f.height = height
		}
	}
	return f
}

// collect returns the run as it now stands.
func (s *Screen) collect() snapshot {
	began := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest.view == nil || s.stale && !began.Before(s.nextView) {
		s.stale = false
		s.mu.Unlock()
		view := s.view()
		s.mu.Lock()
		s.latest.view = view
		s.nextView = began.Add(viewShare * time.Since(began))
	}
	taken := s.latest
	taken.notices = s.notices
	s.notices = nil
	taken.actions = maps.Clone(taken.actions)
	taken.now = time.Now()
	return taken
}

// drawLoop draws whenever the job is in the foreground. It starts a new Bubble Tea
// program each time, so the terminal is restored before any signal is sent and a
// background job never touches it. A run that ends within one tick is not drawn.
func (s *Screen) drawLoop() {
	m := &model{collect: s.collect, closed: s.ctx.Done()}
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(tick):
		}
		if !InForeground(s.streams.In) {
			continue
		}
		m.frame = s.newFrame()
		m.exit = stay
		s.setOnScreen(true)
		_, err := tea.NewProgram(m,
			tea.WithInput(s.streams.In), tea.WithOutput(s.streams.Err), tea.WithFPS(30),
			tea.WithColorProfile(colorprofile.ANSI), tea.WithoutSignalHandler(),
		).Run()
		s.setOnScreen(false)
		switch {
		case err != nil:
			fmt.Fprintf(s.streams.Err, "The run goes on without its live view: %s\n", safetext.Line(err.Error()))
			close(s.broken)
			return
		case m.exit == interrupt:
			if !s.Following {
				fmt.Fprintln(s.streams.Err, "\nStopping; another Ctrl-C ends it at once.")
			}
			interruptJob()
		case m.exit == suspend:
			suspendJob()
		}
	}
}
