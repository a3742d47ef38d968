package effect

// Diff asks for the change to some files between two trees, as text. It needs no workspace.
type Diff struct {
	TreePair
	Files []FileName `json:"files"`
}

// DiffResult is the result of a Diff.
type DiffResult struct {
	Diff Stream `json:"diff,omitzero"`
}

// Selects returns the test of which files are shown.
func (d *Diff) Selects() func(FileName) bool {
	files := make(map[FileName]bool, len(d.Files))
	for _, file := range d.Files {
		files[file] = true
	}
	return func(file FileName) bool { return files[file] }
}

// Trees implements Effect.
func (d *Diff) Trees() []Tree { return []Tree{d.From, d.To} }

// Trees implements Result.
func (DiffResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*Diff) ReplaceText(func(string) string) {}

func (*Diff) key() string                          { return "diff" }
func (*Diff) newResult() Result                    { return &DiffResult{} }
func (*Diff) yields(DiffResult)                    {}
func (d *Diff) dispatch(h Handler) (Result, error) { return boxed(h.Diff(d)) }
