// Package run has the types that every host shares: what a run is asked to
// do, and how it ended.
package run

import (
	"encoding/json"
	"time"

	"dzplan/compiler/ir"
)

// Settings are given when a run starts and apply to all its resumes.
type Settings struct {
	ID      string                     `json:"id"`
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`  // never the secret ones
	Answers []Answer                   `json:"answers,omitempty"` // given in advance, for every instance
	Models  []ir.Override              `json:"models,omitempty"`

	// These replace the plan's own budget.
	Calls *int           `json:"calls,omitempty"`
	USD   *float64       `json:"usd,omitempty"`
	Time  *time.Duration `json:"time,omitempty"`

	StageTimeout    time.Duration `json:"stage_timeout,omitempty"` // replaces the default of 60m
	AllowSameFamily bool          `json:"allow_same_family,omitempty"`
	Wait            bool          `json:"wait,omitempty"` // sleep through usage limits
	Mocked          bool          `json:"mocked,omitempty"`
	Brain           string        `json:"brain,omitempty"`
	Sandbox         bool          `json:"sandbox,omitempty"` // confine the stages to which no sandbox block applies
}

// Changes are given when a run is resumed.
type Changes struct {
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`  // for a changed plan
	Answers []Answer                   `json:"answers,omitempty"` // only for pauses that are waiting now
	Advance []Answer                   `json:"advance,omitempty"` // for pauses yet to be reached, as in Settings
	Models  []ir.Override              `json:"models,omitempty"`
	Extra   Extra                      `json:"extra,omitzero"`
	Redo    []ir.Pattern               `json:"redo,omitempty"`
	Accept  []ir.Pattern               `json:"accept,omitempty"`

	// RetryFailed starts the failed items of fanouts afresh, except for what they have landed.
	RetryFailed bool `json:"retry_failed,omitempty"`

	// Edits are files that a person has changed and accepts as they are now, so
	// that no verdict is stale for it. PlanFiles are the same for the sources of a
	// plan that is adopted. Both are relative to the project root, with slashes.
	Edits     []string `json:"edits,omitempty"`
	PlanFiles []string `json:"plan_files,omitempty"`

	// What to do if the project no longer has the run's work. At most one is set.
	Restore    bool `json:"restore,omitempty"`     // put it back, and a person's work that an agent discarded
	AcceptTree bool `json:"accept_tree,omitempty"` // go on without it

	// Once switched on, these stay on.
	AllowSameFamily bool `json:"allow_same_family,omitempty"`
	Wait            bool `json:"wait,omitempty"`
}

// Extra is added to the run's budget, where that has a cap.
type Extra struct {
	Calls  int           `json:"calls,omitempty"`
	USD    float64       `json:"usd,omitempty"`
	Tokens int64         `json:"tokens,omitempty"`
	Time   time.Duration `json:"time,omitempty"`
}

// An Answer answers pauses, in the words that a person would type.
type Answer struct {
	Pause ir.Pattern `json:"pause"`
	Text  string     `json:"text"`

	Comment string `json:"comment,omitempty"`
	By      string `json:"by,omitempty"` // who gives it
}
