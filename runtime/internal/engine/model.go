package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/values"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
)

// modelArgs are the attributes of every kind that calls a model.
type modelArgs struct {
	Model       []string      `attr:"model"`
	Prompt      string        `attr:"prompt"`
	Attach      *cty.Value    `attr:"attach"`
	Attempts    int           `attr:"attempts"`
	RetryOn     []string      `attr:"retry_on"`
	IdleTimeout time.Duration `attr:"idle_timeout"`
	MaxUSD      *float64      `attr:"max_usd"`

	Session     string            `attr:"session"`
	System      string            `attr:"system"`
	Tools       []string          `attr:"tools"`
	ExtraTools  []string          `attr:"extra_tools"`
	MCP         []string          `attr:"mcp"`
	Skills      []string          `attr:"skills"`
	AttachFiles []string          `attr:"attach_files"`
	Env         map[string]string `attr:"env"`
	MaxTurns    int               `attr:"max_turns"`
}

// withModelFields adds the fields of every kind that calls a model.
func withModelFields(fields fieldFuncs) fieldFuncs {
	fields[kind.FieldModel] = stringField(func(e *history.Ended) string { return e.Route })
	fields[kind.FieldFamily] = stringField(func(e *history.Ended) string { return e.Family })
	return fields
}

// A caller makes the calls that a stage needs in one invocation to get one good
// reply: retries, re-asks and fallbacks.
type caller struct {
	task   *task
	policy retry.Policy
	named  []ir.Route // by the plan or --model; empty if the run chooses
	maxUSD *float64

	call    effect.Call // all but what differs from call to call
	noRoute string      // what to say if no route is open

	sameFamilyRefused bool // a review passed over the routes of its authors' families

	// landing is how long a writer's change may take to appear.
	landing func(ir.Route) time.Duration

	// accept turns a reply of the right type into the stage's result, or says
	// why this route cannot give one.
	accept func(reply) (history.Ended, *run.Failure)

	earlierCalls int // the instance's, before this invocation
}

// A reply is a call that came back with an answer.
type reply struct {
	effect.CallResult
	families []string
	model    policy.Authors
	waitsOut bool // its fault costs no attempt
}

func newCaller(t *task, args modelArgs) (*caller, error) {
	attached, err := t.attachments(args.Attach)
	if err != nil {
		return nil, err
	}
	named, err := t.namedRoutes(args.Model)
	if err != nil {
		return nil, err
	}
	c := &caller{
		task: t, named: named, maxUSD: args.MaxUSD, noRoute: "no route is open",
		call: effect.Call{
			Prompt: args.Prompt, Attach: attached, Timeout: t.attemptTimeout(), Idle: args.IdleTimeout,
			System: args.System, Tools: args.Tools, ExtraTools: args.ExtraTools, MCP: args.MCP, Skills: args.Skills,
			Files: args.AttachFiles, Env: args.Env, MaxTurns: args.MaxTurns,
			Session: args.Session != "", Earlier: t.frame.sessions[t.session].conversation,
		},
		policy: retry.Policy{
			Attempts: args.Attempts, RetryOn: args.RetryOn, Seed: string(t.addr) + t.engine.history.Settings.ID,
		},
	}
	if in := t.instance(); in != nil {
		c.earlierCalls = len(in.Calls)
	}
	t.claim.executes = c.executedFiles()
	return c, nil
}

// next gets ready for the next call, if there is to be one and it can be made now.
func (c *caller) next() *wait {
	t := c.task
	t.releaseLease()
	if w := t.awaitPreflight(); w != nil {
		return w
	}
	call, w := c.plan()
	if call == nil {
		return w
	}
	if w, ok := t.joinServices(); !ok || t.awaitLock() {
		return w
	}
	// It keeps its place among the calls in flight while the tree is observed.
	t.lease = call.lease
	t.engine.ledger.Reserve(t.lease)
	return t.onFreshTree(c.callNow)
}

// callNow makes the next call, on a tree that has just been observed.
func (c *caller) callNow() *wait {
	t := c.task
	t.releaseLease()
	if t.failIfStillLost() || t.failForEarlierStrays() {
		return nil
	}
	call, w := c.plan()
	if call == nil {
		return w
	}
	if w, ok := t.guard(); !ok {
		return w
	}
	if hold := c.changedJudge(t.engine.program.Backend(call.candidate.Backend)); hold != nil {
		return t.holdUntilResumed(hold)
	}
	if !t.started {
		t.start()
	}
	c.send(call.candidate, call.lease, call.maxUSD)
	return nil
}

func (t *task) releaseLease() {
	if t.lease != nil {
		t.engine.ledger.Release(t.lease, run.Spend{})
		t.engine.scheduler.dirty = true
		t.lease = nil
	}
}

// A plannedCall is one that the stage's routes and budgets allow.
type plannedCall struct {
	candidate *retry.Candidate
	lease     *budget.Lease
	maxUSD    float64
}

// plan returns the next call or, if there is none, what the stage waits for.
// Both are nil if the stage has ended.
func (c *caller) plan() (*plannedCall, *wait) {
	t := c.task
	e := t.engine
	for _, candidate := range slices.Clone(c.policy.Candidates) {
		if failure := t.dependence(provenance.ModelOf(candidate.Route)); failure != nil {
			c.policy.Reject(candidate, failure)
		}
	}
	if len(c.calls()) == 0 { // a later change of order would abandon a conversation
		c.demoteRoutes()
	}
	candidate := c.policy.Next(e.availability())
	if candidate == nil {
		return nil, c.giveUp()
	}
	status := e.backends[candidate.Backend]
	allowance := math.Inf(1)
	if c.maxUSD != nil && status.Metered {
		spent, _ := budget.Total(c.calls()).Cash()
		allowance = *c.maxUSD - spent
		if allowance <= 0 {
			t.fail(run.Failf(run.BudgetExhausted, "its calls cost $%.2f and its max_usd is $%.2f", spent, *c.maxUSD))
			return nil, nil
		}
	}
	if w := cmp.Or(t.outOfTime(), t.outOfBudget(status.Metered)); w != nil {
		return nil, w
	}
	if e.now.Before(candidate.NotBefore) {
		return nil, &wait{until: candidate.NotBefore}
	}
	lease := e.ledger.Quote(t.frame.accounts, candidate.Route, e.program.Backend(candidate.Backend), status)
	if lease == nil {
		return nil, &wait{}
	}
	return &plannedCall{candidate: candidate, lease: lease, maxUSD: min(allowance, lease.Headroom)}, nil
}

// calls returns the stage's calls in this invocation.
func (c *caller) calls() []*history.Call {
	if in := c.task.instance(); in != nil {
		return in.Calls[c.earlierCalls:]
	}
	return nil
}

// giveUp ends the stage, or holds it if a later invocation could do better.
func (c *caller) giveUp() *wait {
	t := c.task
	if c.policy.Class == backend.OverCap {
		if w := t.outOfBudget(true); w != nil {
			return w
		}
	}
	availability := t.engine.availability()
	if c.policy.Final(availability) {
		t.fail(c.policy.Failure)
		return nil
	}
	hold := t.hold(run.RouteUnavailable, c.noRoute)
	reasons, opensAt := availability.Explain(c.policy.Candidates)
	hold.ResetsAt = opensAt
	hold.SameFamily = c.sameFamilyRefused
	if len(reasons) > 0 {
		hold.Detail += " (" + strings.Join(reasons, "; ") + ")"
	}
	if t.frame.item.tolerateLoss() {
		t.fail(run.Failf(run.RouteUnavailable, "%s", hold.Detail))
		return nil
	}
	// Only a resume gives fresh attempts.
	sleeps := t.engine.history.Settings.Wait && !opensAt.IsZero() && !c.policy.Exhausted()
	return &wait{hold: hold, until: opensAt, sleeps: sleeps}
}

func (c *caller) send(candidate *retry.Candidate, lease *budget.Lease, maxUSD float64) {
	t := c.task
	e := t.engine
	e.ledger.Reserve(lease)
	t.record(history.Fact{Calling: &lease.Calling})
	c.explainChoice(candidate)
	c.policy.Count(e.now)

	call := c.call
	call.Route = candidate.Route
	call.Correction = c.policy.Correction
	call.Steers = t.takeSteers()
	call.Timeout -= e.now.Sub(c.policy.AttemptBegan)
	call.ContextFull = c.policy.ContextFull
	call.Unfinished = c.unfinishedConversation()
	if !math.IsInf(maxUSD, 1) {
		call.MaxUSD = maxUSD
	}
	in := t.instance()
	var since history.Seq // when call.Before was taken
	switch {
	case in.Unchecked != "":
		call.Before = in.Unchecked
		since = t.uncheckedSince()
	case t.before.step == e.steps:
		call.Before = t.before.tree
		since = t.before.seq
	}
	if len(call.Writes) > 0 {
		call.Baseline = t.baseline()
		call.Landing = c.landing(candidate.Route)
		call.Continues = c.policy.ContextFull || slices.ContainsFunc(in.Calls, leftHalfDone)
	}
	ordered := e.history.Seq
	order(t, &call, func(status effect.Status, result effect.CallResult) {
		if result.Reply == nil {
			result.Reply = &backend.Reply{}
		}
		t.recordChange(result.TreeChange, since)
		waitsOut := c.waitsOut(candidate, result)
		families := c.settle(lease, status, result, waitsOut)
		t.warn(result.Warnings, ordered)
		model := policy.Model(families, candidate.Model, result.Reply.Model)
		c.receive(candidate, status, reply{result, families, model, waitsOut})
	})
	e.orders.onReply(func(result effect.CallResult) { c.recordReply(result, since) })
}

// baseline returns the tree from before the stage's first round.
func (t *task) baseline() effect.Tree {
	first, _ := t.engine.history.FirstStart(t.frame.workspace.addr, t.lineage)
	return first.Before
}

func leftHalfDone(call *history.Call) bool {
	c := call.Called
	return c != nil && (c.Lost || len(c.Wrote) > 0 && (c.Fault != nil || c.Interrupted))
}

// waitsOut reports whether a call's fault is to be waited out. Scripted faults never are, so
// that a plan's tests can count on each reply being an attempt.
func (c *caller) waitsOut(candidate *retry.Candidate, result effect.CallResult) bool {
	e := c.task.engine
	if result.Reply.Fault == nil || e.history.Settings.Mocked {
		return false
	}
	return c.policy.WaitOut(candidate, retry.Outage{
		Fault: *result.Reply.Fault, Worked: result.Reply.Usage.Output > 0 || len(result.Changed) > 0, Timeout: c.call.Timeout,
		HasSession: c.task.hasSessionOn(candidate.Route),
	}, e.availability())
}

// settle records what a call spent and wrote, and returns the families that it counts as.
func (c *caller) settle(lease *budget.Lease, status effect.Status, result effect.CallResult, waitsOut bool) []string {
	e := c.task.engine
	r := result.Reply
	called := &history.Called{
		Spend:        budget.Price(r.Usage, e.program.Backend(lease.Route.Backend).Price, lease.Metered),
		Input:        r.Usage.Input,
		Model:        r.Model,
		Families:     e.answeredBy(lease.Route, r.Model),
		Fault:        r.Fault,
		Wrote:        glob.Within(c.call.Writes, result.Changed),
		Tree:         result.Tree,
		Conversation: result.Conversation,
		Interrupted:  status.Interrupted,
		Lost:         result.Tree == "" && (status.Interrupted || status.Failure != nil),
	}
	usd, _ := called.Spend.Cash()
	didNothing := called.Spend.Tokens == 0 && usd == 0 && len(called.Wrote) == 0
	if didNothing && r.Fault != nil && (waitsOut || retry.ClosesRoute(r.Fault.Class)) {
		called.Spend = run.Spend{}
	}
	if waitsOut {
		called.Spend.Calls = 0 // the call that carries on from it counts for both
	}
	e.ledger.Release(lease, called.Spend)
	c.task.record(history.Fact{Called: called})
	if called.Spend.Calls == 0 || status.Interrupted {
		c.policy.Refund()
	}
	return called.Families
}

// receive ends the stage after a call, or queues another.
func (c *caller) receive(candidate *retry.Candidate, status effect.Status, r reply) {
	t := c.task
	e := t.engine
	t.warnOfReply(r.Reply)
	if !status.Interrupted && status.Failure == nil {
		e.noteReply(candidate.Route, *r.Reply)
	}
	var ended history.Ended
	switch fault := r.Reply.Fault; {
	case status.Interrupted:
	case status.Failure != nil:
		ended = history.Ended{State: history.Failed, Failure: status.Failure}
	case r.waitsOut:
	case fault != nil:
		if retry.ClosesRoute(fault.Class) {
			e.record(history.Fact{Cooling: retry.Cooldown(candidate.Route, *fault, e.history.At)})
		}
		c.policy.Failed(candidate, *fault, e.now)
	default:
		ended = c.resultOf(candidate, r)
	}
	files := e.provenance().UndeclaredWrites(t.addr)
	ended.Lost, ended.AlsoLost = e.provenance().LostWork(t.addr)
	if len(files) > 0 || len(ended.Lost) > 0 {
		if ended.State != history.Failed {
			ended.IfAccepted = ended.State
		}
		ended.State = history.Failed
		ended.Before = r.Before
		ended.Undeclared = files
		ended.Failure = undeclaredWriteFailure(t.claim.writes, files)
		ended.Failure.Detail += commandsBesideHint(e.provenance().CommandsBeside(t.addr))
		if len(ended.Lost) > 0 {
			ended.Failure = t.userWorkLostFailure(ended.Lost, files)
		}
	}
	ended = t.notePushes(r.Pushed, ended)
	if ended.State == "" {
		t.await(c.next)
		return
	}
	t.end(ended)
}

// resultOf returns the stage's result for a reply, or a zero one if another call is needed.
func (c *caller) resultOf(candidate *retry.Candidate, r reply) history.Ended {
	if problem := c.problemWith(r.Reply.Text); problem != "" {
		c.policy.Failed(candidate, backend.Fault{Class: backend.BadOutput, Detail: problem}, c.task.engine.now)
		return history.Ended{}
	}
	plan, admitted := c.admittedPlan(candidate, r)
	if !admitted {
		return history.Ended{}
	}
	ended, failure := c.accept(r)
	failure = cmp.Or(failure, c.task.dependence(r.model))
	if failure != nil {
		c.policy.Reject(candidate, failure)
		return history.Ended{}
	}
	ended.Text = r.Reply.Text
	ended.Generated = plan
	ended.Route = candidate.String()
	ended.Family = r.families[0]
	if c.call.Session {
		ended.Conversation = r.Conversation
	}
	return ended
}

// problemWith says what is wrong with a reply, whatever the backend claims for it.
func (c *caller) problemWith(text string) string {
	blank := strings.TrimSpace(text) == ""
	switch {
	case blank && (c.call.Output != nil || len(c.call.Writes) == 0):
		return "the reply was empty" // a writer's work may speak for it
	case c.call.Output == nil:
		return ""
	}
	if _, err := values.Decode(c.call.Output, []byte(text)); err != nil {
		return "the reply does not fit its schema: " + err.Error()
	}
	return ""
}
