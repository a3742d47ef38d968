package flow

// A run is one workflow id, with a chain of executions that pass its State on.
//
//   - An active execution runs an invocation. If the history grows long, it drains
//     the invocation and continues as new.
//   - A paused run is an execution that only waits for an update. It has nothing to
//     replay, and its input is the whole run, which a client can read without a worker.
//   - Any other ending closes the workflow with the State as its result, from which a
//     resume starts the next execution.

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
	newEngine engineFactory
	next      *Request // of the current or next invocation; nil during a pause

	current *invocation // that takes messages, if one does
	idle    bool        // no invocation is about to
}

// Run is the workflow.
func Run(ctx workflow.Context, state State, request Request) (State, error) {
	return runWith(ctx, state, request, func(p *ir.Program, h *history.History) stepper { return engine.New(p, h) })
}

type engineFactory func(*ir.Program, *history.History) stepper

func runWith(ctx workflow.Context, state State, request Request, newEngine engineFactory) (State, error) {
	x := &execution{State: state, queues: Queues(workflow.GetInfo(ctx).TaskQueueName), newEngine: newEngine}
	if !request.Paused {
		x.next = &request
	}
	if err := x.setHandlers(ctx); err != nil {
		return x.State, err
	}
	state, err := x.run(ctx, request)
	x.finishHandlers(ctx)
	return state, err
}

func (x *execution) run(ctx workflow.Context, request Request) (State, error) {
	if request.Close {
		return x.State, nil
	}
	if request.Paused {
		x.idle = true
		if workflow.Await(ctx, func() bool { return x.next != nil }) == nil && ctx.Err() == nil {
			return x.continueAsNew(ctx, *x.next)
		}
		x.next = cmp.Or(x.next, &Request{}) // the run is cancelled, and one more invocation records that
	}
	for {
		inv, err := x.newInvocation()
		if err != nil {
			return x.State, temporal.NewNonRetryableApplicationError(err.Error(), string(run.JournalDamaged), nil)
		}
		result := inv.run(ctx, *x.next)
		switch {
		case result == nil: // the engine diverged
			x.next = &Request{}
		case inv.continuesAsNew(ctx, result):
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

func (x *execution) continueAsNew(ctx workflow.Context, req Request) (State, error) {
	return x.State, workflow.NewContinueAsNewError(ctx, Workflow, x.State, req)
}

func (x *execution) setHandlers(ctx workflow.Context) error {
	return errors.Join(
		x.setMessageHandlers(ctx),
		workflow.SetQueryHandler(ctx, StateQuery, func() (State, error) {
			state := x.State
			state.Records = nil
			return state, nil
		}),
		workflow.SetQueryHandler(ctx, RecordsQuery, x.page),
		workflow.SetUpdateHandlerWithOptions(ctx, ResumeUpdate, func(_ workflow.Context, req Request) error {
			err := x.check(req) // another may have passed the validator at the same time
			if err == nil {
				x.next = &req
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

// check refuses a request if the run has changed since its sender read it, because
// the sender validated the request against those records.
func (x *execution) check(req Request) error {
	if x.next != nil || req.After != len(x.Records) {
		message := fmt.Sprintf("somebody else has resumed run %s", x.ID)
		return temporal.NewApplicationError(message, string(run.RunLocked))
	}
	return nil
}
