package engine

// A reply that was paid for is recorded before the snapshot that follows it. If
// the run dies in between, the resume only measures what the call changed.

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/policy"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/retry"
)

func (c *caller) recordReply(result effect.CallResult, since history.Seq) {
	c.task.record(history.Fact{Replied: &history.Replied{
		Reply: *result.Reply, Hidden: result.Hidden, Before: result.Before, Since: since, Subject: c.subjectDigest(),
		Conversation: result.Conversation,
	}})
}

func (c *caller) subjectDigest() string {
	if c.call.Subject == nil {
		return ""
	}
	encoded, _ := json.Marshal(c.call.Subject) // it has only strings
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// lostCall closes a call whose end nobody saw.
func (e *Engine) lostCall(call *history.Call, conversation string) *history.Called {
	var reply backend.Reply
	var price *ir.Price
	if call.Replied != nil {
		reply = call.Replied.Reply
		conversation = "" // it is finished, and its reply is used if the work still stands
		if b := e.program.Backend(call.Route.Backend); b != nil {
			price = b.Price
		}
	}
	return &history.Called{
		Spend: budget.Price(reply.Usage, price, call.Metered), Input: reply.Usage.Input,
		Model: reply.Model, Families: e.answeredBy(call.Route, reply.Model), Interrupted: true, Lost: true,
		Conversation: conversation,
	}
}

// useRecordedReply ends the stage with the reply of a lost call, if that still
// stands for the work. If there is none, it takes the step otherwise.
func (c *caller) useRecordedReply(otherwise step) *wait {
	t := c.task
	lost, candidate := c.recordedReply()
	if lost == nil {
		t.next = otherwise
		return otherwise()
	}
	if t.awaitLock() {
		return nil
	}
	measure := &effect.Call{
		Route: lost.Route, Writes: c.call.Writes, Before: lost.Replied.Before, Baseline: t.baseline(),
		AnsweredSince: lost.StartedAt,
	}
	if c.call.Proposal != nil {
		measure.Proposal = new(*c.call.Proposal)
		measure.Proposal.Text = lost.Replied.Reply.Text
	}
	orderRepeatable(t, measure, func(result effect.CallResult) {
		t.recordChange(result.TreeChange, lost.Replied.Since)
		called := *lost.Called
		called.Wrote = glob.Within(c.call.Writes, result.Changed)
		workIsGone := len(c.call.Writes) > 0 && len(called.Wrote) == 0
		verdictIsVoid := t.traits().Reviews() && len(t.engine.provenance().UndeclaredWrites(t.addr)) > 0
		if workIsGone || verdictIsVoid {
			t.await(otherwise)
			return
		}
		called.Tree = result.Tree
		called.Interrupted = false
		called.Lost = false
		t.record(history.Fact{Recovered: &called})

		result.Reply = &lost.Replied.Reply
		result.Hidden = lost.Replied.Hidden
		result.Conversation = lost.Replied.Conversation
		model := policy.Model(called.Families, candidate.Model, called.Model)
		c.receive(candidate, effect.Status{}, reply{CallResult: result, families: called.Families, model: model})
	})
	return nil
}

// recordedReply returns a lost call that answered what the stage now asks, on one of its routes.
func (c *caller) recordedReply() (*history.Call, *retry.Candidate) {
	if !c.task.resumed {
		return nil, nil
	}
	lost := c.task.instance().UnusedReply()
	if lost == nil || lost.Replied.Subject != c.subjectDigest() {
		return nil, nil
	}
	i := slices.IndexFunc(c.policy.Candidates, func(candidate *retry.Candidate) bool { return candidate.Route == lost.Route })
	if i < 0 {
		return nil, nil
	}
	return lost, c.policy.Candidates[i]
}

// uncheckedSince returns a fact from before the tree that the instance has as Unchecked.
func (t *task) uncheckedSince() history.Seq {
	in := t.instance()
	for _, f := range t.engine.history.FactsAfter(0) {
		if f.Stage == t.addr && f.Started != nil && f.Started.Before == in.Unchecked && f.Started.BeforeSeq > 0 {
			return f.Started.BeforeSeq
		}
	}
	return max(1, min(t.depSeq, in.Calls[0].Seq))
}

// failForEarlierStrays fails the task if undeclared files from an earlier call are
// still there, and reports whether it did. Another call would fail for them too.
func (t *task) failForEarlierStrays() bool {
	in := t.instance()
	if in == nil || in.Unchecked == "" {
		return false
	}
	files := t.engine.provenance().UndeclaredBetween(
		t.frame.workspace.addr, t.addr, t.claim.writes, in.Unchecked, t.uncheckedSince(), t.before.tree)
	switch {
	case len(files) == 0:
		return false
	case t.resumed && in.Ended != nil: // with its reply, which a person may yet accept
		t.finish(in.Ended, in.EndSeq)
		return true
	case !t.underWay():
		t.start()
	}
	t.end(history.Ended{
		State: history.Failed, Before: in.Unchecked, Undeclared: files,
		Failure: undeclaredWriteFailure(t.claim.writes, files),
	})
	return true
}
