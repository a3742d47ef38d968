package provenance

// What a person has accepted: an edit of their own, or the lack of a verdict.
// Either lets a rule hold, and neither is ever reported as a verdict that passed.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

type editID struct {
	path    effect.FileName
	content effect.Content
}

func (x *Index) addEdits(edits []history.Edit) {
	for _, edit := range edits {
		id := editID{edit.Path, edit.Content}
		edit.Named = edit.Named || x.edits[id].Named
		x.edits[id] = edit
	}
}

// EditsOf returns the named files and the plan's files as a tree of the project has them.
func (x *Index) EditsOf(tree effect.Tree, named, planFiles []string) []history.Edit {
	if !x.contents.has(tree) {
		return nil
	}
	var edits []history.Edit
	for i, name := range slices.Concat(named, planFiles) {
		path := effect.FileName(name)
		if _, everChanged := x.contents.inFirst[path]; everChanged {
			edits = append(edits, history.Edit{Path: path, Content: x.contents.at(tree, path), Named: i < len(named)})
		}
	}
	return edits
}

// beforeEdit returns the contents that a path of the project has had since a stage
// last wrote it. ByNobody means that no stage of this run or an earlier one did.
//
// A stage that did not declare the path is not taken for its writer if the person
// says that the edit is theirs.
func (x *Index) beforeEdit(edit history.Edit) (contents []effect.Content, byNobody bool) {
	project := x.workspace("")
	writes := x.attributor([]effect.FileName{edit.Path}).writesIn(project, now)[edit.Path]
	writes = slices.DeleteFunc(writes, func(w write) bool {
		left, _ := x.leftAs(w.span, edit.Path)
		declared := w.patches != nil || glob.Match(w.writes, string(edit.Path))
		return w.traits.Reviews() || edit.Named && !declared && left == edit.Content
	})
	var since history.Seq
	if len(writes) > 0 {
		last := writes[len(writes)-1]
		since = last.firstAfter().seq
		if left, known := x.leftAs(last.span, edit.Path); known {
			contents = append(contents, left)
		}
	}
	for _, o := range project.observations {
		if o.seq >= since && x.contents.has(o.tree) {
			contents = append(contents, x.contents.at(o.tree, edit.Path))
		}
	}
	return sortedSet(contents), len(writes) == 0 && x.inherited(edit.Path).Run == ""
}

// isAcceptedFrom reports whether a content is an accepted edit of one that is good.
func (x *Index) isAcceptedFrom(path effect.FileName, content effect.Content, isGood func(effect.Content) bool) bool {
	edit, accepted := x.edits[editID{path, content}]
	if !accepted {
		return false
	}
	earlier, byNobody := x.beforeEdit(edit)
	return byNobody || slices.ContainsFunc(earlier, isGood)
}

// IsAcceptable reports whether a path of a tree is, or may be, as a person edited it in the project.
func (x *Index) IsAcceptable(tree effect.Tree, path effect.FileName) bool {
	if !x.contents.has(tree) {
		return false
	}
	content := x.contents.at(tree, path)
	earlier, byNobody := x.beforeEdit(history.Edit{Path: path, Content: content, Named: true})
	return slices.Contains(earlier, content) && (byNobody || len(earlier) > 1)
}

// ChangeBeyondEdits returns the paths in which a workspace's tree differs from an
// earlier one, artifacts and accepted edits aside, and whether that is known.
func (x *Index) ChangeBeyondEdits(addr ir.Address, from, to effect.Tree) ([]effect.FileName, bool) {
	if !x.contents.has(from, to) {
		return nil, false
	}
	return slices.DeleteFunc(x.withoutArtifacts(x.workspace(addr), from, to), func(path effect.FileName) bool {
		wasThen := func(content effect.Content) bool { return content == x.contents.at(from, path) }
		return x.isAcceptedFrom(path, x.contents.at(to, path), wasThen)
	}), true
}

// ChangedSince reports whether the files are known to have changed since a stage last ran.
func (x *Index) ChangedSince(addr ir.Address) bool {
	s := x.stages[addr]
	if s == nil || s.span == nil {
		return false
	}
	changed, _ := x.ChangeBeyondEdits(s.Workspace, s.span.firstAfter().tree, x.Latest(s.Workspace))
	return len(changed) > 0
}

func (x *Index) addWaiver(addr ir.Address, ended *history.Ended) {
	w := x.workspace(ended.Waiver.Workspace)
	tree := ended.Waiver.Tree
	sp := &span{
		stage: addr, traits: kind.Of(x.history.Instances[addr].Kind), workspace: w,
		began: x.seq, ended: x.seq, before: observation{x.seq, tree}, after: tree, measured: &effect.TreeChange{},
	}
	v := &verdict{span: sp, result: ended, tree: tree, covers: ended.Waiver.Covers}
	x.verdicts = append(x.verdicts, v)
	w.verdicts = append(w.verdicts, v)
}

// waiversOf returns the waived verdicts that were about this content.
func (e *evidence) waiversOf(path effect.FileName, content effect.Content) []*verdict {
	var waived []*verdict
	for _, j := range e.verdicts {
		if j.result.Waiver != nil && (e.saw(j, path, content) || e.diffEndsIn(j.verdict, path, content)) {
			waived = append(waived, j.verdict)
		}
	}
	return waived
}
