package loopplan

// Each boundary becomes a few stages:
//
//	agent   an agent
//	gate    an agent, a local that reads its verdict, and a gate;
//	        or, with redos, a loop around the route step and that agent
//	region  a fanout around the chain's agents
//	pause   a pause that takes a string
//
// The format runs one boundary at a time whatever `deps` says, so each stage comes
// `after` the one before it. Deps only decide which values a prompt shows. An agent
// step "code" and a gate step "check" that depends on it become, in outline:
//
//	agent "code" { ... }
//	agent "check" {
//	  after  = [agent.code]
//	  prompt = "... upstream value: ${agent.code.text}"
//	}
//	locals { check_verdict = ... }
//	gate "check_passed" {
//	  after   = [agent.check]
//	  require = local.check_verdict == "PASS"
//	}

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

type translator struct {
	writer
	*Plan
	names namer

	inPhase string
	last    string               // the stage that the next one follows
	values  map[*Boundary]string // the latest value of each, as an expression
	used    map[string]bool      // the inputs and shared locals that are read
	checks  map[string]Check
}

// Translate returns the plan as HCL.
func (p *Plan) Translate() Translation {
	t := &translator{
		Plan: p, names: maps.Clone(p.names), values: map[*Boundary]string{},
		used: map[string]bool{}, checks: map[string]Check{},
	}
	t.within = []*value{p.doc}
	for i, b := range p.Boundaries {
		t.within[0] = b.Step.doc
		// A step that the next gate sends back is written inside that gate's loop.
		if next := p.Boundaries[min(i+1, len(p.Boundaries)-1)]; next.Redo != b.Step.Stage {
			t.boundary(b)
		}
	}
	t.block(nil, "output", "result", func() {
		t.attr(nil, "value", "%s", t.values[p.Boundaries[len(p.Boundaries)-1]])
	})

	body := t.writer
	t.writer = writer{within: []*value{p.doc}}
	t.header()
	t.gap()
	t.lines = append(t.lines, body.lines...)
	t.origins = append(t.origins, body.origins...)
	return Translation{Text: t.formatted(), Checks: t.checks, origins: t.origins}
}

func (t *translator) boundary(b *Boundary) {
	switch s := b.Step; {
	case b.Fanout != nil:
		t.phase(s)
		t.region(b)
	case b.Pause != nil:
		t.phase(s)
		t.pause(b)
	case b.Loop != "":
		t.loop(b)
	case b.Gate != nil:
		t.gate(b)
	default:
		t.agent(s, s.Stage, t.prompt(s, s.Deps), "")
		t.values[b] = "agent." + s.Stage + ".text"
	}
}

// phase notes where a phase begins.
func (t *translator) phase(s *Step) {
	if s.Phase != t.inPhase {
		t.comment("Phase: %s", s.Phase)
	}
	t.inPhase = s.Phase
}

// stage writes a stage that follows the last one.
func (t *translator) stage(from *value, kind, name string, body func()) {
	t.block(from, kind, name, func() {
		if skippable, ok := strings.CutPrefix(t.last, skippablePrefix); ok {
			t.attr(nil, "wait_for", "[%s]", skippable)
		} else if t.last != "" {
			t.attr(nil, "after", "[%s]", t.last)
		}
		t.last = ""
		body()
	})
	t.last = kind + "." + name
}

// skippablePrefix marks a previous stage that the next one follows even if it was
// skipped.
const skippablePrefix = "?"

func (t *translator) describe(s *Step) {
	if s.Title != "" {
		t.attr(s.doc.get("title"), "description", "%s", quote(s.Title))
	}
}

func (t *translator) use(ref string) string {
	t.used[ref] = true
	return ref
}

func (t *translator) gate(b *Boundary) {
	s := b.Step
	t.agent(s, s.Stage, t.prompt(s, s.Deps), "")
	t.values[b] = "agent." + s.Stage + ".text"
	verdict := t.names.fresh(s.Stage + "_verdict")
	t.verdict(s, verdict)
	t.stage(s.doc, "gate", t.check(s.Stage, "_passed", Passes), func() {
		t.attr(nil, "require", "local.%s == %q", verdict, Pass)
		t.attr(nil, "message", `"the verdict of %s is ${local.%s}"`, s.ID, verdict)
		if b.Gate.Terminal != "" {
			t.attr(b.Gate.doc.get("failRoute"), "stop", "%s", quote(b.Gate.Terminal))
		}
	})
}

// verdict writes the local that does what [Verdict] does.
func (t *translator) verdict(s *Step, name string) {
	reply := "agent." + s.Stage + ".text"
	t.block(s.doc, "locals", "", func() {
		t.attr(nil, name, "(\nlength(regexall(%s, %s)) == 1\n"+
			"? try(regex(local.last_gate_line, %[2]s)[0], %q)\n: %[3]q\n)",
			t.use("local.gate_line"), reply, Unreadable)
	})
}

func (t *translator) loop(b *Boundary) {
	s, route := b.Step, b.Gate.Route
	verdict := t.names.fresh(s.Stage + "_verdict")
	work := "agent." + b.Redo + ".text"
	ownStage := b.Redo == route.Stage
	if !ownStage {
		work = fmt.Sprintf("try(%s, %s)", work, t.values[route.Boundary])
	}
	t.checks[b.Loop] = Check{Passes, s.Stage}
	t.stage(s.doc, "loop", b.Loop, func() {
		t.attr(b.Gate.doc.get("maxRedos"), "max", "%d", b.Gate.Redos+1)
		t.attr(nil, "until", "local.%s == %q", verdict, Pass)
		t.attr(nil, "result", "{ work = %s, reply = agent.%s.text }", work, s.Stage)

		t.block(nil, "state", "feedback", func() {
			var feedback text
			feedback.addText("Your last attempt did not pass the gate " + s.ID +
				". Do the work again, and answer its critique.")
			feedback.addValue("your last reply: ", t.quoted(work))
			feedback.addValue("the critique: ", t.quoted("agent."+s.Stage+".text"))
			t.attr(nil, "initial", `""`)
			t.attr(nil, "next", "%s", feedback.hcl(t.depth()))
		})

		again := t.prompt(route, route.Deps)
		again.addValue("", "state.feedback")
		if ownStage {
			t.agent(route, b.Redo, again, "")
		} else {
			t.agent(route, b.Redo, again, "round > 1")
			t.last = skippablePrefix + t.last
		}
		t.values[route.Boundary] = work

		// The gate sees the work that it sends back, whatever it depends on.
		t.agent(s, s.Stage, t.prompt(s, append(slices.Clone(s.Deps), route)), "")
		t.verdict(s, verdict)
	})
	t.values[route.Boundary] = "loop." + b.Loop + ".result.work"
	t.values[b] = "loop." + b.Loop + ".result.reply"
}

func (t *translator) region(b *Boundary) {
	s, f := b.Step, b.Fanout
	policy := b.join.get("joinPolicy")
	join := joinFor(policy.text)
	reply := "agent." + f.Chain[len(f.Chain)-1].Stage + ".text"
	if len(f.Items) < f.Declared {
		t.comment("Only the first %d of %d items run: %s", len(f.Items), f.Declared, f.Reason)
	}
	t.stage(s.doc, "fanout", s.Stage, func() {
		t.describe(s)
		t.attr(f.doc.get("registry"), "over", "%s", list(f.Items))
		t.attr(f.doc.get("maxFanout"), "parallel", "%d", f.Parallel)
		t.attr(policy, "join", "%q", join)
		if join == "all" {
			t.attr(nil, "result", "%s", reply)
		} else {
			t.attr(nil, "result", "{ index = each.key, reply = %s }", reply)
		}
		for i, member := range f.Chain {
			prompt := t.prompt(member, nil)
			prompt.addValue("item: ", "each.value")
			if i > 0 {
				prompt.addValue("upstream value: ", t.quoted("agent."+f.Chain[i-1].Stage+".text"))
			}
			t.agent(member, member.Stage, prompt, "")
		}
	})
	t.values[b] = "fanout." + s.Stage + ".results"
	if join != "all" { // a failed item leaves a null in its place
		t.values[b] = fmt.Sprintf("[for i in range(%d) : one([for r in %s : r.reply if r.index == i])]",
			len(f.Items), t.values[b])
	}
}

func (t *translator) pause(b *Boundary) {
	s := b.Step
	t.values[b] = "pause." + b.Asks.Stage + ".answer"
	if b.Asks != s {
		t.comment("The pause %s takes the answer that %s was given", s.ID, b.Asks.ID)
		t.line(nil, "")
		return
	}
	t.stage(s.doc, "pause", s.Stage, func() {
		t.describe(s)
		t.attr(nil, "message", "%s", quote(b.Pause.State+": give a value for "+b.Pause.ResumeArg))
		t.attr(nil, "answer", "string")
	})
}

// header writes the plan block, and the inputs and locals that the stages read.
func (t *translator) header() {
	t.comment("When to use: %s", t.WhenToUse)
	t.block(nil, "plan", identifier(t.Name), func() {
		t.attr(t.doc.get("description"), "description", "%s", quote(t.Description))
		t.block(nil, "budget", "", func() { t.attr(nil, "calls", "%d", t.Budget()) })
	})
	for _, in := range []struct{ name, description, typ, initial string }{
		{InputDefaultBackend, "Serves the steps whose model names no family.", `enum("claude", "codex")`, `"claude"`},
		{
			InputCoderFamily, "The family that wrote the code, and so may not review it.",
			`enum("anthropic", "openai")`, `"anthropic"`,
		},
		{InputWaiver, "Lets that family review it all the same.", "bool", "false"},
		{
			InputStageTimeout, "The longest that one call may take.", "string",
			fmt.Sprintf(`"%.0fs"`, defaultStageTimeout.Seconds()),
		},
	} {
		if t.used["input."+in.name] {
			t.block(nil, "input", in.name, func() {
				t.attr(nil, "description", "%q", in.description)
				t.attr(nil, "type", "%s", in.typ)
				t.attr(nil, "default", "%s", in.initial)
			})
		}
	}
	if !cmp.Or(t.used["local.default_model"], t.used["local.gate_line"], t.used["local.like_a_verdict"]) {
		return
	}
	t.block(nil, "locals", "", func() {
		if t.used["local.default_model"] {
			t.attr(nil, "default_model", `input.%s == "claude" ? "sonnet" : "gpt-5.5"`, InputDefaultBackend)
		}
		if t.used["local.gate_line"] || t.used["local.like_a_verdict"] {
			t.attr(nil, "blank", "%s", quote(blank))
		}
		pattern := func(p string) string { return strings.ReplaceAll(escape(p), escape(blank), "${local.blank}") }
		if t.used["local.gate_line"] {
			t.comment("A gate's reply must have one such line, and end with it")
			t.attr(nil, "gate_line", `"%s"`, pattern(verdictLine))
			t.attr(nil, "last_gate_line", `"${local.gate_line}%s"`, pattern(atTheEnd))
		}
		if t.used["local.like_a_verdict"] {
			t.comment("What could be taken for a verdict is marked before another step reads it")
			t.attr(nil, "like_a_verdict", `"/%s/"`, pattern(likeAVerdict))
		}
	})
}
