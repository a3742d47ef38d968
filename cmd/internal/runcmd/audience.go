package runcmd

import (
	"context"
	"strings"

	"dzplan/cmd/internal/live"
	"dzplan/runtime/run"
)

// audience returns who attends the invocation: the live view on a terminal, else
// plain lines, and either way whoever reads --events.
func (in *invocation) audience(ctx context.Context) run.Audience {
	all := observers{&witness{in: in}}
	var ask func(context.Context, run.Hold) (string, error)
	if in.Interactive() && live.InForeground(in.In) {
		ask = in.console.ask
	}
	switch {
	case in.quiet:
	case !in.events && live.Suits(in.Streams):
		in.screen = live.New(ctx, in.Streams)
		all, ask = append(all, in.screen), in.screen.Ask
		in.cmd.Root().SetErr(in.screen) // for what a host has to say
	default:
		all = append(all, live.NewLog(in.console.say))
	}
	if in.events {
		all = append(all, EventLines(in.Out))
	}
	return run.Audience{Observer: all, Ask: ask}
}

// dismiss gives back the terminal that the audience may have taken.
func (in *invocation) dismiss() {
	if in.screen != nil {
		in.screen.Close()
	}
}

type observers []run.Observer

func (all observers) Attach(view func() *run.View) {
	for _, o := range all {
		o.Attach(view)
	}
}

func (all observers) Observe(e run.Event) {
	for _, o := range all {
		o.Observe(e)
	}
}

// A witness introduces an invocation, and keeps the means to sum it up.
type witness struct {
	in   *invocation
	view func() *run.View
}

func (w *witness) Attach(view func() *run.View) { w.view = view }

func (w *witness) Observe(e run.Event) {
	w.in.view = w.view // which is of use from the first event
	if w.in.quiet || e.Kind != run.RunStarted && e.Kind != run.RunResumed {
		return
	}
	before := *w.view()
	for s := range before.All() { // the first calls are reserved already, but not spent
		if n := len(s.Attempts); n > 0 && s.Attempts[n-1].EndedAt.IsZero() {
			before.Spent.Calls--
		}
	}
	w.in.console.say(strings.Join(w.in.introduce(&before, e.Kind == run.RunResumed), "\n"))
}
