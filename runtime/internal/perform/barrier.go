package perform

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/internal/glob"
	"dzplan/internal/sleep"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

func (p *Performer) barrier(ctx context.Context, o effect.Order, out *effect.Outcome) error {
	b := o.Barrier
	workspace, err := p.trees.Dir(o.Workspace)
	if err != nil {
		return err
	}
	ctx, cancel := withTimeout(ctx, b.Timeout)
	defer cancel()
	var why string // the barrier is still closed
	for {
		var found []effect.FileName
		var lack string
		if len(b.Argv) > 0 {
			lack, err = p.pollCommand(ctx, o, workspace, why)
		} else {
			found, lack, err = pollFiles(workspace, b.Files)
		}
		if why = lack; why == "" || err != nil {
			out.Changed = found
			return err
		}
		if !sleep.For(ctx, cmp.Or(b.Interval, time.Second)) {
			break
		}
	}
	if !timedOut(ctx) {
		return errInterrupted
	}
	return run.Failf(run.BarrierTimeout, "after %s, %s", b.Timeout, why)
}

// pollCommand says what is lacking, or "" if the command succeeds. A try that
// the barrier's own timeout cuts short leaves the earlier answer standing.
func (p *Performer) pollCommand(ctx context.Context, o effect.Order, workspace, earlier string) (lack string, err error) {
	program := o.Barrier.Argv[0]
	exit, err := p.execute(ctx, o, &effect.Command{Argv: o.Barrier.Argv}, workspace)
	switch {
	case err != nil || exit.Code == 0:
		return "", err
	case exit.TimedOut:
		return cmp.Or(earlier, fmt.Sprintf("%q had not ended", program)), nil
	}
	lack = fmt.Sprintf("%q still exits with %d", program, exit.Code)
	if said := strings.TrimSpace(exit.Log); said != "" {
		lack += fmt.Sprintf(": %.500s", said[strings.LastIndexByte(said, '\n')+1:])
	}
	return lack, nil
}

// pollFiles returns the matches if each glob has one, and else what is lacking.
func pollFiles(workspace string, globs []string) (found []effect.FileName, lack string, err error) {
	if err := confineGlobs(workspace, globs); err != nil {
		return nil, "", err
	}
	for _, pattern := range globs {
		if strings.HasPrefix(pattern, "!") {
			continue
		}
		before := len(found)
		for _, name := range expand(workspace, pattern) {
			if reserved(effect.FileName(name)) || !glob.Match([]string{pattern}, name) || !glob.Match(globs, name) {
				continue
			}
			if info, err := os.Stat(filepath.Join(workspace, name)); err != nil || info.IsDir() {
				continue
			}
			if err := confine(workspace, name); err != nil {
				return nil, "", err
			}
			found = append(found, effect.FileName(name))
		}
		if len(found) == before {
			return nil, fmt.Sprintf("no file matches %q", pattern), nil
		}
	}
	slices.Sort(found)
	return slices.Compact(found), "", nil
}
