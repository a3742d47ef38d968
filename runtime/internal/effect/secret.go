package effect

import (
	"encoding/json"
	"strings"

	"dzplan/compiler/ir"
)

// SecretRef is what the engine computes with in place of a secret input, so
// that no order, record or history holds the secret. The salt is the run's own,
// which keeps a model from forging a reference. The quote in it shows whether
// the reference has passed through jsonencode.
func SecretRef(salt, input string) string {
	return `[secret "` + input + " " + salt + "]"
}

// A SecretSource is a sensitive command that has run before.
type SecretSource struct {
	Stage     ir.Address `json:"stage"`
	InProject bool       `json:"in_project,omitempty"` // otherwise it runs where the order does
	Command   *Command   `json:"command"`

	Sandbox *ir.Sandbox `json:"sandbox,omitempty"` // its own, whatever confines the order

	// Services are those that the command needs and the order does not have. The host starts them only to run it again.
	Services []UsedService `json:"services,omitempty"`

	// Blocker, if set, is such a service that may not be started, so that the command cannot run again.
	Blocker ir.Address `json:"blocker,omitempty"`
}

// UsesSecret reports whether the command's Env or Stdin refers to a secret.
func (c *Command) UsesSecret(salt, name string) bool {
	revealer := Revealer(salt, map[string]string{name: ""})
	for _, value := range c.Env {
		if revealer.Replace(value) != value {
			return true
		}
	}
	return revealer.Replace(c.Stdin) != c.Stdin
}

// SecretIn returns the secret that a sensitive command has printed. As in a
// shell's $(...), the line breaks at its end are no part of it.
func SecretIn(stdout string) string { return strings.TrimRight(stdout, "\r\n") }

// Revealer returns the replacer that turns references into the secrets, given
// by input name, just before a command starts.
func Revealer(salt string, secrets map[string]string) *strings.Replacer {
	var pairs []string
	for input, secret := range secrets {
		ref := SecretRef(salt, input)
		pairs = append(pairs, ref, secret, insideJSON(ref), insideJSON(secret))
	}
	return strings.NewReplacer(pairs...)
}

func insideJSON(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}
