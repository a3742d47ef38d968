package engine

// An agent with `output = plan` is a planner. The host admits or refuses each of its
// replies, and the admitted IR is recorded with its result, from where the call takes
// it, also on a resume. The engine does not rely on the host's answer for the limits:
// it checks each generated stage against them before the stage starts.

import (
	"encoding/json"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/internal/subset"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
)

// A generatedPlan is one running instance of a plan that an agent wrote.
type generatedPlan struct {
	planner *task
	limits  run.PlanLimits
	runs    int // of its stages, so far
}

// prepareProposal returns what a planner's call must carry, or nil for any other agent. It adds
// the limits to the task's key, so that a plan is written again if they change.
func (t *task) prepareProposal() (*run.Proposal, error) {
	if !t.stage.WritesPlan {
		return nil, nil
	}
	stages := t.frame.block.Stages
	i := slices.IndexFunc(stages, func(s *ir.Stage) bool { return s.Planner() == t.stage.Name })
	if i < 0 {
		return nil, run.Failf(run.BadValue, "no call runs its plan")
	}
	call := t.frame.task(stages[i].Name)
	allowed, err := call.planLimits()
	if err != nil {
		return nil, err
	}
	tags := call.stage.Tags() // an invariant sees these on the generated stages too
	for owner := t.frame.owner; owner != nil; owner = owner.frame.owner {
		tags = append(tags, owner.stage.Tags()...)
	}
	encoded, _ := json.Marshal([]any{allowed, tags}) // they are plain data
	t.attrs[kind.AttrPlan] = cty.StringVal(string(encoded))
	t.key = t.digest(slices.Collect(maps.Keys(t.attrs))...)

	settings := t.engine.history.Settings
	return &run.Proposal{
		Call: call.addr, Limits: allowed,
		Settings: run.Settings{Inputs: settings.Inputs, Models: settings.Models, AllowSameFamily: settings.AllowSameFamily},
	}, nil
}

// planLimits evaluates the limits of a call. They read no stage, so the call need not have opened.
func (t *task) planLimits() (run.PlanLimits, error) {
	var allowed run.PlanLimits
	given := attrValues{}
	for _, name := range []string{kind.AttrModels, kind.AttrWrites, kind.AttrCommands} {
		v, err := t.frame.evalAttr(*kind.Lookup(t.stage.Kind).Attr(name), t.stage.Attrs[name])
		if err != nil {
			return allowed, err
		}
		given[name] = v
	}
	for _, text := range textsOf(given[kind.AttrModels]) {
		route, err := t.engine.program.Route(text)
		if err != nil {
			return allowed, err
		}
		allowed.Routes = append(allowed.Routes, route)
	}
	allowed.Writes = textsOf(given[kind.AttrWrites])
	if commands := given[kind.AttrCommands]; !commands.IsNull() {
		for _, command := range commands.AsValueSlice() {
			allowed.Commands = append(allowed.Commands, textsOf(command))
		}
	}
	for _, r := range t.frame.rules {
		allowed.Invariants = append(allowed.Invariants, r.String())
	}
	caps, err := t.frame.tighten(budget.Uncapped, t.stage.Budget)
	allowed.Calls = int(min(caps.Calls, math.MaxInt32))
	return allowed, err
}

// textsOf returns the strings of a list that may be absent or null.
func textsOf(list cty.Value) []string {
	if list == cty.NilVal || list.IsNull() {
		return nil
	}
	var texts []string
	for _, v := range list.AsValueSlice() {
		if !v.IsNull() {
			texts = append(texts, v.AsString())
		}
	}
	return texts
}

// admittedPlan returns a planner's plan. If it reports false, the reply was refused and
// the stage asks again. Any other reply has no plan, and is not refused.
func (c *caller) admittedPlan(candidate *retry.Candidate, r reply) (*ir.Generated, bool) {
	switch {
	case c.call.Proposal == nil:
		return nil, true
	case r.Admission == nil:
		c.policy.Reject(candidate, run.Failf(run.HostFailed, "the host did not check the plan; update the workers"))
		return nil, false
	case r.Admission.Plan != nil:
		return r.Admission.Plan, true
	}
	fault := backend.Fault{Class: backend.BadOutput, Detail: "the plan was refused:\n" + r.Admission.Problems}
	c.policy.Failed(candidate, fault, c.task.engine.now)
	c.policy.Failure.Reason = run.PlanRejected
	return nil, false
}

// loadGeneratedPlan makes the admitted plan the callee of a call that has a planner.
// It returns nil for any other call.
func (t *task) loadGeneratedPlan() (*generatedPlan, error) {
	name := t.stage.Planner()
	if name == "" {
		return nil, nil
	}
	planner := t.frame.task(name)
	if planner.ended.Generated == nil {
		return nil, run.Failf(run.PlanRejected, "%s has no admitted plan", planner.addr)
	}
	stage := *t.stage
	stage.Callee = planner.ended.Generated.Plan
	t.stage = &stage
	t.engine.preflight.allClear = false // the routes of its stages have not been checked
	allowed, err := t.planLimits()
	return &generatedPlan{planner: planner, limits: allowed}, err
}

// checkLimits returns how a generated stage, whose attributes are evaluated, goes outside its limits, or nil.
func (t *task) checkLimits() *run.Failure {
	g := t.frame.generated
	if g == nil {
		return nil
	}
	g.runs++
	traits := t.traits()
	command := textsOf(t.attrs[kind.AttrCommand])
	isCommand := func(allowed []string) bool { return slices.Equal(allowed, command) }
	writes := textsOf(t.attrs[kind.AttrWrites])
	switch refused := t.partOutsideSubset(); {
	case refused != "":
		return outsideLimits("a generated plan cannot have " + refused)
	case g.runs > limits.GeneratedRuns:
		return outsideLimits("the plan has run too many stages")
	case traits.RunsCommand && !slices.ContainsFunc(g.limits.Commands, isCommand):
		return outsideLimits("`" + values.CommandLine(command) + "` is not one of the call's commands")
	case len(writes) > 0 && !glob.Covers(g.limits.Writes, writes):
		return outsideLimits(shortList(writes) + " is not within the call's writes")
	case traits.SavesText && !glob.Match(g.limits.Writes, path.Clean(t.attrs[kind.AttrPath].AsString())):
		return outsideLimits(t.attrs[kind.AttrPath].AsString() + " is not within the call's writes")
	case traits.CallsModel:
		return t.checkRouteLimits()
	}
	return nil
}

// partOutsideSubset names what the stage has that no generated plan may, or returns "".
func (t *task) partOutsideSubset() string {
	keyword := string(t.stage.Kind)
	switch {
	case !subset.HasBlock(keyword):
		return "a " + keyword
	case t.stage.Sandbox != nil:
		return "a sandbox"
	}
	for _, attr := range kind.Lookup(t.stage.Kind).Attrs {
		e := t.stage.Attrs[attr.Name]
		isDefault := e == nil || attr.Default != cty.NilVal && e.Range == (diag.Range{}) // a default has no place
		if !isDefault && !subset.HasAttr(keyword, attr.Name) {
			return "`" + attr.Name + "`"
		}
	}
	return ""
}

func (t *task) checkRouteLimits() *run.Failure {
	texts := textsOf(t.attrs[kind.AttrModel])
	if len(texts) == 0 {
		return outsideLimits("it names no model")
	}
	for _, text := range texts {
		if route, err := t.engine.program.Route(text); err != nil || !slices.Contains(t.frame.generated.limits.Routes, route) {
			return outsideLimits(text + " is not one of the call's models")
		}
	}
	return nil
}

// wroteOutsideLimits catches a name in `writes` that passed for a file, and was a directory.
func (t *task) wroteOutsideLimits(changed []effect.FileName) *run.Failure {
	if t.frame.generated == nil {
		return nil
	}
	if outside := glob.Outside(t.frame.generated.limits.Writes, glob.Within(t.claim.writes, changed)); len(outside) > 0 {
		return outsideLimits("it wrote " + shortList(outside) + ", which is not within the call's writes")
	}
	return nil
}

// violation returns the failure of a generated stage that did what it was not allowed to, or of a
// container around one. The planner's `allow_failure` and `join` do not apply to it, or
// they would let the run go on with changes that the limits or the invariants forbid.
func (t *task) violation() *run.Failure {
	failure := t.ended.Failure
	switch {
	case t.frame.generated == nil || failure == nil:
		return nil
	case t.container != nil && t.container.violation != nil:
		return t.container.violation
	case slices.Contains([]run.Reason{run.PlanRejected, run.UndeclaredWrite, run.UserWorkLost, run.InvariantBroken}, failure.Reason):
		return failure
	}
	return nil
}

func outsideLimits(detail string) *run.Failure {
	return &run.Failure{Reason: run.PlanRejected, Detail: detail}
}
