package effect

import (
	"time"

	"dzplan/runtime/backend"
)

// Preflight asks for the faults that calls would meet, as far as they can be found for free.
type Preflight struct {
	Uses []Use `json:"uses"`
}

// A Use is a backend with the access that a stage would give it.
type Use struct {
	Backend string         `json:"backend"`
	Access  backend.Access `json:"access"`
	Model   string         `json:"model,omitempty"` // only for a backend of several vendors, where it chooses the login
}

// PreflightResult is the result of a Preflight.
type PreflightResult struct {
	Faults []*backend.Fault `json:"faults,omitempty"` // one for each use; nil where none was found

	// Limits are the remembered usage limits by backend, from a host that could not give them at the start.
	Limits map[string][]Limit `json:"limits,omitempty"`
}

// A Limit is one of an account's usage limits that is used up, or nearly. It is a stored format.
type Limit struct {
	Quota    string    `json:"quota,omitempty"` // "" if a call was refused
	Used     float64   `json:"used"`            // from 0 to 1
	OneModel bool      `json:"one_model,omitempty"`
	Model    string    `json:"model,omitempty"` // with OneModel
	Until    time.Time `json:"until"`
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
