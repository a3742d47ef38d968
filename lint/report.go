package lint

import (
	"fmt"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// A Report is the result of Check. Its addresses have the key of each fanout
// item that was checked separately, and no rounds.
type Report struct {
	Diagnostics  diag.List // in source order
	Cost         Cost
	Dispatches   []Dispatch // agents and reviews, each after those it waits for
	Pauses       []Pause
	Breaches     []Breach
	Explanations []Explanation // with Options.Explain, unless the program is Partial
	NeedsGit     bool          // a workspace or apply may run
	ModelError   error         // one of Options.Models names no agent or review, or a route that does not exist
}

// An OverrideError says why one of Options.Models cannot be applied.
type OverrideError struct {
	Stage ir.Pattern
	Err   error
}

func (e *OverrideError) Error() string { return fmt.Sprintf("the model for %s: %v", e.Stage, e.Err) }

func (e *OverrideError) Unwrap() error { return e.Err }

// A Dispatch is a stage that calls a model.
type Dispatch struct {
	Address   ir.Address
	Name      string // qualified by its calls, such as "impl.code"
	Kind      stdlib.Kind
	Routes    []ir.Route // in order of preference; empty if they are not known yet
	Automatic bool       // it names no model, so the run chooses among Routes
	Debt      bool       // it is a review, or a generated plan may have one, that may fall back on an author's family
	Never     bool       // with these inputs it cannot run
	Optional  bool       // it may be skipped
	Tolerated bool       // it is in a fanout whose join can be met without it
	Range     diag.Range
}

// A Pause is a stage that asks a person.
type Pause struct {
	Address ir.Address
	Name    string // qualified by its calls
	Answer  *types.Type
	Range   diag.Range
}

// A Breach is a broken invariant and the stages that break it, in order.
type Breach struct {
	Invariant string
	Path      []ir.Address
}

// Cost is what a run can spend.
type Cost struct {
	Spend
	Stages []StageCost `json:"stages"` // agents and reviews
	Budget Budget      `json:"budget"`
}

// Spend holds the best and worst case. A nil bound is one that does not exist.
type Spend struct {
	Calls struct {
		Min int64  `json:"min"` // of a run that completes
		Max *int64 `json:"max"`
	} `json:"calls"`
	Seconds Bound `json:"seconds"`
	USD     Bound `json:"usd"`
}

// A Bound is a worst case, or nil if there is none.
type Bound struct {
	Max *float64 `json:"max"`
}

// A StageCost is what all instances of one stage can spend together.
type StageCost struct {
	Name      string      `json:"name"` // qualified by its calls
	Kind      stdlib.Kind `json:"kind"`
	Routes    []string    `json:"routes"`
	Instances *int64      `json:"instances"` // in the worst case
	Spend
}

// Budget holds the plan's caps. A nil field is no cap.
type Budget struct {
	Calls   *float64 `json:"calls"`
	USD     *float64 `json:"usd"`
	Tokens  *float64 `json:"tokens"`
	Seconds *float64 `json:"seconds"`
}
