package provenance

// A person's uncommitted work is lost when a call puts a file back to what is
// committed, or deletes one that is not committed. For example, with c committed:
//
//	u → a   an agent adds to the person's edit u
//	a → c   the next agent runs git stash: lost, since c is older than u
//
// Had the first agent found c, the second would only have undone the run's own work.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
)

// LostWork returns the changes by which a stage's latest call discarded a person's
// uncommitted work in the project and, if there are any, those that discarded other such work.
func (x *Index) LostWork(addr ir.Address) (lost, others []effect.FileChange) {
	sp := x.stages[addr].span
	if sp.measured == nil || sp.workspace.addr != "" || len(sp.measured.Uncommitted) == 0 {
		return nil, nil
	}
	moved := map[effect.Content]bool{}
	for _, f := range sp.measured.Files {
		if f.Before == "" {
			moved[f.After] = true
		}
	}
	for _, edit := range sp.measured.Uncommitted {
		change := effect.FileChange{Path: edit.Path, Before: edit.After, After: sp.left[edit.Path]}
		if change.After != edit.Before || change.After == "" && moved[change.Before] {
			continue
		}
		if x.ownFiles(sp, []effect.FileName{edit.Path}) == nil {
			continue
		}
		contents := x.sincePersonEdited(sp, change)
		if contents != nil && !slices.Contains(contents, change.After) {
			lost = append(lost, change)
		} else {
			others = append(others, change)
		}
	}
	if lost == nil {
		return nil, nil
	}
	return lost, others
}

// sincePersonEdited returns the contents that a path has had from a person's last edit
// until a span changed it. It returns nil if that edit was committed, or there was none.
func (x *Index) sincePersonEdited(last *span, change effect.FileChange) []effect.Content {
	path := change.Path
	var contents []effect.Content
	uncommitted := false
	start := func(sp *span, before effect.Content) {
		if i := slices.Index(contents, before); i >= 0 {
			if sp.before.seq < sp.began && sp == last {
				contents = contents[:i+1] // it is measured from before the stage's earlier calls
			}
			return
		}
		if x.changedBeside(sp, path) {
			contents = append(contents, before)
			return
		}
		uncommitted = sp.mayBeUncommitted(path) && (contents != nil || !x.leftByEarlierRun(path, before))
		contents = []effect.Content{before}
	}
	for _, sp := range last.workspace.spans {
		if sp == last {
			break
		}
		if earlier, ok := x.changeOf(sp, path); ok && sp.ended != 0 && sp.ended <= max(last.before.seq, last.began) &&
			(sp.stage != last.stage || sp.ended <= last.before.seq) {
			start(sp, earlier.Before)
			contents = append(contents, earlier.After)
		}
	}
	start(last, change.Before)
	if !uncommitted {
		return nil
	}
	return contents
}

// changeOf returns what happened to a path during a span, if that is known and it changed.
func (x *Index) changeOf(sp *span, path effect.FileName) (effect.FileChange, bool) {
	if sp.measured != nil {
		if _, changed := sp.left[path]; !changed {
			return effect.FileChange{}, false
		}
		i := slices.IndexFunc(sp.measured.Files, func(f effect.FileChange) bool { return f.Path == path })
		return sp.measured.Files[i], true
	}
	return x.changeBetween(sp.before.tree, sp.firstAfter().tree, path)
}

func (x *Index) changeBetween(from, to effect.Tree, path effect.FileName) (effect.FileChange, bool) {
	if !x.contents.has(from, to) {
		return effect.FileChange{}, false
	}
	change := effect.FileChange{Path: path, Before: x.contents.at(from, path), After: x.contents.at(to, path)}
	return change, change.Before != change.After
}

// changedBeside reports whether a span found a path as another left it that was still running.
func (x *Index) changedBeside(sp *span, path effect.FileName) bool {
	running := slices.ContainsFunc(sp.beside(), func(other *span) bool {
		return other.began < sp.began && (other.ended == 0 || other.ended > sp.began)
	})
	if !running {
		return false
	}
	_, changed := x.changeBetween(x.history.Opened.Base, sp.before.tree, path)
	return changed
}

// mayBeUncommitted reports whether a path that a span changed may have differed from
// the last commit before. Only a call finds that out.
func (sp *span) mayBeUncommitted(path effect.FileName) bool {
	if sp.measured == nil || !sp.traits.CallsModel {
		return true
	}
	return slices.ContainsFunc(sp.measured.Uncommitted, func(f effect.FileChange) bool { return f.Path == path })
}

// leftByEarlierRun reports whether all that is uncommitted in a file is an earlier run's.
func (x *Index) leftByEarlierRun(path effect.FileName, content effect.Content) bool {
	opened := x.history.Opened
	if slices.Contains(opened.Inherited.Artifacts, effect.FileChange{Path: path, After: content}) {
		return true
	}
	file := x.inherited(path)
	return file.Run != "" && !file.Edited && x.contents.at(opened.Base, path) == content
}

// StillLost returns those of some losses that a tree of the project has not made good.
func (x *Index) StillLost(lost []effect.FileChange, tree effect.Tree) []effect.FileChange {
	if !x.contents.has(tree) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(lost), func(f effect.FileChange) bool {
		return x.contents.at(tree, f.Path) != f.After
	})
}
