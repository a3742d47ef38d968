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
func (b *bench) localize(ctx context.Context, job flow.Job) (order effect.Order, err error) {
	prefix := b.shelf.FileRef("")
	refs := regexp.MustCompile(regexp.QuoteMeta(prefix) + "[0-9a-f]{40}")
	download := func(ref string) string {
		id := strings.TrimPrefix(ref, prefix)
		path := filepath.Join(b.dir, "run", "files", id)
		if _, absent := os.Stat(path); absent != nil && err == nil {
			err = atomicfile.Create(path, func(f *os.File) error { return b.shelf.Read(ctx, f, id) })
		}
		return path
	}
	order = job.Order
	order.Workspace = ""
	order.Effect.ReplaceText(func(text string) string { return refs.ReplaceAllStringFunc(text, download) })
	return order, err
}

// deliver sends all that a report names, and what else the order changed. It
// sends nothing if there is a secret in that.
func (b *bench) deliver(p *pulse, job flow.Job, report *flow.Report) error {
	ctx, result := p.heard, report.Outcome.Result
	applied, ok := result.(*effect.ApplyResult)
	if !ok {
		applied = &effect.ApplyResult{}
	}
	b.checkout.SetTree("")
	left, err := b.look(ctx, result)
	if err != nil {
		return err
	}
	if b.checkout.SetTree(left); left != job.At.Tree {
		report.Left.Tree = left
	}
	if report.Left.Head, err = b.checkout.Committed(ctx); err != nil {
		return err
	}
	if err := b.Remote.CheckSecrets(ctx, b.screen, gitremote.Step{From: job.At.Tree, To: left}); err != nil {
		return err
	}
	parcel := gitremote.ObjectSet{Trees: []effect.Tree{left}, Commits: []string{report.Left.Head}}
	if result != nil {
		parcel.Trees = append(parcel.Trees, result.Trees()...)
	}
	if commit := cmp.Or(report.Left.Head, applied.Commit); commit != "" {
		if err := b.checkout.Export(ctx, b.screen, commit); err != nil {
			return err
		}
	}
	known := treesIn(job)
	parcel.Trees = slices.DeleteFunc(parcel.Trees, func(t effect.Tree) bool { return slices.Contains(known, t) })

	if err := b.encloseFiles(ctx, &parcel, job, result); err != nil {
		return err
	}
	tell := func(trouble string) {
		p.tell(trouble)
		b.Say(trouble)
	}
	return persist(ctx, longPatience, tell, func() (err error) {
		if applied.Branch != "" {
			applied.Branch, err = b.shelf.PushCommitBranch(ctx, applied.Commit)
		}
		if err == nil {
			err = b.shelf.Push(ctx, job.At.Tree, parcel)
		}
		return err
	})
}

// look returns the checkout's tree after an order.
func (b *bench) look(ctx context.Context, result effect.Result) (effect.Tree, error) {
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

// encloseFiles adds the files that a result names to a parcel.
func (b *bench) encloseFiles(ctx context.Context, parcel *gitremote.ObjectSet, job flow.Job, result effect.Result) error {
	switch r := result.(type) {
	case *effect.CaptureResult:
		if r.Patch != nil {
			r.Patch.Workspace = job.Order.Workspace
			return b.enclose(ctx, parcel, &r.Patch.Path)
		}
	case *effect.CommandResult:
		if r.Exit == nil {
			return nil
		}
		if b.keeps || r.Exit.Stdout.TooLarge {
			return b.enclose(ctx, parcel, &r.Exit.StdoutFile)
		}
		r.Exit.StdoutFile = b.shelf.FileRef(gitremote.EmptyFile) // the result has the text, and the plan needs no more
	}
	return nil
}

// undelivered returns what remains of a result whose files could not be sent:
// the workspace is as it was, but a call's cost counts.
func undelivered(result effect.Result, before effect.Tree) effect.Result {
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

// enclose adds a file to a parcel, and turns its path into its ref.
func (b *bench) enclose(ctx context.Context, parcel *gitremote.ObjectSet, path *string) error {
	f, err := os.Open(*path)
	if err != nil {
		return err
	}
	defer f.Close()
	id, err := b.Remote.StoreFile(ctx, f)
	parcel.Files, *path = append(parcel.Files, id), b.shelf.FileRef(id)
	return err
}
