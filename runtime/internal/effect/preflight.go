package effect

import "dzplan/runtime/backend"

// Preflight asks for the faults that calls would meet, as far as they can be found for free.
type Preflight struct {
	Uses []Use `json:"uses"`
}

// A Use is a backend with the access that a stage would give it.
type Use struct {
	Backend string         `json:"backend"`
	Access  backend.Access `json:"access"`
}

// PreflightResult is the result of a Preflight.
type PreflightResult struct {
	Faults []*backend.Fault `json:"faults,omitempty"` // one for each use; nil where none was found
}

// Trees implements Effect.
func (*Preflight) Trees() []Tree { return nil }

// Trees implements Result.
func (PreflightResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*Preflight) ReplaceText(func(string) string) {}

func (*Preflight) key() string                          { return "preflight" }
func (*Preflight) newResult() Result                    { return &PreflightResult{} }
func (*Preflight) yields(PreflightResult)               {}
func (p *Preflight) dispatch(h Handler) (Result, error) { return boxed(h.Preflight(p)) }
