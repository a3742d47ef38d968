package effect

// Snapshot asks for the workspace's tree, and how it differs from earlier ones.
type Snapshot struct {
	Since []Tree `json:"since,omitempty"`
}

// SnapshotResult is the result of a Snapshot.
type SnapshotResult struct {
	Tree  Tree         `json:"tree,omitempty"`
	Diffs [][]FileName `json:"diffs,omitempty"` // for each of Since, the files that differ from it
}

// Trees implements Effect.
func (s *Snapshot) Trees() []Tree { return s.Since }

// Trees implements Result.
func (r SnapshotResult) Trees() []Tree { return []Tree{r.Tree} }

// ReplaceText implements Effect.
func (*Snapshot) ReplaceText(func(string) string) {}

func (*Snapshot) key() string                          { return "snapshot" }
func (*Snapshot) newResult() Result                    { return &SnapshotResult{} }
func (*Snapshot) yields(SnapshotResult)                {}
func (s *Snapshot) dispatch(h Handler) (Result, error) { return boxed(h.Snapshot(s)) }
