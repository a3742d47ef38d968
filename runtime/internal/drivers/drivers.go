// Package drivers calls models: it has one [backend.Driver] for each protocol.
//
// The drivers of the agent CLIs work alike. A driver builds the command line for
// the stage's access, [runCLI] runs it under a [watchdog], and a [stream] parses
// the events that it prints into a reply. The events decide the outcome, not the
// exit status. The conformance suite tests all this against the real programs.
package drivers

import "dzplan/runtime/backend"

// Builtin returns the driver of each protocol in the table of package vendors.
func Builtin() map[string]backend.Driver {
	return map[string]backend.Driver{
		"claude":   claude{},
		"codex":    codex{},
		"gemini":   gemini{},
		"opencode": opencode{},
		"copilot":  copilot{},
		"qwen":     qwen{},
		"pi":       pi{},
		"command":  command{},
		"acp":      acpAgent{},
		"openai":   chat{},
	}
}

// A cliDriver is the driver of a protocol that belongs to one vendor's CLI.
type cliDriver interface {
	backend.Driver
	variables() vendorEnv
}
