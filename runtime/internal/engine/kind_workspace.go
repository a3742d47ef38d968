package engine

// A workspace is forked, its body runs, its patch is captured and recorded, and
// only then is its worktree removed. Each is a step of its own, so a crash
// between any two loses nothing. A resume does not bring the worktree back
// unless something has to run in it.

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

type workspaceArgs struct {
	From   []cty.Value `attr:"from"`
	Carry  []string    `attr:"carry"`
	Result *ir.Expr    `attr:"result"`

	Markers bool `attr:"conflict_markers"`
}

func init() {
	register(kind.Workspace, runWorkspace, fieldFuncs{
		kind.FieldPatch:  func(t *task) (cty.Value, error) { return values.PatchVal(string(t.addr), t.ended.Patch.Path), nil },
		kind.FieldFiles:  func(t *task) (cty.Value, error) { return fileList(t.ended.Patch.Files) },
		kind.FieldLines:  func(t *task) (cty.Value, error) { return cty.NumberIntVal(int64(t.ended.Patch.Lines)), nil },
		kind.FieldDiff:   diffField,
		kind.FieldResult: setByBody(kind.FieldResult),

		kind.FieldConflicts: func(t *task) (cty.Value, error) { return fileList(t.overlap().Conflicts) },
		kind.FieldMerged:    func(t *task) (cty.Value, error) { return fileList(t.overlap().Merged) },
	})
}

// overlap returns where a workspace's `from` met other changes. It is empty if its body never began.
func (t *task) overlap() effect.Overlap {
	if len(t.container.frames) == 0 {
		return effect.Overlap{}
	}
	return t.instance().Forked.Overlap
}

type workspace struct {
	task  *task
	args  workspaceArgs
	caps  budget.Caps
	state *workspaceState
}

func runWorkspace(t *task, args workspaceArgs) {
	t.container.hasOwnResult = true
	caps, err := t.openAccount(budget.Uncapped)
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	w := &workspace{task: t, args: args, caps: caps, state: &workspaceState{addr: t.addr, owner: t, carry: args.Carry}}

	// Its files depend on only this part of its definition.
	forkKey := t.digest(kind.AttrFrom, kind.AttrCarry, kind.AttrMarkers)
	in := t.instance()
	if in == nil || in.Forked == nil || in.Forked.Key != forkKey || in.ForkSeq <= t.depSeq {
		t.awaitTurn(func() { t.admitAttempt(func() *wait { return w.fork(forkKey) }) })
		return
	}
	t.takeTurn() // it had the turn when the last invocation ended
	t.resumed = t.recordIsCurrent()
	if !t.resumed {
		t.start()
	}
	w.runBody()
}

func (w *workspace) fork(key string) *wait {
	t := w.task
	t.start()
	from := t.engine.patchesOf(w.args.From)
	fork := &effect.Fork{From: contents(from), Carry: w.args.Carry, Markers: w.args.Markers}
	fork.WithHead = t.isExclusive() && t.inSharedCheckout()
	orderRepeatable(t, fork, func(r effect.ForkResult) {
		t.record(history.Fact{Forked: &history.Forked{Base: r.Before, Tree: r.Tree, From: from, Key: key, Head: r.Head, Overlap: r.Overlap}})
		w.state.onDisk = true
		w.runBody()
	})
	return nil
}

func (w *workspace) runBody() {
	t := w.task
	in := t.instance()
	t.applyLimits(w.caps)
	t.depSeq = in.ForkSeq
	f := t.newFrame(t.addr, t.lineage)
	f.workspace = w.state
	f.enter(func(body frameResult) { w.endBody(f, body) })
}

func (w *workspace) endBody(f *frame, body frameResult) {
	t := w.task
	t.depSeq = max(t.depSeq, body.depSeq)
	if body.complete() {
		var result cty.Value
		result, body.failure = f.evalResult(w.args.Result)
		if t.isCutOffByStop(body.failure) {
			t.abandon()
			return
		}
		t.setField(kind.FieldResult, result)
	}
	ended := history.Ended{State: history.OK}
	switch {
	case body.complete():
	case body.failure == nil && t.container.halt == nil:
		t.abandon()
		return
	default:
		ended = t.failedBy(body, ended) // its work is kept all the same
	}

	in := t.instance()
	recorded := in.Ended
	if recorded == nil || in.EndSeq <= t.depSeq {
		t.await(func() *wait { return w.capture(ended) })
		return
	}
	if recorded.Patch == nil && ended.Failure == nil {
		ended = *recorded // its capture failed, and the plan went on
	}
	ended.Patch = recorded.Patch
	w.end(ended)
}

func (w *workspace) capture(ended history.Ended) *wait {
	t := w.task
	e := t.engine
	if !w.state.restore() {
		return &wait{}
	}
	if !e.provenance().MayHaveArtifacts(t.addr) {
		w.captureWithout(nil, ended)
		return nil
	}
	t.observe(w.state,
		func(seen observation) { w.captureWithout(e.provenance().Artifacts(t.addr, seen.tree), ended) },
		func(status effect.Status) { w.captureFailed(status, ended) })
	return nil
}

func (w *workspace) captureWithout(artifacts []effect.FileName, ended history.Ended) {
	t := w.task
	forked := t.instance().Forked
	capture := &effect.Capture{Base: forked.Base, Without: artifacts}
	if len(forked.Conflicts) > 0 {
		capture.Conflicts = forked.Conflicts
		capture.From = contents(forked.From)
	}
	orderIn(w.state, t, capture, func(status effect.Status, r effect.CaptureResult) {
		if status.Interrupted || status.Failure != nil {
			w.captureFailed(status, ended)
			return
		}
		authors := t.engine.provenance().AuthorsOfPatch(*r.Patch)
		ended.Patch = &history.Patch{Patch: *r.Patch, Authors: authors.Families}
		w.end(ended)
	})
}

func (w *workspace) captureFailed(status effect.Status, ended history.Ended) {
	if status.Interrupted {
		w.task.await(w.task.next)
		return
	}
	if ended.Failure == nil {
		ended.State = history.Failed
		ended.Failure = status.Failure
	}
	w.end(ended)
}

// end ends the stage, and removes its worktree if its patch is stored.
func (w *workspace) end(ended history.Ended) {
	t := w.task
	if ended.State != history.OK {
		t.fields = nil
	}
	t.end(ended)
	if ended.Patch == nil || !t.instance().Exists || t.engine.interrupted {
		return
	}
	orderIn(w.state, t, &effect.Discard{}, func(status effect.Status, _ effect.DiscardResult) {
		if status.Failure == nil && !status.Interrupted { // else it only takes up disk space
			t.record(history.Fact{Removed: &history.Removed{}})
		}
	})
}
