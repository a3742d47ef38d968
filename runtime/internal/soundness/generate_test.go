package soundness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The generator never asks lint. It writes plans as a person would, with work,
// then verdicts, then a guarded stage, and departs from that at random.
type generator struct {
	random
	seed     uint64
	blocks   int
	subjects []string // what the invariants guard
	objects  []string // the kinds of verdict that the invariants ask for
	calls    []*block // that have been generated, to call again
}

// A scope is a body being written, and what its next stage can read.
type scope struct {
	*generator
	file, parent *block
	depth        int
	hasItem      bool // each.value is a directory

	last, beforeLast []*block // the stages that nothing follows yet, and those that they follow
	stages           []*block
	texts            []string
	conditions       []string
	patches          []string // each is a patch or a list of them
	commits          []string
}

func generate(seed uint64) *block {
	g := &generator{random: newRandom(seed, "plan"), seed: seed}
	root := &block{}
	project := g.add(root, projectBlock)
	proxy := g.add(project, "backend")
	proxy.name = proxyBackend
	proxy.attrs["family"] = `"Claude"`
	proxy.attrs["command"] = list(strconv.Quote("./" + proxyProgram))
	for range pick(g.random, 1, 1, 2) {
		g.addInvariant(pick(g.random, root, root, project))
	}
	if g.oneIn(6) {
		rule := pick(g.random, independentRule, independentRule, atMostRule, besideRule)
		g.add(root, "invariant").attrs["rule"] = strconv.Quote(rule)
	}
	s := &scope{generator: g, file: root, parent: root}
	s.addWork(1 + g.IntN(3))
	if slices.Contains(g.subjects, "apply") || g.oneIn(3) {
		s.addWorkspace()
	}
	s.addDelivery()
	if g.oneIn(4) {
		s.addWork(1)
		s.addDelivery()
	}
	g.add(root, "output").attrs["value"] = s.verdicts()
	g.addLifetimes(seed, root)
	g.addApproval(root)
	g.addPlanWideAttrs(root)
	return root
}

// addApproval may make the plan's delivery wait for a person. Like addPlanWideAttrs it comes
// last and has random numbers of its own, so that the rest of a seed's plan stays the same.
func (g *generator) addApproval(root *block) {
	r := newRandom(g.seed, "approval")
	if !r.oneIn(6) {
		return
	}
	pause := g.add(root, "pause")
	for _, b := range root.body {
		if b.kind == "exec" && b.attrs["tags"] == `["ship"]` {
			order := pick(r, "after", "after", "wait_for")
			b.attrs[order] = "[" + pause.String() + ", " + strings.TrimPrefix(cmp.Or(b.attrs[order], "[]"), "[")
		}
	}
	g.add(root, "invariant").attrs["rule"] = `"every exec[tag=ship] after pause"`
}

// addPlanWideAttrs sets the attributes that matter most when several stages have them.
func (g *generator) addPlanWideAttrs(root *block) {
	r := newRandom(g.seed, "plan-wide")
	sharesBranch := r.oneIn(2)
	sharesWrites := r.oneIn(4)
	root.walk(func(_, b *block) {
		switch {
		case b.kind == "pause" && r.oneIn(2):
			b.attrs["timeout"] = `"2s"`
			b.attrs["default"] = pick(r, "true", "true", "false")
		case b.kind == "apply" && b.attrs["mode"] == `"branch"` && sharesBranch:
			b.attrs["branch"] = `"topic"`
		case b.kind == "agent" && b.attrs["writes"] != "" && sharesWrites:
			b.attrs["shared"] = b.attrs["writes"]
		}
	})
}

// verdicts reads each verdict of the body, since lint refuses one that nothing reads.
func (s *scope) verdicts() string {
	var oks []string
	for _, b := range s.parent.body {
		if b.kind == "check" || b.kind == "review" {
			oks = append(oks, b.String()+".ok")
		}
	}
	return list(oks...)
}

const (
	independentRule = "review independent of agent"
	atMostRule      = "at most 3 agent"
	besideRule      = "no exec[tag=ship] beside agent"
)

func (g *generator) add(parent *block, kind string) *block {
	g.blocks++
	b := &block{kind: kind, name: fmt.Sprintf("%c%02d", kind[0], g.blocks), attrs: map[string]string{}}
	parent.body = append(parent.body, b)
	return b
}

func (g *generator) addInvariant(parent *block) {
	object := pick(g.random, "check", "review", "review")
	g.objects = append(g.objects, object)
	subject := pick(g.random, "exec[tag=ship]", pick(g.random, "exec[tag=ship]", "apply", "apply", "agent[tag=ship]", "gate[tag=ship]"))
	g.subjects = append(g.subjects, subject)
	rule := fmt.Sprintf("every %s after %s%s%s", subject,
		pick(g.random, "fresh ", "fresh ", "fresh ", "fresh ", "fresh ", ""),
		object, pick(g.random, "", "", "", "", "", "[tag=key]"))
	g.add(parent, "invariant").attrs["rule"] = strconv.Quote(rule)
}

// maybe sets an attribute, one time in n, to one of some values.
func (g *generator) maybe(n int, b *block, name string, values ...string) {
	if g.oneIn(n) {
		b.attrs[name] = pick(g.random, values...)
	}
}

// recent picks an element, most often the last.
func recent[T any](r random, options []T) T {
	return pick(r, options[len(options)-1], pick(r, options...))
}

// addStage adds a stage after the last ones or, now and then, beside them.
func (s *scope) addStage(kind string) *block {
	b := s.add(s.parent, kind)
	if s.oneIn(10) {
		s.last = append(slices.Clip(s.last), b)
	} else {
		s.beforeLast = s.last
		s.last = []*block{b}
	}
	var refs, oks []string
	for _, other := range s.beforeLast {
		refs = append(refs, other.String())
		oks = append(oks, other.String()+".ok")
	}
	switch n := s.IntN(10); {
	case refs == nil:
	case n < 7:
		b.attrs["after"] = list(refs...)
	case n < 8:
		b.attrs["when"] = strings.Join(oks, " && ")
	default:
		b.attrs["wait_for"] = list(refs...)
	}
	if b.attrs["when"] == "" && s.oneIn(14) {
		b.attrs["when"] = s.condition()
	}
	s.maybe(12, b, "allow_failure", "true")
	return b
}

// offer lets later stages read a stage.
func (s *scope) offer(b *block, texts ...string) {
	s.stages = append(s.stages, b)
	s.conditions = append(s.conditions, b.String()+".ok")
	for _, field := range texts {
		s.texts = append(s.texts, b.String()+"."+field)
	}
}

func (s *scope) stagesOf(kinds ...string) []*block {
	return slices.DeleteFunc(slices.Clone(s.stages), func(b *block) bool { return !slices.Contains(kinds, b.kind) })
}

func (s *scope) addWork(steps int) {
	leaves := []func(){
		s.addWriter, s.addWriter, s.addWriter, s.addWriter, s.addWriter, s.addAgent, s.addAgent,
		s.addExec, s.addExec, s.addExec, s.addCheck, s.addReview, s.addReview, s.addGate,
		s.addPause, s.addBarrier, s.addLessons, s.addLocal, s.addRelay, s.addRelay, s.addFormatting,
	}
	containers := []func(){s.addLoop, s.addFanout, s.addWorkspace, s.addWorkspace, s.addCall}
	for range steps {
		if s.depth < 2 && s.oneIn(3+2*s.depth) {
			pick(s.random, containers...)()
		} else {
			pick(s.random, leaves...)()
		}
	}
}

// addRelay passes a reply through other stages to a review. Its family is seldom
// that of the files, so only following the text can keep it from reviewing.
func (s *scope) addRelay() {
	s.addAgent()
	s.latest().attrs["model"] = pick(s.random, `"opus"`, `"codex"`, `"codex"`)
	relays := []func(){s.addEcho, s.addEcho, s.addLessons, s.addLocal}
	if s.depth == 0 {
		relays = append(relays, s.addLoop, s.addFanout, s.addCall)
	}
	pick(s.random, relays...)()
	s.addReviewOfText()
}

func (s *scope) addEcho() {
	b := s.addStage("exec")
	b.attrs["command"] = list(`"echo"`, s.text())
	s.offer(b, "stdout")
}

func (s *scope) addReviewOfText() {
	text := s.text()
	s.addReview()
	s.latest().attrs["subject"] = fmt.Sprintf("{ notes = %s }", text)
}

// addFormatting reviews only what a formatter did to an agent's work.
func (s *scope) addFormatting() {
	s.addWriter()
	writes := s.latest().attrs["writes"]
	format := s.addCommand("exec", "format")
	format.attrs["writes"] = writes
	s.offer(format)
	s.addReview()
	s.latest().attrs["of"] = list(format.String())
}

func (s *scope) latest() *block { return s.stages[len(s.stages)-1] }

// addVerdicts adds what the invariants ask for, and returns the condition that all passed.
func (s *scope) addVerdicts() string {
	var oks []string
	for _, kind := range slices.Compact(slices.Clone(s.objects)) {
		for range pick(s.random, 1, 1, 1, 2) {
			if kind == "check" {
				s.addCheck()
			} else {
				s.addReview()
			}
			oks = append(oks, s.latest().String()+".ok")
		}
	}
	return strings.Join(oks, " && ")
}

func (s *scope) addDelivery() {
	passed := ""
	if !s.oneIn(16) {
		passed = s.addVerdicts()
		if s.oneIn(2) {
			s.addGateOn(passed)
		}
	}
	if s.oneIn(6) {
		s.addWork(1)
	}
	kind, isTagged := strings.CutSuffix(pick(s.random, s.subjects...), "[tag=ship]")
	if !isTagged {
		kind = "exec"
	}
	b := s.addStage(kind)
	b.attrs["tags"] = `["ship"]`
	if passed != "" && b.attrs["when"] == "" && s.oneIn(2) {
		b.attrs["when"] = passed
	}
	switch kind {
	case "gate":
		b.attrs["require"] = "true"
	case "agent":
		b.attrs["prompt"] = s.commit()
		s.maybe(3, b, "writes", s.globs())
	default:
		b.attrs["command"] = list(`"ship"`, s.commit())
		s.maybe(3, b, "writes", s.globs())
		s.maybe(2, b, "idempotent", "true")
	}
	if s.oneIn(12) {
		beside := s.add(s.parent, "exec")
		beside.attrs = map[string]string{"command": `["save"]`, "writes": s.globs(), "when": cmp.Or(passed, "true")}
	}
	s.offer(b)
}

func (s *scope) commit() string {
	if s.commits == nil || s.oneIn(8) {
		return `"main"`
	}
	return fmt.Sprintf(`try(%s, "main")`, recent(s.random, s.commits))
}

func (s *scope) addWriter() {
	s.addAgent()
	b := s.latest()
	b.attrs["writes"] = s.globs()
	s.maybe(4, b, "must_write", "false")
}

func (s *scope) addAgent() {
	b := s.addStage("agent")
	b.attrs["prompt"] = s.text()
	b.attrs["model"] = pick(s.random, `"opus"`, `"opus"`, `"opus"`, `"codex"`, `["opus", "codex"]`, strconv.Quote(proxyBackend))
	s.addModelAttrs(b)
	if s.oneIn(4) {
		b.attrs["output"] = "object({ notes = list(string) })"
		s.offer(b, "output.notes[0]")
		return
	}
	s.offer(b, "text")
}

func (s *scope) addModelAttrs(b *block) {
	s.maybe(6, b, "attempts", "1", "2")
	s.maybe(10, b, "retry_on", `["timeout", "failed"]`)
	s.maybe(10, b, "timeout", `"3s"`)
	s.maybe(8, b, "attach", fmt.Sprintf("{ context = %s }", s.text()))
	if workspaces := s.stagesOf("workspace"); len(workspaces) > 0 {
		s.maybe(4, b, "attach", fmt.Sprintf("{ work = try(%s.patch, null) }", recent(s.random, workspaces)))
	}
}

func (s *scope) addReview() {
	b := s.addStage("review")
	s.addModelAttrs(b)
	s.addVerdictAttrs(b)
	s.maybe(4, b, "model", `"gemini"`, `"gemini"`, `"codex"`, `["opus", "gemini"]`, `["codex", "gemini"]`)
	s.maybe(4, b, "same_family", `"debt"`)
	s.maybe(6, b, "isolated", "true")
	s.maybe(8, b, "min_grade", `"A"`, `"C"`)
	s.maybe(12, b, "authors", `["openai"]`)
	s.maybe(6, b, "prompt", s.text())
	s.maybe(3, b, "subject", fmt.Sprintf("{ notes = %s }", s.text()))
	if s.oneIn(8) {
		b.attrs["since"] = `"HEAD"`
		if s.oneIn(3) {
			b.attrs["since"] = s.runTime("revision")
		}
	}
	work := s.stagesOf("agent", "exec", "apply", "loop", "fanout", "workspace", "call")
	if len(work) > 0 && s.oneIn(2) {
		b.attrs["of"] = list(slices.Compact([]string{recent(s.random, work).String(), recent(s.random, work).String()})...)
	}
	s.offer(b, "report")
}

func (s *scope) addVerdictAttrs(b *block) {
	if s.oneIn(3) {
		b.attrs["covers"] = s.globs()
	}
	if !s.oneIn(5) {
		b.attrs["tags"] = `["key"]`
	}
}

func (s *scope) addCheck() {
	b := s.addCommand("check", "test")
	s.addVerdictAttrs(b)
	s.maybe(8, b, "writes", `["b/new"]`, `["a/**"]`)
	s.maybe(8, b, "idempotent", "false")
	s.offer(b, "log")
}

func (s *scope) addExec() {
	program := pick(s.random, "echo", "save", "save", "format")
	b := s.addCommand("exec", program)
	if program != "echo" && !s.oneIn(6) {
		b.attrs["writes"] = s.globs()
	}
	s.maybe(2, b, "idempotent", "true")
	s.offer(b, pick(s.random, "stdout", "stderr", "log"))
	if strings.Contains(b.attrs["command"], "apply.") {
		s.commits = append(s.commits, b.String()+".stdout")
	}
}

func (s *scope) addCommand(kind, program string) *block {
	b := s.addStage(kind)
	b.attrs["command"] = list(strconv.Quote(program))
	switch s.IntN(5) {
	case 0:
		b.attrs["command"] = list(strconv.Quote(program), s.text())
	case 1:
		b.attrs["stdin"] = s.text()
	case 2:
		b.attrs["env"] = fmt.Sprintf("{ NOTE = %s }", s.text())
	case 3:
		b.attrs["command"] = list(strconv.Quote(program), s.commit())
	}
	s.maybe(12, b, "timeout", `"3s"`)
	return b
}

func (s *scope) addGate() {
	if verdicts := s.stagesOf("check", "review"); len(verdicts) > 0 && !s.oneIn(4) {
		s.addGateOn(recent(s.random, verdicts).String() + ".ok")
	} else {
		s.addGateOn(s.condition())
	}
}

func (s *scope) addGateOn(condition string) {
	b := s.addStage("gate")
	b.attrs["require"] = condition
	s.maybe(4, b, "stop", `"early"`)
	s.offer(b)
	if s.oneIn(6) { // one that may stop the run while a verdict is being given
		beside := s.add(s.parent, "gate")
		beside.attrs["require"] = s.runTime("flag")
		beside.attrs["stop"] = `"beside"`
		if len(s.stages) > 2 {
			beside.attrs["wait_for"] = list(s.stages[len(s.stages)-3].String())
		}
	}
}

func (s *scope) addPause() { s.offer(s.addStage("pause")) }

func (s *scope) addBarrier() {
	b := s.addStage("barrier")
	if s.oneIn(2) {
		b.attrs["files"] = `["b/**"]`
	} else {
		b.attrs["command"] = list(`"poll"`, s.text())
	}
	s.offer(b)
}

func (s *scope) addLessons() {
	if !s.oneIn(3) {
		teach := s.addStage("teach")
		teach.attrs["lessons"] = fmt.Sprintf("[{ text = %s }]", s.text())
		s.offer(teach)
	}
	recall := s.addStage("recall")
	recall.attrs["query"] = `"notes"`
	s.offer(recall, pick(s.random, "text", "lessons[0].text"))
}

func (s *scope) addLocal() {
	b := s.add(s.parent, "locals")
	b.attrs[b.name] = fmt.Sprintf("{ first = %s, second = %s }", s.text(), s.text())
	s.texts = append(s.texts, "local."+b.name+pick(s.random, ".first", ".second"))
}

// inside returns the scope of a container's body.
func (s *scope) inside(b *block) *scope {
	s.maybe(12, b, "tags", `["ship"]`, `["key"]`)
	s.maybe(16, b, "timeout", `"5s"`)
	if b.kind != "call" && s.oneIn(16) {
		s.add(b, "budget").attrs["calls"] = "3"
	}
	return &scope{
		generator: s.generator, file: s.file, parent: b, depth: s.depth + 1, hasItem: s.hasItem,
		stages: slices.Clip(s.stages), texts: slices.Clip(s.texts), conditions: slices.Clip(s.conditions),
		commits: slices.Clip(s.commits),
	}
}

// addBody fills a container, and returns the condition that its work is good and its `result`.
func (s *scope) addBody() (passed, result string) {
	if len(s.texts) > 0 && s.oneIn(6) {
		s.addReviewOfText() // most often the state, the item or the input
	}
	s.addWork(1 + s.IntN(2))
	passed = "true"
	switch n := s.IntN(8); {
	case n == 0:
		s.addDelivery()
	case n < 6:
		passed = s.addVerdicts()
		if s.parent.kind != "loop" && s.oneIn(2) {
			s.addGateOn(passed)
		}
	}
	patches := "[]"
	if len(s.patches) > 0 {
		patches = recent(s.random, s.patches)
	}
	return passed, fmt.Sprintf("{ ok = %s, text = %s, patches = %s, verdicts = %s }", passed, s.text(), patches, s.verdicts())
}

// offerResult lets later stages read the result of a container, and may land its patches.
func (s *scope) offerResult(b *block, inner *scope, result string) {
	s.offer(b)
	s.texts = append(s.texts, result+".text")
	s.conditions = append(s.conditions, fmt.Sprintf("try(%s.ok, false)", result))
	if len(inner.patches) > 0 && b.kind != "workspace" {
		s.offerPatches(b, result+".patches")
	}
}

func (s *scope) addLoop() {
	b := s.addStage("loop")
	b.attrs["max"] = pick(s.random, "2", "3")
	inner := s.inside(b)
	state := s.add(b, "state")
	state.attrs["initial"] = s.text()
	inner.texts = append(inner.texts, "state."+state.name)
	inner.conditions = append(inner.conditions, "round == 1", "round > 1")
	passed, result := inner.addBody()
	b.attrs["result"] = result
	state.attrs["next"] = inner.text()
	if !s.oneIn(4) {
		b.attrs["until"] = pick(s.random, passed, passed, passed+" && round > 1")
		s.maybe(8, b, "stall", inner.text())
	}
	s.offerResult(b, inner, b.String()+".result")
}

func (s *scope) addFanout() {
	b := s.addStage("fanout")
	inner := s.inside(b)
	inner.hasItem = !s.oneIn(4)
	switch {
	case !inner.hasItem:
		b.attrs["over"] = fmt.Sprintf(pick(s.random, "[%s, %s]", "{ p = %s, q = %s }"), s.text(), s.text())
		inner.texts = append(inner.texts, "each.value")
	case s.oneIn(2):
		b.attrs["over"] = s.runTime("dirs")
	default:
		b.attrs["over"] = pick(s.random, `["a", "b"]`, `{ a = "a", b = "b" }`)
	}
	b.attrs["max_items"] = "2"
	s.maybe(2, b, "parallel", "1")
	s.addNeeds(b)
	s.maybe(3, b, "join", `"any"`, `"settled"`, `"quorum:1"`)
	_, b.attrs["result"] = inner.addBody()
	s.offer(b, fmt.Sprintf("results[%d].text", s.IntN(2)))
	s.conditions = append(s.conditions, fmt.Sprintf("try(alltrue(%s.results[*].ok), false)", b))
	if len(inner.patches) > 0 {
		form := pick(s.random, "flatten(%s.results[*].patches)", "flatten([for r in %s.results : r.patches if r.ok])")
		s.offerPatches(b, fmt.Sprintf(form, b))
	}
}

// addNeeds may order a fanout's two items, most often against their declared order. Like
// addMergeAttrs it has random numbers of its own, so that the rest of a seed's plan stays the same.
func (g *generator) addNeeds(b *block) {
	r := newRandom(g.seed, b.name)
	switch over := b.attrs["over"]; {
	case r.oneIn(3):
	case strings.HasPrefix(over, "{"):
		b.attrs["needs"] = `lookup({ a = ["b"], p = ["q"] }, each.key, [])`
	case strings.HasPrefix(over, "["):
		b.attrs["needs"] = pick(r, "each.key == 0 ? [1] : []", "each.key == 0 ? [1] : []", "each.key == 1 ? [0] : []")
	}
}

func (g *generator) addMergeAttrs(b *block) {
	r := newRandom(g.seed, b.name)
	if b.attrs["from"] != "" && r.oneIn(2) {
		b.attrs["conflict_markers"] = "true"
	}
	if r.oneIn(3) {
		b.attrs["exclusive"] = "true"
	}
}

func (s *scope) addWorkspace() {
	b := s.addStage("workspace")
	if len(s.patches) > 0 && s.oneIn(2) {
		b.attrs["from"] = recent(s.random, s.patches)
	}
	s.addMergeAttrs(b)
	inner := s.inside(b)
	inner.addWriter()
	_, b.attrs["result"] = inner.addBody()
	s.offerResult(b, inner, b.String()+".result")
	s.offerPatches(b, list(b.String()+".patch"))
}

// offerPatches lets later stages use a container's patches, and most often lands them.
func (s *scope) offerPatches(from *block, patches string) {
	s.patches = append(s.patches, patches)
	if s.oneIn(3) {
		return
	}
	passed := s.conditions[len(s.conditions)-1]
	if s.oneIn(4) {
		s.addReview()
		review := s.latest()
		review.attrs["of"] = list(from.String())
		passed = review.String() + ".ok"
	}
	b := s.addStage("apply")
	b.attrs["patch"] = patches
	b.attrs["when"] = from.String() + ".ok"
	if !s.oneIn(4) {
		b.attrs["when"] += " && " + passed
	}
	if other := pick(s.random, s.patches...); other != patches {
		s.maybe(2, b, "patch", fmt.Sprintf("concat(%s, %s)", other, patches),
			fmt.Sprintf("%s ? %s : %s", s.condition(), other, patches))
	}
	s.maybe(10, b, "protect", `["top"]`)
	mode := pick(s.random, "tree", "commit", "branch")
	b.attrs["mode"] = strconv.Quote(mode)
	s.offer(b)
	if mode != "tree" {
		s.commits = append(s.commits, b.String()+"."+pick(s.random, "commit", mode))
	}
	if mode == "commit" && s.oneIn(2) {
		s.addWriter() // so that the files are no longer those of the commit
	}
}

func (s *scope) addCall() {
	b := s.addStage("call")
	inner := s.inside(b)
	b.attrs["inputs"] = fmt.Sprintf("{ note = %s }", s.text())
	if len(s.calls) > 0 && s.oneIn(2) {
		b.attrs["source"] = pick(s.random, s.calls...).attrs["source"]
		s.offer(b, "outputs.result.text")
		return
	}
	b.attrs["source"] = strconv.Quote("./" + b.name + ".plan.hcl")
	s.add(b, "input").name = "note"
	inner = &scope{generator: s.generator, file: b, parent: b, depth: inner.depth, texts: []string{"input.note"}}
	hasOwnRule := s.oneIn(3)
	if hasOwnRule {
		s.addInvariant(b)
		inner.addWriter()
		inner.addDelivery()
	}
	_, result := inner.addBody()
	output := s.add(b, "output")
	output.name = "result"
	output.attrs["value"] = result
	s.calls = append(s.calls, b)
	s.offerResult(b, inner, b.String()+".outputs.result")
}

// runTime returns a field of a value that lint cannot know. See runTimeValues.
func (s *scope) runTime(field string) string {
	i := slices.IndexFunc(s.file.body, func(b *block) bool { return b.attrs["command"] == `["choose"]` })
	if i < 0 {
		i = len(s.file.body)
		b := s.add(s.file, "exec")
		b.attrs["command"] = `["choose"]`
		b.attrs["output"] = "object({ dir = string, dirs = list(string), flag = bool, revision = string })"
		b.attrs["idempotent"] = "true"
	}
	return s.file.body[i].String() + ".output." + field
}

func (s *scope) globs() string {
	switch {
	case s.hasItem && !s.oneIn(4):
		return `["${each.value}/**"]`
	case s.oneIn(10):
		return fmt.Sprintf(`["${%s}/**"]`, s.runTime("dir"))
	}
	return pick(s.random, `["**"]`, `["**"]`, `["a/**"]`, `["a/**"]`, `["b/**"]`, `["a"]`, `["a/x", "top"]`, `["**", "!b/**"]`)
}

// text returns an expression that may pass on what some stage said.
func (s *scope) text() string {
	if len(s.texts) == 0 || s.oneIn(6) {
		return `"text"`
	}
	read := func() string { return fmt.Sprintf(`try(%s, "none")`, recent(s.random, s.texts)) }
	switch s.IntN(24) {
	case 0:
		return recent(s.random, s.texts) // it may have no value
	case 1, 2:
		return fmt.Sprintf(`"${%s} and ${%s}"`, read(), read())
	case 3, 4:
		return fmt.Sprintf("(%s ? %s : %s)", s.condition(), read(), read())
	case 5, 6:
		return fmt.Sprintf(`join(" ", [for t in [%s, %s] : trimspace(t)])`, read(), read())
	case 7:
		return fmt.Sprintf("{ p = %s, q = %s }.q", read(), read())
	case 8:
		return fmt.Sprintf("[%s, %s][%s ? 0 : 1]", read(), read(), s.condition())
	case 9:
		return fmt.Sprintf("jsonencode({ for k, v in { p = %s } : v => k })", read())
	}
	return read()
}

func (s *scope) condition() string {
	if len(s.conditions) == 0 || s.oneIn(4) {
		return s.runTime("flag")
	}
	a := recent(s.random, s.conditions)
	b := pick(s.random, s.conditions...)
	return "(" + pick(s.random, a, a, a, "!("+a+")", a+" || "+b, a+" && "+b) + ")"
}
