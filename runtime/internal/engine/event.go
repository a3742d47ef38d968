package engine

import (
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
)

// An Event is something that a host tells the engine.
type Event interface{ isEvent() }

// Begin is an engine's first event, and starts an invocation.
type Begin struct {
	// For a new run. The host has checked the settings against the plan. Base is
	// needed only if the plan has a review or a writer.
	Settings  run.Settings
	Base      effect.Tree
	Commit    string // that was checked out
	Salt      string
	Inherited history.Inherited

	// For a run that has a history. The host has checked them with CheckChanges.
	Changes run.Changes

	// Elapsed is the run's working time when its process was last seen alive. After
	// a kill that is more than its last record says.
	Elapsed time.Duration

	Backends map[string]backend.Status // by name; an absent one is not installed

	// Preflight means that the engine may order an [effect.Preflight] before calls.
	Preflight bool

	// Limits are the usage limits remembered from earlier runs, by backend. If it is
	// nil, the quotas in replies do not change the order of routes either.
	Limits map[string]retry.Limits

	// Conversations are, by stage, what the host saved of the calls that a kill cut off.
	Conversations map[ir.Address]string

	// Programs are, by backend, the files in the project that it executes, as far
	// as only the host can tell: by an absolute path, a link or PATH.
	Programs map[string][]effect.FileName

	// SharedCheckout means that other runs may work in the same directories, so
	// the engine has the host lock a stage's paths.
	SharedCheckout bool

	// FilesMayBeLost means that workspaces are directories which anything may change
	// between invocations, so a resume checks that they still have the run's work.
	FilesMayBeLost bool

	// Ref is what a shared checkout has checked out now, if that is known. Only a plan that applies patches needs it.
	Ref string

	// OnlyCleanUp means that nothing is to run but the `finally` stages of the blocks that are open.
	OnlyCleanUp bool

	// Attended means that the host will put questions to a person, so the engine
	// waits for an Answer where it would otherwise end as paused.
	Attended bool
}

// Done brings the outcome of an order. Every order gets exactly one, cancelled
// or not.
type Done struct{ Outcome effect.Outcome }

// Replied brings the good reply to a call ahead of its Done, so that it is
// recorded whatever happens next. A host need not send it.
type Replied struct {
	ID     effect.ID
	Result effect.CallResult
}

// Answer answers the pause at Stage. The host has checked that Text fits the
// hold's type; an answer that does not is ignored.
type Answer struct {
	Stage   ir.Address
	Text    string
	Comment string
	By      string
}

// Message brings a message from outside. Each gets an [Ack], in this step or a later one.
type Message struct{ run.Message }

// Leave says that nobody will answer after all.
type Leave struct{}

// Tick says that the time asked for in Step.Wake has come.
type Tick struct{}

// Interrupt cancels everything, so that the invocation ends as interrupted. The
// `finally` stages still run, unless the Cause is a failure of the host.
type Interrupt struct {
	// Suspend leaves the `finally` stages too, because the host cannot run them or will resume the run itself.
	Suspend bool

	Cause *run.Failure // if set, it becomes the result's Failure
}

// Drain lets the stages that have started finish and starts no more, so that
// the invocation ends as interrupted with nothing to repeat.
type Drain struct{}

func (Begin) isEvent()     {}
func (Done) isEvent()      {}
func (Replied) isEvent()   {}
func (Answer) isEvent()    {}
func (Message) isEvent()   {}
func (Leave) isEvent()     {}
func (Tick) isEvent()      {}
func (Interrupt) isEvent() {}
func (Drain) isEvent()     {}

// A Step is the engine's response to events. A host stores Record durably
// before it does anything else that the step says.
type Step struct {
	Record *history.Record // nil if nothing happened that is worth remembering
	Orders []effect.Order  // to carry out, all at once
	Cancel []effect.ID     // orders to stop; each still needs its Done
	Ask    []run.Hold      // new questions for a person, if the invocation is attended
	Acks   []Ack           // to send
	Wake   time.Time       // when to Tick unless something happens first; zero for never
	Result *run.Result     // set on the last step, when no order is outstanding
}
