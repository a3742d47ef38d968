package effect

import (
	"time"
)

// Barrier asks to wait for Files, or for Argv to exit with 0. It fails with
// barrier-timeout.
type Barrier struct {
	Files    []string      `json:"files,omitempty"`
	Argv     []string      `json:"argv,omitempty"`
	Interval time.Duration `json:"interval"`
	Timeout  time.Duration `json:"timeout"`
}

// BarrierResult is the result of a Barrier.
type BarrierResult struct {
	Matches []FileName `json:"changed,omitempty"`
}

// Trees implements Effect.
func (*Barrier) Trees() []Tree { return nil }

// Trees implements Result.
func (BarrierResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (b *Barrier) ReplaceText(replace func(string) string) {
	replaceInLists(replace, b.Files, b.Argv)
}

func (*Barrier) key() string                          { return "barrier" }
func (*Barrier) newResult() Result                    { return &BarrierResult{} }
func (*Barrier) yields(BarrierResult)                 {}
func (b *Barrier) dispatch(h Handler) (Result, error) { return boxed(h.Barrier(b)) }
