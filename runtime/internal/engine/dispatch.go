package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A dispatch is the calls that an agent or review makes in one invocation to get
// one good reply: retries, re-asks and fallbacks.
type dispatch struct {
	*Engine
	task    *task
	choices []*choice
	closed  string // what to say if no route is open

	call effect.Call // all but what differs from call to call

	// judge turns a reply of the right type into the stage's result, or says
	// that this route cannot give one.
	judge func(reply) (history.Ended, *run.Failure)

	made      int
	since     int           // the instance's calls before this invocation
	last      *run.Failure  // why the last call gave no result
	lastClass backend.Class // likewise
	continued bool
}

// A reply is a call that came back with an answer.
type reply struct {
	effect.Outcome
	families []string
}

// newDispatch reads the attributes that agents and reviews share.
func (e *Engine) newDispatch(t *task) (*dispatch, error) {
	attached, err := e.attachments(t)
	d := &dispatch{Engine: e, task: t, closed: "no route is open", call: effect.Call{
		Prompt: t.args.text("prompt"), Attach: attached, Timeout: e.timeout(t), Idle: t.args.duration("idle_timeout"),
	}}
	if in := e.instance(t); in != nil {
		d.since = len(in.Calls)
	}
	return d, err
}

func (e *Engine) attachments(t *task) ([]effect.Attachment, error) {
	if !t.args.has("attach") {
		return nil, nil
	}
	if !values.IsMapping(t.args["attach"]) {
		return nil, fmt.Errorf("`attach` must map names to texts or patches")
	}
	var attached []effect.Attachment
	byName := t.args["attach"].AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		v := byName[name]
		if v.IsNull() {
			continue
		}
		if patch := e.patchOf(v); patch != nil {
			attached = append(attached, effect.Attachment{Name: name, Patch: &patch.Patch})
			continue
		}
		text, err := values.Convert(v, types.String)
		if err != nil || text.Type() != cty.String {
			return nil, fmt.Errorf("attachment %q is neither a text nor a patch; use jsonencode", name)
		}
		attached = append(attached, effect.Attachment{Name: name, Text: text.AsString()})
	}
	return attached, nil
}

func (d *dispatch) add(routes []ir.Route, lastResort bool) {
	for _, route := range routes {
		d.choices = append(d.choices, &choice{Route: route, lastResort: lastResort})
		d.task.families = append(d.task.families, route.Families()...)
	}
}

// next makes the next call, if there is to be one and it can be made now.
func (d *dispatch) next() *wait {
	t := d.task
	left := t.args.count("attempts") - d.made
	c := d.choose(d.choices, left == 1 && d.made > 0)
	if c == nil || left == 0 {
		return d.giveUp()
	}
	metered := d.backends[c.Backend].Metered
	allowance := math.Inf(1)
	if t.args.has("max_usd") && metered {
		spent, _ := spentBy(d.calls()).Cash()
		if allowance = t.args.number("max_usd") - spent; allowance <= 0 {
			d.fail(t, run.Failf(run.BudgetExhausted, "its calls cost $%.2f and its max_usd is $%.2f", spent, t.args.number("max_usd")))
			return nil
		}
	}
	if w := cmp.Or(d.timeLeft(t), d.afford(t, metered)); w != nil {
		return w
	}
	if d.now.Before(c.notBefore) {
		return &wait{until: c.notBefore}
	}
	if !t.started {
		d.start(t, 0)
	}
	l := d.reserve(t, c.Route)
	if l == nil {
		return &wait{}
	}
	d.send(c, l, min(allowance, l.headroom))
	return nil
}

func (d *dispatch) calls() []*history.Call {
	if in := d.instance(d.task); in != nil {
		return in.Calls[d.since:]
	}
	return nil
}

// giveUp ends the stage, or holds it if a later invocation could do better.
func (d *dispatch) giveUp() *wait {
	t := d.task
	if d.lastClass == backend.OverCap {
		if w := d.afford(t, true); w != nil {
			return w
		}
	}
	spent := d.made == t.args.count("attempts")
	limited := slices.ContainsFunc(d.choices, func(c *choice) bool {
		fault := d.refusal(c.Route)
		return fault != nil && fault.Class == backend.UsageLimit
	})
	if d.last != nil && !refused(d.lastClass) && (spent || !limited) {
		d.fail(t, d.last)
		return nil
	}
	w := d.unavailable(t, d.choices, d.closed)
	if spent {
		w.sleeps = false // only a resume gives fresh attempts
	}
	if t.frame.item.spare() {
		d.fail(t, run.Failf(run.RouteUnavailable, "%s", w.hold.Detail))
		return nil
	}
	return w
}

func (d *dispatch) send(c *choice, l *lease, maxUSD float64) {
	t, call := d.task, d.call
	in := d.instance(t)
	call.Route = c.Route
	if !math.IsInf(maxUSD, 1) {
		call.MaxUSD = maxUSD
	}
	since := d.history.Seq // what ran since then is not this agent's doing
	if in.Unchecked != "" {
		call.Before, since = in.Unchecked, min(t.stamp, in.Calls[0].Seq)
	} else if t.before != "" && t.seenNow == d.steps && len(d.calls()) == 1 {
		call.Before, since = t.before, t.seenAt
	}
	if len(call.Writes) > 0 {
		call.Baseline = d.history.Workspace(t.frame.space.addr).First[t.lineage].Before
		call.Landing = d.landing(t, c.Route)
		call.Continues = d.continued || leftHalfDone(in.Calls)
	}
	d.made++
	d.order(t, effect.Order{Call: &call}, func(out effect.Outcome) { d.receive(c, l, out, since) })
}

func leftHalfDone(calls []*history.Call) bool {
	return slices.ContainsFunc(calls, func(c *history.Call) bool {
		return c.Called != nil && (c.Called.Lost || len(c.Called.Wrote) > 0 && (c.Called.Fault != nil || c.Called.Interrupted))
	})
}

// refused reports whether a fault closes its backend to the whole run.
func refused(class backend.Class) bool {
	return class == backend.NotInstalled || class == backend.Login || class == backend.UsageLimit
}

// receive settles a call and decides what follows from it.
func (d *dispatch) receive(c *choice, l *lease, out effect.Outcome, since history.Seq) {
	t := d.task
	if out.Reply == nil {
		out.Reply = &backend.Reply{}
	}
	called := d.account(l, out)
	d.settleCall(t, l, called)
	if called.Spend.Calls == 0 || out.Interrupted {
		d.made--
	}

	var ended history.Ended
	switch {
	case out.Interrupted:
	case out.Failure != nil:
		ended = history.Ended{State: history.Failed, Failure: out.Failure}
	case out.Reply.Fault != nil:
		d.fault(c, *out.Reply.Fault)
	default:
		ended = d.consider(c, reply{out, called.Families})
	}
	if stray := d.stray(t, out.Changed, since); len(stray) > 0 {
		if ended.State != history.Failed {
			ended.IfAccepted = ended.State
		}
		ended.State, ended.Before, ended.Failure = history.Failed, out.Before, undeclaredWrite(t, stray)
	}
	if ended.State == "" {
		d.queue(t, d.next)
		return
	}
	d.end(t, ended)
}

// account says what a call spent and wrote.
func (d *dispatch) account(l *lease, out effect.Outcome) *history.Called {
	r := out.Reply
	called := &history.Called{
		Spend: price(r.Usage, d.program.Backend(l.Route.Backend), l.Metered),
		Input: r.Usage.Input, Model: r.Model, Families: answeredBy(l.Route, r.Model), Fault: r.Fault,
		Wrote: glob.Within(d.call.Writes, out.Changed), Tree: out.Tree,
		Interrupted: out.Interrupted, Lost: out.Tree == "" && (out.Interrupted || out.Failure != nil),
	}
	usd, _ := called.Spend.Cash()
	if idle := called.Spend.Tokens == 0 && usd == 0 && len(called.Wrote) == 0; idle && r.Fault != nil && refused(r.Fault.Class) {
		called.Spend = run.Spend{}
	}
	return called
}

// retryable holds the classes of fault that `retry_on` chooses among.
var retryable = []backend.Class{backend.Transient, backend.Failed, backend.BadOutput, backend.Timeout, backend.Rejected}

// fault decides what a call's fault means for its route.
func (d *dispatch) fault(c *choice, fault backend.Fault) {
	reason := run.CallFailed
	again := fault.Class != backend.Timeout && fault.Class != backend.Rejected
	if classes := d.task.args.texts("retry_on"); classes != nil && slices.Contains(retryable, fault.Class) {
		again = slices.Contains(classes, string(fault.Class))
	}
	switch fault.Class {
	case backend.NotInstalled, backend.Login, backend.UsageLimit:
		d.cool(c.Route, fault)
	case backend.Transient:
		c.strikes++
		c.notBefore = d.now.Add(d.backoff(d.task, c.strikes, fault.RetryAfter))
	case backend.BadOutput:
		reason, d.call.Correction = run.InvalidOutput, fault.Detail
	case backend.ContextFull:
		if reason = run.ContextExhausted; d.continued {
			d.drop(c)
		}
		d.continued = true
	case backend.Timeout:
		reason = run.Timeout
		c.strikes += 2
	case backend.OverCap:
		reason = run.BudgetExhausted
	default:
		c.strikes += 2
	}
	if !again {
		d.drop(c)
	}
	d.last, d.lastClass = run.Failf(reason, "%s: %s", c.Route, fault.Detail), fault.Class
}

func (d *dispatch) drop(c *choice) {
	d.choices = slices.DeleteFunc(d.choices, func(other *choice) bool { return other == c })
}

// consider returns the result that a reply gives, or none if another call is needed.
func (d *dispatch) consider(c *choice, r reply) history.Ended {
	if problem := d.problem(r); problem != "" {
		d.fault(c, backend.Fault{Class: backend.BadOutput, Detail: problem})
		return history.Ended{}
	}
	ended, failure := d.judge(r)
	if failure != nil {
		d.last, d.lastClass = failure, backend.Rejected
		d.drop(c)
		return history.Ended{}
	}
	ended.Text, ended.Route, ended.Family = r.Reply.Text, c.String(), r.families[0]
	return ended
}

// problem says what is wrong with a reply, whatever the backend claims for it.
func (d *dispatch) problem(r reply) string {
	blank := strings.TrimSpace(r.Reply.Text) == ""
	switch {
	case blank && (d.call.Output != nil || len(d.call.Writes) == 0):
		return "the reply was empty" // a writer's work may speak for it
	case d.call.Output == nil:
		return ""
	}
	if _, err := values.Decode(d.call.Output, []byte(r.Reply.Text)); err != nil {
		return "the reply does not fit its schema: " + err.Error()
	}
	return ""
}
