package soundness

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/inherit"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/internal/soundness/oracle"
	"dzplan/runtime/run"
)

// A disturbance is something that can go wrong in a simulation.
type disturbance string

const (
	refusals     disturbance = "refusals"
	failures     disturbance = "failures"
	strayWrites  disturbance = "stray writes"
	oddFiles     disturbance = "deleted and binary files"
	artifacts    disturbance = "artifacts"
	commits      disturbance = "commits"
	edits        disturbance = "a person's edits"
	otherModels  disturbance = "another model answers"
	fewBackends  disturbance = "few backends"
	kills        disturbance = "kills and interrupts"
	redo         disturbance = "--redo"
	accept       disturbance = "--accept"
	replan       disturbance = "--replan"
	furtherRuns  disturbance = "further runs"
	unattended   disturbance = "nobody answers pauses"
	allowedDebts disturbance = "--allow-same-family-qe"
)

var disturbances = []disturbance{
	refusals, failures, strayWrites, oddFiles, artifacts, commits, edits, otherModels,
	fewBackends, kills, redo, accept, replan, furtherRuns, unattended, allowedDebts,
}

// A scenario decides all that happens to a plan. Each has only some of the
// disturbances, so that most runs get far and a failing one can shed them.
type scenario struct {
	seed    uint64
	enabled []disturbance
}

func newScenario(seed uint64) scenario {
	r := newRandom(seed, "scenario")
	return scenario{seed, slices.DeleteFunc(slices.Clone(disturbances), func(disturbance) bool { return !r.oneIn(3) })}
}

// These are properties too, but need no knowledge of files.
const (
	noCrash     oracle.Property = "crash" // the engine neither panics nor hangs
	lintIsRight oracle.Property = "lint"  // what only lint promises
)

// A simulation is one project, and the runs of one plan in it.
type simulation struct {
	scenario
	original, plan *plan
	world          *sim.World
	oracle         *oracle.Oracle
	values         runTimeValues
	busyPath       string
	limits         limits
	draws          map[string]int

	brain       []effect.Lesson
	deleted     map[string]bool
	commitCount map[string]int // by path: how many runs had begun when a commit last changed it
	earlier     []*inherit.Record

	// Of the present run.
	stages    map[ir.Address]*instance
	running   []*instance
	services  []oracle.Write            // for each service that is ready, the origin of what it writes
	patches   map[string][]effect.Patch // by the address of an apply, and by the commit or branch that it made
	firstTime bool                      // this is its first invocation
	changes   run.Changes               // with which this invocation began
	waived    map[ir.Address]bool
	lastSeen  sim.Files // by the last snapshot that the run took for itself
	calls     int64
	agents    map[ir.Address]bool

	counts  counts
	logging bool
	log     []string
}

// An instance is a stage at one address.
type instance struct {
	*oracle.Stage
	*block
}

// counts says how often each situation came up.
type counts map[string]int

func (s *simulation) has(d disturbance) bool { return slices.Contains(s.enabled, d) }

// happens reports whether a disturbance is enabled and strikes, one time in n.
func (s *simulation) happens(r random, d disturbance, n int) bool { return r.oneIn(n) && s.has(d) }

func (s *simulation) randomFor(event string) random {
	s.draws[event]++
	return newRandom(s.seed, event+strconv.Itoa(s.draws[event]))
}

func (s *simulation) logf(format string, args ...any) {
	if s.logging {
		s.log = append(s.log, fmt.Sprintf(format, args...))
	}
}

// simulate runs a plan through a scenario. The oracle then has the first violation, if any.
func simulate(p *plan, sc scenario, logging bool) (s *simulation) {
	s = &simulation{
		scenario: sc, original: p, plan: p, oracle: oracle.New(), logging: logging,
		draws: map[string]int{}, deleted: map[string]bool{}, commitCount: map[string]int{}, counts: counts{},
	}
	defer func() {
		if cause := recover(); cause != nil {
			s.oracle.Failf(noCrash, "%v\n%s", cause, debug.Stack())
		}
	}()
	r := s.randomFor("start")
	s.values = runTimeValues{
		Dir: pick(r, "a", "b"), Dirs: pick(r, []string{"a", "b"}, []string{"b", "a"}, []string{"b"}, []string{}),
		Flag: !r.oneIn(4), Revision: "HEAD",
	}
	s.busyPath = pick(r, "a/x", "a/x", "a/x", "b/x", "a/new", "a/report")
	files := sim.Files{}
	for _, path := range committedPaths {
		files[path] = s.oracle.Mark(oracle.Write{Path: path}) + "\n"
	}
	s.world = sim.NewScripted(files, s)
	s.world.SkipJSON = !r.oneIn(16)
	s.world.RecordsReplies = r.oneIn(2)
	s.world.FullContext = true // the oracle reads from a diff what content was reviewed
	s.world.Watch = s.watch
	s.world.BeforeOrder = s.beforeOrder
	s.world.AfterOrder = s.afterOrder
	if !s.has(unattended) {
		s.world.Respond = s.respond
	}
	s.run(history.Inherited{})
	for n := 0; s.has(furtherRuns) && !s.isOver() && n < 2 && (n == 0 || r.oneIn(3)); n++ {
		s.counts["further runs"]++
		if s.happens(r, replan, 2) {
			s.usePlan(s.original.edit(r.IntN(editsPerPlan)))
		}
		s.editBetweenInvocations(false)
		s.run(s.inherit())
	}
	return s
}

func (s *simulation) isOver() bool { return s.oracle.Violation != nil || s.limits.reached }

func (s *simulation) usePlan(p *plan) {
	s.plan = p
	s.stages = map[ir.Address]*instance{}
	if s.logging && p != s.original {
		s.logf("the plan is now:\n%s", p.root.source())
	}
}

const maxInvocations = 5

// run starts a run, and resumes it for as long as the person has a reason to.
func (s *simulation) run(inherited history.Inherited) {
	r := s.randomFor("run")
	s.world.Journal = nil
	s.stages = map[ir.Address]*instance{}
	s.patches = map[string][]effect.Patch{}
	s.agents = map[ir.Address]bool{}
	s.limits = limits{}
	s.calls = 0
	s.firstTime = true
	s.changes = run.Changes{}
	s.waived = map[ir.Address]bool{}
	if len(s.earlier) == 0 && s.happens(r, edits, 2) {
		s.personEdits(r, "")
	}
	s.oracle.BeginRun(s.world.Files(""), s.world.Committed)
	s.logf("run %d starts on %q, and inherits %v", len(s.earlier)+1, s.world.Files(""), inherited.Work)

	begin := engine.Begin{
		Settings:  run.Settings{ID: "run" + strconv.Itoa(len(s.earlier)+1), AllowSameFamily: s.has(allowedDebts)},
		Inherited: inherited,
	}
	reached := s.counts[guardedStarts]
	for range maxInvocations {
		begin.Backends = s.backends()
		result, err := s.world.Invoke(s.plan.program, begin)
		s.invocationEnded(result, err)
		if s.isOver() {
			break
		}
		changes, resumes := s.nextInvocation(result)
		if !resumes {
			break
		}
		s.counts["resumes"]++
		begin = engine.Begin{Changes: changes}
	}
	s.counts[runs]++
	if s.counts[guardedStarts] > reached {
		s.counts[runsThatReachedGuard]++
	}
	if s.limits.reached {
		s.counts[runsCutShort]++
	}
}

func (s *simulation) backends() map[string]backend.Status {
	statuses := sim.Installed(s.plan.program)
	if r := s.randomFor("backends"); s.has(fewBackends) && !r.oneIn(4) {
		delete(statuses, "gemini")
		delete(statuses, pick(r, "codex", "codex", proxyBackend))
	}
	return statuses
}

func (s *simulation) invocationEnded(result run.Result, err error) {
	for len(s.running) > 0 {
		s.stop(s.running[0])
	}
	for len(s.services) > 0 {
		s.stopService(s.services[0].Stage.Address)
	}
	s.limits.invocationEnded()
	wasFirst := s.firstTime
	s.firstTime = false
	if err != nil {
		s.logf("%v", err)
		if !errors.Is(err, sim.ErrKilled) {
			s.oracle.Failf(noCrash, "%v", err)
		}
		return
	}
	s.logf("result: %s %v %v, debts %v", result.Status, result.Failure, result.Holds, result.Debts)
	s.counts[string(result.Status)]++
	debts := map[string]bool{}
	for _, debt := range result.Debts {
		debts[string(debt.Stage)] = true
		s.counts["debts"]++
	}
	completed := result.Status == run.Completed
	s.oracle.Ended(oracle.Result{Completed: completed, Stopped: result.Stopped != "", Debts: debts, Files: s.world.Files("")})
	rules := s.plan.rulesOf(s.plan.root)
	if completed && slices.Contains(rules, independentRule) {
		s.oracle.AgentsAndReviewsDiffer()
	}
	if !wasFirst || !s.plan.accepted {
		return
	}
	switch {
	case result.Failure != nil && result.Failure.Reason == run.MissingValue:
		s.oracle.Failf(lintIsRight, "%v", result.Failure)
	case s.plan.maxCalls != nil && s.calls > *s.plan.maxCalls:
		s.oracle.Failf(lintIsRight, "the run made %d calls, and lint said at most %d", s.calls, *s.plan.maxCalls)
	case len(s.agents) > 3 && slices.Contains(rules, atMostRule):
		s.oracle.Failf(lintIsRight, "%d agents ran", len(s.agents))
	}
}

// instanceAt returns the stage at an address, or nil if the plan no longer has it.
func (s *simulation) instanceAt(address ir.Address) *instance {
	if s.stages[address] == nil {
		if at := s.plan.locate(string(address), s.values); at != nil {
			s.stages[address] = &instance{s.plan.describe(at, s.values), at.block}
		}
	}
	return s.stages[address]
}

// watch is called between any two steps of the engine.
func (s *simulation) watch(step engine.Step) bool {
	if s.limits.reached {
		return false
	}
	event := "step"
	if len(step.Orders) > 0 {
		event = fmt.Sprintf("%s %T", step.Orders[0].Name, step.Orders[0].Effect)
	}
	r := s.randomFor(event)
	odds := 25
	if slices.ContainsFunc(step.Orders, s.startsGuardedStage) {
		odds = 3
	}
	killed := len(s.world.Journal) > 1 && s.happens(r, kills, odds)
	if killed && step.Record != nil && r.oneIn(3) && s.limits.mayLoseRecord() {
		s.logf("a record is lost")
		s.world.Journal = s.world.Journal[:len(s.world.Journal)-1]
		return false
	}
	s.limits.recordStored()
	if step.Record != nil {
		for _, fact := range step.Record.Facts {
			s.noteReport(fact)
		}
	}
	if step.Result != nil {
		return !killed
	}
	if s.happens(r, kills, 80) {
		s.logf("interrupt")
		s.world.Send(engine.Interrupt{})
	}
	s.letServicesWrite()
	if s.happens(r, edits, 12) {
		workspace := ir.Address("")
		if len(step.Orders) > 0 && !r.oneIn(3) {
			workspace = step.Orders[0].Workspace
		}
		s.personEdits(r, workspace)
	}
	return !killed && !s.isOver()
}

func (s *simulation) startsGuardedStage(order effect.Order) bool {
	switch order.Effect.(type) {
	case *effect.Call, *effect.Command, *effect.Apply, *effect.Save, *effect.Service:
		return len(s.instanceAt(order.Stage).GuardedBy) > 0
	}
	return false
}

// noteReport passes on how the run says that a stage ended, as `dzplan show` would.
func (s *simulation) noteReport(fact history.Fact) {
	address := string(fact.Stage)
	isWaived := fact.Ended != nil && fact.Ended.Accepted && s.waived[fact.Stage]
	if fact.Started != nil || fact.Ended != nil && !isWaived || fact.Forgot != nil {
		s.oracle.Withdrawn(address)
	}
	if fact.Held != nil || fact.Ended != nil {
		s.limits.noLongerAboutToStart(address)
	}
	if fact.Forgot != nil && fact.Forgot.Redo {
		delete(s.waived, fact.Stage)
	}
	if fact.Forgot != nil && fact.Forgot.Accepted && len(s.changes.Accept) > 0 {
		s.oracle.AcceptedWrites(&oracle.Stage{Address: address}) // a new plan may no longer have it
	}
	if fact.Edits != nil {
		for _, path := range s.changes.Edits {
			s.oracle.AcceptedEdit(path, s.lastSeen[path])
		}
	}
	if fact.Trusted != nil && len(s.changes.Accept)+len(s.changes.Edits) > 0 {
		s.oracle.Trusted(s.world.Files(ir.Address(s.instanceAt(fact.Stage).Workspace))[proxyProgram])
		s.oracle.Trusted(s.world.Files("")[proxyProgram])
	}
	if fact.Ended == nil {
		return
	}
	in := s.instanceAt(fact.Stage)
	s.logf("%s ends %s %v", address, fact.Ended.State, fact.Ended.Failure)
	concluded := fact.Ended.State == history.OK || fact.Ended.State == history.No
	s.limits.stageEnded(address, concluded)
	if in == nil {
		return
	}
	if in.kind == "apply" {
		s.stop(in)
	}
	if isWaived {
		s.oracle.Waived(in.Stage)
	}
	if in.kind == "gate" && fact.Ended.State == history.OK && len(in.GuardedBy) > 0 && !isWaived {
		s.counts[guardedStarts]++
		s.oracle.ActsOnTree(in.Stage, s.world.Files(ir.Address(in.Workspace)))
	}
	if concluded {
		s.oracle.Concluded(address, s.world.Files(ir.Address(in.Workspace)))
	}
	if applied := fact.Ended.Applied; applied != nil && applied.Commit != "" {
		s.patches[applied.Commit] = s.patches[address]
		s.patches[applied.Branch] = s.patches[address]
	}
}

// inherit does what a real host does at the start of a further run.
func (s *simulation) inherit() history.Inherited {
	w := s.world
	h, err := w.History()
	if err != nil {
		panic(err)
	}
	now := w.AddTree(w.Files(""))
	if h.Closed == nil {
		h.Apply(history.Fact{Resumed: &history.Resumed{Digest: h.Digest}})
		h.Apply(history.Fact{Observed: &history.Observed{Tree: now}})
	}
	index := provenance.Of(h)
	var comparisons []effect.Comparison
	for _, pair := range index.ToCompare() {
		comparisons = append(comparisons, effect.Comparison{TreePair: pair, Files: w.Changes(pair.From, pair.To)})
	}
	h.Apply(history.Fact{Compared: comparisons})
	index.Update()
	s.earlier = append(s.earlier, inherit.NewRecord(h.Settings.ID, h.At, index.Leftovers()))

	committedSince := func(r *inherit.Record, path effect.FileName) bool {
		return s.commitCount[string(path)] > slices.Index(s.earlier, r)+1
	}
	inherited, work := inherit.Select(s.earlier, w.Changes(w.AddTree(w.Committed), now), committedSince)
	if len(work) > 0 {
		without := maps.Clone(w.Files(""))
		for _, change := range work {
			restore(without, w.Committed, string(change.Path))
		}
		inherited.Without = w.AddTree(without)
	}
	return inherited
}

func restore(files, from sim.Files, path string) {
	files[path] = from[path]
	if from[path] == "" {
		delete(files, path)
	}
}

// commit makes HEAD hold some paths as they are in a tree.
func (s *simulation) commit(files sim.Files, paths []effect.FileName) {
	s.logf("commit of %s", paths)
	for _, path := range paths {
		restore(s.world.Committed, files, string(path))
		s.commitCount[string(path)] = len(s.earlier) + 1
	}
}

func (s *simulation) transcript() string { return strings.Join(s.log, "\n") }
