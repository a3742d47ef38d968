package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// closeFinished ends a run whose plan has come to its end, well or badly.
func (e *Engine) closeFinished() {
	result := run.Result{Status: run.Failed, Failure: e.result.failure}
	if result.Failure != nil {
		result.Remedy = e.remedy(e.result.failedStages)
		e.close(result, e.result.failedStages)
		return
	}
	outputs, err := e.encodeOutputs()
	if err != nil {
		result.Failure = failureOf(err)
		result.Remedy = &run.Remedy{Replan: true}
		e.close(result, nil)
		return
	}
	// Rounds and items of an earlier invocation that this one never came to are no
	// part of how the run went.
	for _, in := range e.history.Order {
		if t := e.tasks[in.Address]; (t == nil || t.ended == nil) && !in.Unreached {
			e.record(history.Fact{Stage: in.Address, Forgot: &history.Forgot{Unreached: true}})
		}
	}
	e.warnOfUnusedSteers()
	e.close(run.Result{Status: run.Completed, Outputs: outputs, Stopped: e.stopped}, nil)
}

func (e *Engine) encodeOutputs() (map[string]json.RawMessage, error) {
	outputs, err := e.root.evalOutputs()
	if err != nil {
		return nil, err
	}
	encoded := make(map[string]json.RawMessage, len(outputs))
	for _, out := range e.root.plan.Outputs {
		encoded[out.Name], err = values.Encode(outputs[out.Name])
		if err != nil {
			return nil, &ir.EvalError{Range: out.Range, Err: err}
		}
	}
	return encoded, nil
}

// evidence says what the run changed and what stands behind it, if the files were seen at its end.
func (e *Engine) evidence(status run.Status) *run.Evidence {
	if !e.sawEnd || e.finalOrder != e.orders.lastID {
		return nil
	}
	evidence := e.provenance().Evidence()
	if evidence == nil {
		return nil
	}
	if status == run.Completed {
		evidence.Unheeded = e.unheeded()
	}

	// A called plan's rule has an instance for each call.
	covered := map[string]provenance.Rule{}
	for _, r := range e.rules {
		if r.Fresh {
			covered[r.Name] = provenance.Rule{Covers: append(covered[r.Name].Covers, r.onContent().Covers...)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(covered)) {
		for i, file := range evidence.Files {
			if rule := covered[name]; len(rule.Covers) > 0 && !rule.Covered(effect.FileName(file.Path)) {
				evidence.Files[i].ExemptFrom = append(evidence.Files[i].ExemptFrom, name)
			}
		}
	}
	return evidence
}

// close ends the invocation. Its lists are sorted, so that a result does not show
// in which order parallel stages ended, or how often the run was resumed.
func (e *Engine) close(r run.Result, failedStages []ir.Address) {
	r.ID = e.history.Settings.ID
	r.Mocked = e.history.Settings.Mocked
	r.Spent = e.history.Spent[""]
	routes := map[string]map[string]bool{}
	for _, t := range e.finished {
		ended := t.ended
		if ended.State == history.Skipped {
			r.Skipped = append(r.Skipped, run.Skip{Stage: t.addr, Why: ended.Why})
		}
		if ended.Route != "" {
			if routes[t.name] == nil {
				routes[t.name] = map[string]bool{}
			}
			routes[t.name][ended.Route] = true
		}
	}
	slices.SortFunc(r.Skipped, func(a, b run.Skip) int { return cmp.Compare(a.Stage, b.Stage) })
	r.Debts = e.provenance().Debts(e.program)
	e.warnOfAllowedLosses(r.Failure)
	r.Warnings = e.history.SortedWarnings()
	r.Accepted = e.accepted()
	r.Evidence = e.evidence(r.Status)
	r.Models = make(map[string]string, len(routes))
	for name, used := range routes {
		r.Models[name] = strings.Join(slices.Sorted(maps.Keys(used)), ",")
	}
	e.record(history.Fact{Closed: &history.Closed{Result: r, FailedStages: failedStages, CleanupOwed: e.owesCleanup()}})
	e.closed = true
	e.step.Result = &r
	e.step.Wake = time.Time{}
}
