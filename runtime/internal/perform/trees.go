package perform

import (
	"context"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
)

func (h *handler) Snapshot(s *effect.Snapshot) (effect.SnapshotResult, error) {
	now, err := h.trees.Snapshot(h.ctx, h.Workspace)
	if err != nil {
		return effect.SnapshotResult{}, err
	}
	return h.compare(now, s.Since)
}

func (h *handler) Fork(f *effect.Fork) (effect.ForkResult, error) {
	before, forked, err := h.trees.Fork(h.ctx, h.Workspace, h.Stage, *f)
	return effect.ForkResult{Before: before, Tree: forked}, err
}

func (h *handler) Capture(c *effect.Capture) (effect.CaptureResult, error) {
	patch, err := h.trees.Capture(h.ctx, h.Workspace, c.Base, c.Without...)
	if err != nil {
		return effect.CaptureResult{}, err
	}
	snapshot, err := h.compare(patch.Tree, c.Since)
	return effect.CaptureResult{SnapshotResult: snapshot, Patch: &patch}, err
}

func (h *handler) Discard(*effect.Discard) (effect.DiscardResult, error) {
	return effect.DiscardResult{}, h.trees.Discard(h.ctx, h.Workspace)
}

func (h *handler) Apply(a *effect.Apply) (effect.ApplyResult, error) {
	applied, err := deliver.New(h.trees).Apply(h.ctx, h.Workspace, h.Stage, *a)
	change := effect.TreeChange{Before: applied.Before, Tree: applied.Tree, Changed: applied.Changed}
	return effect.ApplyResult{TreeChange: change, Commit: applied.Commit, Branch: applied.Branch}, err
}

// compare lists the files in which now differs from each earlier tree.
func (h *handler) compare(now effect.Tree, earlier []effect.Tree) (effect.SnapshotResult, error) {
	out := effect.SnapshotResult{Tree: now}
	for _, from := range earlier {
		changed, _, err := h.changes(h.ctx, from, now)
		if err != nil {
			return out, err
		}
		out.Diffs = append(out.Diffs, changed)
	}
	return out, nil
}

// changes returns the files that differ between two trees. It leaves out what
// belongs to git and to dzplan, even if somebody has committed it.
func (p *Performer) changes(ctx context.Context, from, to effect.Tree) (changed, added []effect.FileName, err error) {
	if from == to || from == "" {
		return nil, nil, nil
	}
	changed, added, err = p.trees.Changes(ctx, from, to)
	return slices.DeleteFunc(slices.Clone(changed), reserved), slices.DeleteFunc(slices.Clone(added), reserved), err
}

// recordChange records what an effect did to its workspace. It ignores
// cancellation, since the work of an interrupted effect has an author too.
func (h *handler) recordChange(out *effect.TreeChange) (err error) {
	ctx := context.WithoutCancel(h.ctx)
	out.Tree, err = h.trees.Snapshot(ctx, h.Workspace)
	if err == nil {
		out.Changed, out.Added, err = h.changes(ctx, out.Before, out.Tree)
	}
	if err != nil {
		return asFailure(err) // so that it is not taken for an interruption
	}
	return nil
}

// declaredPaths returns globs that cover all that the program's stages say they
// write or cover. Outside git nothing else is looked at.
func declaredPaths(program *ir.Program) []string {
	var globs []string
	program.Plan.Body.Walk(func(s *ir.Stage) {
		if e := s.Attrs[kind.AttrWrites]; e != nil {
			globs = append(globs, coveringGlobs(e)...)
		}
		if e := s.Attrs[kind.AttrCovers]; e != nil && e.Range != (diag.Range{}) { // the default declares nothing
			globs = append(globs, coveringGlobs(e)...)
		}
	})
	// One stage's exclusion says nothing of another's paths.
	globs = slices.DeleteFunc(globs, func(g string) bool { return strings.HasPrefix(g, "!") })
	slices.Sort(globs)
	return slices.Compact(globs)
}

// coveringGlobs returns globs that cover every value that an expression of globs may have.
func coveringGlobs(e *ir.Expr) (globs []string) {
	switch e.Op {
	case ir.OpConst:
		return stringsIn(e.Value)
	case ir.OpTuple, ir.OpConvert:
		for _, arg := range e.Args {
			globs = append(globs, coveringGlobs(arg)...)
		}
		return globs
	case ir.OpTemplate:
		if len(e.Args) > 0 && e.Args[0].Op == ir.OpConst {
			start := strings.Join(stringsIn(e.Args[0].Value), "")
			start = start[:strings.IndexAny(start+"{", `{[\`)]
			return []string{start[:strings.LastIndexByte(start, '/')+1] + "**"}
		}
	}
	return []string{"**"}
}

func stringsIn(v cty.Value) (texts []string) {
	if values.IsSequence(v) {
		for _, elem := range v.AsValueSlice() {
			texts = append(texts, stringsIn(elem)...)
		}
	} else if !v.IsNull() && v.Type() == cty.String {
		texts = []string{v.AsString()}
	}
	return texts
}
