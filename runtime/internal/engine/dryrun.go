package engine

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Preview says what a resume would do with the stages that have run before. It
// changes h, but orders nothing.
func Preview(program *ir.Program, h *history.History, c run.Changes) *run.Preview {
	e := New(program, h)
	e.now = h.At
	e.replayOnly = true
	e.resume(c, nil)
	e.recordRestored()
	if e.prepareRoot() {
		e.root.enter(func(frameResult) {})
		e.scheduler.drainQueue()
	}
	preview := &run.Preview{Kept: []ir.Address{}, Again: []ir.Address{}, NotRepeated: []ir.Address{}}
	if e.result != nil {
		return preview
	}
	inPlan := map[string]bool{}
	e.root.eachStage(func(t *task) bool {
		inPlan[t.name] = true
		return true
	})
	notRepeated := e.notRepeated()
	for _, in := range h.Order {
		t := e.tasks[in.Address]
		traits := kind.Of(in.Kind)
		switch {
		case !inPlan[in.Name] || traits.Body != kind.NoBody || traits.Asserts || traits.Background || in.Key == "":
		case in.Undone && (t == nil || !t.frame.closing):
			preview.Again = append(preview.Again, in.Address)
		case t != nil && t.ended != nil:
			preview.Kept = append(preview.Kept, in.Address)
		case t != nil && t.resumed && (traits.AsksPerson || in.UnusedReply() != nil): // it goes on
		case t != nil && t.resumed && t.unrepeatable,
			slices.Contains(notRepeated, in.Address) && e.redoneSince(in.Done.Seq) && !e.getsNewPatch(in):
			preview.NotRepeated = append(preview.NotRepeated, in.Address)
		default:
			preview.Again = append(preview.Again, in.Address)
		}
	}
	return preview
}

// replayOnCopy returns an engine that has taken every recorded result and started nothing, or nil
// if the plan cannot begin. It works on a copy of the history, since a replay records facts.
func (e *Engine) replayOnCopy() *Engine {
	scratch := New(e.program, e.history.Clone())
	scratch.now = e.now
	scratch.replayOnly = true
	scratch.backends = e.backends
	scratch.retrying = e.retrying
	for _, in := range scratch.history.Order {
		if call := in.OpenCall(); call != nil { // left by a kill
			scratch.record(history.Fact{Stage: in.Address, Called: scratch.lostCall(call, "")})
		}
	}
	if !scratch.prepareRoot() {
		return nil
	}
	scratch.root.enter(func(frameResult) {})
	scratch.scheduler.drainQueue()
	return scratch
}

// getsNewPatch reports whether an apply will be given a patch that it lands without asking:
// that of a workspace which is forked again or, for a new branch, any changed one.
func (e *Engine) getsNewPatch(in *history.Instance) bool {
	applied := in.Done.Ended.Applied
	return applied != nil && slices.ContainsFunc(applied.Patches, func(p history.Patch) bool {
		t := e.tasks[p.Workspace]
		if t == nil || t.container == nil || len(t.container.frames) == 0 {
			return true
		}
		return t.ended == nil && applied.Mode == history.ModeBranch
	})
}
