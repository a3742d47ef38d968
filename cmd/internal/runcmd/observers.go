package runcmd

import (
	"context"
	"strings"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/live"
	"dzplan/runtime/run"
)

// audience returns the observers of the invocation: the live view on a terminal or
// else a plain log, and the writer of --events.
func (rn *runner) audience(ctx context.Context) run.Audience {
	all := observers{&introObserver{rn: rn}}
	if rn.started != nil {
		return run.Audience{Observer: append(all, detachObserver{rn})}
	}
	var ask func(context.Context, run.Hold) (string, error)
	if rn.Interactive() && live.InForeground(rn.In) {
		ask = rn.console.ask
	}
	switch {
	case rn.quiet:
	case !rn.events && live.Supported(rn.Streams):
		rn.screen = live.New(ctx, rn.Streams)
		all = append(all, rn.screen)
		ask = rn.screen.Ask
		rn.cmd.Root().SetErr(rn.screen) // so that a host's messages appear above the tree
	default:
		all = append(all, live.NewLog(rn.console.print))
	}
	if rn.events {
		all = append(all, EventLines(rn.Out))
	}
	audience := run.Audience{Observer: all, Ask: ask}
	if ask != nil {
		audience.By = cli.UserName(rn.request.Root)
	}
	return audience
}

// closeScreen restores the terminal, if the live view has taken it.
func (rn *runner) closeScreen() {
	if rn.screen != nil {
		rn.screen.Close()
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

// An introObserver prints the opening lines of an invocation, and gives the runner
// the view from which it prints the summary.
type introObserver struct {
	rn   *runner
	view func() *run.View
}

func (w *introObserver) Attach(view func() *run.View) { w.view = view }

func (w *introObserver) Observe(e run.Event) {
	w.rn.view = w.view // it can be called only once there has been an event
	if e.Kind != run.RunStarted && e.Kind != run.RunResumed {
		return
	}
	w.rn.dialect.begin(e.Run)
	if w.rn.quiet {
		return
	}
	before := *w.view()
	for s := range before.All() { // the first calls are reserved already, but not spent
		if n := len(s.Attempts); n > 0 && s.Attempts[n-1].EndedAt.IsZero() {
			before.Spent.Calls--
		}
	}
	w.rn.console.print(strings.Join(w.rn.introLines(&before, e.Kind == run.RunResumed), "\n"))
}
