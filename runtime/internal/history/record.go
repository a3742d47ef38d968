// Package history is what a run remembers. The engine records facts; a host
// stores them, a record at a time; and [History] is the state that they add up to.
//
// Facts are about stage instances, by address. They say what happened, not how
// the engine got there, so a later engine or a changed plan can take a run up
// from them. Their JSON is a stored format: add to it, and never change it.
package history

import (
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/policy"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// Version is the version of the stored form.
const Version = 1

// A Record holds the facts of one step of the engine. It is stored whole or
// not at all, and before any order of that step is carried out.
type Record struct {
	At      time.Time     `json:"at"`
	Elapsed time.Duration `json:"elapsed"` // the run's working time so far
	Facts   []Fact        `json:"facts"`
}

// A Fact is one thing that happened. Exactly one field besides Stage is set.
type Fact struct {
	Stage ir.Address `json:"stage,omitempty"`

	Opened  *Opened   `json:"opened,omitempty"`
	Resumed *Resumed  `json:"resumed,omitempty"`
	Closed  *Closed   `json:"closed,omitempty"`
	Cooling *Cooling  `json:"cooling,omitempty"`
	Started *Started  `json:"started,omitempty"`
	Calling *Calling  `json:"calling,omitempty"`
	Called  *Called   `json:"called,omitempty"`
	Held    *run.Hold `json:"held,omitempty"`
	Forked  *Forked   `json:"forked,omitempty"`
	Ended   *Ended    `json:"ended,omitempty"`
	Forgot  *Forgot   `json:"forgot,omitempty"`
	Removed *Removed  `json:"removed,omitempty"`

	Warned *run.Warning `json:"warned,omitempty"`
	Diffed *Diffed      `json:"diffed,omitempty"`

	Received *Received `json:"received,omitempty"`
	Steered  *Steered  `json:"steered,omitempty"`

	// Target is the ref on which the run commits from now on.
	Target string `json:"target,omitempty"`

	Missing  *Missing  `json:"missing,omitempty"`
	Restored *Restored `json:"restored,omitempty"`

	// What package provenance works from. Runs of the first release have none.
	Observed  *Observed           `json:"observed,omitempty"`
	Measured  *Measured           `json:"measured,omitempty"`
	Compared  []effect.Comparison `json:"compared,omitempty"`
	Resolved  *Resolved           `json:"resolved,omitempty"`
	Given     *policy.Authors     `json:"given,omitempty"`   // of what a command or apply was given
	Trusted   []effect.FileChange `json:"trusted,omitempty"` // backends' programs that a person accepted
	Untrusted *Untrusted          `json:"untrusted,omitempty"`

	Replied   *Replied  `json:"replied,omitempty"`
	Recovered *Called   `json:"recovered,omitempty"` // replaces the end of a lost call that had Replied
	Accepted  *Accepted `json:"accepted,omitempty"`
	Kept      *Kept     `json:"kept,omitempty"`
	Edits     []Edit    `json:"edits,omitempty"`
}

// Opened is a run's first fact.
type Opened struct {
	Version  int          `json:"version"`
	Plan     string       `json:"plan"`   // its name
	Digest   string       `json:"digest"` // of the pinned program
	Settings run.Settings `json:"settings"`
	Base     effect.Tree  `json:"base,omitempty"`   // the project before the run
	Commit   string       `json:"commit,omitempty"` // that was checked out
	Salt     string       `json:"salt,omitempty"`   // see effect.SecretRef

	Inherited Inherited `json:"inherited,omitzero"`
}

// Inherited is what earlier runs left in the project's uncommitted files.
type Inherited struct {
	// Work is what they changed and no review passed. It is part of this run's change.
	Work []InheritedFile `json:"work,omitempty"`

	// Without is the run's Base with each file of Work as it is committed. It is
	// empty if Work is.
	Without effect.Tree `json:"without,omitempty"`

	// Artifacts are the files that their checks created, and that are unchanged since.
	Artifacts []effect.FileChange `json:"artifacts,omitempty"`
}

// An InheritedFile is one file of an earlier run's unreviewed work.
type InheritedFile struct {
	Path    effect.FileName `json:"path"`
	Run     string          `json:"run"` // the latest that changed it
	Authors policy.Authors  `json:"authors,omitzero"`
	Edited  bool            `json:"edited,omitempty"` // it also holds a person's uncommitted edit
}

// Resumed begins every later invocation.
type Resumed struct {
	Digest  string      `json:"digest"` // differs from the last after --replan
	Changes run.Changes `json:"changes,omitzero"`
}

// Closed ends an invocation.
type Closed struct {
	Result run.Result `json:"result"`

	// FailedStages are the instances whose failure became the run's. They, unlike
	// failures that the plan tolerated, start afresh on resume.
	FailedStages []ir.Address `json:"culprits,omitempty"`

	// CleanupOwed says that the run was killed or interrupted, and a `finally` may still have to run.
	CleanupOwed bool `json:"cleanup_owed,omitempty"`
}

// WorkMissing reports whether the invocation paused for missing work, and so ran nothing.
func (c *Closed) WorkMissing() bool {
	return c != nil && len(c.Result.Holds) > 0 && c.Result.Holds[0].Reason == run.WorkMissing
}

// Missing is work of the run that a resume did not find in the project.
type Missing struct {
	Work     []MissingWork `json:"work"`
	Accepted bool          `json:"accepted,omitempty"` // the run goes on without it
}

// MissingWork is a [run.MissingWork] whose path may be any bytes.
type MissingWork struct {
	Stage    ir.Address      `json:"stage"`
	Path     effect.FileName `json:"path,omitempty"`
	Commit   string          `json:"commit,omitempty"`
	Branch   string          `json:"branch,omitempty"`
	Worktree ir.Address      `json:"worktree,omitempty"`
}

// Public returns the work as a result names it.
func (w MissingWork) Public() run.MissingWork {
	return run.MissingWork{Stage: w.Stage, Path: string(w.Path), Commit: w.Commit, Branch: w.Branch, Worktree: w.Worktree}
}

// Restored says that missing work was put back, as far as it could be.
type Restored struct {
	Commits []effect.RestoredCommit `json:"commits,omitempty"`

	// UserFiles have a person's work again, which the fact's stage had discarded.
	UserFiles []effect.FileName `json:"user_files,omitempty"`
}

// Cooling says that a backend refuses work, or with Fault.OneModel that one of
// its models does.
type Cooling struct {
	Backend string        `json:"backend"`
	Model   string        `json:"model,omitempty"`
	Fault   backend.Fault `json:"fault"`
}

// Started says that an instance began, or began again.
type Started struct {
	Kind      stdlib.Kind `json:"kind"`
	Name      string      `json:"name"` // qualified
	Workspace ir.Address  `json:"workspace,omitempty"`

	// Lineage is the address without its rounds, and is left out if that is the
	// address. All rounds of a stage share it.
	Lineage ir.Address `json:"lineage,omitempty"`

	// Key is a digest of what the stage was asked to do. A result is reused
	// only for the same key.
	Key string `json:"key,omitempty"`

	Generated bool `json:"generated,omitempty"` // it is a stage of a generated plan

	Writes    []string    `json:"writes,omitempty"`
	Before    effect.Tree `json:"before,omitempty"`     // if the tree was observed for it
	BeforeSeq Seq         `json:"before_seq,omitempty"` // the last fact before that
	Total     int         `json:"total,omitempty"`      // a fanout's items, a loop's most rounds

	Undoes []ir.Address `json:"undoes,omitempty"` // of a `finally`
}

// Calling reserves a call.
type Calling struct {
	Route   ir.Route     `json:"route"`
	Metered bool         `json:"metered,omitempty"`
	Budgets []ir.Address `json:"budgets,omitempty"` // the containers that it is also charged to
}

// Replied is the reply to the instance's open call. It is recorded before the
// files are looked at, which can take long or fill the disk.
type Replied struct {
	Reply   backend.Reply     `json:"reply"`
	Hidden  []effect.FileName `json:"hidden,omitempty"`
	Before  effect.Tree       `json:"before,omitempty"`
	Since   Seq               `json:"since,omitempty"`   // as in Measured
	Subject string            `json:"subject,omitempty"` // a digest of what a review was shown

	Conversation string `json:"conversation,omitempty"`
}

// Accepted says that a person takes the instance as done, although it failed or said no.
type Accepted struct{}

// Kept gives an instance its earlier result again, in place of repeating its effect.
type Kept struct {
	Key string `json:"key"` // as in Started
}

// An Edit is a person's change to a file of the project, for which they need no new verdict.
type Edit struct {
	Path    effect.FileName `json:"path"`
	Content effect.Content  `json:"content,omitempty"`
	Named   bool            `json:"named,omitempty"` // by the person; otherwise it is a file of the adopted plan
}

// Called closes the instance's open call.
type Called struct {
	Spend    run.Spend         `json:"spend,omitzero"`  // Calls is 0 if it was refused before any work
	Input    int64             `json:"input,omitempty"` // of Spend's tokens, those that were read
	Model    string            `json:"model,omitempty"` // as observed
	Families []string          `json:"families"`        // what the call counts as
	Fault    *backend.Fault    `json:"fault,omitempty"`
	Wrote    []effect.FileName `json:"wrote,omitempty"`
	Tree     effect.Tree       `json:"tree,omitempty"` // afterwards

	Conversation string `json:"conversation,omitempty"` // see effect.CallResult

	Interrupted bool `json:"interrupted,omitempty"`
	Lost        bool `json:"lost,omitempty"` // and nobody saw what it wrote
}

// Forked says that a workspace's worktree was made.
type Forked struct {
	Base effect.Tree `json:"base,omitempty"` // what its patch is measured from; empty if it was restored
	Tree effect.Tree `json:"tree,omitempty"`
	From []Patch     `json:"from,omitempty"`
	Key  string      `json:"key,omitempty"`  // as in Started
	Head *string     `json:"head,omitempty"` // the checkout's commit, for an exclusive workspace
	effect.Overlap
}

// Observed is a snapshot of a workspace, taken between stages' own.
type Observed struct {
	Workspace ir.Address  `json:"workspace,omitempty"`
	Tree      effect.Tree `json:"tree"`
}

// Measured is what changed during the instance's latest call, command or apply.
type Measured struct {
	effect.TreeChange
	Since Seq `json:"since,omitempty"` // when Before was taken, if that was before it began
}

// Untrusted is the changed program of a backend for which the instance is about to be held.
type Untrusted struct {
	Path    effect.FileName `json:"path"`
	Writers []ir.Address    `json:"writers,omitempty"`
}

// Resolved fixes the trees of git revisions for the rest of the run.
type Resolved struct {
	Revisions []effect.Revision `json:"revisions"`
	AtStart   bool              `json:"at_start,omitempty"` // no stage could have moved them yet
}

// Diffed is the change of an instance that has ended. It is recorded only if the plan reads it.
type Diffed struct {
	effect.Stream
	Authors policy.Authors `json:"authors,omitzero"`
}

// Removed says that a workspace's worktree is gone.
type Removed struct{}

// Forgot withdraws an instance's result, so that it runs again. What it spent
// and wrote is remembered.
type Forgot struct {
	Redo      bool `json:"redo,omitempty"`      // all that depends on it runs again too
	Inside    bool `json:"inside,omitempty"`    // the redo named only a container around it
	Accepted  bool `json:"accepted,omitempty"`  // a person has accepted its undeclared files
	Unreached bool `json:"unreached,omitempty"` // the run completed without coming to it again

	// Undone is set if a `finally` has reversed it. What followed it then is kept if that
	// started after the fact KeepsFrom, which is 0 if nothing followed.
	Undone    bool `json:"undone,omitempty"`
	KeepsFrom Seq  `json:"keeps_from,omitempty"`
}

// State is how an instance ended.
type State string

// The ways to end.
const (
	OK      State = "ok"
	No      State = "no" // a red check, a rejected review, a declined pause
	Failed  State = "failed"
	Skipped State = "skipped"
)

// Ended is an instance's result. An instance that is skipped or fails early
// ends without having started.
type Ended struct {
	State   State        `json:"state"`
	Kind    stdlib.Kind  `json:"kind,omitempty"` // these two only if it never started
	Name    string       `json:"name,omitempty"`
	Why     string       `json:"why,omitempty"` // Skipped
	Failure *run.Failure `json:"failure,omitempty"`

	// By is the container, this one or an enclosing one, whose budget or timeout
	// caused the failure.
	By ir.Address `json:"by,omitempty"`

	Text   string            `json:"text,omitempty"`   // a reply, or a pause's answer as JSON
	Route  string            `json:"route,omitempty"`  // that answered
	Family string            `json:"family,omitempty"` // likewise
	Files  []effect.FileName `json:"files,omitempty"`  // changed, or matched by a barrier
	Added  []effect.FileName `json:"added,omitempty"`  // new files left by a check, in a run with no Measured
	Covers []string          `json:"covers,omitempty"` // a check's
	Before effect.Tree       `json:"before,omitempty"`
	Tree   effect.Tree       `json:"tree,omitempty"` // afterwards

	// Lost are the changes by which it discarded a person's uncommitted work.
	// AlsoLost are those by which it discarded the work of runs at the same time.
	Lost     []effect.FileChange `json:"lost,omitempty"`
	AlsoLost []effect.FileChange `json:"also_lost,omitempty"`

	// IfAccepted is the state that --accept turns this failure into.
	IfAccepted State `json:"if_accepted,omitempty"`

	Conversation string `json:"conversation,omitempty"` // from which its session goes on

	Comment    string `json:"comment,omitempty"`     // on a pause's answer
	AnsweredBy string `json:"answered_by,omitempty"` // a person
	TimedOut   bool   `json:"timed_out,omitempty"`   // a pause took its default, which is nobody's approval

	Undeclared []effect.FileName `json:"undeclared,omitempty"` // the files for which it failed
	Accepted   bool              `json:"accepted,omitempty"`   // it has this state on a person's word
	Waiver     *Waiver           `json:"waiver,omitempty"`     // with Accepted, for a verdict that did not pass

	Generated *ir.Generated `json:"generated,omitempty"` // a planner's admitted plan

	Review  *Review         `json:"review,omitempty"`
	Exit    *effect.Exit    `json:"exit,omitempty"`
	Patch   *Patch          `json:"patch,omitempty"`
	Applied *Applied        `json:"applied,omitempty"`
	Lessons []effect.Lesson `json:"lessons,omitempty"`
	Count   int             `json:"count,omitempty"` // lessons stored, rounds run, items succeeded

	HeldBack []string `json:"held_back,omitempty"` // the keys of the items that needed one that failed
}

// A Waiver says for which files a person has done without a verdict.
type Waiver struct {
	Workspace ir.Address  `json:"workspace,omitempty"`
	Tree      effect.Tree `json:"tree,omitempty"`
	Covers    []string    `json:"covers"`
}

// Review is what a review looked at. The verdict is the JSON in Ended.Text.
type Review struct {
	Grade   string      `json:"grade"`
	From    effect.Tree `json:"from,omitempty"` // the diff runs from here to Ended.Tree
	Since   string      `json:"since,omitempty"`
	Covers  []string    `json:"covers"`
	Authors []string    `json:"authors,omitempty"` // families
	Debt    bool        `json:"debt,omitempty"`
	Asked   *Asked      `json:"asked,omitempty"` // with Debt

	MaybeOwnWork bool `json:"maybe_own_work,omitempty"` // the reviewer is a possible author

	// Shown is nil only in runs of the first release.
	Shown  []Diff            `json:"shown,omitzero"`
	Hidden []effect.FileName `json:"hidden,omitempty"` // those of Shown that it could not read
}

// A Diff is one difference between trees that a reviewer was given.
type Diff struct {
	From      effect.Tree       `json:"from"`
	To        effect.Tree       `json:"to"`
	Files     []effect.FileName `json:"files,omitempty"`
	Workspace ir.Address        `json:"workspace,omitempty"` // if it is that one's patch

	// Whole means that From is older than the run, so the diff also covers what the base already had.
	Whole bool `json:"whole,omitempty"`
}

// Asked keeps the rest of what a same-family review was asked, so that another
// family can be asked the same.
type Asked struct {
	Prompt   string              `json:"prompt,omitempty"`
	MinGrade string              `json:"min_grade"`
	Texts    []effect.Attachment `json:"texts,omitempty"`
}

// A Patch is a workspace's change and what is known about it.
type Patch struct {
	effect.Patch
	Authors []string `json:"authors,omitempty"` // families
}

// The modes in which an apply makes a commit.
const (
	ModeCommit = "commit"
	ModeBranch = "branch" // which leaves the files alone
)

// Applied is what an apply landed. With Ended.Before and Ended.Tree it is all
// that a revert needs.
type Applied struct {
	Patches []Patch `json:"patches"`
	Mode    string  `json:"mode"`
	Commit  string  `json:"commit,omitempty"`
	Branch  string  `json:"branch,omitempty"`
	Base    string  `json:"base,omitempty"` // the commit from which a named branch began
}

// Discarded returns every change by which the stage discarded uncommitted work along with a person's.
func (e *Ended) Discarded() []effect.FileChange { return slices.Concat(e.Lost, e.AlsoLost) }
