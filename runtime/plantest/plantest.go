// Package plantest runs *.test.hcl files. A test drives the real engine in
// virtual time, on files held in memory, with every model, command and person
// simulated by its scripts. Nothing is started and nothing is written.
//
// So that it cannot pass by accident, a test must assert something, all that it
// names must exist, and all that the plan asks for must be scripted.
package plantest

import (
	"fmt"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/admission"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A Test is one `test` block, with what its file shares.
type Test struct {
	Name  string
	Range diag.Range
	Plan  string // as written: std/NAME, a path from the test's directory, or "" for the file's sibling

	// Admit checks the plans that scripted planners write. The caller sets it, usually
	// to admit.Plan; without it, a test of a plan that has a planner is an error.
	Admit run.Admitter

	lastLine int // of its block
	setup
	expect expectation   // of the run
	stages []expectation // of the stages that each names
}

// A Start is what a test would give to `dzplan run`.
type Start struct {
	Inputs   map[string]cty.Value // no defaults and no secrets
	Settings run.Settings
	Backends map[string]backend.Status
}

// A Preflight says why a run would be refused, or returns nil. For a plan that
// lint refuses, it also returns the diagnostics.
type Preflight func(Start) (*run.Failure, diag.List)

// A Result is how a test went. It passed if it has no errors and no failures.
type Result struct {
	Errors   diag.List // errors in the test or the plan, which kept it from running
	Failures diag.List // where the run was not as expected; Fix may hold several lines
	Trace    []Step    // in order of ending
}

// A Step is how one instance of a stage ended.
type Step struct {
	At    time.Duration
	Stage ir.Address
	Name  string // qualified by its calls
	State string // ok, no, failed, skipped or waiting
	Note  string // the route that answered, or why it failed or was skipped
}

// Run runs the test on its plan, which must have compiled.
func (t *Test) Run(program *ir.Program, preflight Preflight) Result {
	c := newChecker(program)
	start, secrets := c.start(t)
	answers := c.test(t)
	if c.Diags != nil {
		return Result{Errors: c.Diags.Sorted()}
	}
	if err := admission.Require(program, t.Admit); err != nil {
		return Result{Errors: diag.List{diag.Errorf(ruleid.Schema, t.Range, "the run would be refused: %v", err)}}
	}
	if refusal, diags := preflight(start); refusal != nil {
		switch {
		case t.expect.expectsRefusal():
			return Result{Failures: t.verify(&runRecord{result: run.Result{Status: refused, Failure: refusal}})}
		case diags != nil:
			return Result{Errors: diags}
		default:
			return Result{Errors: diag.List{diag.Errorf(ruleid.Schema, t.Range, "the run would be refused: %v", refusal)}}
		}
	}
	r, scriptError := runTest(t, stubbed(program, t.stubs), start, answers, secrets)
	if scriptError != nil {
		return Result{Failures: diag.List{*scriptError}, Trace: r.trace()}
	}
	return Result{Failures: slices.Concat(t.unusedScripts(r), t.verify(r)).Sorted(), Trace: r.trace()}
}

func (r *runRecord) trace() []Step {
	var steps []Step
	for _, in := range r.instances {
		step := Step{At: r.elapsed, Stage: in.Address, Name: in.Name, State: stateOf(in)}
		switch ended := in.Ended; {
		case ended == nil && in.Hold != nil:
			step.Note = string(in.Hold.Reason)
		case ended == nil:
		case ended.Failure != nil:
			step.At = in.EndedAt.Sub(r.began)
			step.Note = fmt.Sprintf("%s: %s", ended.Failure.Reason, ended.Failure.Detail)
		default:
			step.At = in.EndedAt.Sub(r.began)
			step.Note = ended.Route + ended.Why
		}
		steps = append(steps, step)
	}
	return steps
}

func stateOf(in *history.Instance) string {
	if in.Ended == nil {
		return "waiting"
	}
	return string(in.Ended.State)
}
