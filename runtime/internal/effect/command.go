package effect

import (
	"strings"
	"time"

	"dzplan/runtime/run"
)

// MaxValue is the most bytes in one value that an expression reads.
const MaxValue = 16 << 20

// Command asks for one run of a program. It fails only if the program never
// started. Env and Stdin may hold a [SecretRef].
type Command struct {
	Argv    []string          `json:"argv"`
	Stdin   string            `json:"stdin,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	PassEnv []string          `json:"pass_env,omitempty"`
	Dir     string            `json:"dir,omitempty"`
	Writes  []string          `json:"writes,omitempty"`
	Timeout time.Duration     `json:"timeout"`

	// Watch asks for the TreeChange too.
	Watch bool `json:"watch,omitempty"`

	// WatchRef asks for SwitchedTo.
	WatchRef bool `json:"watch_ref,omitempty"`

	// Secret, if set, is the name of the secret that the command prints. The host
	// keeps that in memory, and neither stores nor returns any output.
	Secret string `json:"secret,omitempty"`

	// Sources print the secrets that Env and Stdin refer to, for a host that lacks them.
	Sources []SecretSource `json:"sources,omitempty"`
}

// CommandResult is the result of a Command.
type CommandResult struct {
	TreeChange
	Exit *Exit `json:"exit,omitempty"` // nil unless the program ran to its end or its timeout

	Warnings []run.Warning `json:"warnings,omitempty"`

	// SwitchedTo is the ref that is checked out afterwards, if that is another than before.
	SwitchedTo string `json:"switched_to,omitempty"`
}

// Exit is how a command ended.
type Exit struct {
	Code       int    `json:"code"` // -1 after a timeout or signal
	TimedOut   bool   `json:"timed_out,omitempty"`
	Stdout     Stream `json:"stdout,omitzero"`
	Stderr     Stream `json:"stderr,omitzero"`
	Log        string `json:"log,omitempty"` // an excerpt of both
	StdoutFile string `json:"stdout_file,omitempty"`

	// Withheld names the variables that a failed command probably needed and was not given.
	Withheld []string `json:"withheld,omitempty"`
}

// AppendLog adds texts to the log, each starting on a new line.
func (e *Exit) AppendLog(texts ...string) {
	for _, text := range texts {
		if e.Log != "" && text != "" && !strings.HasSuffix(e.Log, "\n") {
			e.Log += "\n"
		}
		e.Log += text
	}
}

// A Stream is a command's output, unless that is over MaxValue.
type Stream struct {
	Text     string `json:"text,omitempty"`
	TooLarge bool   `json:"too_large,omitempty"`

	// InvalidLine is the first line in which bytes that are not UTF-8 were replaced, or 0.
	InvalidLine int `json:"invalid_line,omitempty"`

	// Omitted means that the host left Text on disk, since the plan does not read it.
	Omitted bool `json:"-"`
}

// Trees implements Effect.
func (*Command) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (c *Command) ReplaceText(replace func(string) string) {
	c.Stdin = replace(c.Stdin)
	c.Dir = replace(c.Dir)
	replaceInLists(replace, c.Argv, c.Writes)
	for name, value := range c.Env {
		c.Env[name] = replace(value)
	}
	for _, source := range c.Sources {
		source.Command.ReplaceText(replace)
		for i := range source.Services {
			source.Services[i].ReplaceText(replace)
		}
	}
}

func (*Command) key() string                          { return "command" }
func (*Command) newResult() Result                    { return &CommandResult{} }
func (*Command) yields(CommandResult)                 {}
func (c *Command) dispatch(h Handler) (Result, error) { return boxed(h.Command(c)) }
