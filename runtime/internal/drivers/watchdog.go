package drivers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"dzplan/runtime/backend"
)

const (
	// exitGrace is how long a program may keep running after its final event.
	exitGrace = 3 * time.Second

	// Idle time is counted in ticks. A process that was suspended gets one tick for
	// the whole pause, so the pause does not count as idle time.
	ticksPerIdle = 10
	longestTick  = time.Second
)

var errIdle = errors.New("no progress")

// An activity is what one event shows of a call. Retries and status events show nothing.
type activity struct {
	working bool   // the model or one of its tools did something
	action  string // what, for people; may be empty
	final   bool   // the outcome is known
	abort   bool   // with final: the program must stop at once

	wait time.Duration // the program will wait this long before a retry, which is not idle time

	// The ids of tool calls. A call is not idle while one has started and not ended.
	started, ended []string
}

// A watchdog ends a call that makes no progress, or whose program does not exit after
// its final event.
type watchdog struct {
	ctx    context.Context // ends when the call must stop
	cancel context.CancelCauseFunc
	idle   time.Duration
	report func(action string)

	mu       sync.Mutex
	timer    *time.Timer     // nil with no idle limit, until the final event
	quiet    time.Duration   // since the last progress
	counted  time.Time       // when quiet was last updated
	running  map[string]bool // tool calls, by id
	worked   bool
	finished bool
}

func startWatchdog(ctx context.Context, req backend.Request) *watchdog {
	w := &watchdog{idle: req.Idle, report: req.Progress, counted: time.Now(), running: map[string]bool{}}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle > 0 {
		w.timer = time.AfterFunc(w.tickLength(), w.tick)
	}
	return w
}

func (w *watchdog) tickLength() time.Duration {
	return min(max(w.idle/ticksPerIdle, time.Millisecond), longestTick)
}

func (w *watchdog) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished || w.ctx.Err() != nil {
		return
	}
	if len(w.running) == 0 {
		w.quiet += min(time.Since(w.counted), w.tickLength())
	}
	w.counted = time.Now()
	if w.quiet >= w.idle {
		w.cancel(fmt.Errorf("%w for %v (idle_timeout)", errIdle, w.idle))
		return
	}
	w.timer.Reset(w.tickLength())
}

func (w *watchdog) observe(a activity) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.worked = w.worked || a.working
	// A CLI that is being stopped may print a result, which is about the stop.
	if w.finished || w.ctx.Err() != nil {
		return
	}
	if a.action != "" && w.report != nil {
		w.report(a.action)
	}
	for _, id := range a.started {
		w.running[id] = true
	}
	for _, id := range a.ended {
		delete(w.running, id)
	}
	switch {
	case a.final && a.abort:
		w.finished = true
		w.stopTimer()
		w.cancel(nil)
	case a.final:
		w.finished = true
		w.stopTimer()
		w.timer = time.AfterFunc(exitGrace, func() { w.cancel(nil) })
	case a.working && w.timer != nil:
		w.quiet = 0
		w.counted = time.Now()
		w.timer.Reset(w.tickLength())
	case a.wait > 0:
		w.quiet -= a.wait
	}
}

func (w *watchdog) stopTimer() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

// stop stops the watchdog and cancels its context.
func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopTimer()
	w.cancel(nil)
}

// withStopFault replaces the reply with a fault if the call was stopped before its final event.
func (w *watchdog) withStopFault(reply backend.Reply) backend.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	cause := context.Cause(w.ctx)
	if cause == nil || w.finished {
		return reply
	}
	class := backend.Failed
	if errors.Is(cause, errIdle) || errors.Is(w.ctx.Err(), context.DeadlineExceeded) {
		class = backend.Timeout
	}
	reply.Text = ""
	reply.Fault = faultf(class, "stopped: %v", cause)
	return reply
}

// finalize corrects a reply with what the watchdog saw. A model that fails halfway
// may report no usage, and zero would say that the call was refused before any
// work, so the prompt's tokens are then estimated.
func (w *watchdog) finalize(reply backend.Reply, prompt string) backend.Reply {
	reply = w.withStopFault(reply)
	if reply.Fault == nil {
		return reply
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	reply.Text = ""
	if w.worked && reply.Usage.Input == 0 && reply.Usage.Output == 0 {
		reply.Usage.Input = max(1, estimateTokens(len(prompt)))
	}
	return reply
}

// estimateTokens takes a token to be four bytes.
func estimateTokens(bytes int) int64 { return int64(bytes+3) / 4 }
