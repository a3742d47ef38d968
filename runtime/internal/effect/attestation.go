package effect

import (
	"time"

	"dzplan/internal/debt"
)

// An Attestation is what a run's history says about the files that it changed or reviewed.
// It is the predicate of a receipt, so its JSON is a stored format.
//
// It names stages and not their instances, since an address may hold a fanout's key,
// which may be any text.
type Attestation struct {
	Run      string    `json:"run"`
	Started  time.Time `json:"started"`
	Plan     string    `json:"plan"`
	Digest   string    `json:"digest"`         // of the plan
	Base     string    `json:"base,omitempty"` // the commit that was checked out at the start
	Scripted bool      `json:"scripted,omitempty"`

	Debts []AttestedDebt `json:"debts,omitempty"`

	// Files may have several versions of one path, of which the project's latest comes first. A receipt keeps one.
	Files []AttestedFile `json:"files"`
}

// An AttestedDebt is a review by an author's family.
type AttestedDebt struct {
	Stage    string     `json:"stage"`
	Authors  []string   `json:"authors,omitempty"`
	Reviewer string     `json:"reviewer"`
	State    debt.State `json:"state"`
}

// An AttestedFile is one version of a path, with the evidence for it.
type AttestedFile struct {
	Path    FileName `json:"path"`
	Before  Content  `json:"before,omitempty"` // as the run found it
	Content Content  `json:"content,omitempty"`

	Authors  []string `json:"authors,omitempty"` // families
	ByPerson bool     `json:"by_person,omitempty"`

	Checks    []string       `json:"checks,omitempty"`
	Reviews   []ReviewedDiff `json:"reviews,omitempty"`
	Approvals []Approval     `json:"approvals,omitempty"`

	// A check or review that did not pass on this content cancels the others of its kind, which are left out.
	FailedChecks  []string `json:"failed_checks,omitempty"`
	FailedReviews []string `json:"failed_reviews,omitempty"`

	Waived []string `json:"waived,omitempty"` // the verdicts that a person did without
	Hidden bool     `json:"hidden,omitempty"` // a reviewer could not read it
}

// A ReviewedDiff is a change of one path that a review was shown and passed.
type ReviewedDiff struct {
	Stage  string  `json:"stage"`
	Family string  `json:"family"` // for a settled debt, the one that settled it
	From   Content `json:"from,omitempty"`
	To     Content `json:"to,omitempty"`

	Whole bool       `json:"whole,omitempty"` // From is older than the run
	Debt  debt.State `json:"debt,omitempty"`
}

// An Approval is a yes-or-no pause that was answered yes.
type Approval struct {
	Stage     string `json:"stage"`
	By        string `json:"by,omitempty"`
	InAdvance bool   `json:"in_advance,omitempty"` // the answer was given before the question
}
