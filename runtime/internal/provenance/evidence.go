package provenance

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
)

// evidence is what a set of verdicts says about contents.
//
// A check vouches for each path that it covers, as its tree has it. A review
// vouches only for the diffs that it could read, and those must join up from the
// base. If one review passed x0 → x1 and another x2 → x3, x is reviewed at x1 but
// not at x3, since nobody saw x1 → x2.
type evidence struct {
	*Index
	base     effect.Tree
	verdicts []judged // in the order in which they were given
	edges    map[effect.FileName][]edge
}

// judged is a verdict with what has been worked out about it.
type judged struct {
	*verdict
	covers   []string
	voidedBy []effect.FileName
	valid    bool // it passed, on a tree that is known and did not change under it
}

// An edge is a change of one path that a review passed.
type edge struct {
	from, to effect.Content
	whole    bool
	by       *verdict
}

// evidenceFrom weighs verdicts against a base. CoversOf gives the covers of a
// check in a run of the first release, which did not record them.
func (x *Index) evidenceFrom(base effect.Tree, set *verdictSet, coversOf func(ir.Address) []string) *evidence {
	e := &evidence{Index: x, base: base, edges: map[effect.FileName][]edge{}}
	slices.SortFunc(set.found, func(a, b *verdict) int { return int(a.began - b.began) })
	for _, v := range set.found {
		j := judged{verdict: v, covers: v.covers}
		if v.measured == nil && v.traits.Checks() && coversOf != nil {
			j.covers = coversOf(v.stage)
		}
		changed, known := x.voidedBy(v, j.covers)
		j.voidedBy = changed
		j.valid = v.passed() && v.result.Waiver == nil && known && len(changed) == 0
		e.verdicts = append(e.verdicts, j)
		if j.valid && v.traits.Reviews() {
			e.addEdges(v)
		}
	}
	return e
}

func (e *evidence) addEdges(v *verdict) {
	for _, d := range e.diffsOf(v) {
		if !e.contents.has(d.From, d.To) {
			continue
		}
		for _, path := range d.Files {
			if !slices.Contains(v.result.Review.Hidden, path) {
				step := edge{from: e.contents.at(d.From, path), to: e.contents.at(d.To, path), whole: d.Whole, by: v}
				e.edges[path] = append(e.edges[path], step)
			}
		}
	}
}

// reviewsOf returns the reviews whose diffs end a chain from the base to this content.
// A diff from an older revision counts by itself only for content that the base already has.
func (e *evidence) reviewsOf(path effect.FileName, content effect.Content) []*verdict {
	inBase := e.contents.at(e.base, path)
	next := map[effect.Content][]effect.Content{}
	for _, step := range e.edges[path] {
		next[step.from] = append(next[step.from], step.to)
	}
	reached := Reachable([]effect.Content{inBase}, func(from effect.Content) []effect.Content { return next[from] })
	var reviews []*verdict
	for _, step := range e.edges[path] {
		joinsUp := reached[step.from] || step.whole && content == inBase
		if step.to == content && joinsUp && !slices.Contains(reviews, step.by) {
			reviews = append(reviews, step.by)
		}
	}
	return reviews
}

// Reachable returns the contents to which chains of diffs lead from some starts.
// It calls next once for each, to get the contents that one diff leads to.
func Reachable(starts []effect.Content, next func(effect.Content) []effect.Content) map[effect.Content]bool {
	reached := map[effect.Content]bool{}
	queue := slices.Clone(starts)
	for i := 0; i < len(queue); i++ {
		if content := queue[i]; !reached[content] {
			reached[content] = true
			queue = append(queue, next(content)...)
		}
	}
	return reached
}

// saw reports whether a verdict covers a path, and its tree had this content there.
// For a check that is the tree after it, which has the files that it declared and created.
func (e *evidence) saw(j judged, path effect.FileName, content effect.Content) bool {
	tree := j.tree
	if j.traits.Checks() {
		tree = j.after
	}
	return glob.Match(j.covers, string(path)) && e.contents.has(tree) && e.contents.at(tree, path) == content
}

// checksOf returns the checks that passed on this content.
func (e *evidence) checksOf(path effect.FileName, content effect.Content) []*verdict {
	var checks []*verdict
	for _, j := range e.verdicts {
		if j.valid && j.traits.Checks() && e.saw(j, path, content) {
			checks = append(checks, j.verdict)
		}
	}
	return checks
}

// vouchesFor reports whether a content needs no further verdict.
func (e *evidence) vouchesFor(path effect.FileName, content effect.Content) bool {
	isJudged := func(content effect.Content) bool {
		return e.passedOn(path, content) || len(e.waiversOf(path, content)) > 0
	}
	return isJudged(content) || e.isAcceptedFrom(path, content, isJudged)
}

// passedOn reports whether any verdict has passed on this content.
func (e *evidence) passedOn(path effect.FileName, content effect.Content) bool {
	unchanged := content == e.contents.at(e.base, path) // so there is no diff to show
	seen := slices.ContainsFunc(e.verdicts, func(j judged) bool {
		return j.valid && (unchanged || j.traits.Checks()) && e.saw(j, path, content)
	})
	return seen || len(e.reviewsOf(path, content)) > 0
}

// ignoredWrites returns, by path, the last span in which an agent wrote a file that no tree has.
func (x *Index) ignoredWrites(w *workspace) map[effect.FileName]*span {
	written := map[effect.FileName]*span{}
	for _, sp := range w.spans {
		if sp.measured == nil || !sp.traits.Authors() {
			continue
		}
		for _, path := range sp.measured.Changed {
			if _, inTree := sp.left[path]; !inTree {
				written[path] = sp
			}
		}
	}
	return written
}

// checksAfter returns the checks that passed on an ignored file since it was written.
func (e *evidence) checksAfter(path effect.FileName, written *span) []*verdict {
	var checks []*verdict
	for _, j := range e.verdicts {
		after := j.workspace == written.workspace && j.began > written.ended
		if j.valid && j.traits.Checks() && after && glob.Match(j.covers, string(path)) {
			checks = append(checks, j.verdict)
		}
	}
	return checks
}
