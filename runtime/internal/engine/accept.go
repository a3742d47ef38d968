package engine

// A person can accept a stage that failed, a verdict that said no, or an edit of
// their own. Each is a fact in the history, and the result lists it.

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// AllAccepted returns the stages and files that a person accepts.
func AllAccepted(c run.Changes) []ir.Pattern {
	patterns := slices.Clone(c.Accept)
	for _, path := range c.Edits {
		patterns = append(patterns, ir.Pattern(path))
	}
	return patterns
}

func acceptable(in *history.Instance) bool {
	traits := kind.Of(in.Kind)
	switch {
	case wouldRepeat(in), in.LostWork != nil:
		return true
	case in.Ended == nil:
		return in.StartSeq > 0 && traits.RunsCommand && !traits.Polls && !traits.Background
	}
	return in.Ended.State == history.Failed || in.Ended.State == history.No && traits.Judges
}

func wouldRepeat(in *history.Instance) bool {
	return in.Hold != nil && in.Hold.Reason == run.WouldRepeat
}

func wroteUndeclared(in *history.Instance) bool {
	ended := in.Ended
	return ended != nil && ended.Failure != nil && ended.Failure.Reason == run.UndeclaredWrite && ended.Before != ""
}

// findAcceptable is findInstances for a value of --accept. The name of a stage in a
// loop stands for the round that ran last, since the loop has dealt with the others.
func findAcceptable(h *history.History, p ir.Pattern) (found []*history.Instance, hint string) {
	last := map[ir.Address]*history.Instance{}
	lineage := func(in *history.Instance) ir.Address { return cmp.Or(in.Lineage, in.Address) }
	for _, in := range h.Order {
		other := last[lineage(in)]
		if p.Match(in.Address, in.Name) && (other == nil || lastActive(h, in) >= lastActive(h, other)) {
			last[lineage(in)] = in
		}
	}
	return findInstances(h, p, func(in *history.Instance) bool {
		return acceptable(in) && (last[lineage(in)] == in || !p.Match(in.Address, in.Name))
	})
}

// lastActive returns an instance's latest start or end. One that the run is stopped at is active now.
func lastActive(h *history.History, in *history.Instance) history.Seq {
	if wouldRepeat(in) || in.LostWork != nil && in.Ended == nil {
		return h.Seq + 1
	}
	return max(in.StartSeq, in.EndSeq)
}

// acceptedBy returns the instances that a person's changes accept.
func acceptedBy(h *history.History, c run.Changes) map[*history.Instance]bool {
	accepted := map[*history.Instance]bool{}
	for _, p := range c.Accept {
		found, _ := findAcceptable(h, p)
		for _, in := range found {
			accepted[in] = true
		}
	}
	isNotNamed := func(path effect.FileName) bool { return !slices.Contains(c.Edits, string(path)) }
	for _, in := range h.Order {
		if wroteUndeclared(in) && len(in.Ended.Undeclared) > 0 && !slices.ContainsFunc(in.Ended.Undeclared, isNotNamed) {
			accepted[in] = true
		}
	}
	return accepted
}

// accept takes a person's word for an instance's result.
func (e *Engine) accept(in *history.Instance) {
	fact := history.Fact{Stage: in.Address}
	switch {
	case wouldRepeat(in):
		e.keeping[in.Address] = true
		return
	case in.Ended == nil && in.LostWork == nil && !kind.Of(in.Kind).Judges:
		fact.Ended = &history.Ended{State: history.OK, Exit: &effect.Exit{}, Accepted: true}
	case in.Ended != nil && in.Ended.IfAccepted != "":
		ended := *in.Ended
		ended.State = ended.IfAccepted
		ended.Failure = nil
		ended.IfAccepted = ""
		ended.Accepted = true
		fact.Ended = &ended
	case wroteUndeclared(in), in.LostWork != nil: // and gave no reply worth keeping
		fact.Forgot = &history.Forgot{Accepted: true}
	default: // the task does the rest, since it knows what it covers
		fact.Accepted = &history.Accepted{}
	}
	e.record(fact)
}

// isAccepted reports whether a person has accepted the task since all that it depends on.
func (t *task) isAccepted() bool {
	in := t.instance()
	return in != nil && in.AcceptSeq > t.depSeq
}

// asAccepted returns a result that was not ok as one that is. A verdict is then waived, and has not passed.
func (t *task) asAccepted(ended history.Ended) history.Ended {
	ended.State = history.OK
	ended.Failure = nil
	ended.Accepted = true
	if t.traits().Judges {
		workspace := t.frame.workspace.addr
		tree := cmp.Or(ended.Tree, t.engine.provenance().Latest(workspace))
		ended.Waiver = &history.Waiver{Workspace: workspace, Tree: tree, Covers: t.claim.reads}
	}
	return ended
}

// hasValues reports whether a stage has more to give than its state. One that was accepted may not.
func (t *task) hasValues() bool {
	ended := t.ended
	switch {
	case !ended.Accepted || ended.Exit != nil || ended.Route != "" || ended.Patch != nil:
		return true
	case t.container != nil:
		return t.underWay() && !t.container.hasOwnResult
	}
	return false
}

// acceptEdits records the present content of the files that a person accepts, and then calls then.
func (e *Engine) acceptEdits(c run.Changes, then func()) {
	if len(c.Edits)+len(c.PlanFiles) == 0 || e.provenance().Base("") == "" {
		then()
		return
	}
	record := func(seen observation) {
		if edits := e.provenance().EditsOf(seen.tree, c.Edits, c.PlanFiles); len(edits) > 0 {
			e.record(history.Fact{Edits: edits})
		}
		then()
	}
	e.runTask.observe(e.root.workspace, record, func(effect.Status) { then() })
}

// accepted returns, sorted, the stages that count as done on a person's word.
func (e *Engine) accepted() []ir.Address {
	var stages []ir.Address
	for _, t := range e.finished {
		if t.ended.Accepted {
			stages = append(stages, t.addr)
		}
	}
	slices.Sort(stages)
	return stages
}
