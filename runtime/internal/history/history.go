package history

import (
	"cmp"
	"slices"
	"time"

	"dzplan/compiler/ir"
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

	ClosedSeq Seq // of the latest closing fact

	Seq     Seq
	At      time.Time
	Elapsed time.Duration

	Instances map[ir.Address]*Instance
	Order     []*Instance              // as first mentioned
	Spent     map[ir.Address]run.Spend // by budget; "" is the whole run
	Cooling   map[Quota]backend.Fault

	// Finished counts, by lineage, the calls or commands that ran to their end.
	Finished map[ir.Address]int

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
	facts  []compactFact                       // the one numbered Seq is at Seq-1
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
	for _, f := range h.FactsAfter(0) {
		clone.Apply(f)
	}
	return clone
}

// LastResult returns the instance's result or, if that was withdrawn, the one that it may yet keep.
func (in *Instance) LastResult() *Ended {
	if in.Ended == nil && in.Done != nil {
		return in.Done.Ended
	}
	return in.Ended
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

// OpenCall returns the call that was reserved and not settled, or nil.
func (in *Instance) OpenCall() *Call {
	if n := len(in.Calls); n > 0 && in.Calls[n-1].Called == nil {
		return in.Calls[n-1]
	}
	return nil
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
