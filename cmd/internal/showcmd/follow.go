package showcmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/cmd/internal/live"
	"dzplan/cmd/internal/runcmd"
	"dzplan/runtime/run"
)

const pollInterval = 500 * time.Millisecond

// tails reports whether --follow is to print a stage's logs as they grow.
func (s *show) tails() bool {
	_, hasLogs := s.host.(Archive)
	return hasLogs && s.pattern != "" && s.format == formatText && s.part != partDiff
}

// watch prints a run's events, and returns the run once it has stopped.
func (s *show) watch(v *run.View) (*run.View, error) {
	if _, err := s.find(v); err != nil && !errors.Is(err, errUnreached) {
		return nil, err
	}
	ctx, stop := cli.UntilSignal(s.cmd.Context())
	defer stop()
	if v.Settings.Mocked && s.format != formatJSON {
		say(s.Err, humanize.Scripted)
	}
	follower, ok := s.host.(Follower)
	if !ok {
		return s.poll(ctx, v, func(*run.View) error { return nil })
	}
	if err := s.streamEvents(ctx, follower); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, cli.Exit(cli.InterruptedExit(ctx))
	}
	return s.inspect(ctx, s.id)
}

// streamEvents passes the run's events to whichever observer suits the output.
func (s *show) streamEvents(ctx context.Context, follower Follower) error {
	var observer run.Observer
	switch {
	case s.format == formatJSON && s.file == "":
		observer = runcmd.EventLines(s.Out)
	case live.Supported(s.Streams):
		screen := live.New(ctx, s.Streams)
		screen.Following = true
		defer screen.Close()
		observer = screen
	default:
		observer = live.NewLog(func(lines string) { fmt.Fprintln(s.Err, lines) })
	}
	_, err := follower.Follow(ctx, s.id, observer)
	return err
}

// tail prints the logs of the stage's instances, and of all inside them, until the run stops.
func (s *show) tail(out *bufio.Writer, v *run.View) error {
	ctx, stop := cli.UntilSignal(s.cmd.Context())
	defer stop()
	if v.Settings.Mocked {
		say(s.Err, humanize.Scripted)
	}
	p := &logPrinter{w: out, escape: s.part == "" || s.file == "" && cli.IsTerminal(s.Out), headings: s.part == ""}
	v, err := s.poll(ctx, v, func(v *run.View) error {
		stages, err := s.find(v)
		if errors.Is(err, errUnreached) && v.Status == run.Running {
			return nil
		}
		for stage := range (&run.View{Stages: stages}).All() {
			files, err := s.logFiles(v, stage)
			for _, file := range files {
				err = errors.Join(err, p.print(file))
			}
			if err != nil {
				return err
			}
		}
		return errors.Join(err, out.Flush())
	})
	if err != nil || s.part != "" {
		return err
	}
	p.endLine()
	for _, stage := range v.Find(s.pattern) {
		fmt.Fprintln(out)
		writeDetails(out, v, stage)
	}
	return nil
}

// poll passes the run to visit, again and again, until it has stopped.
func (s *show) poll(ctx context.Context, v *run.View, visit func(*run.View) error) (*run.View, error) {
	for {
		err := visit(v)
		if err != nil || v.Status != run.Running {
			return v, err
		}
		select {
		case <-ctx.Done():
			return nil, cli.Exit(cli.InterruptedExit(ctx))
		case <-time.After(pollInterval):
		}
		v, err = s.inspect(ctx, s.id)
		if err != nil {
			return nil, err
		}
	}
}
