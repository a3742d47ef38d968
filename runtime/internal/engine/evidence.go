package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Lint proves `every S after [fresh] V` as far as the plan shows. Two things it
// cannot see: which patch a run picks, and what somebody does to the tree while
// the run is parked. So each such rule is tested again just before S.
//
// A check or review is about a tree. It counts in its own workspace, in those forked
// from it, and wherever its workspace's patch lands. Any other stage that came
// out ok counts everywhere.

// A rule is an `every ... after` invariant in force.
type rule struct {
	*ir.Invariant
	calls  string  // the prefix that names lack in the plan that states it
	passed []*task // the stages of its Object, verdicts aside, that came out ok
}

func rulesOf(invariants []*ir.Invariant, calls string) []*rule {
	var rules []*rule
	for _, inv := range invariants {
		if inv.Form == ir.FormAfter {
			rules = append(rules, &rule{Invariant: inv, calls: calls})
		}
	}
	return rules
}

func anyFresh(invariants []*ir.Invariant) bool {
	return slices.ContainsFunc(invariants, func(inv *ir.Invariant) bool { return inv.Fresh })
}

func (r *rule) selects(s ir.Selector, t *task) bool {
	return s.Matches(ir.Traits{Stage: t.stage, Name: strings.TrimPrefix(t.name, r.calls), Families: t.families, Writes: t.claim.writes})
}

// provesFresh reports whether a `fresh` rule may come to rest on t.
func (t *task) provesFresh() bool {
	return slices.ContainsFunc(t.frame.rules, func(r *rule) bool { return r.Fresh && r.selects(r.Object, t) })
}

// covers returns the paths that t's passing says something about.
func (t *task) covers() []string {
	if t.traits().Judges {
		return t.claim.reads
	}
	return []string{"**"}
}

// appliedPatches are patches that landed together, by `from` or an apply.
type appliedPatches struct {
	patches []history.Patch
	tree    effect.Tree
	seq     history.Seq
}

// recordEvidence notes what a task that has ended is evidence of.
func (e *Engine) recordEvidence(t *task) {
	if in := t.instance(); t.ended.Route != "" && len(in.Calls) > 0 {
		t.families = in.Calls[len(in.Calls)-1].Called.Families
	}
	if t.ended.State != history.OK {
		return
	}
	s := t.frame.workspace
	if applied := t.ended.Applied; applied != nil && applied.Mode != history.ModeBranch {
		s.applied = append(s.applied, appliedPatches{applied.Patches, t.ended.Tree, t.depSeq})
	}
	if t.traits().Judges {
		s.verdicts = append(s.verdicts, t)
		return
	}
	for _, r := range t.frame.rules {
		if r.selects(r.Object, t) {
			r.passed = append(r.passed, t)
		}
	}
}

// A proof is passed stages that together satisfy a rule, for as long as the
// paths they cover are as in tree. With no tree there is nothing to compare.
type proof struct {
	stages []*task
	tree   effect.Tree
	seq    history.Seq

	// travelled says that the stages judged a workspace whose patch came here.
	// Run again they would judge that workspace, and not see an edit made here.
	travelled bool
}

// carried returns a stage of r's Object from each patch, or nil if one has none.
func (e *Engine) carried(r *rule, patches []history.Patch) []*task {
	var stages []*task
	for _, p := range patches {
		addrs := p.Passed
		if r.Fresh {
			addrs = p.Fresh
		}
		i := slices.IndexFunc(addrs, func(a ir.Address) bool { return e.tasks[a] != nil && r.selects(r.Object, e.tasks[a]) })
		if i < 0 {
			return nil
		}
		stages = append(stages, e.tasks[addrs[i]])
	}
	return stages
}

// proofs returns all that satisfies r for t, the latest first.
func (e *Engine) proofs(r *rule, t *task) []proof {
	if t.traits().AppliesPatches {
		patches := t.patches
		if stages := e.carried(r, patches); stages != nil || len(patches) == 0 {
			return []proof{{stages: stages}}
		}
	}
	var proofs []proof
	for _, other := range r.passed {
		p := proof{stages: []*task{other}, seq: other.depSeq}
		if other.frame.workspace == t.frame.workspace && other.container == nil && (other.ended.Tree != "" || len(other.claim.writes) == 0) {
			p.tree = cmp.Or(other.ended.Tree, other.instance().Before)
		}
		proofs = append(proofs, p)
	}
	for s := t.frame.workspace; ; s = s.owner.frame.workspace {
		for _, v := range s.verdicts {
			if r.selects(r.Object, v) {
				proofs = append(proofs, proof{stages: []*task{v}, tree: v.ended.Tree, seq: v.depSeq})
			}
		}
		for _, a := range s.applied {
			if stages := e.carried(r, a.patches); stages != nil {
				proofs = append(proofs, proof{stages: stages, tree: a.tree, seq: a.seq, travelled: true})
			}
		}
		if s.owner == nil {
			break
		}
	}
	slices.SortStableFunc(proofs, func(a, b proof) int { return cmp.Compare(b.seq, a.seq) })
	return proofs
}

// A guard is what must be so before a task starts.
type guard struct {
	broken *run.Failure
	fresh  []freshnessCheck
	trees  []effect.Tree // to compare the tree with
}

// A freshnessCheck is a `fresh` rule to check: it holds if the files of any of its proofs are unchanged.
type freshnessCheck struct {
	rule   *rule
	proofs []proof
}

func (e *Engine) guard(t *task) guard {
	var g guard
	for _, r := range t.frame.rules {
		if !r.selects(r.Subject, t) {
			continue
		}
		proofs := e.proofs(r, t)
		if len(proofs) == 0 {
			g.broken = run.Failf(run.InvariantBroken, "invariant %q: no matching %s has passed on the files or patches of this stage", r.Name, r.Object.Kind)
			return g
		}
		// A writer that is being continued has changed the tree itself.
		if !r.Fresh || t.resumed && len(t.claim.writes) > 0 || slices.ContainsFunc(proofs, func(p proof) bool { return p.tree == "" }) {
			continue
		}
		g.fresh = append(g.fresh, freshnessCheck{r, proofs})
		for _, p := range proofs {
			if !slices.Contains(g.trees, p.tree) {
				g.trees = append(g.trees, p.tree)
			}
		}
	}
	return g
}

// stale returns the hold of a task whose evidence the tree has moved on from.
func (e *Engine) stale(t *task, g guard, diffs [][]effect.FileName) *run.Hold {
	changed := func(p proof) []effect.FileName {
		return e.changedUnder(t.frame.workspace, p.stages, diffs[slices.Index(g.trees, p.tree)])
	}
	for _, d := range g.fresh {
		if slices.ContainsFunc(d.proofs, func(p proof) bool { return len(changed(p)) == 0 }) {
			continue
		}
		latest := d.proofs[max(0, slices.IndexFunc(d.proofs, func(p proof) bool { return !p.travelled }))]
		var redo []ir.Address
		for _, stage := range latest.stages {
			redo = append(redo, stage.addr)
		}
		hold := t.hold(run.StaleEvidence, fmt.Sprintf("invariant %q: %s changed after %s passed", d.rule.Name, shortList(changed(latest)), shortList(redo)))
		if latest.travelled {
			hold.Detail += "; a verdict given in a workspace cannot cover that, so undo or stash the change"
		} else {
			hold.Redo = redo
		}
		return hold
	}
	return nil
}

// changedUnder returns the files of a diff that any of the stages covers, aside
// from new files that a check left behind.
func (e *Engine) changedUnder(s *workspaceState, stages []*task, diff []effect.FileName) []effect.FileName {
	var changed []effect.FileName
	for _, stage := range stages {
		changed = append(changed, glob.Within(stage.covers(), diff)...)
	}
	slices.Sort(changed)
	changed = slices.Compact(changed)
	for ; len(changed) > 0; s = s.owner.frame.workspace {
		for _, a := range e.history.Workspace(s.addr).Activity {
			if a.Result != nil {
				changed = slices.DeleteFunc(changed, func(f effect.FileName) bool { return slices.Contains(a.Result.Added, f) })
			}
		}
		if s.owner == nil {
			break
		}
	}
	return changed
}
