package plantest

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/internal/vendors"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/internal/site"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// A runRecord is all that a test can see of a run.
type runRecord struct {
	result    run.Result
	instances []*history.Instance // in order of ending
	observed  []observation
	files     sim.Files
	changed   []effect.FileName
	began     time.Time
	elapsed   time.Duration
}

// An observation is one value of a property of a stage.
type observation struct {
	stage    ir.Address
	name     string
	property property
	value    cty.Value
}

// A runner runs one test. It is the [sim.Script] for its models and commands, and
// answers its pauses.
type runner struct {
	runRecord
	test        *Test
	program     *ir.Program
	world       *sim.World
	answers     []run.Answer
	asked       map[ir.Address]bool
	loops       map[ir.Address]bool // without rounds and items
	runs        map[ir.Address]int  // of commands, by address without rounds
	secrets     map[string]string   // inputs and sensitive outputs
	reveal      *strings.Replacer
	scriptError *diag.Diagnostic // what the scripts could not do; it ends the run
}

const (
	salt = "test"

	// maxSteps ends a run that would go on for ever, as one does that waits
	// out a usage limit whose scripted reply repeats.
	maxSteps = 1_000_000
)

func runTest(
	t *Test, program *ir.Program, start Start, answers []run.Answer, secrets map[string]string,
) (*runRecord, *diag.Diagnostic) {
	p := &runner{
		test: t, program: program,
		answers: answers, asked: map[ir.Address]bool{}, secrets: secrets, reveal: effect.Revealer(salt, secrets),
	}
	p.loops = map[ir.Address]bool{}
	p.runs = map[ir.Address]int{}
	p.noteLoops(program)
	committed := overlay(nil, t.files)
	initial := overlay(committed, t.uncommitted)
	w := sim.NewScripted(initial, p)
	w.Committed = committed
	w.Admit = p.admit
	p.world = w
	p.began = w.Now
	w.Respond = p.respond
	steps := 0
	w.Watch = func(engine.Step) bool {
		steps++
		if steps > maxSteps || w.Now.After(p.began.AddDate(1, 0, 0)) {
			p.fail(t.Range, "the last reply or result of a script repeats for ever",
				"the run has not ended after %d steps and %v", steps, w.Now.Sub(p.began))
		}
		return p.scriptError == nil
	}

	// Once a question has gone unanswered nobody is asked again, so a later one
	// that has an answer takes another invocation.
	var err error
	for again := true; again && err == nil; {
		p.result, err = w.Invoke(program, engine.Begin{Settings: start.Settings, Salt: salt, Backends: start.Backends})
		again = slices.ContainsFunc(p.result.Holds, func(h run.Hold) bool {
			if h.Reason != run.PlanPause || p.asked[h.Stage] {
				return false
			}
			return p.respond(h) != engine.Leave{}
		})
	}
	err = cmp.Or(err, p.readHistory())
	if err != nil {
		p.fail(t.Range, "", "%v", err)
	}
	p.files = w.Files("")
	p.changed = initial.Changed(w.Files(""))
	p.elapsed = w.Now.Sub(p.began)
	return &p.runRecord, p.scriptError
}

func (p *runner) noteLoops(program *ir.Program) {
	for _, at := range site.All(program) {
		p.loops[at.Addr] = kind.Of(at.Kind).Body == kind.Repeated
	}
}

// admit is the test's own Admit, which also learns the loops of each admitted plan.
func (p *runner) admit(ctx context.Context, proposal run.Proposal) run.Admission {
	answer := p.test.Admit(ctx, proposal)
	if answer.Plan != nil {
		p.noteLoops(p.program.WithGenerated(proposal.Call, answer.Plan.Plan))
	}
	return answer
}

func (p *runner) readHistory() error {
	h, err := p.world.History()
	if err != nil {
		return err
	}
	p.instances = slices.DeleteFunc(h.Order, func(in *history.Instance) bool {
		return strings.HasSuffix(in.Name, stubStage)
	})
	for _, in := range p.instances {
		p.observe(in.Address, in.Name, propState, valueOf(stateOf(in)))
		if in.Ended != nil && in.Ended.Failure != nil {
			p.observe(in.Address, in.Name, propReason, valueOf(in.Ended.Failure.Reason))
		}
	}
	ending := func(in *history.Instance) history.Seq { return cmp.Or(in.EndSeq, math.MaxInt) }
	slices.SortStableFunc(p.instances, func(a, b *history.Instance) int { return cmp.Compare(ending(a), ending(b)) })
	return nil
}

func (p *runner) observe(stage ir.Address, name string, f property, value cty.Value) {
	p.observed = append(p.observed, observation{stage, name, f, value})
}

func (p *runner) fail(at diag.Range, fix, format string, args ...any) sim.Act {
	if p.scriptError == nil {
		p.scriptError = new(failure(at, format, args...).WithFix("%s", fix))
	}
	return sim.Act{}
}

func (p *runner) Recall(_ effect.Header, r *effect.Recall, _ sim.Files) sim.Act {
	return sim.Act{Lessons: p.test.lessons[:min(len(p.test.lessons), r.Limit)]}
}

func (p *runner) Teach(o effect.Header, t *effect.Teach, _ sim.Files) sim.Act {
	for _, lesson := range t.Lessons {
		p.observe(o.Stage, o.Name, propLesson, valueOf(lesson))
	}
	return sim.Act{}
}

func (p *runner) Call(o effect.Header, c *effect.Call, files sim.Files) sim.Act {
	b := p.program.Backend(c.Route.Backend)
	sent, err := p.world.Prompt(c, files, vendors.HasTools(b.Protocol))
	if err != nil {
		return sim.Act{Failure: validate.AsFailure(run.HostFailed, err)}
	}
	p.observe(o.Stage, o.Name, propRoute, valueOf(c.Route.String()))
	p.observe(o.Stage, o.Name, propPrompt, valueOf(sent.Text))
	p.observe(o.Stage, o.Name, propAttach, valueOf(sent.Attached))

	reply, err := (&mock.Script{Stages: p.test.mocks}).Find(o.Stage, o.Name, o.Nth)
	if err != nil {
		return p.fail(p.test.Range, `add mock "`+o.Name+`" { reply { ... } } with text, output or verdict`,
			"%s calls a model, and no reply is scripted", o.Stage)
	}
	takes, fault := reply.Silence(c.Idle)
	if fault != nil {
		return sim.Act{Takes: takes, Reply: backend.Reply{Fault: fault}}
	}
	act := p.actWithChanges(files, reply.Changes, takes)
	act.Reply = reply.AnswerFrom(b, p.world.Now.Add(takes))
	act.Hidden = sent.Hidden
	return act
}

func (p *runner) Command(o effect.Header, c *effect.Command, files sim.Files) sim.Act {
	if strings.HasSuffix(o.Name, stubStage) {
		return p.stub(o, c)
	}
	p.observeCommand(o, c)
	r := find(p.test.commands, o.Stage, o.Name, p.nth(o))
	if r == nil {
		return p.fail(p.test.Range, `add command "`+o.Name+`" { exit_code = 0 }`,
			"%s runs %s, and no result is scripted", o.Stage, c.Argv[0])
	}
	act := p.actWithChanges(files, r.changes, r.delay)
	act.Exit = r.exit
	if r.failure != nil {
		act.Failure = new(*r.failure) // the engine adds the stage
	}
	if c.Secret != "" {
		p.secrets[c.Secret] = effect.SecretIn(r.exit.Stdout.Text)
		p.reveal = effect.Revealer(salt, p.secrets)
		act.Exit = effect.Exit{Code: r.exit.Code}
		return act
	}
	act.Exit.StdoutFile = string(o.Stage) + ".stdout"
	act.Exit.AppendLog(r.exit.Stdout.Text, r.exit.Stderr.Text)
	return act
}

func (p *runner) observeCommand(o effect.Header, c *effect.Command) {
	env := map[string]string{}
	for name, value := range c.Env {
		env[name] = p.reveal.Replace(value)
	}
	p.observe(o.Stage, o.Name, propCommand, valueOf(c.Argv))
	p.observe(o.Stage, o.Name, propStdin, valueOf(p.reveal.Replace(c.Stdin)))
	p.observe(o.Stage, o.Name, propEnv, valueOf(env))
}

// Service is ready at once, unless the test scripts it as a command.
func (p *runner) Service(o effect.Header, s *effect.Service, files sim.Files) sim.Act {
	c := &effect.Command{Argv: s.Argv, Env: s.Env}
	if find(p.test.commands, o.Stage, o.Name, 1) == nil {
		p.observeCommand(o, c)
		return sim.Act{}
	}
	return p.Command(o, c, files)
}

// Save writes the file. A test may script it as a command that is given the path and the text,
// which is what std/save was in the first release.
func (p *runner) Save(o effect.Header, s *effect.Save, files sim.Files) sim.Act {
	text := p.reveal.Replace(s.Text)
	p.observe(o.Stage, o.Name, propCommand, valueOf([]string{"save", s.Path}))
	p.observe(o.Stage, o.Name, propStdin, valueOf(text))
	r := find(p.test.commands, o.Stage, o.Name, p.nth(o))
	if r == nil {
		return sim.Act{Writes: sim.Files{s.Path: text}}
	}
	act := p.actWithChanges(files, r.changes, r.delay)
	if r.failure != nil {
		act.Failure = new(*r.failure)
	} else if r.exit.Code != 0 {
		act.Failure = run.Failf(run.CommandFailed, "cannot write %q", s.Path)
	}
	return act
}

// nth counts the runs of a command through the rounds of the loops around it.
// The order's own count leaves out barriers, and commands that never started.
func (p *runner) nth(o effect.Header) int {
	segments, _ := o.Stage.Segments() // the engine made it
	var lineage, plain ir.Address
	for _, s := range segments {
		lineage, plain = lineage.Child(s.Name), plain.Child(s.Name)
		if s.HasKey && !p.loops[plain] {
			lineage = lineage.At(s.Key)
		}
	}
	p.runs[lineage]++
	return p.runs[lineage]
}

// Barrier waits for its files to be written. One that has a script is met, after
// the script's delay, if its command succeeds or the script leaves its files.
func (p *runner) Barrier(o effect.Header, b *effect.Barrier, files sim.Files) sim.Act {
	look := func(files sim.Files) (found []effect.FileName, met bool) {
		var all []effect.FileName
		for path := range files {
			all = append(all, effect.FileName(path))
		}
		found, unmatched := b.Match(func(string) []effect.FileName { return all })
		return found, unmatched == ""
	}
	var act sim.Act
	if len(b.Argv) > 0 {
		act = p.Command(o, &effect.Command{Argv: b.Argv}, files)
	} else if r := find(p.test.commands, o.Stage, o.Name, p.nth(o)); r != nil {
		act = p.actWithChanges(files, r.changes, r.delay)
	} else {
		return sim.Act{Until: look}
	}
	matches, met := look(files)
	act.Matches = matches
	if !met || act.Exit.Code != 0 {
		act.Takes = math.MaxInt64
	}
	return act
}

func (p *runner) stub(o effect.Header, c *effect.Command) sim.Act {
	call := ir.Address(strings.TrimSuffix(string(o.Stage), "."+stubStage))
	name := strings.TrimSuffix(o.Name, "."+stubStage)
	p.observe(call, name, propInput, valueOf(json.RawMessage(p.reveal.Replace(c.Stdin))))
	r := find(p.test.stubs, call, name, p.nth(o))
	if r == nil {
		return p.fail(p.test.Range, `add stub "`+name+`" { outputs = { ... } } before the others`,
			"%s is stubbed for other rounds or items, but not for this one", call)
	}
	if r.failure != nil {
		failure := &run.Failure{Reason: r.failure.Reason, Detail: r.failure.Detail, Stage: call}
		return sim.Act{Takes: r.delay, Failure: failure}
	}
	outputs := map[string]cty.Value{}
	for _, e := range r.outputs {
		outputs[e.key] = e.value
	}
	printed, err := values.Encode(cty.ObjectVal(outputs))
	if err != nil {
		return p.fail(p.test.Range, "", "the outputs of %s: %v", call, err)
	}
	return sim.Act{Takes: r.delay, Exit: effect.Exit{Stdout: effect.Stream{Text: string(printed)}}}
}
