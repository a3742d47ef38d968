// Package effect is the interface between the engine and its hosts. The engine
// gives an [Order] for an [Effect], and a host brings back an [Outcome] with
// that effect's own type of [Result].
//
// A host implements [Handler], so one that lacks an effect does not compile.
// Orders and outcomes cross machines as JSON, which Temporal's histories store:
// add to it, and never change it.
package effect

import (
	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

// ID tells the orders of one engine apart.
type ID int

// An Order asks for one effect.
type Order struct {
	Header
	Effect Effect
}

// A Header says for which stage an order is given, and where.
type Header struct {
	ID        ID         `json:"id"`
	Stage     ir.Address `json:"stage"`
	Name      string     `json:"name"`                // the stage's qualified name
	Workspace ir.Address `json:"workspace,omitempty"` // where to act; "" is the project itself

	// Try counts this stage instance's calls, commands or waits from 1, over all
	// resumes, so that each has a log of its own.
	Try int `json:"try,omitempty"`

	// Nth counts from 1 the calls or commands of this stage that have ended,
	// with this one, through all rounds but apart for each fanout item.
	// Scripted replies are chosen by it.
	Nth int `json:"nth,omitempty"`

	// Sandbox, if set, confines the stage's own processes: not git, which dzplan runs for it.
	Sandbox *ir.Sandbox `json:"sandbox,omitempty"`

	// Services must run while the effect does. The host fills in their references: see [Order.FillIn].
	Services []UsedService `json:"services,omitempty"`
}

// An Outcome is what came of an Order. Its texts are valid UTF-8 and hold no secret.
type Outcome struct {
	Status

	// Result has as much as the host found out, even after a failure or an
	// interruption. It is nil if that is nothing.
	Result Result
}

// Status says whether an effect was carried out.
type Status struct {
	ID ID `json:"id"`

	// Failure is set if the effect could not be carried out. The engine adds
	// the stage and its place in the plan.
	Failure *run.Failure `json:"failure,omitempty"`

	// Interrupted means that the effect was cancelled, or its machine was lost,
	// before it ended. It may have done any part of its work.
	Interrupted bool `json:"interrupted,omitempty"`
}

// An Effect is a pointer to one of the types that [Handler] takes.
type Effect interface {
	// Trees returns the trees that a host needs in order to carry the effect out.
	Trees() []Tree

	// ReplaceText changes, in place, each text that a plan's values can reach.
	ReplaceText(replace func(string) string)

	key() string // in an order's JSON
	newResult() Result
	dispatch(Handler) (Result, error)
}

// A Result is a pointer to one of the types that [Handler] returns.
type Result interface {
	// Trees returns the trees that the result names, which later orders may need.
	Trees() []Tree
}

// Yielding is an Effect whose result is an R.
type Yielding[R any] interface {
	Effect
	yields(R)
}

// ResultOf returns the result of an effect, which is zero if the outcome has none.
func ResultOf[R any](_ Yielding[R], out Outcome) R {
	var result R
	if got, ok := any(out.Result).(*R); ok && got != nil {
		result = *got
	}
	return result
}

// A Handler carries out the effect of one order. With an error, each method
// still returns what it found out.
type Handler interface {
	Snapshot(*Snapshot) (SnapshotResult, error)
	Compare(*Compare) (CompareResult, error)
	Diff(*Diff) (DiffResult, error)
	Resolve(*Resolve) (ResolveResult, error)
	Lock(*Lock) (LockResult, error)
	Preflight(*Preflight) (PreflightResult, error)
	Call(*Call) (CallResult, error)
	Steer(*Steer) (SteerResult, error)
	Command(*Command) (CommandResult, error)
	Save(*Save) (SaveResult, error)
	Service(*Service) (ServiceResult, error)
	StopService(*StopService) (ServiceResult, error)
	Barrier(*Barrier) (BarrierResult, error)
	Fork(*Fork) (ForkResult, error)
	Capture(*Capture) (CaptureResult, error)
	Discard(*Discard) (DiscardResult, error)
	Apply(*Apply) (ApplyResult, error)
	Verify(*Verify) (VerifyResult, error)
	Restore(*Restore) (RestoreResult, error)
	Recall(*Recall) (RecallResult, error)
	Teach(*Teach) (TeachResult, error)
}

// Dispatch calls the handler's method for the effect. The result is never nil.
func Dispatch(h Handler, e Effect) (Result, error) { return e.dispatch(h) }

// all returns an empty effect of each type.
func all() []Effect {
	return []Effect{
		&Snapshot{}, &Compare{}, &Diff{}, &Resolve{}, &Lock{}, &Preflight{}, &Call{}, &Command{}, &Barrier{}, &Fork{},
		&Capture{}, &Discard{}, &Apply{}, &Verify{}, &Restore{}, &Recall{}, &Teach{}, &Steer{},
		&Save{}, &Service{}, &StopService{},
	}
}

// boxed turns what a Handler's method returns into a Result.
func boxed[R Result](result R, err error) (Result, error) {
	return any(&result).(Result), err
}
