package plantest

import (
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/run"
)

// answeredBy is the `by` of every scripted answer.
const answeredBy = "test"

// pauses checks the scripted comments and timeouts.
func (c *checker) pauses(t *Test) {
	for _, e := range t.comments {
		c.named(ir.Pattern(e.key), e.at, asksPerson)
		if !isText(e.value) {
			c.Report(ruleid.TypeMismatch, e.at, "give a text", "the comment on pause %q is %s", e.key, show(e.value))
		}
	}
	for _, e := range t.timeouts {
		for _, site := range c.named(ir.Pattern(e.key), e.at, asksPerson) {
			if site.Attrs[kind.AttrTimeout] == nil {
				c.Report(ruleid.Schema, e.at, "give it a timeout in the plan", "pause %q never times out", site.Qualified)
			}
		}
	}
}

// respond does what the test scripts for a question.
func (p *runner) respond(h run.Hold) engine.Event {
	if !p.asked[h.Stage] {
		p.asked[h.Stage] = true
		p.observeQuestion(h)
	}
	names := func(e entry) bool { return ir.Pattern(e.key).Match(h.Stage, h.Name) }
	if slices.ContainsFunc(p.test.timeouts, names) && !h.Deadline.IsZero() {
		return engine.Tick{}
	}
	answer := engine.Answer{Stage: h.Stage, Text: unanswered, By: answeredBy}
	for _, a := range p.answers {
		if a.Pause.Match(h.Stage, h.Name) {
			answer.Text = a.Text
		}
	}
	if answer.Text == unanswered {
		return engine.Leave{}
	}
	for _, e := range p.test.comments {
		if names(e) {
			answer.Comment = e.value.AsString()
		}
	}
	return answer
}

func (p *runner) observeQuestion(h run.Hold) {
	var texts []string
	for _, shown := range h.Show {
		texts = append(texts, shown.Text)
	}
	p.observe(h.Stage, h.Name, propQuestion, valueOf(h.Detail))
	p.observe(h.Stage, h.Name, propShow, valueOf(strings.Join(texts, "\n")))
}
