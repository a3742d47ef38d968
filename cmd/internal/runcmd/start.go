package runcmd

import (
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/userfile"
	"dzplan/internal/values"
	"dzplan/lint"
	"dzplan/runtime/run"
)

func (rn *runner) start(ctx context.Context, path string) (*run.Result, error) {
	for _, name := range resumeOnly {
		if rn.given(name) {
			return nil, cli.Usagef("--%s is only for resuming a run; add --resume ID", name)
		}
	}
	rn.id = rn.runID
	if rn.given("run-id") && rn.id == "" {
		return nil, cli.Usagef("--run-id is empty")
	}
	settings, err := rn.settings()
	if err != nil {
		return nil, err
	}
	rn.request.Calls = settings.Calls
	rn.request.USD = settings.USD
	rn.request.Sandbox = settings.Sandbox
	rn.request.Time = time.Duration(rn.wallClock)
	rn.request.StageTimeout = settings.StageTimeout
	if err := rn.load(path, &settings); err != nil {
		return nil, err
	}
	if err := rn.refuseErrors(rn.plan.Diagnostics); err != nil {
		return nil, err
	}
	if err := rn.plan.RequireInputs(); err != nil {
		return nil, err
	}
	if err := rn.checkToolCall(settings); err != nil {
		return nil, err
	}
	req := run.Start{Program: rn.plan.Program, Settings: settings, Audience: rn.audience(ctx)}
	req.Origin, err = rn.originOf(path)
	if err != nil {
		return nil, err
	}
	rn.origin = req.Origin
	req.Mock, err = rn.readScript()
	if err != nil {
		return nil, err
	}
	if req.Mock == nil {
		if err := rn.requireRoutes(ctx, func(lint.Dispatch) bool { return true }); err != nil {
			return nil, err
		}
	}
	return rn.host.Start(ctx, req)
}

// load compiles and lints the plan, and adds the inputs and answers from the flags
// to s.
func (rn *runner) load(path string, s *run.Settings) error {
	if err := cli.CheckPlanPath(path); err != nil {
		return err
	}
	compiled := rn.request.Compile(path)
	err := rn.dialect.adapt(compiled.Program)
	if err != nil {
		return err
	}
	rn.plan, err = rn.request.Lint(compiled)
	if err != nil {
		return err
	}
	s.Answers = rn.plan.Answers
	if err := rn.attribute(s.Answers); err != nil {
		return err
	}
	s.Inputs = map[string]json.RawMessage{}
	for name, value := range rn.plan.Inputs {
		s.Inputs[name], err = values.Encode(value)
		if err != nil {
			return cli.Usagef("--arg %s: %w", name, err)
		}
	}
	return rn.dialect.prepareStart(s)
}

// settings returns the settings of a new run that follow from the flags alone.
func (rn *runner) settings() (s run.Settings, err error) {
	s = run.Settings{
		ID: rn.runID, Models: rn.request.Models, AllowSameFamily: rn.request.AllowSameFamily, Wait: rn.wait,
		Calls:        ifGiven(rn.flags, "budget", int(rn.calls)),
		USD:          ifGiven(rn.flags, "max-usd", float64(rn.usd)),
		Time:         ifGiven(rn.flags, "max-wall-clock", time.Duration(rn.wallClock)),
		StageTimeout: time.Duration(rn.stageTimeout),
		Sandbox:      rn.sandbox,
	}
	if rn.brain != "" {
		s.Brain, err = filepath.Abs(rn.brain)
	}
	return s, err
}

func (rn *runner) originOf(plan string) (run.Origin, error) {
	dir, err := cli.RealPath(".")
	if err != nil {
		return run.Origin{}, err
	}
	if inside, err := filepath.Rel(rn.request.Root, plan); err == nil && filepath.IsLocal(inside) {
		plan, _ = filepath.Rel(dir, plan) // both are absolute; a copy of the project has a plan of its own
	}
	if inside, err := filepath.Rel(rn.request.Root, dir); err == nil && filepath.IsLocal(inside) {
		dir = inside // so that the project can be moved
	}
	return run.Origin{Dir: dir, Plan: plan}, nil
}

// originDir returns the directory in which the plan in use was compiled.
func (rn *runner) originDir() string {
	if filepath.IsAbs(rn.origin.Dir) {
		return rn.origin.Dir
	}
	return filepath.Join(rn.request.Root, rn.origin.Dir)
}

func (rn *runner) readScript() (*run.Script, error) {
	if !rn.given("mock") {
		return rn.dialect.defaultScript()
	}
	source, err := userfile.ReadStream(rn.mock)
	if err != nil {
		return nil, cli.Usagef("--mock: %w", err)
	}
	return &run.Script{Name: rn.mock, Source: source}, nil
}
