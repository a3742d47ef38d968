package work

// A path means nothing on another machine. So a command's stdout_file, and a
// patch's file, go to the remote and are known by their refs; and a worker swaps
// such a ref in an order for the path of its own copy.

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

// localize returns a job's order for the bench's checkout, and with its files here.
func (b *slot) localize(ctx context.Context, job flow.Job) (order effect.Order, err error) {
	prefix := b.refs.FileRef("")
	refs := regexp.MustCompile(regexp.QuoteMeta(prefix) + "[0-9a-f]{40}")
	download := func(ref string) string {
		id := strings.TrimPrefix(ref, prefix)
		path := filepath.Join(b.dir, "run", "files", id)
		if _, absent := os.Stat(path); absent != nil && err == nil {
			err = atomicfile.Create(path, func(f *os.File) error { return b.refs.Read(ctx, f, id) })
		}
		return path
	}
	order = job.Order
	order.Workspace = ""
	order.Effect.ReplaceText(func(text string) string { return refs.ReplaceAllStringFunc(text, download) })
	return order, err
}

// upload sends all that a report names, and what else the order changed. It
// sends nothing if there is a secret in that.
func (b *slot) upload(p *heartbeat, job flow.Job, report *flow.Report) error {
	ctx, result := p.reportCtx, report.Outcome.Result
	applied, ok := result.(*effect.ApplyResult)
	if !ok {
		applied = &effect.ApplyResult{}
	}
	b.checkout.SetTree("")
	left, err := b.treeAfter(ctx, result)
	if err != nil {
		return err
	}
	if b.checkout.SetTree(left); left != job.At.Tree {
		report.After.Tree = left
	}
	if report.After.Head, err = b.checkout.Committed(ctx); err != nil {
		return err
	}
	if err := b.Remote.CheckSecrets(ctx, b.secretFilter, gitremote.Step{From: job.At.Tree, To: left}); err != nil {
		return err
	}
	objects := gitremote.ObjectSet{Trees: []effect.Tree{left}, Commits: []string{report.After.Head}}
	if result != nil {
		objects.Trees = append(objects.Trees, result.Trees()...)
	}
	if commit := cmp.Or(report.After.Head, applied.Commit); commit != "" {
		if err := b.checkout.Export(ctx, b.secretFilter, commit); err != nil {
			return err
		}
	}
	known := treesIn(job)
	objects.Trees = slices.DeleteFunc(objects.Trees, func(t effect.Tree) bool { return slices.Contains(known, t) })

	if err := b.attachFiles(ctx, &objects, job, result); err != nil {
		return err
	}
	tell := func(problem string) {
		p.setAction(problem)
		b.Log(problem)
	}
	return retry(ctx, longRetryLimit, tell, func() (err error) {
		if applied.Branch != "" {
			applied.Branch, err = b.refs.PushCommitBranch(ctx, applied.Commit)
		}
		if err == nil {
			err = b.refs.Push(ctx, job.At.Tree, objects)
		}
		return err
	})
}

// treeAfter returns the checkout's tree after an order.
func (b *slot) treeAfter(ctx context.Context, result effect.Result) (effect.Tree, error) {
	var seen effect.Tree
	switch r := result.(type) { // the tree in any other result may not be the checkout's
	case *effect.SnapshotResult:
		seen = r.Tree
	case *effect.CallResult:
		seen = r.Tree
	case *effect.CommandResult:
		seen = r.Tree
	}
	if seen != "" {
		return seen, nil
	}
	snapshot := &effect.Snapshot{}
	out := b.performer.Do(ctx, effect.Order{Effect: snapshot})
	if out.Failure != nil {
		return "", out.Failure
	}
	return effect.ResultOf(snapshot, out).Tree, ctx.Err()
}

// attachFiles adds the files that a result names to a parcel.
func (b *slot) attachFiles(ctx context.Context, objects *gitremote.ObjectSet, job flow.Job, result effect.Result) error {
	switch r := result.(type) {
	case *effect.CaptureResult:
		if r.Patch != nil {
			r.Patch.Workspace = job.Order.Workspace
			return b.attachFile(ctx, objects, &r.Patch.Path)
		}
	case *effect.CommandResult:
		if r.Exit == nil {
			return nil
		}
		if b.sendStdout || r.Exit.Stdout.TooLarge {
			return b.attachFile(ctx, objects, &r.Exit.StdoutFile)
		}
		r.Exit.StdoutFile = b.refs.FileRef(gitremote.EmptyFile) // the result has the text, and the plan needs no more
	}
	return nil
}

// withoutFiles returns what remains of a result whose files could not be sent:
// the workspace is as it was, but a call's cost counts.
func withoutFiles(result effect.Result, before effect.Tree) effect.Result {
	unchanged := effect.TreeChange{Before: before, Tree: before}
	switch r := result.(type) {
	case *effect.CallResult:
		return &effect.CallResult{TreeChange: unchanged, Reply: r.Reply}
	case *effect.CommandResult:
		return &effect.CommandResult{TreeChange: unchanged}
	case *effect.ApplyResult:
		return &effect.ApplyResult{TreeChange: unchanged}
	}
	return nil
}

// attachFile adds a file to a parcel, and turns its path into its ref.
func (b *slot) attachFile(ctx context.Context, objects *gitremote.ObjectSet, path *string) error {
	f, err := os.Open(*path)
	if err != nil {
		return err
	}
	defer f.Close()
	id, err := b.Remote.StoreFile(ctx, f)
	objects.Files, *path = append(objects.Files, id), b.refs.FileRef(id)
	return err
}
