package history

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
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// Seq numbers a run's facts from 1. It is the run's only notion of "before".
type Seq int

// A History is the state that results from a run's records. The zero value is a run not begun.
// Only its methods change it.
type History struct {
	Opened   Opened
	OpenedAt time.Time
	Digest   string       // of the program now pinned
	Settings run.Settings // with every resume's changes
	Extra    run.Extra
	Target   string  // the ref on which the run commits, if that is known
	Closed   *Closed // nil while an invocation is under way, or was killed

	Seq     Seq
	At      time.Time
	Elapsed time.Duration

	Instances map[ir.Address]*Instance
	Order     []*Instance              // as first mentioned
	Spent     map[ir.Address]run.Spend // by budget; "" is the whole run
	Cooling   map[Quota]backend.Fault

	// Finished counts, by lineage, the calls or commands that ran to their end.
	Finished map[ir.Address]int

	// Facts holds every fact, the one numbered Seq at Seq-1.
	Facts []Fact

	Revisions map[string]Revision // that are resolved, by name

	// Answers are those given with the last resume, and with any before it that only paused for missing work.
	Answers []run.Answer

	// Replaced lists, oldest first, the commits and branches that a restore made under another name.
	Replaced []Replacement

	// A host sets these if values hold paths in the run's directory. FormerDirs are
	// where the run was when the first release wrote to it.
	Dir        string
	FormerDirs []string

	// Warnings leaves out those of a workspace that has since been forked afresh.
	Warnings []Warning

	Messages   []*Received
	Steers     []*Steer                // that are not used up
	liveSteers map[string][]ir.Address // by message

	firsts map[ir.Address]map[ir.Address]First // by workspace and lineage
}

// A Replacement is a commit or branch that took the place of another.
type Replacement struct{ Old, New string }

// A Warning is a recorded one, with the workspace in which its stage ran.
type Warning struct {
	run.Warning
	Workspace ir.Address
}

// A Revision is the tree that a git revision stands for in this run.
type Revision struct {
	Tree    effect.Tree
	AtStart bool
}

// FirstStart returns the first start of a stage, in any round, since its workspace was forked.
func (h *History) FirstStart(workspace, lineage ir.Address) (First, bool) {
	first, ok := h.firsts[workspace][lineage]
	return first, ok
}

// An Instance is all that is known of one address.
type Instance struct {
	Address ir.Address
	Started // the latest start; only Kind and Name if there was none

	StartSeq, EndSeq   Seq // StartSeq is 0 if it has not started or was forgotten
	ForkSeq, RedoSeq   Seq
	AcceptSeq          Seq // 0 once it has started again
	StartedAt, EndedAt time.Time
	StartElapsed       time.Duration

	Ended     *Ended
	Diffed    *Diffed     // for that result
	Hold      *run.Hold   // what it waits for
	Answer    *run.Answer // to that, from a message
	Untrusted *Untrusted  // if that is a changed program
	Unreached bool

	// Done is the last result of a command or an apply that had its effect. It
	// lasts until the instance starts again, or a redo names it.
	Done *Done

	Tries  int     // starts of a command or barrier, or calls; never reset
	Calls  []*Call // never reset
	Forked *Forked // a workspace's fork
	Exists bool    // a workspace's worktree is on disk

	// Unchecked is the tree since which an agent's changes have not been cleared.
	Unchecked effect.Tree

	Undone    bool // a `finally` has reversed it since it last started
	KeepsFrom Seq  // see Forgot

	NamedByRedo bool // a redo has named it, and not only a container of it

	// LostWork is its last result, also once forgotten, if that lost a person's work
	// and has not been accepted.
	LostWork *Ended
}

// Done is a result that can be kept.
type Done struct {
	Ended *Ended
	Key   string
	Seq   Seq
}

// A Call is one call of a model.
type Call struct {
	Calling
	Key                string // the instance's, at the time
	Replied            *Replied
	Called             *Called // nil while it is open
	Seq                Seq
	StartedAt, EndedAt time.Time
}

// First is the first start of a stage in any round, if the tree was looked at.
type First struct {
	Seq    Seq
	Before effect.Tree
}

// Begun reports whether the run has a first record.
func (h *History) Begun() bool { return h.Seq > 0 }

// Status returns the status of a run on which no engine is working.
func (h *History) Status() run.Status {
	if h.Closed == nil {
		return run.Interrupted
	}
	return h.Closed.Result.Status
}

// CleanupOwed reports whether the last invocation may have ended before its `finally` stages did.
func (h *History) CleanupOwed() bool { return h.Begun() && (h.Closed == nil || h.Closed.CleanupOwed) }

// Clone returns a history of the same facts, all as of the present time.
func (h *History) Clone() *History {
	clone := &History{At: h.At, Elapsed: h.Elapsed, Dir: h.Dir, FormerDirs: h.FormerDirs}
	for _, f := range h.Facts {
		clone.Apply(f)
	}
	return clone
}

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
	h.Facts = append(h.Facts, f)
	switch {
	case f.Opened != nil:
		h.open(f.Opened)
	case f.Resumed != nil:
		h.resume(f.Resumed)
	case f.Closed != nil:
		h.Closed = f.Closed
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

// LastResult returns the instance's result or, if that was withdrawn, the one that it may yet keep.
func (in *Instance) LastResult() *Ended {
	if in.Ended == nil && in.Done != nil {
		return in.Done.Ended
	}
	return in.Ended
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

// UnusedReply returns the call of the latest start if it was lost after its reply came, or else nil.
func (in *Instance) UnusedReply() *Call {
	if len(in.Calls) == 0 || in.StartSeq == 0 {
		return nil
	}
	call := in.Calls[len(in.Calls)-1]
	if call.Seq < in.StartSeq || call.Replied == nil || call.Called == nil || !call.Called.Lost {
		return nil
	}
	return call
}

func (h *History) recoverCall(in *Instance, c *Called) {
	in.UnusedReply().Called = c
	in.Unchecked = ""
	h.Finished[in.Lineage]++
}

// OpenCall returns the call that was reserved and not settled, or nil.
func (in *Instance) OpenCall() *Call {
	if n := len(in.Calls); n > 0 && in.Calls[n-1].Called == nil {
		return in.Calls[n-1]
	}
	return nil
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

// A Quota is what a refusal closes: a whole backend, or one of its models.
type Quota struct {
	Backend, Model string
	OneModel       bool // since an empty Model is the backend's default one
}

// SortedWarnings returns the warnings by stage, so that their order does not depend on timing.
func (h *History) SortedWarnings() []run.Warning {
	var sorted []run.Warning
	for _, w := range h.Warnings {
		sorted = append(sorted, w.Warning)
	}
	slices.SortStableFunc(sorted, func(a, b run.Warning) int { return cmp.Compare(a.Stage, b.Stage) })
	return sorted
}
