package flow

// A run is one workflow id, and a chain of executions that hand on its State. One
// that is at work holds an invocation, which is drained if the history grows long, so
// that the next execution can go on. A pause is an execution of its own that only
// waits for an update: it has nothing to replay, and its input is the whole run,
// for any command to read. Any other ending closes the workflow with the State as
// its result, from which a resume starts the next execution.

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

const pageFacts = 100 // so that a page is seldom over MaxInline

type execution struct {
	State
	queues    Queues
	newEngine func(*ir.Program, *history.History) stepper
	next      *Request // of the invocation under way or about to be; nil during a pause
}

// Run is the workflow.
func Run(ctx workflow.Context, state State, request Request) (State, error) {
	return runWith(ctx, state, request, func(p *ir.Program, h *history.History) stepper { return engine.New(p, h) })
}

func runWith(ctx workflow.Context, state State, request Request, newEngine func(*ir.Program, *history.History) stepper) (State, error) {
	x := &execution{State: state, queues: Queues(workflow.GetInfo(ctx).TaskQueueName), newEngine: newEngine, next: &request}
	if request.Paused {
		x.next = nil
	}
	if err := x.setHandlers(ctx); err != nil {
		return x.State, err
	}
	if request.Paused {
		if workflow.Await(ctx, func() bool { return x.next != nil }) == nil && ctx.Err() == nil {
			return x.continueAsNew(ctx, *x.next)
		}
		x.next = cmp.Or(x.next, &Request{}) // it is cancelled, and one more invocation records that
	}
	for {
		s, err := x.open()
		if err != nil {
			return x.State, temporal.NewNonRetryableApplicationError(err.Error(), string(run.JournalDamaged), nil)
		}
		switch result := s.run(ctx, *x.next); {
		case result == nil: // disowned
			x.next = &Request{}
		case s.continuesAsNew(ctx, result):
			return x.continueAsNew(ctx, Request{})
		case result.Status == run.Paused && ctx.Err() == nil:
			x.next = nil
			return x.continueAsNew(ctx, Request{Paused: true})
		default:
			x.next = nil
			return x.State, nil
		}
	}
}

func (x *execution) continueAsNew(ctx workflow.Context, o Request) (State, error) {
	return x.State, workflow.NewContinueAsNewError(ctx, Workflow, x.State, o)
}

func (x *execution) setHandlers(ctx workflow.Context) error {
	return errors.Join(
		workflow.SetQueryHandler(ctx, StateQuery, func() (State, error) {
			state := x.State
			state.Records = nil
			return state, nil
		}),
		workflow.SetQueryHandler(ctx, RecordsQuery, x.page),
		workflow.SetUpdateHandlerWithOptions(ctx, ResumeUpdate, func(_ workflow.Context, o Request) error {
			err := x.check(o) // another may have been accepted with it
			if err == nil {
				x.next = &o
			}
			return err
		}, workflow.UpdateHandlerOptions{Validator: x.check}),
	)
}

func (x *execution) page(skip int) (Page, error) {
	rest := x.Records[min(max(skip, 0), len(x.Records)):]
	n := 0
	for facts := 0; n < len(rest) && facts < pageFacts; n++ {
		facts += len(rest[n].Facts)
	}
	return Page{Records: rest[:n], More: n < len(rest), Active: x.next != nil}, nil
}

// check refuses an opening that was meant for the run as it no longer is. Its
// sender has checked the changes against those same records.
func (x *execution) check(o Request) error {
	if x.next != nil || o.After != len(x.Records) {
		return temporal.NewApplicationError(fmt.Sprintf("somebody else has resumed run %s", x.ID), string(run.RunLocked))
	}
	return nil
}
