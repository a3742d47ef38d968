package mock

import (
	"context"
	"fmt"
	"time"

	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
)

// Play stands in for a driver on a stage's nth call: it waits, changes files
// and answers. An error means that the script is wrong, so no retry would help.
func (s *Script) Play(ctx context.Context, req backend.Request, name string, nth int) (backend.Reply, error) {
	r, err := s.Find(req.Stage, name, nth)
	if err != nil {
		return backend.Reply{}, err
	}
	_, _ = fmt.Fprintf(req.Log, "scripted reply to call %d, from %s\n", nth, s.File) // the log's owner sees a failure
	if fault := r.wait(ctx, req.Idle); fault != nil {
		return backend.Reply{Fault: fault}, nil
	}
	for _, c := range r.Changes {
		req.Progress(string(c.Op) + " " + c.Path)
		_, _ = fmt.Fprintf(req.Log, "%s %s\n", c.Op, c.Path)
		if err := c.Apply(req.Dir); err != nil {
			return backend.Reply{}, err
		}
	}
	return r.AnswerFrom(req.Backend, time.Now()), nil
}

// wait sleeps for the delay, and returns a fault if the call ends before it.
func (r *Reply) wait(ctx context.Context, idle time.Duration) *backend.Fault {
	if r.Delay == 0 {
		return nil
	}
	span, fault := r.Silence(idle)
	if !sleep.For(ctx, span) {
		return &backend.Fault{Class: backend.Failed, Detail: "the call was stopped"}
	}
	return fault
}
