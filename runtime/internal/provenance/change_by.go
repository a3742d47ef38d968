package provenance

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// ChangeBy returns what a stage, or those inside it, changed in a workspace over all
// their attempts, and who wrote that. Checks' artifacts are no part of it.
func (x *Index) ChangeBy(workspace, stage ir.Address) (effect.Diff, policy.Authors) {
	var diff effect.Diff
	var since, until history.Seq
	for _, sp := range x.workspace(workspace).spans {
		if !stage.Contains(sp.stage) || sp.traits.Reviews() || sp.traits.Polls {
			continue
		}
		files, _ := x.filesOf(sp)
		if sp.patches == nil {
			files = x.ownFiles(sp, files)
		}
		after := sp.firstAfter()
		if len(files) == 0 || after.tree == "" {
			continue
		}
		if diff.From == "" {
			diff.From = sp.before.tree
			since = cmp.Or(sp.before.seq, sp.began)
		}
		if after.seq >= until {
			diff.To = after.tree
			until = after.seq
		}
		diff.Files = append(diff.Files, files...)
	}
	if diff.From == "" {
		return effect.Diff{}, policy.Authors{}
	}
	artifacts := x.Artifacts(workspace, diff.To)
	diff.Files = slices.DeleteFunc(sortedSet(diff.Files), func(file effect.FileName) bool { return slices.Contains(artifacts, file) })
	return diff, x.AuthorsOf(workspace, diff.Files, since)
}
