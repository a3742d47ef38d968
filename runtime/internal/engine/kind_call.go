package engine

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/history"
)

type callArgs struct {
	Source string     `attr:"source"` // the compiler has made it the stage's Callee
	Inputs *cty.Value `attr:"inputs"`

	// See generated.go, which reads these for the planner too.
	Plan     string      `attr:"plan"`
	Models   []string    `attr:"models"`
	Writes   []string    `attr:"writes"`
	Commands []cty.Value `attr:"commands"`
}

func init() {
	register(kind.Call, runCall, fieldFuncs{kind.FieldOutputs: setByBody(kind.FieldOutputs)})
}

func runCall(t *task, args callArgs) {
	generated, err := t.loadGeneratedPlan()
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	callee := t.stage.Callee
	f := t.newFrame(t.addr, t.lineage)
	f.generated = generated
	f.enforce(callee.Invariants)

	var given map[string]cty.Value
	if args.Inputs != nil && values.IsMapping(*args.Inputs) {
		given = args.Inputs.AsValueMap()
	}
	caps := budget.Uncapped
	err = f.bindInputs(given)
	if err == nil {
		caps, err = f.tighten(caps, callee.Budget)
	}
	if err != nil {
		t.container.frames = nil
		t.fail(failureOf(err))
		return
	}
	t.runContainer(caps, 0, func() {
		f.accounts = t.container.accounts
		f.enter(func(body frameResult) { endCall(t, f, body) })
	})
}

func endCall(t *task, f *frame, body frameResult) {
	if t.endIfIncomplete(body, history.Ended{}) {
		return
	}
	outputs, err := f.evalOutputs()
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	t.setField(kind.FieldOutputs, cty.ObjectVal(outputs))
	t.end(history.Ended{State: history.OK})
}
