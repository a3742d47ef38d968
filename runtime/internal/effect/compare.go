package effect

// Compare asks for the differences between pairs of trees. It needs no workspace.
type Compare struct {
	Pairs []TreePair `json:"pairs"`
}

// A TreePair is two trees to compare.
type TreePair struct {
	From Tree `json:"from"`
	To   Tree `json:"to"`
}

// CompareResult is the result of a Compare.
type CompareResult struct {
	Comparisons []Comparison `json:"comparisons,omitempty"` // one for each pair
}

// A Comparison is all that differs between two trees.
type Comparison struct {
	TreePair
	Files []FileChange `json:"files,omitempty"`

	// Unavailable means that the store no longer has one of the trees.
	Unavailable bool `json:"unavailable,omitempty"`
}

// Trees implements Effect.
func (c *Compare) Trees() []Tree {
	var trees []Tree
	for _, pair := range c.Pairs {
		trees = append(trees, pair.From, pair.To)
	}
	return trees
}

// Trees implements Result.
func (CompareResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*Compare) ReplaceText(func(string) string) {}

func (*Compare) key() string                          { return "compare" }
func (*Compare) newResult() Result                    { return &CompareResult{} }
func (*Compare) yields(CompareResult)                 {}
func (c *Compare) dispatch(h Handler) (Result, error) { return boxed(h.Compare(c)) }
