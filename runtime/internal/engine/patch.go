package engine

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/policy"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// patchOf returns the patch that a value stands for, or nil if it is no patch.
func (e *Engine) patchOf(v cty.Value) *history.Patch {
	workspace, ok := values.PatchOf(v)
	if !ok {
		return nil
	}
	return e.tasks[ir.Address(workspace)].ended.Patch
}

func (e *Engine) patchesOf(patchValues []cty.Value) []history.Patch {
	var patches []history.Patch
	for _, v := range patchValues {
		patches = append(patches, *e.patchOf(v))
	}
	return patches
}

// patchesIn returns the patch that a stage made, or those that it applied.
func patchesIn(ended *history.Ended) []history.Patch {
	switch {
	case ended.Patch != nil:
		return []history.Patch{*ended.Patch}
	case ended.Applied != nil:
		return ended.Applied.Patches
	}
	return nil
}

func contents(patches []history.Patch) []effect.Patch {
	var contents []effect.Patch
	for _, p := range patches {
		contents = append(contents, p.Patch)
	}
	return contents
}

func (e *Engine) authorsOfPatches(patches []history.Patch) policy.Authors {
	var authors policy.Authors
	for _, p := range patches {
		authors = authors.With(e.provenance().AuthorsOfPatch(p.Patch))
	}
	return authors
}

// commitsRead returns the applies whose branch or commit the task reads, be it directly
// or through what a command printed. Those that changed its own tree are returned
// apart, since verdicts on that tree count for them. Of the others it returns the patches.
func (t *task) commitsRead() (branches [][]history.Patch, inOwnTree []*task) {
	var exprs []*ir.Expr
	for _, name := range slices.Sorted(maps.Keys(t.attrs)) {
		exprs = append(exprs, t.stage.Attrs[name])
	}
	seen := map[*task]bool{}
	sources := t.frame.sourcesOf(nil, exprs...)
	for i := 0; i < len(sources); i++ {
		other := sources[i].task
		from := sources[i].from
		if seen[other] || from == policy.Nobody {
			continue
		}
		seen[other] = true
		applied := other.ended.Applied
		switch {
		case from == policy.CommandInput:
			sources = append(sources, other.inputSources()...)
		case applied != nil && (applied.Mode == history.ModeBranch || other.frame.workspace != t.frame.workspace):
			branches = append(branches, applied.Patches)
			if stage, last := t.engine.history.LastOnBranch(applied.Branch); last != nil && stage != other.addr {
				branches = append(branches, last.Patches) // the branch has moved on
			}
		case applied != nil && applied.Commit != "":
			inOwnTree = append(inOwnTree, other)
		}
	}
	return branches, inOwnTree
}
