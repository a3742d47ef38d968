package run

// Attested says what a receipt that was just written holds. Paths are from the top of the repository.
type Attested struct {
	Commit    string
	Files     []string // that the commit has as the run left them
	Differ    []string // that the commit has with other content
	Absent    []string // whose change the commit does not have, and that are left out
	Rejected  []string // of Files, those on which a check or review did not pass
	Signed    bool
	Scripted  bool
	OpenDebts int
}

// A Requirement is a kind of evidence.
type Requirement string

// The requirements.
const (
	RequireReview   Requirement = "review"
	RequireCheck    Requirement = "check"
	RequireApproval Requirement = "approval"
)

// Verify asks whether receipts have evidence for each path that a range of commits changes.
type Verify struct {
	Range   string // BASE..TIP
	Require []Requirement
	Exclude []string // globs, from the top of the repository

	// Signers is a file in ssh-keygen's format of allowed signers. If it is set, only their receipts count.
	Signers string
}

// A Verification is the answer to a [Verify].
type Verification struct {
	Base     string         `json:"base"` // the merge base
	Tip      string         `json:"tip"`
	Files    []VerifiedFile `json:"files"`
	Excluded []string       `json:"excluded,omitempty"` // changed paths that were not looked at
	Receipts int            `json:"receipts"`           // how many could be read, relevant or not
	Warnings []string       `json:"warnings,omitempty"` // about notes or signers that could not be read
}

// A VerifiedFile is one changed path. It has the required evidence if it has no problem.
type VerifiedFile struct {
	Path     string           `json:"path"`              // quoted as in Go if it is not UTF-8 or starts with a quote
	Runs     []string         `json:"runs,omitempty"`    // whose receipts count, and have its content
	Signers  []string         `json:"signers,omitempty"` // of those receipts
	Problems []ReceiptProblem `json:"problems,omitempty"`
}

// A ReceiptProblem says why a path lacks evidence.
type ReceiptProblem struct {
	Reason string `json:"reason"` // such as "no-review"; docs/receipts.md lists them
	Detail string `json:"detail"`
}
