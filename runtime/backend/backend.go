// Package backend is the contract between a run and a way of reaching models.
// Implement [Driver] to add a protocol.
package backend

import (
	"context"
	"io"
	"time"

	"dzplan/compiler/ir"
	"dzplan/lang/types"
)

// A Driver speaks one protocol. It is called from many goroutines at once.
type Driver interface {
	// Status looks at the machine without calling a model or starting a program.
	Status(Setup) Status

	// Call makes one attempt and leaves retries to the run. When ctx ends it
	// stops all that it started and returns. A Reply's Usage and Model count
	// even if it has a Fault.
	Call(ctx context.Context, req Request) Reply
}

// Setup is a backend as configured on this machine.
type Setup struct {
	Backend *ir.Backend
	Root    string   // the project root
	Environ []string // dzplan's own; a driver passes on only what its backend needs
}

// Status is what is known of a backend before calling it.
type Status struct {
	Installed  bool   `json:"installed"`
	Remedy     string `json:"remedy,omitempty"`     // what to install or set, if it is not installed
	Credential string `json:"credential,omitempty"` // which one it will use, never its value
	Metered    bool   `json:"metered,omitempty"`    // calls cost cash, or may; false for a subscription
	Priced     bool   `json:"priced,omitempty"`     // its calls' cost is reported or can be estimated
}

// Access is what the model may do to the workspace.
type Access int

// The levels of access.
const (
	ReadOnly Access = iota
	Write
	Review   // read-only, and without the repository's hooks, MCP servers or instruction files
	Isolated // as Review, with no access to the tree; Dir is an empty directory
)

// A Request is one call of a model.
type Request struct {
	Setup
	Stage  ir.Address
	Model  string // "" for the backend's own choice
	Effort string

	Prompt string      // to be delivered as text, whatever it looks like to a CLI
	Output *types.Type // of the reply; nil for prose. The driver tells the model.

	Dir    string // the workspace
	Access Access
	Writes []string // globs, with Access Write
	Tools  []string // nil for the driver's default tools; empty for none
	Files  string   // a directory of attachments that the model must be able to read, or ""

	// A driver is given only those of these that its protocol supports.
	System     string      // added to the CLI's own system prompt
	MCP        []MCPServer // whose tools the model may call; the call fails if one does not start
	Skills     []string    // absolute paths of directories, each with a SKILL.md
	ExtraTools []string    // besides the default tools, or those of Tools
	Images     []Image     // to be part of the message, byte for byte
	Env        []string    // NAME=VALUE, for the CLI and the commands that it runs
	MaxTurns   int         // the call ends as TurnLimit after so many requests; 0 is no limit
	Session    Session

	Ports []int // of the stage's services, on localhost; a writer's commands must be able to reach them

	MaxUSD  float64       // for a CLI that has a cap of its own; 0 is none
	Idle    time.Duration // the call ends as Timeout after this long without progress
	Scratch string        // an empty private directory that outlives the call

	Log      io.Writer           // receives the raw stream
	ErrLog   io.Writer           // receives stderr, which could split a secret in Log and so defeat redaction
	Progress func(action string) // receives the model's latest action, for people
}

// An MCPServer is started by its Command, or else reached at its URL.
type MCPServer struct {
	Name    string
	Command []string // it runs in Request.Dir
	URL     string
	Env     []string // NAME=VALUE for Command, besides what every child gets; a value may be a credential
}

// An Image is a file in Request.Files.
type Image struct {
	Path      string // absolute
	MediaType string // such as image/png
}

// A Session says which conversation a call continues, and where to keep it.
//
// A stored conversation is a directory of text files that only its driver
// understands. It never changes, so any number of calls can go on from it, in
// any workspace, with any home directory and on any machine. The run redacts
// the files. They hold all that the driver needs, such as the usage so far.
type Session struct {
	From string // the directory of the conversation to continue; "" starts a new one
	To   string // an empty directory for the conversation as the call leaves it, also after a fault; "" keeps none
}

// A Reply is the result of a call.
type Reply struct {
	Text    string   `json:"text,omitempty"`  // JSON if Output was set; the run validates it
	Model   string   `json:"model,omitempty"` // as the backend reported it, not as requested
	Usage   Usage    `json:"usage,omitzero"`
	Denials []string `json:"denials,omitempty"` // tool uses that were refused
	Fault   *Fault   `json:"fault,omitempty"`

	// Notices are for the person, such as that a setting of the CLI was withheld.
	Notices []string `json:"notices,omitempty"`

	// Quotas are the account's limits, as far as the backend reported them.
	Quotas []Quota `json:"quotas,omitempty"`
}

// A Quota is how much of one of an account's limits has been used.
type Quota struct {
	Name     string    `json:"name"` // such as "five_hour"
	Used     float64   `json:"used"` // from 0 to 1
	ResetsAt time.Time `json:"resets_at,omitzero"`
}

// A Checker is a Driver that can find some faults for free.
type Checker interface {
	// Check returns the fault that any call with this access would meet, such as
	// Login, or nil if it finds none or cannot tell. It calls no model, but may
	// start the backend's program for a moment.
	Check(ctx context.Context, s Setup, access Access) *Fault
}

// Usage is what a call consumed, without the earlier calls of its conversation.
type Usage struct {
	Input  int64    `json:"input,omitempty"` // tokens, cached ones included
	Output int64    `json:"output,omitempty"`
	USD    *float64 `json:"usd,omitempty"` // as the backend reported it
}

// A Fault is why a call gave no reply.
type Fault struct {
	Class      Class         `json:"class"`
	Detail     string        `json:"detail"`
	RetryAfter time.Duration `json:"retry_after,omitempty"` // Transient: the vendor's hint
	ResetsAt   time.Time     `json:"resets_at,omitzero"`    // UsageLimit, if it said
	OneModel   bool          `json:"one_model,omitempty"`   // UsageLimit: the backend's other models are not affected

	// Cause is the error, if any, that kept the driver from making the call. If it
	// is a full disk, the run is interrupted and no attempt is used up.
	Cause error `json:"-"`
}

// Class tells the run what to do about a fault.
type Class string

// The classes of fault.
const (
	NotInstalled Class = "not-installed" // take the next route; not a call
	Login        Class = "login"         // likewise: no credential, or a bad one
	UsageLimit   Class = "usage-limit"   // likewise, until the reset
	Transient    Class = "transient"     // back off and try again
	ContextFull  Class = "context-full"  // go on once in a fresh conversation
	BadOutput    Class = "bad-output"    // the reply was cut short or did not fit; ask again
	Timeout      Class = "timeout"       // take the next route, if there is one
	Rejected     Class = "rejected"      // likewise: asking again cannot help, as with an unknown model
	OverCap      Class = "over-cap"      // the CLI stopped at MaxUSD
	TurnLimit    Class = "turn-limit"    // the call reached MaxTurns; the stage fails
	SessionLost  Class = "session-lost"  // Session.From cannot be continued; call again with the transcript
	Failed       Class = "failed"        // anything else; try again
)
