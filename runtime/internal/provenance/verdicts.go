package provenance

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// A verdict is a check or review that said yes or no.
type verdict struct {
	*span
	result *history.Ended
	tree   effect.Tree // that it is about
	covers []string
}

func (x *Index) addVerdict(sp *span, ended *history.Ended) {
	v := &verdict{span: sp, result: ended, tree: sp.before.tree, covers: ended.Covers}
	if review := ended.Review; review != nil {
		v.tree = ended.Tree
		v.covers = review.Covers
		x.contents.mention(v.tree, sp.after)
		x.contents.mention(review.From, v.tree)
	}
	x.verdicts = append(x.verdicts, v)
	sp.workspace.verdicts = append(sp.workspace.verdicts, v)
}

// stands reports whether a verdict has not been withdrawn or given again.
func (x *Index) stands(v *verdict) bool { return x.history.Instances[v.stage].Ended == v.result }

// sameLineage reports whether two verdicts are rounds of one stage.
func (x *Index) sameLineage(a, b *verdict) bool {
	return x.history.Instances[a.stage].Lineage == x.history.Instances[b.stage].Lineage
}

func (v *verdict) passed() bool { return v.result.State == history.OK }

// voidedBy returns the covered files that changed while a verdict was being
// given, apart from what checks created. If that is not known, ok is false.
func (x *Index) voidedBy(v *verdict, covers []string) (changed []effect.FileName, ok bool) {
	if !x.contents.has(v.tree, v.after) {
		return nil, false
	}
	changed = glob.Within(covers, x.withoutArtifacts(v.workspace, v.tree, v.after))
	if len(changed) == 0 || v.traits.Reviews() {
		return changed, true
	}
	outputs := x.checkOutputs(v.workspace)
	return slices.DeleteFunc(changed, func(path effect.FileName) bool {
		return glob.Match(v.writes, string(path)) && outputs[path][x.contents.at(v.after, path)] == declaredOutput
	}), true
}

// RewroteCovered reports whether a covered file that was there before, and is no
// artifact, changed during a check's latest run.
func (x *Index) RewroteCovered(addr ir.Address, covers []string) bool {
	sp := x.stages[addr].span
	if sp.measured == nil {
		return false
	}
	outputs := x.checkOutputs(sp.workspace)
	return slices.ContainsFunc(sp.measured.Files, func(f effect.FileChange) bool {
		return f.Before != "" && outputs[f.Path][f.Before] != artifact && glob.Match(covers, string(f.Path))
	})
}

// diffsOf returns what a review was shown.
func (x *Index) diffsOf(v *verdict) []history.Diff {
	review := v.result.Review
	if review.Shown != nil {
		return review.Shown
	}
	changed, _ := x.Diff(review.From, v.tree)
	return []history.Diff{{From: review.From, To: v.tree, Files: glob.Within(review.Covers, changed)}}
}

// wasShown reports whether a review was shown a patch.
func (v *verdict) wasShown(p *capture) bool {
	return v.result.Review != nil && slices.ContainsFunc(v.result.Review.Shown, func(d history.Diff) bool {
		return d.Workspace == p.Workspace && d.To == p.Tree
	})
}

// A verdictSet gathers the verdicts that count for a tree or for patches.
type verdictSet struct {
	*Index
	selects  func(ir.Address) bool
	found    []*verdict
	has      map[*verdict]bool
	followed map[*capture]bool
}

func (x *Index) newVerdictSet(selects func(ir.Address) bool) *verdictSet {
	return &verdictSet{Index: x, selects: selects, has: map[*verdict]bool{}, followed: map[*capture]bool{}}
}

func (s *verdictSet) add(v *verdict) {
	// A planner chooses the prompt, grade and paths of its own verdicts, so they are no evidence.
	isGenerated := s.history.Instances[v.stage].Generated
	if !s.has[v] && s.stands(v) && !isGenerated && s.selects(v.stage) {
		s.has[v] = true
		s.found = append(s.found, v)
	}
}

func (s *verdictSet) anyPassed() bool { return slices.ContainsFunc(s.found, (*verdict).passed) }

// addTree adds what counts in a workspace: its own verdicts, those that came
// with patches, and the same for each workspace that it was forked from.
func (s *verdictSet) addTree(w *workspace) *verdictSet {
	for ; w != nil; w = w.parent {
		s.addOwn(w)
	}
	return s
}

func (s *verdictSet) addOwn(w *workspace) {
	for _, v := range w.verdicts {
		s.add(v)
	}
	for _, sp := range w.spans {
		s.addPatches(sp.patches)
	}
}

// addPatches adds the verdicts on patches that land together: those given where
// they were made, the reviews that were shown one, and those given on a tree
// whose whole change came from these patches.
func (s *verdictSet) addPatches(patches []*capture) *verdictSet {
	patches = slices.DeleteFunc(slices.Clone(patches), func(p *capture) bool { return s.followed[p] })
	if len(patches) == 0 {
		return s
	}
	for _, p := range patches {
		s.followed[p] = true
		s.addOwn(p.workspace)
	}
	for _, v := range s.verdicts {
		if slices.ContainsFunc(patches, v.wasShown) || s.isOnlyOn(v, patches) {
			s.add(v)
		}
	}
	return s
}

// verdictsOnPatch returns the verdicts on one of some patches that land together.
func (x *Index) verdictsOnPatch(p *capture, together []*capture, selects func(ir.Address) bool) *verdictSet {
	set := x.newVerdictSet(selects).addPatches([]*capture{p})
	for _, v := range x.verdicts {
		if len(together) > 1 && v.workspace.received(p) && x.isOnlyOn(v, together) {
			set.add(v)
		}
	}
	return set
}

func (w *workspace) received(p *capture) bool {
	return slices.ContainsFunc(w.spans, func(sp *span) bool { return slices.Contains(sp.patches, p) })
}

// isOnlyOn reports whether a verdict was given where some of the patches had landed, and nothing else had changed.
func (x *Index) isOnlyOn(v *verdict, patches []*capture) bool {
	var landed []effect.FileName
	for _, sp := range v.workspace.spans {
		for _, p := range sp.patches {
			if sp.began < v.began && slices.Contains(patches, p) {
				landed = append(landed, p.Files...)
			}
		}
	}
	if landed == nil || !x.contents.has(v.workspace.base, v.tree) {
		return false
	}
	landed = sortedSet(landed)
	return !slices.ContainsFunc(x.withoutArtifacts(v.workspace, v.workspace.base, v.tree), func(path effect.FileName) bool {
		_, found := slices.BinarySearch(landed, path)
		return !found
	})
}

// PassedIn reports whether a selected verdict has passed that counts in a
// workspace. Patches that landed together must each have brought one.
func (x *Index) PassedIn(addr ir.Address, selects func(ir.Address) bool) bool {
	for w := x.workspace(addr); w != nil; w = w.parent {
		if slices.ContainsFunc(w.verdicts, func(v *verdict) bool { return v.passed() && x.stands(v) && selects(v.stage) }) {
			return true
		}
		if slices.ContainsFunc(w.spans, func(sp *span) bool { return x.passedOnEach(sp.patches, selects) }) {
			return true
		}
	}
	return false
}

// PassedOn reports whether there are patches, and a selected verdict has passed on each.
func (x *Index) PassedOn(patches []history.Patch, selects func(ir.Address) bool) bool {
	return x.passedOnEach(x.captures(patches), selects)
}

func (x *Index) passedOnEach(patches []*capture, selects func(ir.Address) bool) bool {
	return len(patches) > 0 && !slices.ContainsFunc(patches, func(p *capture) bool {
		return !x.verdictsOnPatch(p, patches, selects).anyPassed()
	})
}
