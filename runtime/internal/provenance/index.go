package provenance

import (
	"cmp"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// An Index is a history's facts, arranged for questions. It holds nothing that
// does not follow from them.
type Index struct {
	history *history.History
	seq     history.Seq // of the last fact taken in

	contents   contents
	workspaces map[ir.Address]*workspace // as last forked
	stages     map[ir.Address]*stage
	patches    map[patchID]*capture
	verdicts   []*verdict
	trusted    map[effect.FileChange]bool // by Path and After
	edits      map[editID]history.Edit
	losses     losses
}

// A workspace is the project, or a worktree from one fork to the next.
type workspace struct {
	addr    ir.Address
	parent  *workspace
	forkSeq history.Seq
	base    effect.Tree // what its change is measured from

	spans        []*span // in order of starting
	observations []observation
	latest       observation // also counting the trees that spans left
	captured     observation // as a patch
	verdicts     []*verdict
}

type observation struct {
	seq  history.Seq
	tree effect.Tree
}

// A stage is an instance since it last started.
type stage struct {
	*history.Started
	workspace *workspace
	found     effect.Tree // the workspace as last seen when it started
	span      *span       // its latest
}

type patchID struct {
	workspace ir.Address
	tree      effect.Tree
}

// A capture is where and when a patch was made.
type capture struct {
	effect.Patch
	workspace *workspace
	seq       history.Seq
}

// Of returns the index of a history.
func Of(h *history.History) *Index {
	x := &Index{
		history:    h,
		contents:   newContents(),
		workspaces: map[ir.Address]*workspace{"": {}},
		stages:     map[ir.Address]*stage{},
		patches:    map[patchID]*capture{},
		edits:      map[editID]history.Edit{},
		trusted:    map[effect.FileChange]bool{},
	}
	x.Update()
	return x
}

// Update takes in the facts that the history has gained.
func (x *Index) Update() {
	for seq, f := range x.history.FactsAfter(x.seq) {
		x.seq = seq
		x.add(f)
	}
}

// ToCompare returns the trees that the history names but has not compared.
// Answers about content are complete once there are none.
func (x *Index) ToCompare() []effect.TreePair { return x.contents.toCompare() }

// Base returns the tree from which a workspace's change is measured.
func (x *Index) Base(addr ir.Address) effect.Tree { return x.workspace(addr).base }

// LastSnapshot returns the files that a workspace last had, whether or not they were compared.
func (x *Index) LastSnapshot(addr ir.Address) effect.Tree {
	w := x.workspace(addr)
	if w.captured.seq > w.latest.seq {
		return w.captured.tree
	}
	return w.latest.tree
}

// Diff returns the paths in which two trees differ, and whether that is known.
func (x *Index) Diff(from, to effect.Tree) ([]effect.FileName, bool) {
	if !x.contents.has(from, to) {
		return nil, false
	}
	return x.contents.diff(from, to), true
}

func (x *Index) workspace(addr ir.Address) *workspace {
	if x.workspaces[addr] == nil {
		x.workspaces[addr] = &workspace{addr: addr}
	}
	return x.workspaces[addr]
}

func (x *Index) add(f history.Fact) {
	s := x.stages[f.Stage]
	x.losses.add(f, x.seq)
	switch {
	case f.Missing != nil && !f.Missing.Accepted:
		// A tree that lacks the run's work must not count as what an interrupted stage left.
		project := x.workspace("")
		project.observations = project.observations[:max(0, len(project.observations)-1)]
	case f.Opened != nil:
		project := x.workspace("")
		x.observe(project, f.Opened.Base)
		project.base = cmp.Or(f.Opened.Inherited.Without, f.Opened.Base)
		x.contents.mention(project.base, f.Opened.Base)
		for _, artifact := range f.Opened.Inherited.Artifacts {
			x.contents.inFirst[artifact.Path] = artifact.After
		}
	case f.Resumed != nil:
		for _, s := range x.stages {
			s.span.end(x.seq)
		}
	case f.Observed != nil:
		x.observe(x.workspace(f.Observed.Workspace), f.Observed.Tree)
	case f.Compared != nil:
		for _, comparison := range f.Compared {
			x.contents.add(comparison)
		}
	case f.Resolved != nil:
		for _, revision := range f.Resolved.Revisions {
			x.contents.mention(revision.Tree, x.contents.first)
		}
	case f.Trusted != nil:
		for _, file := range f.Trusted {
			x.trusted[file] = true
		}
	case f.Edits != nil:
		x.addEdits(f.Edits)
	case f.Ended != nil && f.Ended.Waiver != nil:
		x.addWaiver(f.Stage, f.Ended)
	case f.Started != nil:
		x.start(f.Stage, f.Started)
	case s == nil: // it ended without starting
	case f.Calling != nil:
		x.beginSpan(f.Stage, s).authors = ModelOf(f.Calling.Route)
	case f.Forked != nil && f.Forked.Base != "":
		x.fork(f.Stage, s, f.Forked)
	case f.Ended != nil && f.Ended.Kind == "":
		x.end(f.Stage, s, f.Ended)
	case s.span == nil:
	case f.Given != nil:
		s.span.authors = *f.Given
	case f.Measured != nil:
		x.measure(s, f.Measured)
	case f.Called != nil:
		x.endCall(s, f.Called)
	}
}

// observe notes a snapshot that was taken of a whole workspace.
func (x *Index) observe(w *workspace, tree effect.Tree) {
	if tree == "" {
		return
	}
	x.see(w, tree)
	if x.losses.current == nil {
		w.observations = append(w.observations, w.latest)
	}
	w.base = cmp.Or(w.base, tree) // a plan that had no use for a base may be replaced by one that has
}

func (x *Index) see(w *workspace, tree effect.Tree) {
	if tree != "" {
		x.contents.mention(tree, w.latest.tree)
		w.latest = observation{x.seq, tree}
	}
}

func (x *Index) start(addr ir.Address, started *history.Started) {
	if earlier := x.stages[addr]; earlier != nil {
		earlier.span.end(x.seq)
	}
	s := &stage{Started: started, workspace: x.workspace(started.Workspace)}
	x.stages[addr] = s
	if !x.contents.mentioned[started.Before] { // the first release recorded no Observed
		x.observe(s.workspace, started.Before)
	}
	s.found = s.workspace.latest.tree
	if traits := kind.Of(started.Kind); traits.CarriesAuthors() || traits.AppliesPatches {
		x.beginSpan(addr, s)
	}
}

func (x *Index) beginSpan(addr ir.Address, s *stage) *span {
	w := s.workspace
	s.span = &span{
		stage: addr, traits: kind.Of(s.Kind), writes: s.Writes, workspace: w,
		began: x.seq, before: w.latest, found: w.latest.tree,
	}
	w.spans = append(w.spans, s.span)
	return s.span
}

func (x *Index) measure(s *stage, m *history.Measured) {
	sp := s.span
	sp.ended = x.seq // later than it seemed, if a resume has measured it
	sp.measured = &m.TreeChange
	sp.before = observation{cmp.Or(m.Since, sp.began), m.Before}
	sp.after = m.Tree
	sp.left = make(files, len(m.Files))
	for _, f := range m.Files {
		sp.left[f.Path] = f.After
	}
	x.contents.mention(m.Before, s.workspace.latest.tree)
	x.see(s.workspace, m.Tree)
	x.contents.add(effect.Comparison{TreePair: effect.TreePair{From: m.Before, To: m.Tree}, Files: m.Files})
}

func (x *Index) endCall(s *stage, called *history.Called) {
	sp := s.span
	sp.end(x.seq)
	sp.authors = policy.Model(called.Families, append(sp.authors.Models, called.Model)...)
	if sp.measured == nil && !called.Lost {
		sp.listed = true
		sp.list = called.Wrote
		sp.after = called.Tree
		x.see(s.workspace, called.Tree)
	}
}

func (x *Index) fork(addr ir.Address, s *stage, forked *history.Forked) {
	x.observe(s.workspace, forked.Base)
	w := &workspace{addr: addr, parent: s.workspace, forkSeq: x.seq, base: forked.Base, latest: s.workspace.latest}
	x.workspaces[addr] = w
	if len(forked.From) > 0 {
		sp := &span{stage: addr, workspace: w, began: x.seq, ended: x.seq, before: w.latest, after: forked.Tree}
		x.land(sp, forked.From)
		w.spans = append(w.spans, sp)
	}
	x.observe(w, forked.Tree)
}

func (x *Index) end(addr ir.Address, s *stage, ended *history.Ended) {
	if patch := ended.Patch; patch != nil {
		id := patchID{addr, patch.Tree}
		w := x.workspace(addr)
		x.contents.mention(patch.Tree, w.latest.tree)
		w.captured = observation{x.seq, patch.Tree}
		x.patches[id] = &capture{Patch: patch.Patch, workspace: w, seq: x.seq}
	}
	sp := s.span
	if sp == nil {
		return
	}
	sp.end(x.seq)
	if sp.measured == nil && !sp.traits.CallsModel {
		sp.after = ended.Tree
		sp.added = ended.Added
		x.see(s.workspace, ended.Tree)
	}
	if applied := ended.Applied; applied != nil && applied.Mode != history.ModeBranch {
		x.land(sp, applied.Patches)
	}
	if f := ended.Failure; f != nil && f.Reason == run.UndeclaredWrite && sp.listed {
		sp.listed = false // the list has only the declared files, so the trees must tell
		sp.before.tree = ended.Before
		x.contents.mention(ended.Before, sp.after)
	}
	sp.lost = ended.Lost
	if ended.State == history.OK {
		sp.succeeded = true
	}
	if sp.traits.Judges && ended.State != history.Failed {
		x.addVerdict(sp, ended)
	}
}

// land notes the patches that a span brought.
func (x *Index) land(sp *span, patches []history.Patch) {
	sp.patches = x.captures(patches)
	for _, p := range patches {
		sp.authors = sp.authors.With(policy.WrittenBy(p.Authors...))
	}
}

// captures returns the origins of patches that workspaces of this run made.
func (x *Index) captures(patches []history.Patch) []*capture {
	var found []*capture
	for _, p := range patches {
		if c := x.patches[patchID{p.Workspace, p.Tree}]; c != nil {
			found = append(found, c)
		}
	}
	return found
}

// timeline returns the spans that shaped a workspace before a fact, those of
// the workspaces that it was forked from first.
func (w *workspace) timeline(until history.Seq) []*span {
	var spans []*span
	if w.parent != nil {
		spans = w.parent.timeline(w.forkSeq)
	}
	for _, sp := range w.spans {
		if sp.began < until {
			spans = append(spans, sp)
		}
	}
	return spans
}
