package engine

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/spell"
	"dzplan/internal/vendors"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/site"
	"dzplan/runtime/run"
)

// requireAgent reports a pattern that names no agent of the plan. The empty one names them all.
func requireAgent(program *ir.Program, p ir.Pattern) error {
	var agents []string
	namesReview := false
	for _, at := range site.All(program) {
		traits := kind.Of(at.Kind)
		matches := p == "" || p.Match(at.Addr, at.Qualified)
		switch {
		case traits.Authors() && matches, at.MayContain(p):
			return nil
		case traits.Authors():
			agents = append(agents, at.Qualified)
		case traits.Reviews() && matches && p != "":
			namesReview = true
		}
	}
	switch {
	case namesReview:
		return fmt.Errorf("%s is a review, which takes no steer so that its verdict stays its own; steer an agent", p)
	case agents == nil:
		return fmt.Errorf("plan %q has no agent to steer", program.Plan.Name)
	}
	return fmt.Errorf("plan %q has no agent %q; %s", program.Plan.Name, p, spell.Hint(string(p), agents))
}

// steerRunningCalls passes a steer to the calls that can take it now, and then calls done.
func (e *Engine) steerRunningCalls(steer *history.Received, done func()) {
	pending := 0
	for _, addr := range steer.Stages {
		t := e.tasks[addr]
		call := e.history.Instances[addr].OpenCall()
		if t == nil || call == nil || e.history.Settings.Mocked || e.interrupted ||
			!vendors.Supports(e.program.Backend(call.Route.Backend).Protocol, vendors.Steering) {
			continue
		}
		pending++
		pass := &effect.Steer{Backend: call.Route.Backend, Text: steer.Text}
		header := effect.Header{Stage: addr, Name: t.name, Try: t.instance().Tries} // it starts no process, and needs no files
		e.orders.add(t, effect.Order{Header: header, Effect: pass}, func(out effect.Outcome) {
			if effect.ResultOf(pass, out).Delivered {
				t.record(history.Fact{Steered: &history.Steered{Message: steer.ID, Live: true}})
			}
			pending--
			if pending == 0 {
				done()
			}
		})
	}
	if pending == 0 {
		done()
	}
}

// takeSteers returns the steers for the task's next call, and records those that are new to it.
func (t *task) takeSteers() (texts []string) {
	for _, steer := range slices.Clone(t.engine.history.Steers) {
		if steer.IsFor(t.instance()) {
			t.record(history.Fact{Steered: &history.Steered{Message: steer.ID}})
		}
		if steer.Owner == t.addr {
			texts = append(texts, steer.Text)
		}
	}
	return texts
}

// warnOfUnusedSteers records the steers that no call got.
func (e *Engine) warnOfUnusedSteers() {
	for _, steer := range e.history.Steers {
		warning := run.Warning{Stage: steer.Lineage, Kind: run.UnusedSteer, Detail: fmt.Sprintf("%.200q", steer.Text)}
		repeats := func(old history.Warning) bool { return old.Stage == warning.Stage && old.Detail == warning.Detail }
		if steer.Owner == "" && !slices.ContainsFunc(e.history.Warnings, repeats) {
			e.record(history.Fact{Warned: &warning})
		}
	}
}
