package effect

import "time"

// Apply asks to land patches. Asking again after a crash at any point lands them once.
type Apply struct {
	Patches []Patch  `json:"patches"`
	Mode    string   `json:"mode"`
	Message string   `json:"message,omitempty"`
	Protect []string `json:"protect,omitempty"`

	// Branch, if set, names the branch. Extends is what the run has put there before.
	Branch  string     `json:"branch,omitempty"`
	Extends *BranchTip `json:"extends,omitempty"`

	// HookTimeout, if set, asks to run the commit hooks, each for at most that long.
	HookTimeout time.Duration `json:"hook_timeout,omitempty"`

	// Target is set for a commit in a checkout that a person also uses.
	Target *Target `json:"target,omitempty"`

	// Attest, if set, goes in a receipt on the commit.
	Attest *Attestation `json:"attest,omitempty"`
}

// A BranchTip is a run's last commit on a branch, and the commit from which the branch began.
type BranchTip struct {
	Commit string `json:"commit"`
	Base   string `json:"base,omitempty"`
}

// A Target is where a commit belongs.
type Target struct {
	Ref string `json:"ref,omitempty"` // "HEAD" for a detached one, and empty for whatever is checked out

	// Parent, if set, is the only commit on which the new one may be made; "" stands for none.
	Parent *string `json:"parent,omitempty"`
}

// TargetMoved says why a commit cannot be made now.
type TargetMoved struct {
	Detail string `json:"detail"`        // with what a person can do about it
	Ref    string `json:"ref,omitempty"` // what is checked out, if the commit could go there instead
}

func (m *TargetMoved) Error() string { return m.Detail }

// ApplyResult is the result of an Apply.
type ApplyResult struct {
	TreeChange
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`

	Base         string   `json:"base,omitempty"` // of a named branch; see BranchTip
	SkippedHooks []string `json:"skipped_hooks,omitempty"`

	Moved *TargetMoved `json:"moved,omitempty"` // if set, nothing was changed

	// Receipt is the one that was written, for a host whose checkout does not last.
	Receipt string `json:"-"`
}

// Trees implements Effect.
func (a *Apply) Trees() []Tree { return treesOfPatches(a.Patches) }

// ReplaceText implements Effect.
func (a *Apply) ReplaceText(replace func(string) string) {
	a.Message = replace(a.Message)
	replaceInLists(replace, a.Protect)
	replaceInPatches(replace, a.Patches)
}

func (*Apply) key() string                          { return "apply" }
func (*Apply) newResult() Result                    { return &ApplyResult{} }
func (*Apply) yields(ApplyResult)                   {}
func (a *Apply) dispatch(h Handler) (Result, error) { return boxed(h.Apply(a)) }
