package flow

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
)

const MaxRunning, FullBytes = maxRunning, fullBytes

var RecordValue = recordValue

// RunAs returns the workflow on an engine whose orders differ from release to release.
func RunAs(release func() string) func(workflow.Context, State, Request) (State, error) {
	return func(ctx workflow.Context, state State, request Request) (State, error) {
		return runWith(ctx, state, request, func(p *ir.Program, h *history.History) stepper {
			return versionedEngine{engine.New(p, h), release()}
		})
	}
}

type versionedEngine struct {
	*engine.Engine
	release string
}

func (e versionedEngine) Step(now time.Time, events ...engine.Event) engine.Step {
	s := e.Engine.Step(now, events...)
	for i := range s.Orders {
		s.Orders[i].Name += e.release
	}
	return s
}
