package ir

import (
	"slices"

	"dzplan/lang/diag"
)

// A Notifier is a `notify` block.
type Notifier struct {
	Name    string            `json:"name"`
	On      []string          `json:"on"` // the statuses in which an invocation may end
	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
	PassEnv []string          `json:"pass_env,omitempty"`
	Timeout string            `json:"timeout"` // a duration
	Range   diag.Range        `json:"range,omitzero"`
}

// NotifiersOn returns the notify blocks that report a status.
func (p *Program) NotifiersOn(status string) []*Notifier {
	return slices.DeleteFunc(slices.Clone(p.Notifiers), func(n *Notifier) bool { return !slices.Contains(n.On, status) })
}
