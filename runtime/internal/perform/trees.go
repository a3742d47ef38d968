package perform

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/inherit"
	"dzplan/runtime/run"
)

func (h *handler) Snapshot(s *effect.Snapshot) (effect.SnapshotResult, error) {
	now, err := h.trees.Snapshot(h.ctx, h.Workspace)
	if err != nil {
		return effect.SnapshotResult{}, err
	}
	return h.compare(now, s.Since)
}

func (h *handler) Fork(f *effect.Fork) (effect.ForkResult, error) {
	return h.trees.Fork(h.ctx, h.Workspace, h.Stage, *f)
}

func (h *handler) Capture(c *effect.Capture) (effect.CaptureResult, error) {
	patch, err := h.trees.Capture(h.ctx, h.Workspace, c.Base, c.Without...)
	if err == nil {
		err = h.trees.RejectMarkers(h.ctx, patch, *c)
	}
	if err != nil {
		return effect.CaptureResult{}, err
	}
	snapshot, err := h.compare(patch.Tree, c.Since)
	return effect.CaptureResult{SnapshotResult: snapshot, Patch: &patch}, err
}

func (h *handler) Discard(*effect.Discard) (effect.DiscardResult, error) {
	h.ports.release(h.Workspace)
	return effect.DiscardResult{}, h.trees.Discard(h.ctx, h.Workspace)
}

func (h *handler) Apply(a *effect.Apply) (effect.ApplyResult, error) {
	applied, err := deliver.New(h.trees).WithHooks(h.hookRunner(a.HookTimeout)).Apply(h.ctx, h.Workspace, h.Stage, *a)
	if moved, ok := errors.AsType[*effect.TargetMoved](err); ok {
		now, err := h.trees.Snapshot(h.ctx, h.Workspace)
		return effect.ApplyResult{TreeChange: effect.TreeChange{Before: now, Tree: now}, Moved: moved}, err
	}
	change := effect.TreeChange{Before: applied.Before, Tree: applied.Tree, Changed: applied.Changed}
	if err == nil {
		change.Files, err = h.trees.Compare(context.WithoutCancel(h.ctx), change.Before, change.Tree)
	}
	if err == nil {
		err = h.saveWorktree()
	}
	result := effect.ApplyResult{TreeChange: change, Commit: applied.Commit, Branch: applied.Branch, Base: applied.Base}
	result.SkippedHooks = applied.SkippedHooks
	if err == nil {
		result.Receipt, err = h.attest(a, applied.Commit)
	}
	return result, err
}

func (h *handler) Verify(v *effect.Verify) (effect.VerifyResult, error) {
	return deliver.New(h.trees).Verify(h.ctx, *v)
}

func (h *handler) Restore(r *effect.Restore) (effect.RestoreResult, error) {
	return deliver.New(h.trees).Restore(h.ctx, *r)
}

// saveWorktree takes the snapshot from which the order's worktree could be rebuilt.
// It is for effects that change files and need no snapshot of their own.
func (h *handler) saveWorktree() error {
	if h.Workspace == "" {
		return nil
	}
	_, err := h.trees.Snapshot(context.WithoutCancel(h.ctx), h.Workspace)
	return err
}

// compare lists the files in which now differs from each earlier tree.
func (h *handler) compare(now effect.Tree, earlier []effect.Tree) (effect.SnapshotResult, error) {
	out := effect.SnapshotResult{Tree: now}
	for _, from := range earlier {
		changed, err := h.changes(h.ctx, from, now)
		if err != nil {
			return out, err
		}
		out.Diffs = append(out.Diffs, changed)
	}
	return out, nil
}

func (h *handler) Compare(c *effect.Compare) (effect.CompareResult, error) {
	comparisons, err := h.trees.ComparePairs(h.ctx, c.Pairs)
	return effect.CompareResult{Comparisons: comparisons}, err
}

func (h *handler) Resolve(r *effect.Resolve) (out effect.ResolveResult, _ error) {
	for _, name := range r.Revisions {
		tree, err := h.trees.Revision(h.ctx, h.Workspace, name)
		revision := effect.Revision{Name: name, Tree: tree}
		if failure, ok := errors.AsType[*run.Failure](err); ok && failure.Reason == run.BadValue {
			revision.Problem = failure.Detail
		} else if err != nil {
			return out, err
		}
		out.Revisions = append(out.Revisions, revision)
	}
	return out, nil
}

// CurrentRef returns the branch that the project has checked out, or "HEAD" if that is
// detached. It returns "" outside git, or if a rebase or bisect has detached it for a while.
func (p *Performer) CurrentRef(ctx context.Context) string {
	project := p.trees.Project()
	if project == nil {
		return ""
	}
	ref, err := project.CurrentRef(ctx)
	if _, busy := project.OperationUnderWay(); err != nil || ref == "HEAD" && busy {
		return "" // a commit reports the error
	}
	return ref
}

// HeadCommit returns the commit that the project has checked out, or "" if there is none.
func (p *Performer) HeadCommit(ctx context.Context) (string, error) {
	if !p.InGit() {
		return "", nil
	}
	project := p.trees.Project()
	return p.head.get(project, time.Now(), func() (string, error) { return project.Resolve(ctx, "HEAD") })
}

// Inherited returns what earlier runs left in base, the project's files.
func (p *Performer) Inherited(ctx context.Context, base effect.Tree) (history.Inherited, error) {
	return inherit.Find(ctx, p.trees, base)
}

// changes returns the paths that differ between two trees.
func (p *Performer) changes(ctx context.Context, from, to effect.Tree) ([]effect.FileName, error) {
	change := effect.TreeChange{Before: from, Tree: to}
	err := p.fillIn(ctx, &change)
	return change.Changed, err
}

func (p *Performer) fillIn(ctx context.Context, change *effect.TreeChange) error {
	if change.Before == "" {
		return nil
	}
	files, err := p.trees.Compare(ctx, change.Before, change.Tree)
	change.SetFiles(files)
	return err
}

// recordChange records what an effect did to its workspace. It ignores
// cancellation, since the work of an interrupted effect has an author too.
func (h *handler) recordChange(out *effect.TreeChange) (err error) {
	ctx := context.WithoutCancel(h.ctx)
	out.Tree, err = h.trees.Snapshot(ctx, h.Workspace)
	if err == nil {
		err = h.fillIn(ctx, out)
	}
	if err != nil {
		out.Tree = ""         // so that the change counts as not measured
		return asFailure(err) // and is not taken for an interruption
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
		if e := s.Attrs[kind.AttrPath]; e != nil && e.Op == ir.OpConst {
			globs = append(globs, glob.Literal(s.Text(kind.AttrPath)))
		} else if e != nil {
			globs = append(globs, coveringGlobs(e)...)
		}
		if e := s.Attrs[kind.AttrCovers]; e != nil && e.Range != (diag.Range{}) { // the default declares nothing
			globs = append(globs, coveringGlobs(e)...)
		}
	})
	// One stage's exclusion says nothing of another's paths.
	globs = slices.DeleteFunc(globs, func(g string) bool { return strings.HasPrefix(g, "!") })
	globs = glob.WithDirectories(globs)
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
