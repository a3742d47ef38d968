package drivers

// Codex prints no event for a command that its sandbox refuses at once. Only the rollout has it.

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// codexToolCalls gathers the tool calls of a turn that the sandbox may have refused.
type codexToolCalls struct {
	pending map[string]string // what each unanswered call runs, by its id
	refused []codexItem
}

type codexToolPayload struct {
	CallID    string          `json:"call_id"`
	Arguments string          `json:"arguments"`
	Input     string          `json:"input"` // of a tool that takes JavaScript
	Output    json.RawMessage `json:"output"`
}

func (c *codexToolCalls) add(p codexToolPayload) {
	if p.Output == nil {
		var arguments struct{ Cmd string }
		decodeEvent([]byte(p.Arguments), &arguments)
		if c.pending == nil {
			c.pending = map[string]string{}
		}
		c.pending[p.CallID] = cmp.Or(arguments.Cmd, p.Input)
		return
	}
	item := codexItem{Type: "command_execution", Command: c.pending[p.CallID], Output: textOf(p.Output)}
	delete(c.pending, p.CallID)
	if codexExitedBadly().MatchString(item.Output) {
		item.Status = "failed"
	}
	if item.Command != "" && codexSandboxNotice(item) != "" {
		c.refused = append(c.refused, item)
	}
}

var codexExitedBadly = lazyRegexp(`Process exited with code [1-9]|"exit_code": ?[1-9]`)

// codexSandboxNotice returns the remedy if a command's output shows that the sandbox refused it, and else "".
func codexSandboxNotice(item codexItem) string {
	failed := item.Status == "failed"
	switch {
	case strings.Contains(item.Output, ": Read-only file system\n"), // a script may go on after it
		failed && strings.Contains(strings.ToLower(item.Output), "read-only file system"):
		return "Codex's sandbox refused a write; a stage with writes can change build caches, " +
			"the workspace except .git, and the sandbox_workspace_write.writable_roots of Codex's config.toml"
	case failed && codexSocketRefused().MatchString(item.Output):
		return "Codex's sandbox refused a socket, as it does even on loopback; " +
			`extra_tools = ["network"] gives the network to a stage with writes, and so does using a service`
	}
	return ""
}

// unreported returns those of a rollout's refused commands that had no event.
func (s *codexStream) unreported(refused []codexItem) []codexItem {
	reported := slices.Clone(s.refusedOutputs)
	return slices.DeleteFunc(slices.Clone(refused), func(item codexItem) bool {
		i := slices.IndexFunc(reported, func(output string) bool { return strings.Contains(item.Output, output) })
		if i >= 0 {
			reported = slices.Delete(reported, i, i+1)
		}
		return i >= 0
	})
}
