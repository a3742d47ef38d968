package effect

// Resolve asks for the trees of git revisions, as Order.Workspace sees them now.
// One that names nothing does not fail the order.
type Resolve struct {
	Revisions []string `json:"revisions"`
}

// ResolveResult is the result of a Resolve.
type ResolveResult struct {
	Revisions []Revision `json:"revisions,omitempty"` // one for each that was asked
}

// A Revision has the tree of a git revision, or else why it has none.
type Revision struct {
	Name    string `json:"name"`
	Tree    Tree   `json:"tree,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Trees implements Effect.
func (*Resolve) Trees() []Tree { return nil }

// Trees implements Result.
func (r ResolveResult) Trees() []Tree {
	var trees []Tree
	for _, revision := range r.Revisions {
		trees = append(trees, revision.Tree)
	}
	return trees
}

// ReplaceText implements Effect.
func (*Resolve) ReplaceText(func(string) string) {}

func (*Resolve) key() string                          { return "resolve" }
func (*Resolve) newResult() Result                    { return &ResolveResult{} }
func (*Resolve) yields(ResolveResult)                 {}
func (r *Resolve) dispatch(h Handler) (Result, error) { return boxed(h.Resolve(r)) }
