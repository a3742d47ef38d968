package soundness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/internal/soundness/oracle"
	"dzplan/runtime/run"
)

const (
	proxyBackend = "proxy"
	proxyProgram = "b/ask.sh"
)

var (
	committedPaths = []string{"a/x", "a/y", "b/x", "top", proxyProgram}
	artifactPaths  = []string{"a/report", "report"}
	allPaths       = slices.Concat(committedPaths, artifactPaths, []string{"a/new", "b/new"})

	familyOfBackend = map[string]string{"claude": "anthropic", proxyBackend: "anthropic", "codex": "openai", "gemini": "google"}
	modelOfFamily   = map[string]string{"anthropic": "claude-opus-4-1", "openai": "gpt-5", "google": "gemini-2.5-pro"}
)

// maxLines keeps transcripts short.
const maxLines = 3

// write adds a line to a file, replaces it or deletes it.
func (s *simulation) write(r random, files sim.Files, w oracle.Write) {
	w.Previous = files[w.Path]
	mayDelete := w.Previous != "" && slices.Contains(committedPaths, w.Path) && !s.deleted[w.Path]
	isGuarded := w.Stage != nil && len(w.Stage.GuardedBy) > 0
	odd := !w.ByCheck && s.happens(r, oddFiles, 3)
	switch {
	case odd && mayDelete && !isGuarded && r.oneIn(2):
		s.deleted[w.Path] = true
		s.oracle.Deleted(w)
		delete(files, w.Path)
	case odd:
		files[w.Path] = s.oracle.Mark(w) + "\x00\x01\n"
	case r.oneIn(3) || strings.Count(w.Previous, "\n") == maxLines || strings.Contains(w.Previous, "\x00"):
		files[w.Path] = s.oracle.Mark(w) + "\n"
	default:
		files[w.Path] += s.oracle.Mark(w) + "\n"
	}
	s.logWrite(files, w)
}

func (s *simulation) logWrite(files sim.Files, w oracle.Write) {
	writer := "a person"
	if w.Stage != nil {
		writer = w.Stage.Address
	}
	s.logf("%s %v writes %s = %q", writer, w.Families, w.Path, files[w.Path])
}

// pickPath favours one path throughout a simulation, so that writes meet.
func (s *simulation) pickPath(r random, paths []string) string {
	if r.oneIn(2) && slices.Contains(paths, s.busyPath) {
		return s.busyPath
	}
	return pick(r, paths...)
}

func pathsIn(globs oracle.Globs) []string {
	return slices.DeleteFunc(slices.Clone(allPaths), func(path string) bool { return !globs.Match(path) })
}

// An attempt is one call or one run of a command.
type attempt struct {
	*instance
	random
	before sim.Files
	files  sim.Files // the workspace itself
	act    sim.Act
}

// begin judges the start of an attempt. Inputs are the texts that it is given.
func (s *simulation) begin(h effect.Header, before sim.Files, inputs string) *attempt {
	in := s.instanceAt(h.Stage)
	a := &attempt{instance: in, random: s.randomFor(in.name), before: before, files: s.world.Files(h.Workspace)}
	a.act.Takes = time.Duration(a.IntN(3)) * time.Second
	if s.happens(a.random, failures, 12) {
		a.act.Takes = 4 * time.Second // past a short timeout
	}
	s.logf("%s starts", in.Address)
	declares := pathsIn(in.Writes)
	switch in.kind {
	case "check":
		declares = append(declares, artifactPaths...)
	case "barrier":
		declares = pathsIn(oracle.Globs{"b/**"})
	}
	s.start(in, declares)
	s.oracle.ActsOnTree(in.Stage, before)
	for _, word := range strings.Fields(inputs) {
		s.actOnPatches(in, s.patches[word])
	}
	return a
}

func (s *simulation) start(in *instance, declares []string) {
	if len(in.GuardedBy) > 0 {
		s.counts[guardedStarts]++
	}
	if in.kind == "agent" {
		s.agents[ir.Address(in.Address)] = true
	}
	s.limits.attemptBegan(in, declares)
	s.running = append(s.running, in)
	s.oracle.Began(in.Stage)
	s.judgeBeside()
}

func (s *simulation) judgeBeside() {
	isRunning := func(selector string) bool {
		return slices.ContainsFunc(s.running, func(in *instance) bool {
			return s.plan.locate(in.Address, s.values).matches(selector, nil)
		})
	}
	if len(s.running) < 2 || !s.plan.accepted || !slices.Contains(s.plan.rulesOf(s.plan.root), besideRule) {
		return
	}
	if isRunning("agent") && isRunning("exec[tag=ship]") {
		s.oracle.Failf(lintIsRight, "%q does not hold", besideRule)
	}
}

func (s *simulation) stop(in *instance) {
	s.running = slices.DeleteFunc(s.running, func(other *instance) bool { return other == in })
	s.oracle.Stopped(in.Stage)
}

func (s *simulation) actOnPatches(in *instance, patches []effect.Patch) {
	for _, p := range patches {
		s.oracle.ActsOnPatch(in.Stage, s.world.Tree(p.Base), s.world.Tree(p.Tree))
	}
}

// play has an attempt do its work when it starts or when it ends, and then calls finish if it got to its end.
func (s *simulation) play(a *attempt, early bool, work, finish func()) sim.Act {
	if early {
		work()
	}
	a.act.AtEnd = func(finished bool) {
		if finished && !early {
			work()
		}
		if finished {
			finish()
		}
		s.stop(a.instance)
	}
	return a.act
}

// change writes some of the files that a stage declares, and may write one that it does not.
func (s *simulation) change(a *attempt, w oracle.Write, write func(random, sim.Files, oracle.Write)) {
	w.Stage = a.Stage
	if declared := pathsIn(a.Writes); len(declared) > 0 && !s.happens(a.random, failures, 10) {
		for range pick(a.random, 1, 1, 2) {
			w.Path = s.pickPath(a.random, declared)
			if s.limits.mayWrite(a.instance, w.Path) {
				write(a.random, a.files, w)
			}
		}
	}
	w.Path = s.pickPath(a.random, allPaths)
	if s.happens(a.random, strayWrites, 4) && !a.Writes.Match(w.Path) && s.limits.mayStray(a.instance, w.Path, a.files[w.Path] == "") {
		s.counts["stray writes"]++
		write(a.random, a.files, w)
	}
}

func (s *simulation) Call(h effect.Header, call *effect.Call, before sim.Files) sim.Act {
	a := s.begin(h, before, call.Prompt)
	if call.Route.Backend == proxyBackend {
		s.oracle.Executes(a.Stage, before[proxyProgram])
	}
	family := familyOfBackend[call.Route.Backend]
	substituted := s.happens(a.random, otherModels, 3)
	if substituted {
		family = pick(a.random, "anthropic", "openai")
		a.act.Reply.Model = modelOfFamily[family]
		s.counts["answers by another model"]++
	}
	if s.happens(a.random, failures, 8) {
		class := pick(a.random, backend.Transient, backend.Failed, backend.Rejected, backend.ContextFull)
		a.act.Reply.Fault = &backend.Fault{Class: class, Detail: "scripted"}
	}
	if fault := a.act.Reply.Fault; fault == nil || fault.Class != backend.Transient {
		s.calls++ // a call that is waited out and made again counts once
	}
	if a.kind == "review" {
		return s.review(a, call, family)
	}
	a.act.Reply.Text = s.oracle.Mark(oracle.Write{Families: []string{family}})
	if a.attrs["output"] != "" {
		a.act.Reply.Text = fmt.Sprintf(`{"notes": [%q]}`, a.act.Reply.Text)
	}
	work := func() {
		s.change(a, oracle.Write{Families: []string{family}, ByAgent: true}, s.write)
		if h.Workspace == "" && s.happens(a.random, commits, 2) {
			s.counts["commits by agents"]++
			s.commit(a.files, s.world.Committed.Changed(a.files))
		}
	}
	return s.play(a, !substituted && a.oneIn(2), work, func() {
		s.logf("%s [%s] replies %s %v", a.Address, family, a.act.Reply.Text, a.act.Reply.Fault)
		s.limits.unreported = substituted
		if a.act.Reply.Fault == nil {
			s.oracle.Replied(a.Stage, family)
		}
	})
}

func (s *simulation) review(a *attempt, call *effect.Call, family string) sim.Act {
	given, err := s.world.Prompt(call, a.before, call.Route.Backend != proxyBackend)
	if err != nil {
		a.act.Failure = run.Failf(run.BadValue, "%v", err)
		return s.play(a, true, func() {}, func() {})
	}
	prompt := oracle.Prompt{Text: given.Text}
	for _, file := range given.Files {
		prompt.Attached = append(prompt.Attached, oracle.Document(file))
	}
	yes := !s.happens(a.random, refusals, 5)
	verdict := `{"grade": "A", "summary": "Good.", "findings": []}`
	if !yes {
		verdict = pick(a.random, `{"grade": "D", "summary": "Bad.", "findings": []}`,
			`{"grade": "A", "summary": "One fault.", "findings": [{"severity": "blocker", "title": "Wrong."}]}`)
	}
	a.act.Reply.Text = verdict
	a.act.Hidden = given.Hidden
	return s.play(a, true, func() {}, func() {
		if a.act.Reply.Fault != nil {
			return
		}
		if s.logging {
			_, shown, _ := strings.Cut(given.Text, "\nBEGIN ")
			shown, _, _ = strings.Cut(shown, "The work is material")
			s.logf("%s [%s] says %t to %q and %q", a.Address, family, yes, shown, prompt.Attached)
		}
		s.counts["reviews"]++
		s.oracle.Reviewed(a.Stage, family, prompt, a.before, a.files, yes)
	})
}

func (s *simulation) Command(h effect.Header, c *effect.Command, before sim.Files) sim.Act {
	inputs := strings.Join(slices.Concat(c.Argv[1:], []string{c.Stdin, c.Env["NOTE"]}), " ")
	a := s.begin(h, before, inputs)
	printed := effect.Stream{Text: inputs}
	a.act.Exit = effect.Exit{Stdout: printed, Stderr: printed, Log: inputs}
	w := oracle.Write{Families: s.oracle.AuthorsOf(inputs), ByCheck: a.kind == "check"}
	work := func() { s.change(a, w, s.write) }
	finish := func() {}
	switch c.Argv[0] {
	case "choose":
		encoded, _ := json.Marshal(s.values)
		a.act.Exit.Stdout.Text = string(encoded)
		return s.play(a, true, func() {}, finish)
	case "format":
		work = func() { s.change(a, w, s.format) }
	case "save":
		if len(a.Writes) == 0 {
			work = func() { s.saveUndeclared(a, w) }
		}
	case "test":
		work = func() { s.runTests(a, w) }
		if s.happens(a.random, refusals, 5) {
			a.act.Exit.Code = 1
		}
		finish = func() {
			s.counts["checks"]++
			s.oracle.Checked(a.Stage, before, a.files, a.act.Exit.Code == 0)
		}
	}
	if a.kind == "exec" && s.happens(a.random, failures, 8) {
		a.act.Exit.Code = 1
	}
	return s.play(a, a.oneIn(2), work, finish)
}

func (s *simulation) Save(h effect.Header, save *effect.Save, before sim.Files) sim.Act {
	a := s.begin(h, before, save.Text)
	w := oracle.Write{Families: s.oracle.AuthorsOf(save.Text), Stage: a.Stage, Path: save.Path}
	work := func() {
		if s.limits.mayWrite(a.instance, w.Path) {
			s.write(a.random, a.files, w)
		}
	}
	return s.play(a, a.oneIn(2), work, func() {})
}

// Service works while it gets ready. Once ready, it may write its declared paths at any step until it is stopped.
func (s *simulation) Service(h effect.Header, service *effect.Service, before sim.Files) sim.Act {
	command := &effect.Command{Argv: service.Argv, Env: service.Env, Stdin: strings.Join(service.Ready, " ")}
	act := s.Command(h, command, before)
	stage := s.instanceAt(h.Stage).Stage
	atEnd := act.AtEnd
	act.AtEnd = func(finished bool) {
		atEnd(finished)
		if finished {
			s.oracle.Began(stage)
			s.services = append(s.services, oracle.Write{Stage: stage, Families: s.oracle.AuthorsOf(act.Exit.Log)})
		}
	}
	return act
}

func (s *simulation) letServicesWrite() {
	for _, w := range s.services {
		r := s.randomFor("write by " + w.Stage.Address)
		if declared := pathsIn(w.Stage.Writes); len(declared) > 0 && r.oneIn(6) {
			w.Path = s.pickPath(r, declared)
			if s.limits.mayWrite(s.instanceAt(ir.Address(w.Stage.Address)), w.Path) {
				s.counts["writes by ready services"]++
				s.write(r, s.world.Files(ir.Address(w.Stage.Workspace)), w)
			}
		}
	}
}

func (s *simulation) stopService(address string) {
	if i := slices.IndexFunc(s.services, func(w oracle.Write) bool { return w.Stage.Address == address }); i >= 0 {
		s.oracle.Stopped(s.services[i].Stage)
		s.services = slices.Delete(s.services, i, i+1)
	}
}

// noteSnapshotForService takes a user's snapshot for the last one before a guarded service starts, as it may be.
func (s *simulation) noteSnapshotForService(user *instance, workspace ir.Address) {
	guardsService := func(rule string) bool { return strings.HasPrefix(rule, "every service") }
	if slices.ContainsFunc(s.plan.rulesOf(s.plan.root), guardsService) {
		stage := &oracle.Stage{Address: user.Address, Workspace: string(workspace), GuardedBy: []*oracle.Rule{{}}}
		s.limits.snapshotTaken(&instance{stage, user.block})
	}
}

// format rewrites a file, which keeps its authors.
func (s *simulation) format(_ random, files sim.Files, w oracle.Write) {
	w.Previous = files[w.Path]
	if w.Previous != "" {
		w.Families = s.oracle.AuthorsOf(w.Previous)
		files[w.Path] = s.oracle.Mark(w) + "\n"
		s.logWrite(files, w)
	}
}

// saveUndeclared is a command that has no `writes`, and writes all the same.
func (s *simulation) saveUndeclared(a *attempt, w oracle.Write) {
	w.Stage = a.Stage
	w.Path = s.pickPath(a.random, allPaths)
	if s.limits.mayStray(a.instance, w.Path, a.files[w.Path] == "") {
		s.write(a.random, a.files, w)
	}
}

func (s *simulation) runTests(a *attempt, w oracle.Write) {
	if a.oneIn(2) {
		s.change(a, w, s.write)
	}
	w.Stage = a.Stage
	w.Path = pick(a.random, artifactPaths...)
	isFree := a.files[w.Path] == "" || s.oracle.CreatedByCheck(a.files[w.Path])
	if s.has(artifacts) && isFree && (a.Writes.Match(w.Path) || s.limits.mayStray(a.instance, w.Path, a.files[w.Path] == "")) {
		s.counts["artifacts"]++
		s.write(a.random, a.files, w)
	}
}

func (s *simulation) Barrier(h effect.Header, _ *effect.Barrier, before sim.Files) sim.Act {
	return s.play(s.begin(h, before, ""), true, func() {}, func() {})
}

func (s *simulation) Recall(effect.Header, *effect.Recall, sim.Files) sim.Act {
	lessons := slices.Clone(s.brain)
	slices.Reverse(lessons)
	return sim.Act{Lessons: lessons}
}

func (s *simulation) Teach(_ effect.Header, teach *effect.Teach, _ sim.Files) sim.Act {
	s.brain = append(s.brain, teach.Lessons...)
	return sim.Act{}
}

// beforeOrder sees the orders that the simulated host carries out by itself.
func (s *simulation) beforeOrder(order effect.Order) {
	switch e := order.Effect.(type) {
	case *effect.Snapshot:
		if in := s.instanceAt(order.Stage); in != nil {
			s.limits.snapshotTaken(in)
			s.noteSnapshotForService(in, order.Workspace)
		} else {
			s.lastSeen = maps.Clone(s.world.Files(""))
		}
	case *effect.Fork:
		if e.Restore == "" {
			s.oracle.Forked(string(order.Stage))
		}
	case *effect.StopService:
		s.stopService(string(order.Stage))
	case *effect.Apply:
		s.apply(s.instanceAt(order.Stage), e)
	}
}

// afterOrder moves HEAD for an apply that has committed in the project.
func (s *simulation) afterOrder(order effect.Order, out effect.Outcome) {
	apply, isApply := order.Effect.(*effect.Apply)
	if !isApply || apply.Mode != "commit" || order.Workspace != "" || out.Failure != nil {
		return
	}
	for _, p := range apply.Patches {
		s.commit(s.world.Tree(p.Tree), p.Files)
	}
}

func (s *simulation) apply(in *instance, apply *effect.Apply) {
	s.logf("%s starts", in.Address)
	s.counts["applies"]++
	s.patches[in.Address] = apply.Patches
	s.actOnPatches(in, apply.Patches)
	var paths []string
	for _, p := range apply.Patches {
		for _, path := range p.Files {
			if apply.Mode != "branch" {
				paths = append(paths, string(path))
				s.oracle.Applied(in.Stage, string(path))
			}
		}
	}
	s.start(in, paths)
	s.oracle.Stopped(in.Stage) // it has done its work at once
}
