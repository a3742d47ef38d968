package history

// This file has the methods that change a History, one fact at a time.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

// Advance sets the time of the facts that follow, and adds to the working time.
func (h *History) Advance(now time.Time, worked time.Duration) {
	h.At = now.UTC().Round(0)
	h.Elapsed += worked
}

// Add takes in a stored record.
func (h *History) Add(r Record) error {
	h.At = r.At
	h.Elapsed = r.Elapsed
	for _, f := range r.Facts {
		if err := h.check(f); err != nil {
			return err
		}
		h.shareStrings(&f)
		h.Apply(f)
	}
	return nil
}

// check refuses a stored fact that no engine could have recorded.
func (h *History) check(f Fact) error {
	switch in := h.Instances[f.Stage]; {
	case (f.Opened != nil) == h.Begun():
		return fmt.Errorf("fact %d: a run must be opened once, at its start", h.Seq+1)
	case f.Opened != nil && f.Opened.Version > Version:
		return fmt.Errorf("the run is in format %d and this dzplan knows only %d; use a newer one", f.Opened.Version, Version)
	case f.Calling != nil && (in == nil || in.StartSeq == 0), (f.Called != nil || f.Replied != nil) && (in == nil || in.OpenCall() == nil),
		f.Recovered != nil && (in == nil || in.UnusedReply() == nil):
		return fmt.Errorf("fact %d: a call of %s is out of order", h.Seq+1, f.Stage)
	case f.Kept != nil && (in == nil || in.Done == nil):
		return fmt.Errorf("fact %d: %s has no result to keep", h.Seq+1, f.Stage)
	}
	return nil
}

// Apply takes in one fact, as of h.At and h.Elapsed.
func (h *History) Apply(f Fact) {
	h.Seq++
	h.facts = append(h.facts, compact(f))
	switch {
	case f.Opened != nil:
		h.open(f.Opened)
	case f.Resumed != nil:
		h.resume(f.Resumed)
	case f.Closed != nil:
		h.Closed = f.Closed
		h.ClosedSeq = h.Seq
	case f.Target != "":
		h.Target = f.Target
	case f.Cooling != nil:
		h.Cooling[Quota{f.Cooling.Backend, f.Cooling.Model, f.Cooling.Fault.OneModel}] = f.Cooling.Fault
	case f.Untrusted != nil:
		h.instance(f.Stage).Untrusted = f.Untrusted
	case f.Resolved != nil:
		h.resolve(f.Resolved)
	case f.Missing != nil && f.Missing.Accepted:
		h.drop(f.Missing.Work)
	case f.Restored != nil && f.Stage != "":
		h.clearLostWork(h.instance(f.Stage))
	case f.Restored != nil:
		h.restore(f.Restored)
	case f.Started != nil:
		h.start(h.instance(f.Stage), f.Started)
	case f.Calling != nil:
		h.beginCall(h.instance(f.Stage), f.Calling)
	case f.Called != nil:
		h.endCall(h.instance(f.Stage), f.Called)
	case f.Replied != nil:
		h.instance(f.Stage).OpenCall().Replied = f.Replied
	case f.Recovered != nil:
		h.recoverCall(h.instance(f.Stage), f.Recovered)
	case f.Accepted != nil:
		h.instance(f.Stage).AcceptSeq = h.Seq
	case f.Kept != nil:
		h.keep(h.instance(f.Stage), f.Kept)
	case f.Held != nil:
		in := h.instance(f.Stage)
		in.Hold = f.Held
		in.Name = cmp.Or(in.Name, f.Held.Name)
	case f.Forked != nil:
		h.fork(h.instance(f.Stage), f.Forked)
	case f.Warned != nil && f.Stage == "":
		h.Warnings = append(h.Warnings, Warning{Warning: *f.Warned})
	case f.Warned != nil:
		h.Warnings = append(h.Warnings, Warning{*f.Warned, h.instance(f.Stage).Workspace})
	case f.Received != nil:
		h.receive(f.Received)
	case f.Steered != nil:
		h.steer(h.instance(f.Stage), f.Steered)
	case f.Diffed != nil:
		h.instance(f.Stage).Diffed = f.Diffed
	case f.Removed != nil:
		h.instance(f.Stage).Exists = false
	case f.Ended != nil:
		h.end(h.instance(f.Stage), f.Ended)
	case f.Forgot != nil:
		h.forget(h.instance(f.Stage), f.Forgot)
	}
}

func (h *History) open(o *Opened) {
	h.Opened = *o
	h.OpenedAt = h.At
	h.Digest = o.Digest
	h.Settings = o.Settings
	h.Instances = map[ir.Address]*Instance{}
	h.Finished = map[ir.Address]int{}
	h.Spent = map[ir.Address]run.Spend{}
	h.Cooling = map[Quota]backend.Fault{}
	h.Revisions = map[string]Revision{}
	h.firsts = map[ir.Address]map[ir.Address]First{}
}

func (h *History) resume(r *Resumed) {
	c := r.Changes
	h.Digest = r.Digest
	if !h.Closed.WorkMissing() {
		h.Answers = nil
	}
	h.Answers = slices.Concat(h.Answers, c.Answers)
	h.Closed = nil
	if len(c.Inputs) > 0 {
		inputs := map[string]json.RawMessage{}
		maps.Copy(inputs, h.Settings.Inputs)
		maps.Copy(inputs, c.Inputs)
		h.Settings.Inputs = inputs
	}
	h.Settings.Answers = slices.Concat(h.Settings.Answers, c.Advance)
	h.Settings.Models = slices.Concat(h.Settings.Models, c.Models)
	h.Settings.AllowSameFamily = h.Settings.AllowSameFamily || c.AllowSameFamily
	h.Settings.Wait = h.Settings.Wait || c.Wait
	h.Extra.Calls += c.Extra.Calls
	h.Extra.USD += c.Extra.USD
	h.Extra.Tokens += c.Extra.Tokens
	h.Extra.Time += c.Extra.Time
	for quota, fault := range h.Cooling {
		if fault.ResetsAt.IsZero() {
			delete(h.Cooling, quota)
		}
	}
}

func (h *History) clearLostWork(in *Instance) {
	if in.LostWork == nil {
		return
	}
	in.LostWork = nil
	h.Warnings = slices.DeleteFunc(h.Warnings, func(w Warning) bool { return w.Kind == run.DiscardedWork && w.Stage == in.Address })
}

// restore gives each apply the commit that it has now.
func (h *History) restore(r *Restored) {
	for _, c := range r.Commits {
		in := h.Instances[c.Stage]
		if in == nil || in.LastResult() == nil || in.LastResult().Applied == nil {
			continue
		}
		ended := *in.LastResult() // the recorded fact stays as it is
		applied := *ended.Applied
		for _, r := range []Replacement{{applied.Commit, c.Commit}, {applied.Branch, c.Branch}} {
			if r.Old != r.New {
				h.Replaced = append(h.Replaced, r)
			}
		}
		applied.Commit = c.Commit
		applied.Branch = c.Branch
		ended.Applied = &applied
		if in.Ended != nil {
			in.Ended = &ended
		}
		if in.Done != nil {
			in.Done.Ended = &ended
		}
	}
}

// drop lets an apply whose work is gone land its patches again, should it come to run.
func (h *History) drop(work []MissingWork) {
	for _, w := range work {
		if in := h.Instances[w.Stage]; in != nil && kind.Of(in.Kind).AppliesPatches {
			in.Done = nil
		}
	}
}

func (h *History) resolve(r *Resolved) {
	for _, revision := range r.Revisions {
		if revision.Tree != "" {
			h.Revisions[revision.Name] = Revision{Tree: revision.Tree, AtStart: r.AtStart}
		}
	}
}

func (h *History) instance(addr ir.Address) *Instance {
	in := h.Instances[addr]
	if in == nil {
		in = &Instance{Address: addr}
		h.Instances[addr] = in
		h.Order = append(h.Order, in)
	}
	return in
}

func (h *History) start(in *Instance, s *Started) {
	for _, addr := range s.Undoes {
		undone := h.instance(addr)
		undone.Undone = true
		undone.Done = nil // its effect is gone, so repeating it needs no permission
	}
	if s.Key != in.Key {
		in.KeepsFrom = 0
	}
	in.Undone = false
	in.Started = *s
	in.Lineage = cmp.Or(s.Lineage, in.Address)
	in.StartSeq = h.Seq
	in.StartedAt = h.At
	in.StartElapsed = h.Elapsed
	in.EndSeq = 0
	in.Ended = nil
	in.Hold = nil
	in.Unreached = false
	in.AcceptSeq = 0
	in.Done = nil
	in.Answer = nil

	if kind.Of(s.Kind).RunsCommand {
		in.Tries++
	}
	if _, ok := h.FirstStart(s.Workspace, in.Lineage); ok || s.Before == "" {
		return
	}
	if h.firsts[s.Workspace] == nil {
		h.firsts[s.Workspace] = map[ir.Address]First{}
	}
	h.firsts[s.Workspace][in.Lineage] = First{Seq: cmp.Or(s.BeforeSeq, h.Seq), Before: s.Before}
}

func (h *History) fork(in *Instance, f *Forked) {
	in.Exists = true
	if f.Base == "" {
		return
	}
	// What was done to the workspace's former files no longer counts.
	if h.firsts[in.Address] != nil {
		for _, inner := range h.Order {
			if inner.Workspace == in.Address {
				inner.Unchecked = ""
			}
		}
	}
	delete(h.firsts, in.Address)
	h.Warnings = slices.DeleteFunc(h.Warnings, func(w Warning) bool {
		lasts := w.Kind == run.OutsideWorkspace || w.Kind == run.Pushed // the checkout or the remote is still changed
		return w.Workspace == in.Address && !lasts
	})
	in.Forked = f
	in.ForkSeq = h.Seq
}

func (h *History) forget(in *Instance, f *Forgot) {
	in.StartSeq = 0
	in.EndSeq = 0
	in.Ended = nil
	in.Hold = nil
	in.Answer = nil
	in.Unreached = f.Unreached
	in.AcceptSeq = 0
	if f.Redo {
		in.RedoSeq = h.Seq
		in.Forked = nil
	}
	if f.Redo || f.Undone {
		in.KeepsFrom = f.KeepsFrom
	}
	if f.Undone {
		in.Undone = false
	}
	if f.Redo && !f.Inside {
		in.Done = nil
		in.NamedByRedo = true
	}
	if f.Accepted {
		h.clearLostWork(in)
		in.Unchecked = ""
	}
}

func (h *History) keep(in *Instance, k *Kept) {
	in.Key = k.Key
	in.StartSeq = h.Seq
	in.EndSeq = h.Seq
	in.Ended = in.Done.Ended
	in.Hold = nil
	in.Unreached = false
	in.Done = &Done{Ended: in.Ended, Key: k.Key, Seq: h.Seq}
}

func (h *History) recoverCall(in *Instance, c *Called) {
	in.UnusedReply().Called = c
	in.Unchecked = ""
	h.Finished[in.Lineage]++
}

func (h *History) beginCall(in *Instance, c *Calling) {
	in.Tries++
	in.Hold = nil
	in.Calls = append(in.Calls, &Call{Calling: *c, Key: in.Key, Seq: h.Seq, StartedAt: h.At})
	h.charge(c, run.Spend{Calls: 1})
}

func (h *History) endCall(in *Instance, c *Called) {
	call := in.OpenCall()
	call.Called = c
	call.EndedAt = h.At
	h.charge(&call.Calling, c.Spend.Plus(run.Spend{Calls: -1})) // the reservation comes back
	if !c.Interrupted {
		h.Finished[in.Lineage]++
	}
	if !c.Lost {
		in.Unchecked = ""
	} else if in.Unchecked == "" && kind.Of(in.Kind).Authors() {
		in.Unchecked = in.Before
		if n := len(in.Calls); n > 1 && in.Calls[n-2].Seq > in.StartSeq {
			in.Unchecked = cmp.Or(in.Calls[n-2].Called.Tree, in.Before)
		}
	}
}

func (h *History) charge(c *Calling, s run.Spend) {
	h.Spent[""] = h.Spent[""].Plus(s)
	for _, budget := range c.Budgets {
		h.Spent[budget] = h.Spent[budget].Plus(s)
	}
}

func (h *History) end(in *Instance, e *Ended) {
	if e.Kind != "" {
		in.Kind = e.Kind
		in.Name = e.Name
		in.StartSeq = 0
		in.StartedAt = h.At
	}
	in.Ended = e
	in.Diffed = nil
	in.Answer = nil
	h.dropUsedSteers(in)
	in.EndSeq = h.Seq
	in.EndedAt = h.At
	in.Hold = nil
	in.Unreached = false
	in.Unchecked = ""
	if e.Exit != nil && !e.Accepted {
		h.Finished[in.Lineage]++
	}
	if (e.Exit != nil || e.Applied != nil) && e.State != Failed {
		in.Done = &Done{Ended: e, Key: in.Key, Seq: h.Seq}
	}
	h.clearLostWork(in)
	if len(e.Lost) > 0 && e.Failure != nil && e.Failure.Reason == run.UserWorkLost { // not a container of that stage
		in.LostWork = e
		in.Unchecked = e.Before
	}
	if e.Failure != nil && e.Failure.Reason == run.UndeclaredWrite {
		in.Unchecked = e.Before // another try must not pass over the undeclared files
	}
}
