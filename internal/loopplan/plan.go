// Package loopplan reads loop-plan/1, the JSON format of `dz workflow`, and
// translates it to HCL on the ordinary stage kinds.
//
//	read      JSON to a tree of values with positions
//	decode    the tree to a [Plan], by the format's closed schema
//	validate  the format's invariants, under its own ids
//	lay out   the steps as the boundaries that run one after another
//	translate the boundaries to HCL, each line marked with where it came from
//
// Nothing downstream knows the format: the compiler, lint and the engine get
// what they would get from the HCL that `dzplan import` prints.
package loopplan

import (
	"slices"
	"strings"

	"dzplan/internal/diag"
	"dzplan/internal/limits"
)

// Schema is the format's name, as its documents give it.
const Schema = "loop-plan/1"

// A Plan is a valid document.
type Plan struct {
	Name, Description, WhenToUse string
	Steps                        []*Step
	Trace                        bool        // trace.emit
	Boundaries                   []*Boundary // in the order in which they run

	gates   []*Gate
	fanouts []*Fanout
	joins   []*value
	pauses  []*Pause
	byID    map[string]*Step
	names   namer // those that its stages have taken
	doc     *value
}

// Kind is what a step does.
type Kind string

// The kinds of step.
const (
	KindAgent  Kind = "agent"
	KindGate   Kind = "gate"
	KindFanout Kind = "fanout"
	KindJoin   Kind = "join"
	KindPause  Kind = "pause"
)

// A Step is one element of `steps`.
type Step struct {
	ID, Phase, Title string
	Kind             Kind
	Deps             []*Step // without terminal routes, which name no step

	Prompt, Model        string
	Reads, Writes, Tools []string
	DeliversFiles        bool // its deliverable is a file

	Stage    string    // its name in the translation
	Boundary *Boundary // the one that it runs in

	index int
	doc   *value
}

// Dispatches reports whether the step calls a model.
func (s *Step) Dispatches() bool { return s.Kind == KindAgent || s.Kind == KindGate }

// IsQE reports whether the step is marked as a reviewer.
func (s *Step) IsQE() bool { return s.Dispatches() && s.doc.get("x-role").str() == "qe" }

// Extension returns an x- key's value as JSON, which is null if there is none.
func (s *Step) Extension(key string) []byte { return s.doc.get(key).canonical(nil) }

// Range is where the step's id is written.
func (s *Step) Range() diag.Range { return s.doc.get("stepId").at }

// A Gate is a row of `gates`.
type Gate struct {
	Route    *Step  // to run again after a verdict other than PASS
	Redos    int    // 0 without a Route
	Terminal string // or the name, "terminal:...", under which the run ends then

	doc *value
}

// A Fanout is a row of `fanouts`.
type Fanout struct {
	Items    []string // those that run, after dedup and truncation
	Declared int      // how many there were before truncation
	Reason   string   // for truncating
	Parallel int
	Chain    []*Step

	doc *value
}

// A Pause is a row of `pauses`.
type Pause struct {
	State, ResumeArg string

	doc *value
}

// PayloadSchema returns the pause's schema as JSON, which is null if it has none.
func (p *Pause) PayloadSchema() []byte { return p.doc.get("payloadSchema").canonical(nil) }

// Parse reads a document that is UTF-8, without a byte order mark or CRLF.
// The plan is nil if there are diagnostics.
func Parse(file string, text []byte) (*Plan, diag.List) {
	doc, diags := read(file, text)
	// The compiler would say so too, but only after they were all translated.
	if steps := doc.get("steps"); len(steps.list()) > limits.Stages {
		return nil, diag.List{
			steps.errorf(RuleParse, "there are more than the limit of 50,000 steps").
				WithFix("use a fanout for repeated work"),
		}
	}
	if doc != nil {
		diags = append(diags, checkShape(doc)...)
	}
	if diags != nil {
		return nil, diags.Sorted()
	}
	p := decode(doc)
	if diags := validate(p); diags != nil {
		return nil, diags
	}
	p.layOut()
	return p, nil
}

// decode takes apart a document of the right shape.
func decode(doc *value) *Plan {
	p := &Plan{
		Name: doc.get("name").str(), Description: doc.get("description").str(), WhenToUse: doc.get("whenToUse").str(),
		Trace: doc.get("trace").get("emit").isTrue(), joins: doc.get("joins").list(), byID: map[string]*Step{}, doc: doc,
	}
	for i, v := range doc.get("steps").list() {
		s := &Step{
			ID: v.get("stepId").str(), Kind: Kind(v.get("kind").str()),
			Phase: v.get("phase").str(), Title: v.get("title").str(),
			Prompt: v.get("prompt").str(), Model: strings.TrimSpace(v.get("model").str()), Tools: v.get("tools").strs(),
			Reads: v.get("artifacts").get("reads").strs(), Writes: v.get("artifacts").get("writes").strs(),
			DeliversFiles: v.get("deliverable").str() == "file", index: i, doc: v,
		}
		p.Steps = append(p.Steps, s)
		p.byID[s.ID] = s
	}
	for _, s := range p.Steps {
		s.Deps = p.steps(s.doc.get("deps"))
	}
	for _, v := range doc.get("gates").list() {
		g := &Gate{Route: p.step(v.get("failRoute")), Redos: v.get("maxRedos").count(0), doc: v}
		if route := v.get("failRoute"); isTerminal(route) {
			g.Route = nil
			g.Terminal = route.str()
		}
		p.gates = append(p.gates, g)
	}
	for _, v := range doc.get("fanouts").list() {
		p.fanouts = append(p.fanouts, p.decodeFanout(v))
	}
	for _, v := range doc.get("pauses").list() {
		p.pauses = append(p.pauses, &Pause{State: v.get("state").str(), ResumeArg: v.get("resumeArg").str(), doc: v})
	}
	return p
}

func (p *Plan) decodeFanout(v *value) *Fanout {
	f := &Fanout{
		Items: v.get("registry").strs(), Reason: v.get("truncateReason").str(),
		Parallel: v.get("maxFanout").count(0), Chain: p.steps(v.get("chain")), doc: v,
	}
	if v.get("dedup").isTrue() {
		f.Items = distinct(f.Items)
	}
	f.Declared = len(f.Items)
	if v.get("overflow").str() == "truncate" {
		f.Items = f.Items[:min(f.Parallel, f.Declared)]
	}
	return f
}

// Step returns the step with that id, or nil.
func (p *Plan) Step(id string) *Step { return p.byID[id] }

func (p *Plan) step(ref *value) *Step { return p.byID[ref.str()] }

// steps returns those of the references that resolve.
func (p *Plan) steps(refs *value) (steps []*Step) {
	for _, ref := range refs.list() {
		if s := p.step(ref); s != nil {
			steps = append(steps, s)
		}
	}
	return steps
}

func isTerminal(ref *value) bool { return strings.HasPrefix(ref.str(), "terminal:") }

// distinct keeps first occurrences.
func distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(list), func(e T) bool {
		again := seen[e]
		seen[e] = true
		return again
	})
}
