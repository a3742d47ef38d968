package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// failureOf turns an error met in evaluating into a failure with a reason.
func failureOf(err error) *run.Failure {
	failure := run.Failure{Reason: run.BadValue, Detail: err.Error()}
	at, hasRange := errors.AsType[*ir.EvalError](err)
	if hasRange {
		failure.Detail = at.Err.Error()
	}
	inner, hasReason := errors.AsType[*run.Failure](err)
	switch {
	case hasReason:
		failure = *inner
	case errors.Is(err, ir.ErrMissing):
		failure.Reason = run.MissingValue
	case errors.Is(err, ir.ErrTooLarge):
		failure.Reason = run.ValueTooLarge
	}
	if hasRange {
		failure.Range = at.Range
	}
	return &failure
}

// describe completes a sentence about a stage that did not come out ok.
func describe(state history.State) string {
	switch state {
	case history.Skipped:
		return "was skipped"
	case history.Failed:
		return "failed"
	default:
		return "was not ok"
	}
}

// shortList lists the first few of many things.
func shortList[S ~string](things []S) string {
	const most = 10
	var parts []string
	for _, thing := range things[:min(len(things), most)] {
		parts = append(parts, strings.ToValidUTF8(string(thing), "\uFFFD"))
	}
	if len(things) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(things)-most))
	}
	return strings.Join(parts, ", ")
}

// lastLines returns the end of a log, to follow a message.
func lastLines(log string) string {
	const mostLines, mostBytes = 5, 1000
	log = strings.TrimSpace(log)
	if log == "" {
		return ""
	}
	lines := strings.Split(strings.ToValidUTF8(log[max(len(log)-mostBytes, 0):], ""), "\n")
	return ":\n" + strings.Join(lines[max(len(lines)-mostLines, 0):], "\n")
}

// passEnvHint returns a line, to follow a message, on the variables that a command lacked.
func passEnvHint(exit *effect.Exit, passed []string) string {
	if len(exit.Withheld) == 0 {
		return ""
	}
	state := "is set but was"
	if len(exit.Withheld) > 1 {
		state = "are set but were"
	}
	return fmt.Sprintf("\nit may need %s, which %s not passed on; give the stage `pass_env = [\"%s\"]` and use --replan",
		strings.Join(exit.Withheld, ", "), state, strings.Join(slices.Concat(passed, exit.Withheld), `", "`))
}

func undeclaredWriteFailure(writes []string, files []effect.FileName) *run.Failure {
	if len(writes) == 0 {
		return run.Failf(run.UndeclaredWrite, "it has no `writes`, but these changed while it ran: %s", shortList(files))
	}
	return run.Failf(run.UndeclaredWrite,
		"it may write %s, but these changed while it ran: %s", shortList(writes), shortList(files))
}

// commandsBesideHint is for an undeclared write that a command may have made.
func commandsBesideHint(commands []ir.Address) string {
	if len(commands) == 0 {
		return ""
	}
	return fmt.Sprintf("; if that was %s, which ran at the same time, declare the files in its `writes` or have this stage wait for it",
		shortList(commands))
}
