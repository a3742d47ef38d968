package effect

import (
	"time"

	"dzplan/compiler/ir"
)

// Verify asks which of a run's work the project no longer has. It changes nothing.
type Verify struct {
	Files     []WrittenFile `json:"files,omitempty"`
	Applies   []Landed      `json:"applies,omitempty"`
	Worktrees []ir.Address  `json:"worktrees,omitempty"`
}

// A WrittenFile is what a run's stages did to one path of the project.
type WrittenFile struct {
	Path  FileName `json:"path"`
	Edits []Edit   `json:"edits"` // oldest first; never empty
}

// Last returns the edit that gave the file its final content.
func (f WrittenFile) Last() Edit { return f.Edits[len(f.Edits)-1] }

// An Edit is one stage's change of a file.
type Edit struct {
	Stage  ir.Address `json:"stage"`
	Before Content    `json:"before,omitempty"`
	After  Content    `json:"after,omitempty"`
}

// Landed is what an apply did to the project.
type Landed struct {
	Stage   ir.Address `json:"stage"`
	Patches []Patch    `json:"patches"`
	Commit  string     `json:"commit,omitempty"`
	Branch  string     `json:"branch,omitempty"`
}

// VerifyResult is the part of a Verify that is missing.
type VerifyResult struct {
	Files     []FileChange `json:"files,omitempty"`   // the change that each lacks
	Commits   []ir.Address `json:"commits,omitempty"` // the applies whose commit or branch is gone
	Worktrees []ir.Address `json:"worktrees,omitempty"`
}

// Trees implements Effect.
func (v *Verify) Trees() []Tree { return treesOfApplies(v.Applies) }

// Trees implements Result.
func (VerifyResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*Verify) ReplaceText(func(string) string) {}

func (*Verify) key() string                          { return "verify" }
func (*Verify) newResult() Result                    { return &VerifyResult{} }
func (*Verify) yields(VerifyResult)                  {}
func (v *Verify) dispatch(h Handler) (Result, error) { return boxed(h.Verify(v)) }

// Restore asks to put back what a Verify found missing. What conflicts with a
// person's edit is left out. It is safe to repeat.
type Restore struct {
	Missing VerifyResult `json:"missing"`
	Applies []Landed     `json:"applies,omitempty"` // as in the Verify

	// UserWork says that the files are a person's, which a stage discarded, and not the run's.
	UserWork bool `json:"user_work,omitempty"`

	// These tell a file that is only older than the run from one that was edited since.
	StartCommit string    `json:"start_commit,omitempty"`
	StartedAt   time.Time `json:"started_at"`
}

// RestoreResult is the result of a Restore.
type RestoreResult struct {
	Commits  []RestoredCommit `json:"commits,omitempty"`
	Problems []string         `json:"problems,omitempty"` // why something was left out
}

// A RestoredCommit is the commit and branch that an apply has now.
type RestoredCommit struct {
	Stage  ir.Address `json:"stage"`
	Commit string     `json:"commit"`
	Branch string     `json:"branch,omitempty"`
}

// Trees implements Effect.
func (r *Restore) Trees() []Tree { return treesOfApplies(r.Applies) }

// Trees implements Result.
func (RestoreResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*Restore) ReplaceText(func(string) string) {}

func (*Restore) key() string                          { return "restore" }
func (*Restore) newResult() Result                    { return &RestoreResult{} }
func (*Restore) yields(RestoreResult)                 {}
func (r *Restore) dispatch(h Handler) (Result, error) { return boxed(h.Restore(r)) }

func treesOfApplies(applies []Landed) []Tree {
	var trees []Tree
	for _, a := range applies {
		trees = append(trees, treesOfPatches(a.Patches)...)
	}
	return trees
}
