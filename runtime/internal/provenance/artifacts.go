package provenance

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
)

// checkOutputs are the files that checks created, with each content that a check
// gave them. One that its check did not declare is an artifact, such as a
// coverage report, and is no part of the change for as long as it has that content.
type checkOutputs map[effect.FileName]map[effect.Content]outputKind

type outputKind int

const (
	artifact outputKind = iota + 1
	declaredOutput
)

func (o checkOutputs) add(path effect.FileName, content effect.Content, k outputKind) {
	if o[path] == nil {
		o[path] = map[effect.Content]outputKind{}
	}
	o[path][content] = k
}

func (o checkOutputs) hasPath(path effect.FileName) bool { return o[path] != nil }

// checkOutputs returns what checks created in a workspace, or in those that it was forked from.
func (x *Index) checkOutputs(w *workspace) checkOutputs {
	outputs := checkOutputs{}
	for _, f := range x.history.Opened.Inherited.Artifacts {
		outputs.add(f.Path, f.After, artifact)
	}
	for _, sp := range w.timeline(now) {
		if !sp.traits.Checks() {
			continue
		}
		for _, f := range x.changesByCheck(sp) {
			existed := f.Before != "" && outputs[f.Path][f.Before] == 0
			switch {
			case existed || f.After == "":
			case glob.Match(sp.writes, string(f.Path)):
				outputs.add(f.Path, f.After, declaredOutput)
			default:
				outputs.add(f.Path, f.After, artifact)
			}
		}
	}
	return outputs
}

// changesByCheck returns the changes during a check that no stage beside it can have made.
func (x *Index) changesByCheck(sp *span) []effect.FileChange {
	var changes []effect.FileChange
	if sp.measured != nil {
		changes = slices.Clone(sp.measured.Files)
	} else {
		changes = x.rewrittenInFirstRelease(sp)
	}
	for _, path := range sp.added {
		if content, known := x.leftAs(sp, path); known {
			changes = append(changes, effect.FileChange{Path: path, After: content})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	for _, other := range sp.beside() {
		theirs, known := x.filesOf(other)
		changes = slices.DeleteFunc(changes, func(f effect.FileChange) bool {
			if other.traits.Judges {
				return false
			}
			if other.traits.Background { // what a service makes for a check is the check's, unless it declares it
				return glob.Match(other.writes, string(f.Path))
			}
			return !known || slices.Contains(theirs, f.Path) || glob.Match(other.writes, string(f.Path))
		})
	}
	return changes
}

// rewrittenInFirstRelease returns the existing files that changed during a check
// of the first release, which listed only the files that a check added.
func (x *Index) rewrittenInFirstRelease(sp *span) []effect.FileChange {
	paths, _ := x.Diff(sp.before.tree, sp.after) // none if the trees are not known
	var changes []effect.FileChange
	for _, path := range paths {
		if before := x.contents.at(sp.before.tree, path); before != "" {
			changes = append(changes, effect.FileChange{Path: path, Before: before, After: x.contents.at(sp.after, path)})
		}
	}
	return changes
}

// withoutArtifacts leaves out the paths that differ between two trees only by
// artifacts: each tree has one there, or nothing.
func (x *Index) withoutArtifacts(w *workspace, from, to effect.Tree) []effect.FileName {
	paths := x.contents.diff(from, to)
	if len(paths) == 0 {
		return nil
	}
	outputs := x.checkOutputs(w)
	return slices.DeleteFunc(paths, func(path effect.FileName) bool {
		artifactOrAbsent := func(tree effect.Tree) bool {
			content := x.contents.at(tree, path)
			return content == "" || outputs[path][content] == artifact
		}
		return artifactOrAbsent(from) && artifactOrAbsent(to)
	})
}

// MayHaveArtifacts reports whether a check has run in a workspace.
func (x *Index) MayHaveArtifacts(addr ir.Address) bool {
	return slices.ContainsFunc(x.workspace(addr).spans, func(sp *span) bool {
		return sp.traits.Checks() && (sp.measured == nil || len(sp.measured.Files) > 0)
	})
}

// Artifacts returns the artifacts that a tree of a workspace has, sorted.
func (x *Index) Artifacts(addr ir.Address, tree effect.Tree) []effect.FileName {
	if !x.contents.has(tree) {
		return nil
	}
	var paths []effect.FileName
	for path, kinds := range x.checkOutputs(x.workspace(addr)) {
		if kinds[x.contents.at(tree, path)] == artifact {
			paths = append(paths, path)
		}
	}
	return sortedSet(paths)
}
