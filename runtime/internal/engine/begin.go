package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

func (e *Engine) begin(b Begin) {
	e.backends = b.Backends
	e.limits = maps.Clone(b.Limits)
	e.preflight = preflight{enabled: b.Preflight, program: e.program, results: map[effect.Use]checkResult{}, cleared: map[string]bool{}}
	e.attended = b.Attended
	e.programs = b.Programs
	e.sharedCheckout = b.SharedCheckout
	e.filesMayBeLost = b.FilesMayBeLost
	e.cleanup.owed = e.history.CleanupOwed()
	resumed := e.history.Begun()
	if resumed {
		e.history.Advance(e.now, max(0, b.Elapsed-e.history.Elapsed))
		e.resume(b.Changes, b.Conversations)
	} else {
		e.record(history.Fact{Opened: &history.Opened{
			Version: history.Version, Plan: e.program.Plan.Name, Digest: e.program.Digest,
			Settings: b.Settings, Base: b.Base, Commit: b.Commit, Salt: b.Salt, Inherited: b.Inherited,
		}})
	}

	e.chooseTarget(b)

	if !e.prepareRoot() {
		return
	}
	if b.OnlyCleanUp {
		e.interrupted = true
		return
	}
	if resumed {
		e.restoreUserWork(func() {
			e.checkWork(b.Changes, func() {
				e.redoUndone()
				e.acceptEdits(b.Changes, e.enterRoot)
			})
		})
		return
	}
	e.resolveAtStart(e.enterRoot)
}

func (e *Engine) enterRoot() { e.root.enter(func(result frameResult) { e.result = &result }) }

// prepareRoot gets the plan's own frame ready. If it reports false, the run has failed.
func (e *Engine) prepareRoot() bool {
	caps, err := e.openRoot()
	e.deadlines.run = caps.Time
	if err != nil {
		e.result = &frameResult{failure: failureOf(err)}
		return false
	}
	e.ledger = budget.NewLedger(e.history)
	e.root.accounts = []*budget.Account{{Caps: caps}}

	e.root.enforce(slices.Concat(e.program.Invariants, e.program.Plan.Invariants))
	e.watchCommands = len(e.history.Opened.Inherited.Work) > 0 || needsCommandsWatched(e.program)
	return true
}

// needsCommandsWatched reports whether it matters which command changed a file.
// Two snapshots for each would slow down a plan that only runs commands.
func needsCommandsWatched(program *ir.Program) bool {
	isFresh := func(inv *ir.Invariant) bool { return inv.Fresh }
	needed := slices.ContainsFunc(slices.Concat(program.Invariants, program.Plan.Invariants), isFresh)
	program.Plan.Body.Walk(func(s *ir.Stage) {
		needed = needed || kind.Of(s.Kind).CallsModel || s.Callee != nil && slices.ContainsFunc(s.Callee.Invariants, isFresh)
	})
	return needed
}

// openRoot makes the plan's own frame and returns the run's budget.
func (e *Engine) openRoot() (budget.Caps, error) {
	plan := e.program.Plan
	e.root = &frame{engine: e, plan: plan, block: plan.Body, sessions: sessions{}, workspace: &workspaceState{onDisk: true}}
	e.runTask = &task{engine: e, frame: e.root, container: &container{}}
	given, err := givenInputs(plan, e.history)
	if err != nil {
		return budget.Uncapped, err
	}
	if err := e.root.bindInputs(given); err != nil {
		return budget.Uncapped, err
	}
	caps, err := e.root.tighten(budget.Uncapped, plan.Budget)
	if err != nil {
		return budget.Uncapped, err
	}
	return caps.Adjusted(e.history.Settings, e.history.Extra), nil
}

// givenInputs decodes the inputs in the run's settings. A secret one is its reference.
func givenInputs(plan *ir.Plan, h *history.History) (map[string]cty.Value, error) {
	given := map[string]cty.Value{}
	for _, in := range plan.Inputs {
		text, ok := h.Settings.Inputs[in.Name]
		switch {
		case in.Secret:
			given[in.Name] = cty.StringVal(effect.SecretRef(h.Opened.Salt, in.Name))
		case ok:
			v, err := values.DecodeInput(in.Type, text)
			if err != nil {
				return nil, fmt.Errorf("input %q: %w", in.Name, err)
			}
			given[in.Name] = v
		}
	}
	return given, nil
}
