package engine

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lang/diag"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
)

// A subject is what a review is shown, and who wrote it.
type subject struct {
	effect.Subject
	review  *task
	tree    effect.Tree // that the verdict will be about
	shown   []history.Diff
	authors policy.Authors

	ofWriter bool // some stage in `of` writes in the review's own tree
}

// subjectOf puts a review's subject together, once its tree has been observed.
func subjectOf(t *task, args reviewArgs, attached []effect.Attachment) *subject {
	s := &subject{
		Subject: effect.Subject{Covers: t.claim.reads, Isolated: args.Isolated},
		review:  t,
		tree:    t.before.tree,
		shown:   []history.Diff{},
		authors: policy.WrittenBy(args.Authors...),
	}
	for _, ref := range t.stage.Of {
		s.addStage(t.frame.find(ref), true)
	}
	for _, title := range slices.Sorted(maps.Keys(args.Subject)) {
		s.Texts = append(s.Texts, effect.Attachment{Name: title, Text: args.Subject[title]})
	}
	s.addAuthors(t.engine.authorsOf(t.frame.sourcesOf(nil, t.stage.Attrs[kind.AttrSubject])))
	for _, a := range attached {
		if a.Patch != nil {
			s.notePatch(*a.Patch)
		}
	}
	if len(s.Covers) > 0 {
		s.addDiff(args.Since)
	}
	s.addMovedFiles()
	s.JudgesWork = t.engine.provenance().JudgingFiles(s.shown)
	s.Unseen = t.engine.unseenWork(t.frame.workspace.addr, s.shown)
	return s
}

func (s *subject) addAuthors(authors policy.Authors) { s.authors = s.authors.With(authors) }

// addStage adds what a stage in `of` said. Of a loop only the last round is
// shown, but every round's agents are its authors.
func (s *subject) addStage(t *task, shown bool) {
	if t == nil || t.ended == nil {
		return
	}
	if t.frame.workspace == s.review.frame.workspace && len(t.claim.writes) > 0 {
		s.ofWriter = true
	}
	if t.traits().Authors() {
		s.addAuthors(provenance.AuthorsOfReply(t.instance()))
	}
	if shown {
		s.addResult(t)
	}
	if t.container == nil {
		return
	}
	for i, f := range t.container.frames {
		superseded := t.traits().Body == kind.Repeated && i < len(t.container.frames)-1
		for _, inner := range f.block.Stages {
			if !kind.Of(inner.Kind).Reviews() { // an earlier verdict would only sway this one
				s.addStage(f.task(inner.Name), shown && !superseded)
			}
		}
	}
}

func (s *subject) addResult(t *task) {
	ended := t.ended
	name := string(t.addr)
	switch {
	case ended.Patch != nil:
		s.addPatch(name, ended.Patch.Patch)
	case ended.Applied != nil && ended.Applied.Mode == history.ModeBranch: // no tree has its change
		for _, p := range ended.Applied.Patches {
			s.addPatch(string(p.Workspace), p.Patch)
		}
	case ended.Exit != nil && ended.Exit.Log != "":
		s.Texts = append(s.Texts, effect.Attachment{Name: name, Text: ended.Exit.Log})
		s.addAuthors(t.engine.authorsOf([]source{t.source(kind.FieldLog)}))
	case ended.Text != "":
		s.Texts = append(s.Texts, effect.Attachment{Name: name, Text: ended.Text})
	}
}

func (s *subject) addPatch(name string, p effect.Patch) {
	isSame := func(a effect.Attachment) bool { return a.Patch != nil && a.Patch.Workspace == p.Workspace }
	if !slices.ContainsFunc(s.Texts, isSame) {
		s.Texts = append(s.Texts, effect.Attachment{Name: name, Patch: &p})
		s.notePatch(p)
	}
}

func (s *subject) notePatch(p effect.Patch) {
	s.shown = append(s.shown, history.Diff{
		From: p.Base, To: p.Tree, Files: glob.Within(s.Covers, p.Files), Workspace: p.Workspace,
	})
	s.addAuthors(s.review.engine.provenance().AuthorsOfPatch(p))
}

// addDiff adds the change to the review's own tree, and what that would leave out.
func (s *subject) addDiff(since string) {
	t := s.review
	e := t.engine
	index := e.provenance()
	workspace := t.frame.workspace
	base := index.Base(workspace.addr)

	diff := history.Diff{From: base, To: t.before.tree}
	writtenSince := workspace.forkSeq()
	switch {
	case since != "":
		revision := e.history.Revisions[since]
		diff.From = revision.Tree
		diff.Whole = revision.AtStart
		writtenSince = 0
	case len(t.stage.Of) > 0:
		diff.From, writtenSince = startOfWork(t)
	}
	if diff.From == "" {
		diff.From = diff.To // none of the stages ran
	} else {
		s.From = diff.From
		s.To = diff.To
		s.Since = since
		changed, _ := index.Diff(diff.From, diff.To)
		diff.Files = glob.Within(s.Covers, changed)
		s.shown = append(s.shown, diff)
		s.addAuthors(index.AuthorsOf(workspace.addr, diff.Files, writtenSince))
	}

	scope := provenance.Scope{
		Covers: s.Covers, All: since != "", Unplanned: t.provesFresh(),
		InPlan: func(addr ir.Address) bool { return e.tasks[addr] != nil },
	}
	if !s.ofWriter && !scope.All && !scope.Unplanned {
		return
	}
	if paths := index.LeftOut(workspace.addr, diff, scope); len(paths) > 0 {
		whole := &effect.Patch{Base: base, Tree: diff.To}
		s.Texts = append(s.Texts, effect.Attachment{Name: "other-changes.diff", Patch: whole, Only: paths})
		s.shown = append(s.shown, history.Diff{From: base, To: diff.To, Files: paths})
		s.addAuthors(index.AuthorsOf(workspace.addr, paths, workspace.forkSeq()))
	}
}

// addMovedFiles shows in full each file that a diff may show only as a rename of earlier work.
func (s *subject) addMovedFiles() {
	for _, diff := range s.shown {
		if paths := s.review.engine.provenance().PossiblyMoved(diff); len(paths) > 0 {
			patch := &effect.Patch{Base: diff.From, Tree: diff.To}
			s.Texts = append(s.Texts, effect.Attachment{Name: "new-files.diff", Patch: patch, Only: paths})
		}
	}
}

// startOfWork returns the tree from before the first of the stages in a review's
// `of`, in any round, and when it was observed. It is empty if none of them ran.
func startOfWork(t *task) (effect.Tree, history.Seq) {
	var earliest history.First
	for _, ref := range t.stage.Of {
		other := t.frame.find(ref)
		first, ran := t.engine.history.FirstStart(other.frame.workspace.addr, other.lineage)
		if ran && (earliest.Before == "" || first.Seq < earliest.Seq) {
			earliest = first
		}
	}
	return earliest.Before, earliest.Seq
}

// isOfTextsAlone reports whether a review is shown no file, whatever it covers.
func isOfTextsAlone(t *task, args reviewArgs) bool {
	isReply := func(ref ir.Ref) bool {
		other := t.frame.find(ref)
		return other.traits().Authors() && other.stage.Attrs[kind.AttrWrites] == nil
	}
	covers := t.stage.Attrs[kind.AttrCovers]
	return policy.Review{
		Isolated:  args.Isolated,
		OwnCovers: covers != nil && covers.Range != (diag.Range{}), // a default has no place
		Since:     t.stage.Attrs[kind.AttrSince] != nil,
		OfReplies: len(t.stage.Of) > 0 && !slices.ContainsFunc(t.stage.Of, func(ref ir.Ref) bool { return !isReply(ref) }),
		Fresh:     t.provesFresh(),
	}.OfTextsAlone()
}
