// Package flow is the Temporal workflow that drives the engine, and the messages
// that it exchanges with clients and workers.
//
// Temporal's histories store the messages, so their JSON must not change. Temporal
// also replays the workflow from those histories, so any change to the commands
// that the workflow issues must go behind workflow.GetVersion.
package flow

import (
	"encoding/json"
	"fmt"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/gitremote"
)

// Version is the version of [State].
const Version = 1

// The names by which Temporal knows the workflow, its messages and its activities.
const (
	Workflow = "dzplan.run" // State, Request → State

	StateQuery   = "state"   // → State, without its records
	RecordsQuery = "records" // the number to skip → Page
	ResumeUpdate = "resume"  // Request

	MessageUpdate = "message" // run.Message → engine.Ack, for an active run
	NoteUpdate    = "note"    // Note, for a paused one

	Perform = "dzplan.perform" // Job → Report
	Merge   = "dzplan.merge"   // MergeRequest → effect.Tree
	Adopt   = "dzplan.adopt"   // BranchRequest → gitremote.Publication
	Publish = "dzplan.publish" // BranchRequest → a commit
	Steer   = "dzplan.steer"   // effect.Steer → effect.SteerResult
	Ping    = "dzplan.ping"
	Check   = "dzplan.check" // effect.Use → CheckReport
)

const (
	// HeartbeatTimeout is how long a worker may be silent before it counts as lost.
	HeartbeatTimeout = 20 * time.Second

	// MaxInline is the size in bytes from which a payload is stored on the git remote.
	MaxInline = 48 << 10
)

// Queues derives the names of task queues from the one that the user chose. That
// one takes workflow tasks and short git activities.
type Queues string

// Commands is the queue of every job except the calls of real models.
func (q Queues) Commands() string { return string(q) + "/commands" }

// Calls is the queue of a backend's calls. Its name includes the family, so that
// a worker whose backend of that name has another family never takes them.
func (q Queues) Calls(b *ir.Backend) string {
	return fmt.Sprintf("%s/calls/%s/%s", q, b.Name, b.Family)
}

// Presence is polled by every worker that has a backend, however busy it is.
func (q Queues) Presence(b *ir.Backend) string { return q.Calls(b) + "/presence" }

// NoWorkerHint says what to do about a backend that no worker has.
func (q Queues) NoWorkerHint(b *ir.Backend) string {
	return fmt.Sprintf("no worker of task queue %q has a backend %q of family %q; start one where it is installed",
		q, b.Name, b.Family)
}

// State is everything about a run except what is on the git remote.
type State struct {
	Version int              `json:"version"`
	ID      string           `json:"id"`
	Pin     Pin              `json:"pin"`
	Records []history.Record `json:"records,omitempty"`

	Backends map[string]backend.Status `json:"backends,omitempty"` // as last reported by a client

	// Checks means that the run checks backends before it calls them. A run that an earlier
	// release began does not, so that its recorded steps stay the engine's.
	Checks bool `json:"checks,omitempty"`

	Start      gitremote.Start           `json:"start"`
	Workspaces map[ir.Address]*Workspace `json:"spaces"`        // "" is the project
	Tip        string                    `json:"tip,omitempty"` // of the run's branch

	// NotStarted lists the commands that were cancelled before a worker started
	// them. The next invocation runs them again; otherwise the engine would pause,
	// as it does for any interrupted command that is not idempotent.
	NotStarted []ir.Pattern `json:"unbegun,omitempty"`
}

// A Pin is the plan that a run uses.
type Pin struct {
	Program json.RawMessage `json:"program"` // by EncodeProgram, without the backend settings that workers supply
	Digest  string          `json:"digest"`  // of the complete program
	Origin  run.Origin      `json:"origin,omitzero"`
	Files   RunFiles        `json:"kit"`
}

// RunFiles names the files on the remote that a worker needs for every job of a run.
type RunFiles struct {
	Program string `json:"program"`
	Mock    string `json:"mock,omitempty"`
}

// Load returns the program and the history of a run.
func (s *State) Load() (*ir.Program, *history.History, error) {
	if s.Version > Version {
		return nil, nil, fmt.Errorf("the run is in format %d and this dzplan-temporal knows only %d; use a newer one",
			s.Version, Version)
	}
	h := &history.History{}
	for _, r := range s.Records {
		if err := h.Add(r); err != nil {
			return nil, nil, err
		}
	}
	program, confined, err := DecodeProgram(s.Pin.Program)
	if err != nil {
		return nil, nil, err
	}
	program.Digest = s.Pin.Digest
	// An older worker that held the run while it was paused has dropped the setting from the records.
	h.Settings.Sandbox = h.Settings.Sandbox || confined
	return program, h, nil
}

// A Workspace is the workflow's record of one. No worker keeps it between jobs.
type Workspace struct {
	gitremote.Position
	Pending []gitremote.Step `json:"pending,omitempty"` // finished work that is not in Tree yet
	Carry   []string         `json:"carry,omitempty"`

	Base gitremote.Position `json:"base,omitzero"` // what it was forked from; zero for the project
}

// A Request starts an invocation.
type Request struct {
	Paused bool `json:"parked,omitempty"` // wait for an update to bring another request
	Close  bool `json:"close,omitempty"`  // with Paused: end at once, since the execution only stores a message

	Backends map[string]backend.Status `json:"backends,omitempty"` // nil for the same as before

	// For a new run.
	Settings run.Settings `json:"settings,omitzero"`
	Salt     string       `json:"salt,omitempty"`

	// For one that is resumed.
	Changes run.Changes `json:"changes,omitzero"`
	Pin     *Pin        `json:"pin,omitempty"`
	After   int         `json:"after,omitempty"` // the number of records that the sender saw

	Cancel *run.Message `json:"cancel,omitempty"` // the invocation only cleans up
}

// A Page is some of a run's records.
type Page struct {
	Records []history.Record `json:"records,omitempty"`
	More    bool             `json:"more,omitempty"`
	Active  bool             `json:"sitting,omitempty"` // an invocation is in progress
}

// A Job is an order, with all that a worker needs to carry it out.
type Job struct {
	Run   string             `json:"run"`
	Files RunFiles           `json:"kit"`
	Salt  string             `json:"salt"`
	Brain string             `json:"brain,omitempty"`
	At    gitremote.Position `json:"at"`
	Carry []string           `json:"carry,omitempty"`
	Order effect.Order       `json:"order"`

	AutoCRLF string `json:"autocrlf,omitempty"` // as in gitremote.Start

	Base gitremote.Position `json:"base,omitzero"` // as in Workspace
}

// A Report is the result of a job. Every tree, commit and file that it names is on
// the remote. To decode one, first set its Outcome with [effect.Order.NewOutcome].
type Report struct {
	Outcome    effect.Outcome     `json:"outcome"`
	After      gitremote.Position `json:"left,omitzero"`     // only the parts that changed
	NotStarted bool               `json:"unbegun,omitempty"` // the order had no effect at all
}

// A CheckReport is what one worker knows of a backend without calling it.
type CheckReport struct {
	Fault  *backend.Fault `json:"fault,omitempty"`
	Limits retry.Limits   `json:"limits,omitempty"`
}

// A Heartbeat is the detail of a job's heartbeat.
type Heartbeat struct {
	Stage  ir.Address `json:"stage"`
	Action string     `json:"action,omitempty"`
}

// A MergeRequest asks for steps to be applied to a tree.
type MergeRequest struct {
	Run   string           `json:"run"`
	Tree  effect.Tree      `json:"tree"`
	Steps []gitremote.Step `json:"steps"`
}

// A BranchRequest asks for a run's branch to be moved (Publish) or read (Adopt).
type BranchRequest struct {
	gitremote.Publication
	Run     string    `json:"run"`
	Message string    `json:"message,omitempty"`
	At      time.Time `json:"at,omitzero"`
}
