package provenance

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// A write is one change of a path.
type write struct {
	*span
	authors policy.Authors
	rewrite bool // by a command, which leaves the path its earlier authors
}

// writeLog lists the writes to some paths, oldest first.
type writeLog map[effect.FileName][]write

// An attributor finds the writes to a fixed set of paths.
type attributor struct {
	*Index
	paths     []effect.FileName
	wanted    map[effect.FileName]bool
	inPatches map[*capture]writeLog
}

func (x *Index) attributor(paths []effect.FileName) *attributor {
	a := &attributor{Index: x, paths: paths, wanted: map[effect.FileName]bool{}, inPatches: map[*capture]writeLog{}}
	for _, path := range paths {
		a.wanted[path] = true
	}
	return a
}

func (a *attributor) writesIn(w *workspace, until history.Seq) writeLog {
	log := writeLog{}
	inTree := a.inheritedAuthors()
	for _, sp := range w.timeline(until) {
		paths := a.pathsWrittenBy(sp)
		moved := a.authorsOfMoved(sp, paths)
		for _, path := range paths {
			write := a.writeOf(sp, path, inTree)
			write.authors = write.authors.With(moved[path])
			log[path] = append(log[path], write)
		}
		inTree = inTree.With(a.contribution(sp))
	}
	return log
}

// authorsOfMoved returns the earlier authors of those of paths that a span left
// with the exact content of a file that it removed.
func (x *Index) authorsOfMoved(sp *span, paths []effect.FileName) map[effect.FileName]policy.Authors {
	if sp.measured == nil || sp.patches != nil || len(paths) == 0 {
		return nil
	}
	removed := map[effect.Content][]effect.FileName{}
	for _, f := range sp.measured.Files {
		if f.After == "" {
			removed[f.Before] = append(removed[f.Before], f.Path)
		}
	}
	var sources []effect.FileName
	for _, path := range paths {
		sources = append(sources, removed[sp.left[path]]...)
	}
	if len(sources) == 0 {
		return nil
	}
	log := x.attributor(sources).writesIn(sp.workspace, sp.began)
	authors := map[effect.FileName]policy.Authors{}
	for _, path := range paths {
		for _, source := range removed[sp.left[path]] {
			authors[path] = authors[path].With(x.authorsSince(log, source, 0))
		}
	}
	return authors
}

func (a *attributor) pathsWrittenBy(sp *span) []effect.FileName {
	changed, known := a.filesOf(sp)
	if !known {
		return sortedSet(append(glob.Within(sp.writes, a.paths), a.changedSoFar(sp)...))
	}
	var wanted []effect.FileName
	for _, path := range changed {
		if a.wanted[path] {
			wanted = append(wanted, path)
		}
	}
	if sp.patches != nil {
		return wanted
	}
	return a.ownFiles(sp, wanted)
}

// changedSoFar returns what a span that is still running may have written, declared or not.
func (a *attributor) changedSoFar(sp *span) []effect.FileName {
	changed, _ := a.Diff(sp.before.tree, a.Latest(sp.workspace.addr))
	return a.ownFiles(sp, slices.DeleteFunc(changed, func(path effect.FileName) bool { return !a.wanted[path] }))
}

func (a *attributor) writeOf(sp *span, path effect.FileName, inTree policy.Authors) write {
	w := write{span: sp, authors: sp.authors}
	switch {
	case sp.patches != nil:
		w.authors = policy.Authors{}
		for _, p := range sp.patches {
			w.authors = w.authors.With(a.authorsInPatch(p, path))
		}
	case sp.traits.Background: // it may run what was written after it started
		w.authors = sp.authors.With(a.authorsOfTree(sp.workspace, cmp.Or(sp.ended, now)))
		w.rewrite = true
	case sp.traits.CarriesAuthors():
		w.authors = sp.authors.With(inTree.Indirect())
		w.rewrite = true
	case sp.traits.Reviews() && sp.ranBesideCheck():
		w.authors = policy.Authors{}
	case sp.traits.Reviews():
		// A reviewer has no means to write, so this was most likely a person.
		w.authors = sp.authors.Indirect()
	}
	return w
}

func (a *attributor) authorsInPatch(p *capture, path effect.FileName) policy.Authors {
	if !slices.Contains(p.Files, path) {
		return policy.Authors{}
	}
	if a.inPatches[p] == nil {
		a.inPatches[p] = a.writesIn(p.workspace, p.seq)
	}
	return a.authorsSince(a.inPatches[p], path, p.workspace.forkSeq)
}

// authorsSince returns the authors of what was done to a path from a fact on.
// The fact 0 is before the run, and so takes in the work that it inherited.
func (x *Index) authorsSince(log writeLog, path effect.FileName, since history.Seq) policy.Authors {
	var recent policy.Authors
	ever := x.inherited(path).Authors
	for _, w := range log[path] {
		ever = ever.With(w.authors)
		switch {
		case w.began < since && w.ended != 0 && w.ended <= since:
		case w.rewrite:
			recent = recent.With(ever)
		default:
			recent = recent.With(w.authors)
		}
	}
	if since == 0 {
		return ever
	}
	return recent
}

// contribution returns the authors that a span may have added to its tree.
func (x *Index) contribution(sp *span) policy.Authors {
	changed, known := x.filesOf(sp)
	if sp.traits.Reviews() || known && len(changed) == 0 {
		return policy.Authors{}
	}
	return sp.authors
}

func (x *Index) inherited(path effect.FileName) history.InheritedFile {
	for _, f := range x.history.Opened.Inherited.Work {
		if f.Path == path {
			return f
		}
	}
	return history.InheritedFile{}
}

func (x *Index) inheritedAuthors() policy.Authors {
	var authors policy.Authors
	for _, f := range x.history.Opened.Inherited.Work {
		authors = authors.With(f.Authors)
	}
	return authors
}

// AuthorsOf returns who wrote paths of a workspace from a fact on. The fact 0
// also takes in the authors of the work that the run inherited.
func (x *Index) AuthorsOf(addr ir.Address, paths []effect.FileName, since history.Seq) policy.Authors {
	var authors policy.Authors
	if len(paths) == 0 {
		return authors
	}
	log := x.attributor(paths).writesIn(x.workspace(addr), now)
	for _, path := range paths {
		authors = authors.With(x.authorsSince(log, path, since))
	}
	return authors
}

// AuthorsOfPatch returns who wrote the patch that a workspace has just made, or made earlier.
func (x *Index) AuthorsOfPatch(p effect.Patch) policy.Authors {
	c := x.patches[patchID{p.Workspace, p.Tree}]
	if c == nil {
		c = &capture{Patch: p, workspace: x.workspace(p.Workspace), seq: now}
	}
	log := x.attributor(p.Files).writesIn(c.workspace, c.seq)
	var authors policy.Authors
	for _, path := range p.Files {
		authors = authors.With(x.authorsSince(log, path, c.workspace.forkSeq))
	}
	return authors
}

// AuthorsOfOutputs returns the authors of what commands printed: those of what they
// were given, and possibly those of the trees in which they ran. A tree only gains
// authors, so it looks at each workspace once, as of the last command to end there.
func (x *Index) AuthorsOfOutputs(commands []ir.Address) policy.Authors {
	var authors policy.Authors
	lastEnd := map[*workspace]history.Seq{}
	for _, addr := range commands {
		if s := x.stages[addr]; s != nil && s.span != nil {
			authors = authors.With(s.span.authors)
			lastEnd[s.workspace] = max(lastEnd[s.workspace], s.span.ended)
		}
	}
	for w, ended := range lastEnd { // a union, so the order does not matter
		authors = authors.With(x.authorsOfTree(w, ended))
	}
	return authors
}

// AuthorsOfTree returns the possible authors of what a program that runs in a workspace prints.
func (x *Index) AuthorsOfTree(addr ir.Address) policy.Authors {
	return x.authorsOfTree(x.workspace(addr), now)
}

func (x *Index) authorsOfTree(w *workspace, until history.Seq) policy.Authors {
	inTree := x.inheritedAuthors()
	for _, sp := range w.timeline(until) {
		if !inTree.Covers(sp.authors) {
			inTree = inTree.With(x.contribution(sp))
		}
	}
	return inTree.Indirect()
}

// Given returns the recorded authors of what a command or apply was given.
func (x *Index) Given(addr ir.Address) policy.Authors {
	if s := x.stages[addr]; s != nil && s.span != nil {
		return s.span.authors
	}
	return policy.Authors{}
}

// AuthorsOfReply returns the families that answered a stage. Those of its
// earlier attempts are no authors of the reply, but of what they wrote.
func AuthorsOfReply(in *history.Instance) policy.Authors {
	if in == nil || in.Ended == nil || in.Ended.Route == "" || len(in.Calls) == 0 {
		return policy.Authors{}
	}
	return ModelThatAnswered(in.Calls[len(in.Calls)-1])
}

// ModelOf returns the model that a route leads to, as an author.
func ModelOf(route ir.Route) policy.Authors { return policy.Model(route.Families(), route.Model) }

// ModelThatAnswered returns the model of a call that has ended, as an author.
func ModelThatAnswered(call *history.Call) policy.Authors {
	return policy.Model(call.Called.Families, call.Route.Model, call.Called.Model)
}

// StagesThatWrote returns the stages, and else the earlier run, that changed a path of a workspace.
func (x *Index) StagesThatWrote(addr ir.Address, path effect.FileName) (stages []ir.Address, earlierRun string) {
	for _, w := range x.attributor([]effect.FileName{path}).writesIn(x.workspace(addr), now)[path] {
		stages = append(stages, w.stage)
	}
	return sortedSet(stages), x.inherited(path).Run
}

// ProjectFile is the name of the file that declares a project's backends and invariants.
const ProjectFile = "dzplan.hcl"

// ProjectFileWriters returns the stages that changed a project file, or may have.
func (x *Index) ProjectFileWriters() []ir.Address {
	candidates := []effect.FileName{ProjectFile}
	for _, sp := range x.workspace("").spans {
		changed, _ := x.filesOf(sp)
		candidates = append(candidates, glob.Within([]string{"**/" + ProjectFile}, changed)...)
	}
	var writers []ir.Address
	for _, path := range sortedSet(candidates) {
		stages, _ := x.StagesThatWrote("", path)
		writers = append(writers, stages...)
	}
	return writers
}

// UntrustedChanges returns those of paths that a stage or an earlier run has
// changed, that still differ from the run's base in a workspace's tree, and
// that no person has accepted as they are.
func (x *Index) UntrustedChanges(addr ir.Address, tree effect.Tree, paths []effect.FileName) []effect.FileChange {
	base := x.Base("")
	if !x.contents.has(base, tree) {
		return nil
	}
	var changes []effect.FileChange
	for _, path := range paths {
		change := effect.FileChange{Path: path, After: x.contents.at(tree, path)}
		if change.After == x.contents.at(base, path) || x.trusted[change] {
			continue
		}
		if stages, earlierRun := x.StagesThatWrote(addr, path); len(stages) > 0 || earlierRun != "" {
			changes = append(changes, change)
		}
	}
	return changes
}

// MayHaveChangedUnseen reports whether a stage declared a path of the project and stopped before its change was looked at.
func (x *Index) MayHaveChangedUnseen(path effect.FileName) bool {
	return slices.ContainsFunc(x.workspace("").spans, func(sp *span) bool {
		_, known := x.filesOf(sp)
		return !known && glob.Match(sp.writes, string(path))
	})
}

// Latest returns the last tree of a workspace that the history has seen and compared.
func (x *Index) Latest(addr ir.Address) effect.Tree {
	w := x.workspace(addr)
	if x.contents.has(w.latest.tree) {
		return w.latest.tree
	}
	for _, o := range slices.Backward(w.observations) {
		if x.contents.has(o.tree) {
			return o.tree
		}
	}
	return ""
}
