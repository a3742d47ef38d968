package effect

// Lock asks to wait until no other stage, of this run or another, holds paths
// of Order.Workspace that conflict with these, and then to hold them for
// Order.Stage. Writes conflict with any other paths, and Reads only with
// Writes. Paths are compared after following symbolic links.
//
// They are held until the next Lock for that stage, or until the invocation
// ends. So a Lock with no paths is an unlock.
type Lock struct {
	Writes []string `json:"writes,omitempty"`
	Shared []string `json:"shared,omitempty"` // entries of Writes that the stages of one run may hold together
	Reads  []string `json:"reads,omitempty"`
}

// LockResult is the result of a Lock.
type LockResult struct{}

// Trees implements Effect.
func (*Lock) Trees() []Tree { return nil }

// Trees implements Result.
func (LockResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (l *Lock) ReplaceText(replace func(string) string) {
	replaceInLists(replace, l.Writes, l.Shared, l.Reads)
}

func (*Lock) key() string                          { return "lock" }
func (*Lock) newResult() Result                    { return &LockResult{} }
func (*Lock) yields(LockResult)                    {}
func (l *Lock) dispatch(h Handler) (Result, error) { return boxed(h.Lock(l)) }
