package engine

// A `finally` does not open when its needs have ended, but when its frame has nothing
// else to do. It reads the block as it then stands, and is skipped if a value that it
// needs was never made. It takes its recorded result only if no other stage of the block
// has started since. cleanup.go says when frames end, and what a resume does after one has.

import (
	"errors"
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

func init() { register(kind.Finally, runFinally, commandFields) }

func runFinally(t *task, args processArgs) {
	runExec(t, execArgs{commandArgs: commandArgs{processArgs: args, Idempotent: true}})
}

func (t *task) cleansUp() bool { return t.stage != nil && t.traits().CleansUp }

// openFinally is open for a `finally`.
func (t *task) openFinally() {
	f := t.frame
	f.active++
	t.depSeq = max(f.depSeq, f.lastStart())
	f.readsUnreached = true
	defer func() {
		f.readsUnreached = false
		f.locals = nil // they may have read a stage that was not reached
	}()
	switch why, err := t.finallySkipReason(); {
	case errors.Is(err, ir.ErrMissing):
		t.end(history.Ended{State: history.Skipped, Why: failureOf(err).Detail})
	case err != nil:
		t.fail(failureOf(err))
	case why != "":
		t.end(history.Ended{State: history.Skipped, Why: why})
	default:
		t.run()
	}
}

func (t *task) finallySkipReason() (string, error) {
	for _, ref := range t.stage.After {
		if other := t.frame.find(ref); other.ended == nil {
			return fmt.Sprintf("%s did not end", other.addr), nil
		}
	}
	if len(t.stage.Undoes) > 0 && len(t.undoes()) == 0 {
		return "nothing that it undoes had started", nil
	}
	if why, err := t.skipReason(); why != "" || err != nil {
		return why, err
	}
	for _, attr := range kind.Lookup(t.stage.Kind).Attrs {
		if _, err := t.frame.eval(t.stage.Attrs[attr.Name]); err != nil {
			return "", err
		}
	}
	return "", nil
}

// undoes returns the stages that the task reverses, of those that have started.
func (t *task) undoes() (stages []ir.Address) {
	for _, ref := range t.stage.Undoes {
		if in := t.frame.find(ref).instance(); in != nil && in.StartSeq > 0 {
			stages = append(stages, in.Address)
		}
	}
	return stages
}

// advanceFinally is advance for a `finally`, which no failure, deadline or interrupt keeps from running.
func (t *task) advanceFinally() *wait {
	if t.engine.cleanup.suspended && (t.engine.interrupted || !t.underWay()) {
		return &wait{}
	}
	w := t.next()
	switch {
	case w == nil || w.hold == nil:
	case t.engine.interrupted || t.engine.cleanup.unwinding || t.frame.failedHereOrAbove() || t.frame.cutShort:
		t.fail(run.Failf(run.InvariantBroken, "%s", w.hold.Detail)) // only a rule holds it, and nobody will be asked
		return nil
	default:
		t.unlock()
	}
	return w
}

// warnIfMasked reports the failure of a `finally` that will not be the run's.
func (t *task) warnIfMasked() {
	if !t.cleansUp() || t.ended.Failure == nil || t.stage.Flag(kind.AttrAllowFailure) {
		return
	}
	if f := t.frame; f.failure != nil || f.halted() != nil || t.engine.cleanup.unwinding {
		t.engine.warnOfCleanup(t.addr, "the clean-up failed: "+t.ended.Failure.Detail)
	}
}

func (e *Engine) warnOfCleanup(stage ir.Address, detail string) {
	isSame := func(w history.Warning) bool { return w.Stage == stage && w.Detail == detail }
	if !slices.ContainsFunc(e.history.Warnings, isSame) {
		e.record(history.Fact{Stage: stage, Warned: &run.Warning{Stage: stage, Kind: run.Cleanup, Detail: detail}})
	}
}
