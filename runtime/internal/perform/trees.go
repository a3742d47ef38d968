package perform

import (
	"context"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
)

func (p *Performer) snapshot(ctx context.Context, o effect.Order, out *effect.Outcome) (err error) {
	if out.Tree, err = p.trees.Snapshot(ctx, o.Workspace); err != nil {
		return err
	}
	return p.diffs(ctx, o.Snapshot.Since, out)
}

func (p *Performer) capture(ctx context.Context, o effect.Order, out *effect.Outcome) error {
	patch, err := p.trees.Capture(ctx, o.Workspace, o.Capture.Base, o.Capture.Without...)
	if err != nil {
		return err
	}
	out.Patch, out.Tree = &patch, patch.Tree
	return p.diffs(ctx, o.Capture.Since, out)
}

func (p *Performer) apply(ctx context.Context, o effect.Order, out *effect.Outcome) error {
	applied, err := deliver.New(p.trees).Apply(ctx, o.Workspace, o.Stage, *o.Apply)
	out.Before, out.Tree, out.Changed = applied.Before, applied.Tree, applied.Changed
	out.Commit, out.Branch = applied.Commit, applied.Branch
	return err
}

func (p *Performer) diffs(ctx context.Context, since []effect.Tree, out *effect.Outcome) error {
	for _, from := range since {
		changed, _, err := p.changes(ctx, from, out.Tree)
		if err != nil {
			return err
		}
		out.Diffs = append(out.Diffs, changed)
	}
	return nil
}

// changes leaves out what belongs to git and to dzplan, even if somebody has
// committed it.
func (p *Performer) changes(ctx context.Context, from, to effect.Tree) (changed, added []effect.FileName, err error) {
	if from == to || from == "" {
		return nil, nil, nil
	}
	changed, added, err = p.trees.Changes(ctx, from, to)
	return slices.DeleteFunc(slices.Clone(changed), reserved), slices.DeleteFunc(slices.Clone(added), reserved), err
}

// lookAfter records what an effect did to its workspace. It ignores
// cancellation, since the work of an interrupted effect has an author too.
func (p *Performer) lookAfter(ctx context.Context, workspace ir.Address, out *effect.Outcome) (err error) {
	ctx = context.WithoutCancel(ctx)
	if out.Tree, err = p.trees.Snapshot(ctx, workspace); err == nil {
		out.Changed, out.Added, err = p.changes(ctx, out.Before, out.Tree)
	}
	if err != nil {
		return named(err) // so that it is not taken for an interruption
	}
	return nil
}

// declaredPaths returns globs that cover all that the program's stages say they
// write or judge. Outside git nothing else is looked at.
func declaredPaths(program *ir.Program) []string {
	var globs []string
	program.Plan.Body.Walk(func(s *ir.Stage) {
		if e := s.Attrs["writes"]; e != nil {
			globs = append(globs, cover(e)...)
		}
		if e := s.Attrs["covers"]; e != nil && e.Range != (diag.Range{}) { // the default declares nothing
			globs = append(globs, cover(e)...)
		}
	})
	// One stage's exclusion says nothing of another's paths.
	globs = slices.DeleteFunc(globs, func(g string) bool { return strings.HasPrefix(g, "!") })
	slices.Sort(globs)
	return slices.Compact(globs)
}

// cover returns globs that hold whatever an expression of globs may come to.
func cover(e *ir.Expr) (globs []string) {
	switch e.Op {
	case ir.OpConst:
		return stringsIn(e.Value)
	case ir.OpTuple, ir.OpConvert:
		for _, arg := range e.Args {
			globs = append(globs, cover(arg)...)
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
