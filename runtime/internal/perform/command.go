package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/excerpt"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/run"
)

// maxLog is the size of a command's `log`: enough for a failing test's report,
// and small enough to put in a prompt.
const maxLog = 16 << 10

func (h *handler) Command(c *effect.Command) (out effect.CommandResult, _ error) {
	workspace, err := h.trees.Dir(h.Workspace)
	if err != nil {
		return out, err
	}
	if err := cmp.Or(confineDir(workspace, c.Dir), confineGlobs(workspace, c.Writes)); err != nil {
		return out, err
	}
	if err := h.obtainSecrets(c.Sources); err != nil {
		return out, err
	}
	env, err := h.commandEnv(c)
	if err != nil {
		return out, err
	}
	out.Warnings, err = h.readsCheckout(env)
	if err != nil {
		return out, err
	}
	if c.Watch {
		out.Before, err = h.trees.Snapshot(h.ctx, h.Workspace)
		if err != nil {
			return out, err
		}
	}
	defer h.ignorePushes()()
	var refBefore string
	if c.WatchRef {
		refBefore = h.CurrentRef(h.ctx)
	}
	out.Exit, err = h.execute(h.ctx, c, filepath.Join(workspace, c.Dir))
	out.Warnings = h.withRefusals(out.Warnings)
	if c.WatchRef {
		if ref := h.CurrentRef(context.WithoutCancel(h.ctx)); ref != refBefore {
			out.SwitchedTo = ref
		}
	}
	if c.Watch {
		err = cmp.Or(err, h.recordChange(&out.TreeChange))
	}
	return out, err
}

// execute runs a program in dir, with its output going to the order's logs.
func (h *handler) execute(ctx context.Context, c *effect.Command, dir string) (*effect.Exit, error) {
	env, err := h.commandEnv(c)
	if err != nil {
		return nil, err
	}
	secrets := h.secrets.redactor
	if len(c.PassEnv) > 0 {
		secrets = h.secrets.redactorWith(credentials(proc.BaseEnv(h.cfg.Environ, c.PassEnv...)))
	}
	stdout := newLog(h.logPath(stdoutLog), secrets)
	stderr := newLog(h.logPath(stderrLog), secrets)
	cmd := proc.Cmd{Argv: c.Argv, Dir: dir, Env: env, Stdout: stdout, Stderr: stderr}
	var printed secretBuffer
	if c.Secret != "" {
		cmd.Stdout = &printed
		cmd.Stderr = io.Discard
	}
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(h.secrets.reveal(c.Stdin))
	}
	ctx, cancel := withTimeout(ctx, c.Timeout)
	defer cancel()
	confined, release, err := h.confineCommand(ctx, &cmd, c.Stdin)
	if err != nil {
		return nil, err
	}
	ended, runErr := proc.Run(confined, cmd)
	if err := cmp.Or(release(), stdout.Close(), stderr.Close(), sandboxFailure(runErr)); err != nil {
		return nil, err
	}
	if startErr, ok := errors.AsType[*proc.StartError](runErr); ok {
		return nil, run.Failf(run.CommandFailed, "%v", startErr)
	}
	exit := &effect.Exit{Code: ended.Code}
	note := ""
	stopped := ended.Stopped || runErr != nil && ctx.Err() != nil
	switch {
	case stopped && timedOut(ctx):
		exit.Code = -1
		exit.TimedOut = true
		note = fmt.Sprintf("[stopped by its timeout of %s]\n", c.Timeout)
	case stopped:
		return nil, errInterrupted
	case runErr != nil:
		return nil, runErr
	case ended.Signal != 0:
		note = fmt.Sprintf("[ended by %s]\n", ended)
	}
	if c.Secret != "" && exit.Code == 0 {
		if err := h.keepSecret(c, &printed); err != nil {
			return nil, err
		}
	}
	if err := h.readOutput(exit, &stdout.file, &stderr.file); err != nil {
		return nil, err
	}
	exit.AppendLog(note)
	if exit.Code != 0 {
		exit.Withheld = withheldVariables(h.cfg.Environ, env, c.Argv, dir, exit.Log)
	}
	return exit, nil
}

func (h *handler) commandEnv(c *effect.Command) ([]string, error) {
	env := slices.Clone(h.toolEnv)
	if len(c.PassEnv) > 0 {
		env = proc.ToolEnv(h.cfg.Environ, c.PassEnv...)
	}
	env, err := h.trees.RedirectEnv(h.Workspace, env)
	env = append(env, h.portVariable()...)
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, name+"="+h.secrets.reveal(c.Env[name]))
	}
	return append(env, "DZPLAN_STAGE="+string(h.Stage), "DZPLAN_RUN_ID="+h.cfg.RunID), err
}

// readOutput takes the values from the logs, so that output too large to be a
// value is never in memory.
func (h *handler) readOutput(exit *effect.Exit, stdout, stderr *lazyFile) error {
	exit.StdoutFile = stdout.path
	if stdout.size == 0 {
		exit.StdoutFile = filepath.Join(h.cfg.RunDir, logsDirectory, emptyLog)
	}
	var errs [4]error
	var parts [2]string
	exit.Stdout, errs[0] = wholeStream(stdout)
	exit.Stderr, errs[1] = wholeStream(stderr)
	// One stream follows the other: how two pipes interleave is chance, and a
	// loop's `stall` may compare logs. Each gets half of maxLog, plus whatever
	// the other does not use.
	parts[0], errs[2] = shorten(stdout, max(maxLog/2, maxLog-stderr.size), exit.Code != 0)
	parts[1], errs[3] = shorten(stderr, max(maxLog/2, maxLog-stdout.size), exit.Code != 0)
	exit.AppendLog(parts[:]...)
	return cmp.Or(errs[:]...)
}

func wholeStream(f *lazyFile) (effect.Stream, error) {
	if f.size > effect.MaxValue {
		return effect.Stream{TooLarge: true}, nil
	}
	text, err := f.last(f.size)
	stream := effect.Stream{Text: validUTF8(text), InvalidLine: invalidLine(text)}
	if len(stream.Text) > effect.MaxValue {
		return effect.Stream{TooLarge: true}, err
	}
	return stream, err
}

// shorten returns about limit bytes of a log that has been closed.
func shorten(f *lazyFile, limit int64, failed bool) (string, error) {
	if f.size == 0 {
		return "", nil
	}
	file, err := os.Open(f.path)
	if err != nil {
		return "", storageFailed(err)
	}
	defer file.Close()
	excerptOf := excerpt.Tail
	if failed {
		excerptOf = excerpt.Failures
	}
	text, err := excerptOf(io.NewSectionReader(file, 0, f.size), limit)
	return text, storageFailed(err)
}

// invalidLine returns the number of the first line that is not valid UTF-8, or 0.
func invalidLine(text string) int {
	n := 0
	for line := range strings.Lines(text) {
		n++
		if !utf8.ValidString(line) {
			return n
		}
	}
	return 0
}
