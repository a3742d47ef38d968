package run

import (
	"encoding/json"
	"fmt"
	"time"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// Status is the state of a run.
type Status string

// The statuses. Any run that is not Completed or Running can be resumed.
const (
	Running     Status = "running"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Paused      Status = "paused"
	Interrupted Status = "interrupted"
)

// A Result says how one invocation of a run, a start or a resume, ended.
type Result struct {
	ID      string                     `json:"id"`
	Status  Status                     `json:"status"`
	Failure *Failure                   `json:"failure,omitempty"` // Failed
	Holds   []Hold                     `json:"holds,omitempty"`   // Paused; the first is the one to report
	Stopped string                     `json:"stopped,omitempty"` // the `stop` of the gate that ended it
	Outputs map[string]json.RawMessage `json:"outputs,omitempty"`

	// Models maps a stage's qualified name to the route that answered, or to
	// several joined by commas.
	Models  map[string]string `json:"models,omitempty"`
	Spent   Spend             `json:"spent"`
	Debts   []Debt            `json:"debts,omitempty"`
	Skipped []Skip            `json:"skipped,omitempty"`
	Mocked  bool              `json:"mocked,omitempty"`

	Warnings []Warning `json:"warnings,omitempty"`

	// Evidence is nil if the run ended before it could look at the files.
	Evidence *Evidence `json:"evidence,omitempty"`

	// Accepted are the stages that count as done on a person's word.
	Accepted []ir.Address `json:"accepted,omitempty"`

	// Remedy is set if the run failed, and a resume alone would fail again.
	Remedy *Remedy `json:"remedy,omitempty"`
}

// A Remedy lists changes, any of which may let a failed run go on.
type Remedy struct {
	Verdicts []ir.Address `json:"verdicts,omitempty"` // said no; they can be given again, or waived
	Redo     []ir.Address `json:"redo,omitempty"`     // may give another result
	Accept   []ir.Address `json:"accept,omitempty"`   // can be taken as they are
	Replan   bool         `json:"replan,omitempty"`   // the plan can be changed
	Restore  bool         `json:"restore,omitempty"`  // a person's discarded work can be put back

	Planners []ir.Address `json:"planners,omitempty"` // can write their plans again, which no person can change
}

// A Preview says what a resume would do with the stages that have run before.
type Preview struct {
	Kept  []ir.Address `json:"kept"`
	Again []ir.Address `json:"again"` // if the plan still comes to them

	// NotRepeated have had an effect that a redo does not repeat unless it names them.
	NotRepeated []ir.Address `json:"not_repeated"`
}

// A Failure says what went wrong and where.
type Failure struct {
	Reason Reason     `json:"reason"`
	Stage  ir.Address `json:"stage,omitempty"`
	Detail string     `json:"detail"`
	Range  diag.Range `json:"range,omitzero"`
}

// Failf returns a failure that has no place yet.
func Failf(reason Reason, format string, args ...any) *Failure {
	return &Failure{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string {
	if f.Stage == "" {
		return string(f.Reason) + ": " + f.Detail
	}
	return string(f.Reason) + " at " + string(f.Stage) + ": " + f.Detail
}

// A Hold is one thing that a paused run waits for.
type Hold struct {
	Reason Reason     `json:"reason"`
	Stage  ir.Address `json:"stage"`
	Name   string     `json:"name"`   // the stage's qualified name
	Detail string     `json:"detail"` // for PlanPause, the question

	Answer   *types.Type  `json:"answer,omitempty"`   // PlanPause
	Limit    Limit        `json:"limit,omitempty"`    // BudgetExhausted
	ResetsAt time.Time    `json:"resets_at,omitzero"` // RouteUnavailable, if known
	Redo     []ir.Address `json:"redo,omitempty"`     // StaleEvidence: the verdicts to run again; WouldRepeat: all such stages
	Edits    []string     `json:"edits,omitempty"`    // StaleEvidence: the files that a person changed
	MustRun  bool         `json:"must_run,omitempty"` // WouldRepeat: what it did to the files is gone
	Ref      string       `json:"ref,omitempty"`      // TargetMoved: what is checked out, if the commit could go there

	SameFamily bool `json:"same_family,omitempty"` // RouteUnavailable: an author's family could review, if that were allowed

	Missing []MissingWork `json:"missing,omitempty"` // WorkMissing; Redo is then set if restoring cannot help

	// The rest is for PlanPause.
	Show         []Shown   `json:"show,omitempty"`
	Deadline     time.Time `json:"deadline,omitzero"`       // when its timeout passes
	Default      string    `json:"default,omitempty"`       // the answer that it then takes, as JSON
	TakesComment bool      `json:"takes_comment,omitempty"` // the plan reads its comment
	Answered     bool      `json:"answered,omitempty"`      // in a View: a message has answered it, and the run has yet to use that
	IsComment    bool      `json:"-"`                       // this asks for the comment on the answer just given
}

// Shown is a text that a pause displays with its question.
type Shown struct {
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`
}

// MissingWork is one file, commit or worktree that a stage made and the project no longer has.
type MissingWork struct {
	Stage    ir.Address `json:"stage"`
	Path     string     `json:"path,omitempty"`
	Commit   string     `json:"commit,omitempty"`
	Branch   string     `json:"branch,omitempty"`   // with Commit
	Worktree ir.Address `json:"worktree,omitempty"` // the workspace in which the stage ran
}

func (w MissingWork) String() string {
	switch {
	case w.Branch != "":
		return "the branch " + w.Branch
	case w.Commit != "":
		return fmt.Sprintf("the commit %.12s", w.Commit)
	case w.Worktree != "":
		return fmt.Sprintf("what %s wrote in the worktree of %s", w.Stage, w.Worktree)
	}
	return w.Path
}

// Limit is one of the four things that a budget caps.
type Limit string

// The limits.
const (
	LimitCalls  Limit = "calls"
	LimitUSD    Limit = "usd"
	LimitTokens Limit = "tokens"
	LimitTime   Limit = "time"
)

// Spend is what calls have consumed.
type Spend struct {
	Calls  int   `json:"calls,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`

	// Cash, split by how well it is known.
	Reported  float64 `json:"reported,omitempty"`
	Estimated float64 `json:"estimated,omitempty"` // from a backend's price
	Unpriced  int     `json:"unpriced,omitempty"`  // paid calls of unknown cost

	// Subscription is the list price of usage that cost no cash.
	Subscription float64 `json:"subscription,omitempty"`
}

// Cash returns the cash known to be spent, and whether that is all of it.
func (s Spend) Cash() (usd float64, complete bool) {
	return s.Reported + s.Estimated, s.Unpriced == 0
}

// Plus returns the sum of two spends.
func (s Spend) Plus(t Spend) Spend {
	return Spend{
		Calls:        s.Calls + t.Calls,
		Tokens:       s.Tokens + t.Tokens,
		Reported:     s.Reported + t.Reported,
		Estimated:    s.Estimated + t.Estimated,
		Unpriced:     s.Unpriced + t.Unpriced,
		Subscription: s.Subscription + t.Subscription,
	}
}

// A Debt is a review by a family that wrote part of what it reviewed.
type Debt struct {
	Stage    ir.Address `json:"stage"`
	Authors  []string   `json:"authors"`  // families
	Reviewer string     `json:"reviewer"` // family
	Grade    string     `json:"grade"`
}

// A Skip is a stage that did not run, and why.
type Skip struct {
	Stage ir.Address `json:"stage"`
	Why   string     `json:"why"`
}
