package work

// A path means nothing on another machine. So a command's stdout_file, and a
// patch's file, go to the remote and are known by their refs; and a worker swaps
// such a ref in an order for the path of its own copy.

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

// localize returns a job's order for the bench's checkout, and with its files here.
func (b *bench) localize(ctx context.Context, job flow.Job) (order effect.Order, err error) {
	job.Order.Workspace = ""
	encoded, err := json.Marshal(job.Order)
	if err != nil {
		return order, err
	}
	prefix := b.shelf.FileRef("")
	encoded = regexp.MustCompile(regexp.QuoteMeta(prefix)+"[0-9a-f]{40}").ReplaceAllFunc(encoded, func(ref []byte) []byte {
		id := string(ref[len(prefix):])
		path := filepath.Join(b.dir, "run", "files", id)
		if _, absent := os.Stat(path); absent != nil && err == nil {
			err = atomicfile.Create(path, func(f *os.File) error { return b.shelf.Read(ctx, f, id) })
		}
		quoted, _ := json.Marshal(path) // a string always encodes
		return quoted[1 : len(quoted)-1]
	})
	return order, cmp.Or(err, json.Unmarshal(encoded, &order))
}

// deliver sends all that a report names, and what else the order changed. It
// sends nothing if there is a secret in that.
func (b *bench) deliver(p *pulse, job flow.Job, report *flow.Report) error {
	ctx, out := p.heard, &report.Outcome
	b.checkout.SetTree("")
	left, err := b.look(ctx, job.Order, out)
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
	parcel := gitremote.ObjectSet{Trees: []effect.Tree{left, out.Before, out.Tree}, Commits: []string{report.Left.Head}}
	if commit := cmp.Or(report.Left.Head, out.Commit); commit != "" {
		if err := b.checkout.Export(ctx, b.screen, commit); err != nil {
			return err
		}
	}
	known := treesIn(job)
	parcel.Trees = slices.DeleteFunc(parcel.Trees, func(t effect.Tree) bool { return slices.Contains(known, t) })

	switch {
	case out.Patch != nil:
		out.Patch.Workspace = job.Order.Workspace
		err = b.enclose(ctx, &parcel, &out.Patch.Path)
	case out.Exit != nil && (b.keeps || out.Exit.Stdout.TooLarge):
		err = b.enclose(ctx, &parcel, &out.Exit.StdoutFile)
	case out.Exit != nil:
		out.Exit.StdoutFile = b.shelf.FileRef(gitremote.EmptyFile) // the outcome has its text, and the plan wants no more
	}
	if err != nil {
		return err
	}
	tell := func(trouble string) {
		p.tell(trouble)
		b.Say(trouble)
	}
	return persist(ctx, longPatience, tell, func() (err error) {
		if out.Branch != "" {
			out.Branch, err = b.shelf.PushCommitBranch(ctx, out.Commit)
		}
		if err == nil {
			err = b.shelf.Push(ctx, job.At.Tree, parcel)
		}
		return err
	})
}

// look returns the checkout's tree after an order.
func (b *bench) look(ctx context.Context, o effect.Order, out *effect.Outcome) (effect.Tree, error) {
	if out.Tree != "" && o.Capture == nil && o.Apply == nil { // those two give a tree that they worked out
		return out.Tree, nil
	}
	seen := b.performer.Do(ctx, effect.Order{Snapshot: &effect.Snapshot{}})
	if seen.Failure != nil {
		return "", seen.Failure
	}
	return seen.Tree, ctx.Err()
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
