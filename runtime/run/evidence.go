package run

import "dzplan/compiler/ir"

// Evidence says what a run changed, and what stands behind each change.
type Evidence struct {
	Files []ChangedFile `json:"files,omitempty"` // sorted by branch, then path

	// Unheeded are the verdicts whose last answer was no, and that stopped nothing.
	Unheeded []ir.Address `json:"unheeded,omitempty"`

	// MaybeOwnWork are the reviews by a family from whose work the subject may
	// derive, as when a command printed it.
	MaybeOwnWork []ir.Address `json:"maybe_own_work,omitempty"`

	// Dropped is the work that went missing, and that the run went on without.
	Dropped []MissingWork `json:"dropped,omitempty"`
}

// A ChangedFile is one path of a run's change.
type ChangedFile struct {
	Path   string `json:"path"`
	Branch string `json:"branch,omitempty"` // "" for the project's files

	Authors   []string `json:"authors,omitempty"`    // families
	ByCommand bool     `json:"by_command,omitempty"` // a command changed it
	ByPerson  bool     `json:"by_person,omitempty"`  // no stage gave it its present content
	FromRun   string   `json:"from_run,omitempty"`   // the earlier run that left it unreviewed

	// The verdicts that passed on its present content.
	Checks  []ir.Address `json:"checks,omitempty"`
	Reviews []Reviewer   `json:"reviews,omitempty"`

	Waived   []ir.Address `json:"waived,omitempty"`   // the verdicts on it that a person did without
	Accepted bool         `json:"accepted,omitempty"` // a person accepted their own edit of it

	Hidden     bool     `json:"hidden,omitempty"`      // a review covered it, but could not be shown it
	Undeclared bool     `json:"undeclared,omitempty"`  // an agent wrote it outside its `writes`
	JudgesWork bool     `json:"judges_work,omitempty"` // it is an existing test, CI configuration or a plan
	ExemptFrom []string `json:"exempt_from,omitempty"` // the `fresh` invariants none of whose verdicts covers it
}

// A Reviewer is a review that passed, and the family that gave it.
type Reviewer struct {
	Stage  ir.Address `json:"stage"`
	Family string     `json:"family"`
	Debt   bool       `json:"debt,omitempty"`
}
