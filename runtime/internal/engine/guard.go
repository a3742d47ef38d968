package engine

// Lint proves `every A after [fresh] B` as far as the plan shows. It cannot see
// which patch a run picks, what a command writes, or what a person edits. So the
// run checks each such rule, on the files themselves, before each attempt of A.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// A breach is one way in which a rule does not hold.
type breach struct {
	detail string
	stale  bool              // a verdict passed, but on other content, so the run pauses and does not fail
	redo   []ir.Address      // the verdicts that would help if given again
	paths  []effect.FileName // that have changed
}

// guard reports whether the task's rules hold. If they do not, it has failed
// the task, or else returns the wait that holds it.
func (t *task) guard() (*wait, bool) { return t.guardFor(t) }

// guardFor is guard for the rules of a subject, which is the task or a service that it starts.
func (t *task) guardFor(subject *task) (*wait, bool) {
	var stale []breach
	for _, r := range subject.guardedBy() {
		if !slices.Contains(subject.rulesOfSecretSources(), r) && !r.selects(r.Subject, subject) {
			continue
		}
		for _, b := range r.namedBreaches(subject) {
			if !b.stale {
				t.fail(&run.Failure{Reason: run.InvariantBroken, Detail: b.detail})
				return nil, false
			}
			stale = append(stale, b)
		}
	}
	if stale == nil {
		return nil, true
	}
	return t.holdUntilResumed(t.staleHold(subject.before.tree, append(stale, subject.staleForLaterStages()...))), false
}

// staleForLaterStages returns what the rules of the stages still to come will
// find stale, so that a person hears of it all at once.
func (t *task) staleForLaterStages() []breach {
	var stale []breach
	for _, r := range t.frame.rules {
		if !r.Fresh || r.selects(r.Subject, t) || !r.isStillToCome(r.Subject) || r.isStillToCome(r.Object) {
			continue
		}
		stale = append(stale, slices.DeleteFunc(r.namedBreaches(t), func(b breach) bool { return !b.stale })...)
	}
	return stale
}

func (r *rule) isStillToCome(s ir.Selector) bool {
	return !r.top.eachStage(func(t *task) bool { return t.ended != nil || !r.maySelect(s, t) })
}

func (t *task) staleHold(tree effect.Tree, stale []breach) *run.Hold {
	hold := t.hold(run.StaleEvidence, "")
	var details []string
	for _, b := range stale {
		details = append(details, b.detail)
		hold.Redo = append(hold.Redo, b.redo...)
		for _, path := range b.paths {
			if t.engine.provenance().IsAcceptable(tree, path) {
				hold.Edits = append(hold.Edits, string(path))
			}
		}
	}
	hold.Detail = strings.Join(details, "; ")
	hold.Redo = slices.Compact(slices.Sorted(slices.Values(hold.Redo)))
	hold.Edits = slices.Compact(slices.Sorted(slices.Values(hold.Edits)))
	return hold
}

func (r *rule) namedBreaches(t *task) []breach {
	breaches := r.breaches(t)
	if len(breaches) > 0 {
		if reviews := r.reviewsToRepeat(); reviews != nil {
			detail := "an earlier release did not record which files " + shortList(reviews) + " could read"
			breaches = []breach{{detail: detail, stale: true, redo: reviews}}
		}
	}
	for i, b := range breaches {
		breaches[i].detail = fmt.Sprintf("invariant %q: %s", r.Name, b.detail)
	}
	return breaches
}

func (r *rule) breaches(t *task) []breach {
	index := t.engine.provenance()
	isApply := t.traits().AppliesPatches
	if isApply && len(t.patches) == 0 {
		return nil
	}
	patchSets, commits := t.commitsRead()
	if isApply {
		patchSets = [][]history.Patch{t.patches}
	}
	passedOn := func(patches []history.Patch) bool { return index.PassedOn(patches, r.selectsVerdict) }
	anyPassed := index.PassedIn(t.frame.workspace.addr, r.selectsVerdict) || slices.ContainsFunc(patchSets, passedOn)
	switch {
	case !r.Fresh && (anyPassed || len(r.passed) > 0):
		return nil
	case !r.Fresh:
		return r.nonePassed()
	}

	content := r.onContent()
	stale, holds := r.otherStagesAreFresh(t, len(content.Covers) > 0)
	switch {
	case holds:
		return nil
	case !anyPassed && stale != nil:
		return stale
	}

	var gaps []provenance.Gap
	for _, patches := range patchSets {
		inPatches, passed := index.GapsInPatches(content, patches)
		empty := !slices.ContainsFunc(patches, func(p history.Patch) bool { return len(p.Files) > 0 })
		if !passed && !empty {
			return r.nonePassed()
		}
		anyPassed = anyPassed || passed
		gaps = append(gaps, inPatches...)
	}
	if !anyPassed {
		return r.nonePassed()
	}
	breaches := describeGaps(gaps, false)
	if isApply {
		return breaches
	}
	for _, apply := range commits {
		if paths := index.GapsInCommit(content, t.frame.workspace.addr, t.before.tree, apply.ended); len(paths) > 0 {
			detail := fmt.Sprintf("the commit of %s has a version of %s on which no verdict passed", apply.addr, shortList(paths))
			breaches = append(breaches, breach{detail: detail})
		}
	}
	gaps, known := index.GapsInTree(content, t.frame.workspace.addr, t.before.tree, t.addr)
	if !known {
		return []breach{{detail: "the snapshot of the files at the start of the run is gone; start a new run"}}
	}
	return append(breaches, describeGaps(gaps, true)...)
}

func (r *rule) nonePassed() []breach {
	for _, t := range r.top.engine.finished {
		if t.ended.TimedOut && r.selects(r.Object, t) {
			return []breach{{detail: fmt.Sprintf("%s took its default, which is not a person's approval", t.addr)}}
		}
	}
	return []breach{{detail: fmt.Sprintf("no matching %s has passed on the files or patches of this stage", r.Object.Kind)}}
}

// otherStagesAreFresh looks at the passed stages of the rule's Object that are
// neither checks nor reviews. Each covers the whole tree that it ran on. One
// that has no such tree counts for good, unless there are verdicts to ask.
func (r *rule) otherStagesAreFresh(t *task, hasVerdicts bool) (stale []breach, holds bool) {
	index := t.engine.provenance()
	here := t.frame.workspace
	for _, other := range r.passed {
		tree := other.ended.Tree
		if len(other.claim.writes) == 0 {
			tree = cmp.Or(tree, other.instance().Before)
		}
		if other.frame.workspace != here || other.container != nil || tree == "" {
			holds = holds || !hasVerdicts
			continue
		}
		changed, known := index.ChangeBeyondEdits(here.addr, tree, t.before.tree)
		own := index.UnfinishedWork(here.addr, t.addr, t.before.tree, changed)
		holds = holds || known && len(own) == len(changed)
		detail := changedAfter(cmp.Or(shortList(changed), "files may have"), other.addr, other.ended.Accepted)
		stale = []breach{{detail: detail, stale: true, redo: []ir.Address{other.addr}, paths: changed}}
	}
	return stale, holds
}

// describeGaps makes one breach of the gaps that have the same cause and verdict.
// Files in a tree can be put right while the run is paused; those of a patch cannot.
func describeGaps(gaps []provenance.Gap, inTree bool) []breach {
	var breaches []breach
	for len(gaps) > 0 {
		first := gaps[0]
		var paths []effect.FileName
		gaps = slices.DeleteFunc(gaps, func(g provenance.Gap) bool {
			alike := g.Cause == first.Cause && g.Verdict == first.Verdict
			if alike {
				paths = append(paths, g.Path)
			}
			return alike
		})
		b := breach{detail: gapDetail(first, shortList(paths)), paths: paths}
		b.stale = inTree && (first.Cause == provenance.Changed || first.Cause == provenance.Void)
		switch {
		case b.stale && first.Repeatable:
			b.redo = []ir.Address{first.Verdict}
		case b.stale:
			b.detail += "; a verdict given in another workspace cannot cover that, so accept the change or undo it"
		}
		breaches = append(breaches, b)
	}
	return breaches
}

func changedAfter(paths string, stage ir.Address, accepted bool) string {
	if accepted {
		return fmt.Sprintf("%s changed after %s was accepted", paths, stage)
	}
	return fmt.Sprintf("%s changed after %s passed", paths, stage)
}

func gapDetail(g provenance.Gap, paths string) string {
	switch g.Cause {
	case provenance.Changed:
		return changedAfter(paths, g.Verdict, g.Waived)
	case provenance.Void:
		return fmt.Sprintf("%s changed while %s ran, so its verdict is void; if it rewrites such a file itself, "+
			"have git ignore the file or leave it out of `covers`", shortList(g.VoidedBy), g.Verdict)
	case provenance.Rejected:
		return fmt.Sprintf("%s said no to %s", g.Verdict, paths)
	case provenance.Hidden:
		return fmt.Sprintf("no verdict could see %s, being binary or ignored by git; "+
			"let the reviewer read it, or leave it out of `covers`", paths)
	case provenance.NotShown:
		return fmt.Sprintf("%s was not shown all of the change to %s; "+
			"add the stage that wrote it to `of`, or leave `of` out", g.Verdict, paths)
	default:
		return fmt.Sprintf("no verdict has been given on %s", paths)
	}
}

// guardedPaths returns the sets of paths that no writer may touch while the task runs,
// because a `fresh` rule was checked on them.
func (t *task) guardedPaths() [][]string {
	traits := t.traits()
	if t.container != nil || traits.AppliesPatches || traits.Polls || traits.AsksPerson {
		return nil // these wait for other stages, or do not act on the tree
	}
	var paths [][]string
	for _, r := range t.guardedBy() {
		if !r.Fresh {
			continue
		}
		covers := r.onContent().Covers
		if covers == nil {
			covers = [][]string{everything}
		}
		paths = append(paths, covers...)
	}
	return paths
}
