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

func (h *handler) Barrier(b *effect.Barrier) (out effect.BarrierResult, _ error) {
	workspace, err := h.trees.Dir(h.Workspace)
	if err != nil {
		return out, err
	}
	ctx, cancel := withTimeout(h.ctx, b.Timeout)
	defer cancel()
	var unmet string // why the barrier is still closed
	for {
		if len(b.Argv) > 0 {
			unmet, err = h.pollCommand(ctx, b.Argv, workspace, unmet)
		} else {
			out.Matches, unmet, err = pollFiles(workspace, b.Files)
		}
		if unmet == "" || err != nil {
			return out, err
		}
		if !sleep.For(ctx, cmp.Or(b.Interval, time.Second)) {
			break
		}
	}
	if !timedOut(ctx) {
		return out, errInterrupted
	}
	return out, run.Failf(run.BarrierTimeout, "after %s, %s", b.Timeout, unmet)
}

// pollCommand says what is lacking, or "" if the command succeeds. A try that
// the barrier's own timeout cuts short leaves the earlier answer standing.
func (h *handler) pollCommand(ctx context.Context, argv []string, workspace, earlier string) (unmet string, err error) {
	program := argv[0]
	exit, err := h.execute(ctx, &effect.Command{Argv: argv}, workspace)
	switch {
	case err != nil || exit.Code == 0:
		return "", err
	case exit.TimedOut:
		return cmp.Or(earlier, fmt.Sprintf("%q had not ended", program)), nil
	}
	unmet = fmt.Sprintf("%q still exits with %d", program, exit.Code)
	if output := strings.TrimSpace(exit.Log); output != "" {
		unmet += fmt.Sprintf(": %.500s", output[strings.LastIndexByte(output, '\n')+1:])
	}
	return unmet, nil
}

// pollFiles returns the matches if each glob has one, and else what is lacking.
func pollFiles(workspace string, globs []string) (found []effect.FileName, unmet string, err error) {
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
