// Package drivers reaches models: one [backend.Driver] for each protocol.
//
// The three vendors' CLIs work alike. A driver builds the command line for the
// access that the stage has, [runCLI] runs it under a [watchdog], and a
// [stream] folds the events it prints into a reply. What a CLI says counts, not
// how it exits. The conformance suite holds all this against the real programs.
package drivers

import "dzplan/runtime/backend"

// Builtin returns the drivers by protocol.
func Builtin() map[string]backend.Driver {
	return map[string]backend.Driver{
		"claude":  claude{},
		"codex":   codex{},
		"gemini":  gemini{},
		"command": command{},
		"acp":     acpAgent{},
		"openai":  chat{},
	}
}
