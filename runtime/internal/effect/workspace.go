package effect

import "slices"

// Fork asks for a new workspace, named Order.Stage, as a copy of
// Order.Workspace with From applied. It replaces any of that name.
//
// With Restore set it instead makes sure that the workspace exists: one that is
// there is left as it is, and one that is gone is made again from that tree, or from
// a later snapshot that the host has.
type Fork struct {
	From    []Patch  `json:"from,omitempty"`
	Carry   []string `json:"carry,omitempty"`
	Restore Tree     `json:"restore,omitempty"`
	Base    Tree     `json:"base,omitempty"` // with Restore, what was first copied

	// Markers has a conflict in a text file written with conflict markers, where it would fail.
	Markers bool `json:"markers,omitempty"`

	// WithHead asks for ForkResult.Head.
	WithHead bool `json:"with_head,omitempty"`

	// InPlace, with Markers, applies From to Order.Workspace itself. It is for a host
	// on which that is already a copy.
	InPlace bool `json:"in_place,omitempty"`
}

// Overlap lists the files in which a Fork with Markers found its patches to meet other changes.
type Overlap struct {
	Merged    []FileName `json:"merged,omitempty"`
	Conflicts []FileName `json:"conflicts,omitempty"` // those of Merged that have markers
}

// ForkResult is the result of a Fork.
type ForkResult struct {
	Before Tree `json:"before,omitempty"` // what was copied
	Tree   Tree `json:"tree,omitempty"`   // the new workspace
	Overlap

	// Head is the commit that Order.Workspace was on, or "" if it had none yet.
	Head *string `json:"head,omitempty"`
}

// Trees implements Effect.
func (f *Fork) Trees() []Tree { return append(treesOfPatches(f.From), f.Restore, f.Base) }

// Trees implements Result.
func (r ForkResult) Trees() []Tree { return []Tree{r.Before, r.Tree} }

// ReplaceText implements Effect.
func (f *Fork) ReplaceText(replace func(string) string) {
	replaceInLists(replace, f.Carry)
	replaceInPatches(replace, f.From)
}

func (*Fork) key() string                          { return "fork" }
func (*Fork) newResult() Result                    { return &ForkResult{} }
func (*Fork) yields(ForkResult)                    {}
func (f *Fork) dispatch(h Handler) (Result, error) { return boxed(h.Fork(f)) }

// Capture asks for the change to Order.Workspace since Base, stored durably.
type Capture struct {
	Base  Tree   `json:"base"`
	Since []Tree `json:"since,omitempty"`

	// Without are left out of the patch and its Tree, unless Base has them.
	Without []FileName `json:"without,omitempty"`

	// Conflicts are the files that were forked with markers, because of the patches From.
	// If there are any, a change that still has markers is refused.
	Conflicts []FileName `json:"conflicts,omitempty"`
	From      []Patch    `json:"from,omitempty"`
}

// CaptureResult is the result of a Capture. The snapshot is of the patch's tree.
type CaptureResult struct {
	SnapshotResult
	Patch *Patch `json:"patch,omitempty"`
}

// Trees implements Effect.
func (c *Capture) Trees() []Tree {
	return slices.Concat([]Tree{c.Base}, c.Since, treesOfPatches(c.From))
}

// ReplaceText implements Effect.
func (*Capture) ReplaceText(func(string) string) {}

func (*Capture) key() string                          { return "capture" }
func (*Capture) newResult() Result                    { return &CaptureResult{} }
func (*Capture) yields(CaptureResult)                 {}
func (c *Capture) dispatch(h Handler) (Result, error) { return boxed(h.Capture(c)) }

// Discard asks to remove Order.Workspace, if it is there.
type Discard struct{}

// DiscardResult is the result of a Discard.
type DiscardResult struct{}

// Trees implements Effect.
func (*Discard) Trees() []Tree { return nil }

// Trees implements Result.
func (DiscardResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*Discard) ReplaceText(func(string) string) {}

func (*Discard) key() string                          { return "discard" }
func (*Discard) newResult() Result                    { return &DiscardResult{} }
func (*Discard) yields(DiscardResult)                 {}
func (d *Discard) dispatch(h Handler) (Result, error) { return boxed(h.Discard(d)) }
