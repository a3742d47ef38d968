package plantest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/hcldata"
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/site"
	"dzplan/runtime/run"
)

// A checker checks a test against its plan before anything runs.
type checker struct {
	hcldata.Decoder
	program *ir.Program
	sites   []site.Site
}

func newChecker(program *ir.Program) *checker {
	return &checker{program: program, sites: site.All(program)}
}

// start returns what the test starts its run with, and its secret inputs.
func (c *checker) start(t *Test) (s Start, secrets map[string]string) {
	s = Start{Inputs: map[string]cty.Value{}, Settings: t.settings, Backends: c.backends(t)}
	s.Settings.ID = "test"
	s.Settings.Mocked = true
	s.Settings.Inputs = map[string]json.RawMessage{}
	secrets = map[string]string{}
	var names []string
	for _, in := range c.program.Plan.Inputs {
		names = append(names, in.Name)
		given := false
		for _, e := range t.inputs {
			if e.key != in.Name {
				continue
			}
			given = true
			v, err := values.Convert(e.value, in.Type)
			if err == nil && !in.Secret {
				s.Inputs[in.Name] = v
				s.Settings.Inputs[in.Name], err = values.Encode(v)
			} else if err == nil && isText(v) {
				secrets[in.Name] = v.AsString()
			}
			if err != nil {
				c.Report(ruleid.TypeMismatch, e.at, "give a value of type "+in.Type.String(), "input %q: %v", in.Name, err)
			}
		}
		if !given && in.Default == nil && !in.Secret {
			d := diag.Errorf(ruleid.Schema, t.Range, "the test gives no input %q", in.Name)
			c.Diags = append(c.Diags, d.WithFix("add inputs = { %s = <%s> }", in.Name, in.Type))
		}
	}
	c.known(t.inputs, "input", names)
	for _, e := range t.models {
		c.named(ir.Pattern(e.key), e.at, callsModel)
		s.Settings.Models = append(s.Settings.Models, ir.Override{Stage: ir.Pattern(e.key), Routes: c.routes(e)})
	}
	return s, secrets
}

func (c *checker) known(entries []entry, noun string, names []string) {
	for _, e := range entries {
		if !slices.Contains(names, e.key) {
			c.Report(ruleid.UnknownReference, e.at, spell.Hint(e.key, names), "the plan has no %s %q", noun, e.key)
		}
	}
}

func (c *checker) routes(e entry) (routes []string) {
	given := []cty.Value{e.value}
	if values.IsSequence(e.value) && e.value.LengthInt() > 0 {
		given = e.value.AsValueSlice()
	}
	for _, v := range given {
		if !isText(v) {
			c.Report(ruleid.TypeMismatch, e.at, "give a route or a list of them", "%s is not a route", show(v))
		} else if _, err := c.program.Route(v.AsString()); err != nil {
			c.Report("unknown-model", e.at, "", "%v", err)
		} else {
			routes = append(routes, v.AsString())
		}
	}
	return routes
}

func (c *checker) backends(t *Test) map[string]backend.Status {
	var all, installed []string
	for _, b := range c.program.AllBackends() {
		all = append(all, b.Name)
	}
	if !c.Read(t.installed, types.List(types.String), &installed) {
		installed = all
	}
	script := mock.Script{Stages: t.mocks}
	statuses := map[string]backend.Status{}
	for _, name := range installed {
		if b := c.program.Backend(name); b != nil {
			statuses[name] = script.Status(b)
		} else {
			c.Report(ruleid.UnknownReference, t.installed.Range, spell.Hint(name, all), "there is no backend %q", name)
		}
	}
	return statuses
}

// test checks the scripts and expectations, and returns the answers as typed.
func (c *checker) test(t *Test) (answers []run.Answer) {
	script := mock.Script{Stages: t.mocks}
	for _, d := range script.Check(c.program) {
		d.Severity = diag.Error // a reply that is meant to be wrong can be given as text
		c.Diags = append(c.Diags, d)
	}
	for _, s := range t.commands {
		c.named(s.pattern, s.at, kind.Traits.CarriesAuthors)
	}
	for _, s := range t.stubs {
		for _, site := range c.named(s.pattern, s.at, callsPlan) {
			if site.Planner() != "" {
				c.Report(ruleid.Schema, s.at, "script the planner's reply and the stages of that plan", "a generated plan cannot be stubbed")
				continue
			}
			var outputs []string
			for _, out := range site.Callee.Outputs {
				outputs = append(outputs, out.Name)
			}
			for _, r := range s.results {
				c.known(r.outputs, "output", outputs)
			}
		}
	}
	for _, e := range t.answers {
		answers = append(answers, c.answer(e))
	}
	c.pauses(t)
	for _, p := range t.expect.skipped {
		c.named(p, t.expect.wants["skipped"].at, nil)
	}
	// What a stub replaces never runs, so an assertion about it would mean nothing.
	c.sites = site.All(stubbed(c.program, t.stubs))
	for _, e := range t.stages {
		c.properties(t, e)
	}
	return answers
}

func (c *checker) answer(e entry) run.Answer {
	answer := run.Answer{Pause: ir.Pattern(e.key)}
	for _, site := range c.named(answer.Pause, e.at, asksPerson) {
		if isText(e.value) {
			answer.Text = e.value.AsString()
		} else if encoded, err := values.Encode(e.value); err == nil {
			answer.Text = string(encoded)
		}
		if _, err := values.ParseArg(site.Type, answer.Text); err != nil && !e.value.IsNull() {
			c.Report(ruleid.TypeMismatch, e.at, "", "the answer to pause %q: %v", site.Qualified, err)
		}
		if e.value.IsNull() {
			answer.Text = unanswered
		}
	}
	return answer
}

// unanswered is the text of a null answer, with which a test withdraws a shared one.
const unanswered = "\x00"

// The tests by which a part of a test file selects the kinds that it can name.
func callsModel(t kind.Traits) bool  { return t.CallsModel }
func runsCommand(t kind.Traits) bool { return t.RunsCommand }
func asksPerson(t kind.Traits) bool  { return t.AsksPerson }
func writesBrain(t kind.Traits) bool { return t.WritesBrain }
func callsPlan(t kind.Traits) bool   { return t.Body == kind.Callee }
func spendsCalls(t kind.Traits) bool { return t.CallsModel || t.Body != kind.NoBody }

// kindsWith returns the test for the kinds that have an attribute of a `stage`
// block, or nil if all do.
func kindsWith(name string) func(kind.Traits) bool {
	if name == "calls" {
		return spendsCalls
	}
	switch propertyOf(name) {
	case propRoute, propPrompt, propAttach:
		return callsModel
	case propCommand, propStdin:
		return kind.Traits.CarriesAuthors
	case propEnv:
		return runsCommand
	case propQuestion, propShow:
		return asksPerson
	case propLesson:
		return writesBrain
	case propInput:
		return callsPlan
	case propState, propReason:
	}
	return nil
}

// properties refuses an assertion about a property that the stage's kind does not have.
func (c *checker) properties(t *Test, e expectation) {
	if c.named(e.pattern, e.at, nil) == nil {
		return
	}
	for name, want := range e.wants {
		for _, site := range c.named(e.pattern, want.at, kindsWith(name)) {
			if propertyOf(name) == propInput && find(t.stubs, site.Addr, site.Qualified, 1) == nil {
				c.Report(ruleid.Schema, want.at, "stub it, or assert on the stages inside it",
					"only a stubbed call shows its inputs")
			}
		}
	}
}

// named returns the stages that a pattern names, and reports an error if there
// are none. Unless allowed is nil, only the kinds that it allows count.
func (c *checker) named(p ir.Pattern, at hcl.Range, allowed func(kind.Traits) bool) (found []site.Site) {
	var choices []string
	var other kind.Name
	for _, site := range c.sites {
		matches := p.Match(site.Addr, site.Qualified)
		fits := allowed == nil || allowed(kind.Of(site.Kind))
		switch {
		case site.Name == stubStage:
		case matches && fits:
			found = append(found, site)
		case matches:
			other = site.Kind
		case fits:
			choices = append(choices, site.Qualified)
		}
	}
	if found != nil || slices.ContainsFunc(c.sites, func(s site.Site) bool { return s.MayContain(p) }) {
		return found
	}
	noun := "stage"
	fix := spell.Hint(string(p), choices)
	if allowed != nil {
		noun = strings.ReplaceAll(strings.Trim(fmt.Sprint(kind.Where(allowed)), "[]"), " ", " or ")
	}
	if other != "" {
		fix = fmt.Sprintf("it names a stage of the kind %s", other)
	}
	c.Report(ruleid.UnknownReference, at, fix, "%q names no %s in the plan", p, noun)
	return nil
}
