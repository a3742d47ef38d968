package work

// A local path is of no use on another machine. So a command's stdout_file, a conversation
// and a patch's file are pushed to the remote, and a result names them by ref, such as
// refs/dzplan/RUN/files/ID. When a later order contains that ref, its worker
// downloads the file and replaces the ref with the local path.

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

// localize returns the job's order as the slot's performer needs it: aimed at the
// checkout, and with local paths in place of refs.
func (s *slot) localize(ctx context.Context, job flow.Job) (order effect.Order, err error) {
	prefix := s.refs.FileRef("")
	refs := regexp.MustCompile(regexp.QuoteMeta(prefix) + "[0-9a-f]{40}")
	download := func(ref string) string {
		id := strings.TrimPrefix(ref, prefix)
		path := filepath.Join(s.dir, "run", "files", id)
		if _, absent := os.Stat(path); absent != nil && err == nil {
			err = atomicfile.Create(path, func(f *os.File) error { return s.refs.Read(ctx, f, id) })
		}
		return path
	}
	order = job.Order
	order.Workspace = ""
	replace := func(text string) string { return refs.ReplaceAllStringFunc(text, download) }
	order.Effect.ReplaceText(replace)
	for i := range order.Services {
		order.Services[i].Workspace = ""
		order.Services[i].ReplaceText(replace)
	}
	if c, isCommand := order.Effect.(*effect.Command); isCommand {
		for _, source := range c.Sources {
			for i := range source.Services {
				source.Services[i].Workspace = ""
			}
		}
	}
	return order, err
}

// upload pushes the checkout's changes and all that the report names, and completes
// the report. It pushes nothing if the changes contain a secret.
func (s *slot) upload(hb *heartbeat, job flow.Job, report *flow.Report) error {
	ctx := hb.reportCtx
	result := report.Outcome.Result
	applied, ok := result.(*effect.ApplyResult)
	if !ok {
		applied = &effect.ApplyResult{} // no commit and no branch
	}

	s.checkout.SetTree("") // unknown, should the snapshot fail
	lastLook := result
	if len(job.Order.Services) > 0 {
		lastLook = nil // a service may have changed files as it stopped
	}
	after, err := s.treeAfter(ctx, lastLook)
	if err != nil {
		return err
	}
	s.checkout.SetTree(after)
	if after != job.At.Tree {
		report.After.Tree = after
	}
	report.After.Head, err = s.checkout.Committed(ctx)
	if err != nil {
		return err
	}
	if err := s.Remote.CheckSecrets(ctx, s.secretFilter, gitremote.Step{From: job.At.Tree, To: after}); err != nil {
		return err
	}
	if commit := cmp.Or(report.After.Head, applied.Commit); commit != "" {
		if err := s.checkout.Export(ctx, s.secretFilter, commit); err != nil {
			return err
		}
	}

	objects := gitremote.ObjectSet{Trees: newTrees(job, after, result), Commits: []string{report.After.Head}}
	if err := s.attachFiles(ctx, &objects, job.Order, result); err != nil {
		return err
	}
	log := func(problem string) {
		hb.setAction(problem)
		s.Log(problem)
	}
	return retry(ctx, longRetryLimit, log, func() (err error) {
		if applied.Branch != "" {
			applied.Branch, err = s.refs.PushCommitBranch(ctx, applied.Commit, job.Order.Effect.(*effect.Apply).Branch)
		}
		if err == nil && applied.Receipt != "" {
			err = s.Remote.PushReceipt(ctx, applied.Commit, applied.Receipt)
		}
		if err != nil {
			return err
		}
		return s.refs.Push(ctx, job.At.Tree, objects)
	})
}

// newTrees returns the trees that a job left or that its result names, without
// those that came from the remote.
func newTrees(job flow.Job, after effect.Tree, result effect.Result) []effect.Tree {
	trees := []effect.Tree{after}
	if result != nil {
		trees = append(trees, result.Trees()...)
	}
	known := treesIn(job)
	return slices.DeleteFunc(trees, func(t effect.Tree) bool { return slices.Contains(known, t) })
}

// treeAfter returns the checkout's tree after an order.
func (s *slot) treeAfter(ctx context.Context, result effect.Result) (effect.Tree, error) {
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
	out := s.performer.Do(ctx, effect.Order{Effect: snapshot})
	if out.Failure != nil {
		return "", out.Failure
	}
	return effect.ResultOf(snapshot, out).Tree, ctx.Err()
}

// attachFiles adds the files that a result names to the objects to push.
func (s *slot) attachFiles(ctx context.Context, objects *gitremote.ObjectSet, o effect.Order, res effect.Result) error {
	switch r := res.(type) {
	case *effect.CaptureResult:
		if r.Patch != nil {
			r.Patch.Workspace = o.Workspace
			return s.attachFile(ctx, objects, &r.Patch.Path)
		}
	case *effect.CallResult:
		if r.Conversation != "" {
			return s.attachFile(ctx, objects, &r.Conversation)
		}
	case *effect.CommandResult:
		if r.Exit == nil {
			return nil
		}
		if s.sendStdout || r.Exit.Stdout.TooLarge || r.Exit.Stdout.InvalidLine > 0 {
			return s.attachFile(ctx, objects, &r.Exit.StdoutFile)
		}
		r.Exit.StdoutFile = s.refs.FileRef(gitremote.EmptyFile) // the result has the text, and the plan needs no more
	}
	return nil
}

// withoutFiles returns what remains of a result whose files could not be sent:
// the workspace is as it was, but a call's cost counts.
func withoutFiles(result effect.Result, before effect.Tree) effect.Result {
	unchanged := effect.TreeChange{Before: before, Tree: before}
	switch r := result.(type) {
	case *effect.CallResult:
		return &effect.CallResult{TreeChange: unchanged, Reply: r.Reply, Pushed: r.Pushed}
	case *effect.CommandResult:
		return &effect.CommandResult{TreeChange: unchanged}
	case *effect.SaveResult:
		return &effect.SaveResult{TreeChange: unchanged}
	case *effect.ApplyResult:
		return &effect.ApplyResult{TreeChange: unchanged}
	}
	return nil
}

// attachFile adds a file to the objects to push, and replaces its path with its ref.
func (s *slot) attachFile(ctx context.Context, objects *gitremote.ObjectSet, path *string) error {
	f, err := os.Open(*path)
	if err != nil {
		return err
	}
	defer f.Close()
	id, err := s.Remote.StoreFile(ctx, f)
	if err != nil {
		return err
	}
	objects.Files = append(objects.Files, id)
	*path = s.refs.FileRef(id)
	return nil
}
