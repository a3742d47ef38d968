package soundness

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/lint"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

// An oracle plays every model and command of one run, and judges it. Each write
// makes a new file that holds its author's family, so a tree tells its own story.
type oracle struct {
	*plan
	program *ir.Program
	world   *sim.World
	random  *rand.Rand

	ran      []*instance
	byAddr   map[ir.Address]*instance
	calls    int64
	troubled bool // something failed, so this is no best case

	broken map[string]string // by the rule that should have prevented it
	seen   map[string]int    // the situations that were put to the test
}

// An instance is a stage that acted on a tree.
type instance struct {
	*stage
	addr, workspace ir.Address
	writes, covers  []string
	tree            sim.Files // as it found it
	subject         []string  // the files that a check or review saw
	family          string
	passed          bool
}

func (o *oracle) fault(rule, format string, args ...any) {
	if o.broken[rule] == "" {
		o.broken[rule] = fmt.Sprintf(format, args...)
	}
}

// judge runs a plan once, and returns the promises that the run broke.
func judge(p *plan, program *ir.Program, seed uint64, seen map[string]int) (map[string]string, error) {
	o := &oracle{plan: p, program: program, random: rand.New(rand.NewPCG(seed, 0)), byAddr: map[ir.Address]*instance{}, broken: map[string]string{}, seen: seen}
	o.world = sim.New(sim.Files{}, o.act)
	o.world.Watch = o.watch
	o.world.Answer = func(run.Hold) (string, bool) { return fmt.Sprint(!o.oneIn(4)), true }
	flag, tier := o.oneIn(2), []string{"low", "high"}[o.random.IntN(2)]
	result, err := o.world.Invoke(program, engine.Begin{Settings: run.Settings{
		ID:     []string{"even", "odd"}[seed%2],
		Inputs: map[string]json.RawMessage{"flag": fmt.Appendf(nil, "%t", flag), "tier": fmt.Appendf(nil, "%q", tier)},
	}})
	if err != nil {
		return nil, err
	}
	cost := costOf(program, flag, tier)
	if o.calls > *cost.Calls.Max || o.calls < cost.Calls.Min && !o.troubled && result.Status == run.Completed {
		o.fault("cost", "%d calls are outside %d to %d", o.calls, cost.Calls.Min, *cost.Calls.Max)
	}
	if result.Status == run.Completed {
		seen["completed run"]++
	}
	o.judgePairs()
	return o.broken, nil
}

func costOf(program *ir.Program, flag bool, tier string) lint.Cost {
	return lint.Check(program, lint.Options{Inputs: map[string]cty.Value{"flag": cty.BoolVal(flag), "tier": cty.StringVal(tier)}}).Cost
}

func (o *oracle) oneIn(n int) bool { return o.random.IntN(n) == 0 }

func (o *oracle) stageAt(addr ir.Address) *stage {
	return o.stages[string(addr[strings.LastIndexByte(string(addr), '.')+1:])]
}

func list(attr string) []string {
	var values []string
	if json.Unmarshal([]byte(attr), &values) != nil && attr != "" {
		values = []string{strings.Trim(attr, `"`)}
	}
	return values
}

func (o *oracle) enter(order effect.Order, files sim.Files) *instance {
	if in := o.byAddr[order.Stage]; in != nil {
		return in // another attempt
	}
	in := &instance{stage: o.stageAt(order.Stage), addr: order.Stage, workspace: order.Workspace, tree: files}
	if in.writes = list(in.attrs["writes"]); in.kind == "check" || in.kind == "review" {
		if in.covers = list(in.attrs["covers"]); in.covers == nil {
			in.covers = []string{"**"}
		}
	}
	o.byAddr[in.addr], o.ran = in, append(o.ran, in)
	return in
}

func (o *oracle) act(order effect.Order, files sim.Files) sim.Act {
	in := o.enter(order, files)
	act := sim.Act{Takes: time.Duration(o.random.IntN(100)) * time.Second, Writes: sim.Files{}}
	call, isCall := order.Effect.(*effect.Call)
	if isCall {
		o.calls++
		in.family = call.Route.Family
	}
	for _, dir := range [][]string{{"a/"}, {"b/"}, {"a/", "b/"}}[o.random.IntN(3)] {
		if !glob.Match(in.writes, dir+"file") && len(in.writes) > 0 {
			dir = in.writes[0][:2]
		}
		if len(in.writes) > 0 {
			act.Writes[fmt.Sprint(dir, order.ID)] = in.family
		}
	}
	switch in.kind {
	case "agent":
		act.Reply.Text = []string{`"low"`, `"high"`}[o.random.IntN(2)]
	case "review":
		o.judgeReviewer(in, call.Subject)
		act.Reply.Text = fmt.Sprintf(`{"grade": %q, "summary": "", "findings": []}`, "AAF"[o.random.IntN(3):][:1])
	case "check":
		in.subject = added(nil, files, in.covers)
		act.Exit.Code = o.random.IntN(3) / 2
	case "exec":
		if in.attrs["tags"] != "" && strings.HasPrefix(o.invariant, "every exec") {
			o.judgeEvidence(in, added(nil, files, []string{"**"}))
		}
	}
	if o.oneIn(8) && in.kind != "check" {
		o.troubled, act.Exit.Code = true, 1
		act.Reply = backend.Reply{Fault: &backend.Fault{Class: backend.Failed}}
	}
	return act
}

// added returns the files of a tree, within some globs, that an earlier one lacks.
func added(before, after sim.Files, globs []string) []string {
	var files []string
	for path := range after {
		if _, had := before[path]; !had && glob.Match(globs, path) {
			files = append(files, path)
		}
	}
	return files
}

func (o *oracle) judgeReviewer(review *instance, subject *effect.Subject) {
	var authors []string
	if subject.From != "" {
		review.subject = added(o.world.Tree(subject.From), review.tree, review.covers)
	}
	for _, path := range review.subject {
		authors = append(authors, review.tree[path])
	}
	for _, text := range subject.Texts {
		if text.Patch != nil {
			for _, path := range text.Patch.Files {
				authors = append(authors, o.world.Tree(text.Patch.Tree)[string(path)])
			}
		} else if in := o.byAddr[ir.Address(text.Name)]; in != nil {
			authors = append(authors, in.family)
		}
	}
	if len(authors) == 0 || review.attrs["same_family"] != "" {
		return
	}
	o.seen["review of an author"]++
	// The engine passes over a named route of an author's family, but lint promised there is none.
	families := []string{review.family}
	for _, model := range list(review.attrs["model"]) {
		families = append(families, map[string]string{"opus": "anthropic", "codex": "openai", "gemini": "google"}[model])
	}
	if slices.ContainsFunc(families, func(f string) bool { return slices.Contains(authors, f) }) {
		o.fault("same-family-qe", "%s may use %v to review the work of %v", review.addr, families, authors)
	}
}

// judgeEvidence tests `every ... after` for a stage that acts on some files.
func (o *oracle) judgeEvidence(subject *instance, files []string) {
	o.seen["stage under every"]++
	words := strings.Fields(o.invariant)
	verdicts := slices.DeleteFunc(slices.Clone(o.ran), func(in *instance) bool { return !in.passed || in.kind != words[len(words)-1] })
	unseen := func(path string) bool {
		return !slices.ContainsFunc(verdicts, func(v *instance) bool { return slices.Contains(v.subject, path) })
	}
	holds := slices.ContainsFunc(verdicts, func(v *instance) bool {
		return !slices.Contains(words, "fresh") || !slices.ContainsFunc(files, func(path string) bool { return glob.Match(v.covers, path) && unseen(path) })
	})
	if !holds && !o.leavesPatchesToTheRun() {
		o.fault("invariant", "%s starts on %v without its evidence", subject.addr, files)
	}
}

func (o *oracle) watch(step engine.Step) bool {
	if step.Record != nil {
		for _, fact := range step.Record.Facts {
			if fact.Ended != nil {
				o.ended(fact.Stage, fact.Ended)
			}
			if fact.Held != nil && fact.Held.Reason == run.StaleEvidence {
				o.refused(fact.Stage, fact.Held.Reason, fact.Held.Detail)
			}
		}
	}
	for _, order := range step.Orders {
		apply, isApply := order.Effect.(*effect.Apply)
		if !isApply {
			continue
		}
		o.seen["apply"]++
		in := o.enter(order, nil)
		for _, patch := range apply.Patches {
			files := added(o.world.Tree(patch.Base), o.world.Tree(patch.Tree), []string{"**"})
			if in.writes = append(in.writes, files...); strings.HasPrefix(o.invariant, "every apply") && o.restsOnPatch(in) {
				o.judgeEvidence(in, files)
			}
		}
	}
	return true
}

// restsOnPatch reports whether an apply's own tree has no verdict that would do.
func (o *oracle) restsOnPatch(apply *instance) bool {
	return !slices.ContainsFunc(o.ran, func(in *instance) bool { return in.passed && in.covers != nil && in.workspace.Contains(apply.addr) })
}

func (o *oracle) ended(addr ir.Address, ended *history.Ended) {
	if ended.Failure != nil {
		o.troubled = true
		o.refused(addr, ended.Failure.Reason, ended.Failure.Detail)
	}
	if in := o.byAddr[addr]; in != nil {
		in.passed = ended.State == history.OK
	}
	s := o.stageAt(addr)
	if ended.State != history.OK || s == nil {
		return
	}
	if s.kind == "loop" {
		addr = addr.At(fmt.Sprint(ended.Count)).Child("until")
	}
	for _, v := range o.ran {
		block := v.addr[:max(strings.LastIndexByte(string(v.addr), '.'), 0)]
		if !slices.Contains(s.requires, v.stage) || !block.Contains(addr) || !v.passed {
			continue
		}
		o.seen["required verdict"]++
		if changed := added(v.tree, o.world.Files(o.workspaceOf(addr)), v.covers); len(changed) > 0 {
			o.fault("stale-evidence", "%s relies on %s, but %v came later", addr, v.addr, changed)
		}
	}
}

// refused judges the engine's own last line of defence having had to act.
func (o *oracle) refused(addr ir.Address, reason run.Reason, detail string) {
	switch reason {
	case run.MissingValue, run.BadValue:
		o.fault("maybe-missing", "%s: %s", addr, detail)
	case run.SameFamilyQE:
		o.fault("same-family-qe", "%s: %s", addr, detail)
	case run.InvariantBroken, run.StaleEvidence:
		if !o.leavesPatchesToTheRun() {
			o.fault("invariant", "%s: %s", addr, detail)
		}
	}
}

func (o *oracle) workspaceOf(addr ir.Address) ir.Address {
	for {
		addr = addr[:max(strings.LastIndexByte(string(addr), '.'), 0)]
		if s := o.stageAt(addr); addr == "" || s != nil && s.kind == "workspace" {
			return addr
		}
	}
}
