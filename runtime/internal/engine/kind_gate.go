package engine

import (
	"cmp"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type gateArgs struct {
	Require *ir.Expr `attr:"require"`
	Message *ir.Expr `attr:"message"` // it may make sense only if the gate fails
	Stop    string   `attr:"stop"`
}

func init() { register(kind.Gate, runGate, nil) }

func runGate(t *task, args gateArgs) {
	passes, err := t.frame.evalBool(args.Require)
	switch {
	case err != nil:
		t.fail(failureOf(err))
	case passes:
		openGate(t)
	default:
		closeGate(t, args)
	}
}

// openGate ends a gate whose condition holds, once its invariants do. A resume does not
// check those of a gate that has passed, since later stages may have changed the files.
func openGate(t *task) {
	pass := func() *wait {
		t.end(history.Ended{State: history.OK})
		return nil
	}
	in := t.instance()
	passedBefore := in != nil && in.Ended != nil && in.Ended.State == history.OK && in.EndSeq >= t.depSeq
	if passedBefore || len(t.guardedBy()) == 0 {
		pass()
		return
	}
	t.admitAttempt(pass)
}

// closeGate ends a gate whose condition does not hold.
func closeGate(t *task, args gateArgs) {
	for _, refusal := range t.frame.refusalsReadBy(args.Require) {
		refusal.heeded = true
		refusal.stoppedRun = refusal.stoppedRun || args.Stop != ""
	}
	if args.Stop == "" {
		t.fail(run.Failf(run.GateFailed, "%s", gateMessage(t, args)))
		return
	}
	t.engine.stopped = cmp.Or(t.engine.stopped, args.Stop)
	t.end(history.Ended{State: history.No, Why: gateMessage(t, args)})
}

// gateMessage falls back on the condition: a gate fails even if its message cannot be evaluated.
func gateMessage(t *task, args gateArgs) string {
	v, err := t.frame.evalAttr(*kind.Lookup(t.stage.Kind).Attr(kind.AttrMessage), args.Message)
	if err != nil || v.IsNull() {
		return "`" + args.Require.String() + "` is false"
	}
	return v.AsString()
}
