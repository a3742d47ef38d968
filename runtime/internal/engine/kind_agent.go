package engine

import (
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/internal/vendors"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type agentArgs struct {
	modelArgs
	Writes    []string       `attr:"writes"`
	Shared    []string       `attr:"shared"`
	MustWrite bool           `attr:"must_write"`
	Landing   *time.Duration `attr:"landing"`
}

func init() {
	register(kind.Agent, runAgent, withModelFields(fieldFuncs{
		kind.FieldText:    replyText,
		kind.FieldOutput:  agentOutput,
		kind.FieldPreview: planPreview,
		kind.FieldFiles:   filesField,
		kind.FieldDiff:    diffField,
		kind.FieldUSD:     cashSpent,
	}))
}

func runAgent(t *task, args agentArgs) {
	t.claim.writes = args.Writes
	t.claim.shared = args.Shared
	t.joinSession(args.Session)
	proposal, err := t.prepareProposal()
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	if t.replay() {
		return
	}
	for _, pattern := range args.Shared {
		if !slices.Contains(args.Writes, pattern) {
			t.fail(run.Failf(run.BadValue, "`shared` has %q, which is not an entry of `writes`; add it there too", pattern))
			return
		}
	}
	c, err := newCaller(t, args.modelArgs)
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	routes := c.named
	if len(routes) == 0 {
		routes = t.everyRoute()
	}
	c.policy.Add(routes)
	c.noteFamilies()
	c.call.Output = t.stage.Type
	c.call.Writes = args.Writes
	c.call.Proposal = proposal
	c.landing = func(route ir.Route) time.Duration { return landingWait(t.engine, args, route) }
	c.accept = func(r reply) (history.Ended, *run.Failure) { return agentResult(t, args, r), nil }
	t.admit(func() *wait { return c.useRecordedReply(c.next) })
}

// agentResult is the result of an agent that has replied: ok only if it also did the work.
func agentResult(t *task, args agentArgs, r reply) history.Ended {
	ended := history.Ended{State: history.OK, Tree: r.Tree}
	in := t.instance()
	for _, call := range in.Calls {
		for _, file := range call.Called.Wrote {
			// Before a redo, a person may have taken a file back.
			if call.Seq > in.RedoSeq || slices.Contains(r.Landed, file) {
				ended.Files = append(ended.Files, file)
			}
		}
	}
	slices.Sort(ended.Files)
	ended.Files = slices.Compact(ended.Files)
	if failure := t.evadedRule(ended.Files); failure != nil {
		ended.State = history.Failed
		ended.IfAccepted = history.OK
		ended.Failure = failure
		return ended
	}
	if len(args.Writes) == 0 || !args.MustWrite || len(r.Landed) > 0 {
		return ended
	}

	detail := "the agent replied, but changed nothing in " + shortList(args.Writes)
	if slices.Equal(args.Writes, []string{"**"}) {
		detail = "the agent replied, but changed no file"
	}
	if denials := r.Reply.Denials; len(denials) > 0 {
		detail += "; it was denied " + shortList(denials)
	}
	if said := lastLines(r.Reply.Text); said != "" {
		detail += "\nIts reply ended" + said
	}
	ended.State = history.Failed
	ended.IfAccepted = history.OK
	ended.Failure = &run.Failure{Reason: run.DeliverableNotLanded, Detail: detail}
	return ended
}

// landingWait is how long to look for a change that has yet to appear.
func landingWait(e *Engine, args agentArgs, route ir.Route) time.Duration {
	switch {
	case args.Landing != nil:
		return *args.Landing
	case args.MustWrite && !e.history.Settings.Mocked:
		return vendors.LandingWait(e.program.Backend(route.Backend).Protocol)
	}
	return 0
}

func replyText(t *task) (cty.Value, error) {
	text := t.ended.Text
	return streamValue(t, kind.FieldText, effect.Stream{Text: text, TooLarge: len(text) > effect.MaxValue})
}

func agentOutput(t *task) (cty.Value, error) {
	if plan := t.ended.Generated; plan != nil {
		return cty.StringVal(plan.Text), nil
	}
	return decodedText(t)
}

func planPreview(t *task) (cty.Value, error) {
	if plan := t.ended.Generated; plan != nil {
		return cty.StringVal(plan.Preview), nil
	}
	return cty.StringVal(""), nil
}

// decodedText returns a reply or an answer as a value of the stage's type.
func decodedText(t *task) (cty.Value, error) {
	return values.Decode(t.stage.Type, []byte(t.ended.Text))
}

func cashSpent(t *task) (cty.Value, error) {
	usd, known := budget.Total(t.instance().Calls).Cash()
	if !known {
		return cty.NullVal(cty.Number), nil
	}
	return cty.NumberFloatVal(usd), nil
}
