package perform

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dzplan/internal/sleep"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
)

func (h *handler) Barrier(b *effect.Barrier) (out effect.BarrierResult, _ error) {
	workspace, err := h.trees.Dir(h.Workspace)
	if err != nil {
		return out, err
	}
	ctx, cancel := withTimeout(h.ctx, b.Timeout)
	defer cancel()
	var unmet string // why the barrier is not met yet
	for {
		if len(b.Argv) > 0 {
			unmet, err = h.pollCommand(ctx, b.Argv, workspace, unmet)
		} else {
			out.Matches, unmet, err = pollFiles(workspace, b)
		}
		if err != nil {
			return out, err
		}
		if unmet == "" {
			return out, h.saveWorktree()
		}
		if !sleep.For(ctx, cmp.Or(b.Interval, time.Second)) {
			break
		}
	}
	if !timedOut(ctx) {
		return out, errInterrupted
	}
	for _, refusal := range h.withRefusals(nil) {
		unmet += "; " + refusal.Detail
	}
	return out, run.Failf(run.BarrierTimeout, "after %s, %s", b.Timeout, unmet)
}

// pollCommand returns why the barrier is not met, or "" if the command succeeds.
// If the barrier's own timeout stops the command, it returns the earlier reason.
func (h *handler) pollCommand(ctx context.Context, argv []string, workspace, earlier string) (string, error) {
	program := argv[0]
	exit, err := h.execute(ctx, &effect.Command{Argv: argv}, workspace)
	switch {
	case err != nil || exit.Code == 0:
		return "", err
	case exit.TimedOut:
		return cmp.Or(earlier, fmt.Sprintf("%q had not ended", program)), nil
	}
	unmet := fmt.Sprintf("%q still exits with %d", program, exit.Code)
	if output := strings.TrimSpace(exit.Log); output != "" {
		unmet += fmt.Sprintf(": %.500s", output[strings.LastIndexByte(output, '\n')+1:])
	}
	return unmet, nil
}

// pollFiles returns the matches if each glob has one, and else why the barrier is not met.
func pollFiles(workspace string, b *effect.Barrier) (found []effect.FileName, unmet string, err error) {
	if err := confineGlobs(workspace, b.Files); err != nil {
		return nil, "", err
	}
	found, unmatched := b.Match(func(pattern string) (files []effect.FileName) {
		for _, name := range expand(workspace, pattern) {
			info, err := os.Stat(filepath.Join(workspace, name))
			if err == nil && !info.IsDir() && !snapshot.Reserved(effect.FileName(name)) {
				files = append(files, effect.FileName(name))
			}
		}
		return files
	})
	for _, name := range found {
		if err := confine(workspace, string(name)); err != nil {
			return nil, "", err
		}
	}
	if unmatched != "" {
		return nil, fmt.Sprintf("no file matches %q", unmatched), nil
	}
	return found, "", nil
}
