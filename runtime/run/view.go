package run

import (
	"iter"
	"time"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
	"dzplan/stdlib"
)

// A View is a run at one moment, on any host. It does not change
// as the run goes on. Its texts come from plans and models: escape them.
type View struct {
	ID     string `json:"id"`
	Plan   string `json:"plan"` // its name
	Digest string `json:"digest"`
	Origin Origin `json:"origin,omitzero"`
	Status Status `json:"status"` // a run that was killed is Interrupted

	StartedAt time.Time     `json:"started_at"`
	UpdatedAt time.Time     `json:"updated_at"`
	Elapsed   time.Duration `json:"elapsed"` // working time, up to UpdatedAt

	Settings Settings `json:"settings"`
	Budget   Budget   `json:"budget,omitzero"`
	Spent    Spend    `json:"spent"`
	Holds    []Hold   `json:"holds,omitempty"`
	Result   *Result  `json:"result,omitempty"` // nil while it runs, or if it was killed
	Stages   []*Stage `json:"stages"`

	// These two are as of the latest record, even if the run was killed.
	Evidence *Evidence `json:"evidence,omitempty"`
	Debts    []Debt    `json:"debts,omitempty"`

	Warnings []Warning `json:"warnings,omitempty"`
	Messages []Message `json:"messages,omitempty"` // that it has received

	Program *ir.Program `json:"-"` // as pinned
}

// A Budget is the caps on a whole run, extensions included. Nil is no cap.
type Budget struct {
	Calls  *int           `json:"calls,omitempty"`
	USD    *float64       `json:"usd,omitempty"`
	Tokens *int64         `json:"tokens,omitempty"`
	Time   *time.Duration `json:"time,omitempty"`
}

// State is the state of a stage.
type State string

// The states. The last five are final.
const (
	StagePending     State = "pending"
	StageRunning     State = "running"
	StageWaiting     State = "waiting" // on a hold, its own or one inside it
	StageInterrupted State = "interrupted"
	StageOK          State = "ok"
	StageNo          State = "no" // a red check, a rejected review, a declined pause
	StageFailed      State = "failed"
	StageSkipped     State = "skipped"
	StageWaived      State = "waived" // a check or review that did not pass, and that a person accepted
)

// Final reports whether a stage in this state has ended.
func (s State) Final() bool {
	return s == StageOK || s == StageNo || s == StageFailed || s == StageSkipped || s == StageWaived
}

// The kinds of the nodes that stand between a loop or fanout and its stages.
const (
	Round stdlib.Kind = "round"
	Item  stdlib.Kind = "item"
)

// A Stage is one instance of a stage, or a round or item of one.
type Stage struct {
	Address     ir.Address  `json:"address"`
	Name        string      `json:"name"` // qualified; for a round or item, its number or key
	Kind        stdlib.Kind `json:"kind"`
	Description string      `json:"description,omitempty"`
	Range       diag.Range  `json:"range,omitzero"`

	State     State     `json:"state"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Hold      *Hold     `json:"hold,omitempty"`
	Failure   *Failure  `json:"failure,omitempty"`
	Why       string    `json:"why,omitempty"`      // it was skipped
	Accepted  bool      `json:"accepted,omitempty"` // it has its state on a person's word

	Model    string    `json:"model,omitempty"` // the route that answered, or is being tried
	Family   string    `json:"family,omitempty"`
	Tries    int       `json:"tries,omitempty"` // calls, or starts of a command; each has a log
	Attempts []Attempt `json:"attempts,omitempty"`
	Spent    Spend     `json:"spent,omitzero"` // with all inside it

	Text    string   `json:"text,omitempty"` // a reply, or a pause's answer as JSON
	Verdict *Verdict `json:"verdict,omitempty"`
	Exit    *Exit    `json:"exit,omitempty"`
	Files   []string `json:"files,omitempty"`   // changed, or matched by a barrier
	Patch   string   `json:"patch,omitempty"`   // the file that holds a workspace's change
	Applied bool     `json:"applied,omitempty"` // that patch has landed, itself or in one that was made from it
	Commit  string   `json:"commit,omitempty"`
	Branch  string   `json:"branch,omitempty"`

	// Generated is the admitted plan, on the agent that wrote it and on the call that runs it.
	Generated *ir.Generated `json:"-"`

	Comment  string `json:"comment,omitempty"`   // on a pause's answer
	By       string `json:"by,omitempty"`        // who answered it
	TimedOut bool   `json:"timed_out,omitempty"` // it took its default

	Total  int      `json:"total,omitempty"`  // a fanout's items, a loop's most rounds
	Count  int      `json:"count,omitempty"`  // once it has ended: rounds run, items succeeded, lessons stored
	Stages []*Stage `json:"stages,omitempty"` // rounds and items appear as they begin
}

// An Attempt is one call of a model.
type Attempt struct {
	Try         int            `json:"try"` // from 1
	Route       string         `json:"route"`
	Model       string         `json:"model,omitempty"` // as the backend reported it
	Families    []string       `json:"families,omitempty"`
	StartedAt   time.Time      `json:"started_at"`
	EndedAt     time.Time      `json:"ended_at,omitzero"`
	Spent       Spend          `json:"spent,omitzero"`
	InputTokens int64          `json:"input_tokens,omitempty"` // of those spent; the rest are output
	Fault       *backend.Fault `json:"fault,omitempty"`
	Interrupted bool           `json:"interrupted,omitempty"`
}

// A Verdict is what a review found.
type Verdict struct {
	Grade    string    `json:"grade"`
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
	Authors  []string  `json:"authors,omitempty"` // the families that wrote its subject
	Debt     bool      `json:"debt,omitempty"`
}

// A Finding is one problem that a review names.
type Finding struct {
	Severity string `json:"severity"`
	Title    string `json:"title"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// Exit is how a command ended.
type Exit struct {
	Code     int    `json:"code"`
	TimedOut bool   `json:"timed_out,omitempty"`
	Log      string `json:"log,omitempty"` // the failures in its output, and the end

	// Withheld names the variables that it probably needed and was not given.
	Withheld []string `json:"withheld,omitempty"`
}

// All yields every stage, round and item, each before those inside it.
func (v *View) All() iter.Seq[*Stage] {
	return func(yield func(*Stage) bool) { walk(v.Stages, yield) }
}

func walk(stages []*Stage, yield func(*Stage) bool) bool {
	for _, s := range stages {
		if !yield(s) || !walk(s.Stages, yield) {
			return false
		}
	}
	return true
}

// Find returns the stages that a name or address means.
func (v *View) Find(pattern ir.Pattern) []*Stage {
	var found []*Stage
	for s := range v.All() {
		if s.Address == ir.Address(pattern) || s.Kind != Round && s.Kind != Item && pattern.Match(s.Address, s.Name) {
			found = append(found, s)
		}
	}
	return found
}
