package local

import (
	"context"
	"errors"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/inherit"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// Reverted is what [Host.Revert] did.
type Reverted struct {
	Stages   []ir.Address // those that it undid, latest first
	Already  []ir.Address // those that had been undone before
	Files    []string     // the files that it changed
	Commit   string       // the new commit that undoes the run's, if that made any
	Branches []string     // the run's branches, which it deleted

	Absent    []ir.Address // the stages whose change something else had removed
	Elsewhere []string     // other branches that still have a commit of the run
	Direct    []string     // the files that stages wrote directly, which only [Host.RevertAll] puts back
	Left      []string     // the files that RevertAll could not put back
	Saved     string       // a patch file of what RevertAll undid
}

// Revert undoes what a run's apply stages did to the project: all of it, or none. The
// reason is then [run.PatchConflict] if a later edit overlaps, or [run.TargetMoved] if
// the change is on another branch. Other later edits are kept, and so is what stages
// wrote in the project without an apply.
func (h *Host) Revert(ctx context.Context, id string) (*Reverted, error) {
	return h.revert(ctx, id, false)
}

// RevertAll is [Host.Revert], but also undoes what stages wrote in the project without an apply.
func (h *Host) RevertAll(ctx context.Context, id string) (*Reverted, error) {
	return h.revert(ctx, id, true)
}

func (h *Host) revert(ctx context.Context, id string, all bool) (*Reverted, error) {
	f, err := h.reopen(id)
	if err != nil {
		return nil, err
	}
	defer f.release()
	done, err := h.revertLocked(ctx, f, all)
	if err != nil {
		return nil, validate.AsFailure(run.HostFailed, err)
	}
	return &Reverted{
		Stages: done.Stages, Already: done.Already, Absent: done.Absent,
		Files: fileNames(done.Files), Commit: done.Commit, Branches: done.Branches, Elsewhere: done.Elsewhere,
		Direct: fileNames(done.Direct), Left: fileNames(done.Left), Saved: done.Saved,
	}, nil
}

func (h *Host) revertLocked(ctx context.Context, f *directory, all bool) (deliver.Reverted, error) {
	store, err := h.trees(f)
	if err != nil {
		return deliver.Reverted{}, err
	}
	defer store.Close()
	opts := deliver.RevertOptions{All: all, Began: f.history.OpenedAt, Target: f.history.Target, AsOf: f.history.Seq}
	opts.Steps, err = stepsOf(ctx, store, &f.history)
	if err != nil {
		return deliver.Reverted{}, err
	}
	if err := inherit.Invalidate(h.root, &f.history); err != nil {
		return deliver.Reverted{}, err
	}
	done, err := deliver.New(store).Revert(ctx, opts)
	return done, errors.Join(err, inherit.Invalidate(h.root, &f.history)) // a run may have begun meanwhile
}

// stepsOf returns what a run did in the project. It adds to the history, in memory, what a
// resume would record first, since a run that was stopped has not seen all that it wrote.
func stepsOf(ctx context.Context, store *snapshot.Store, h *history.History) ([]provenance.Step, error) {
	if !store.InGit() { // only declared paths are seen there
		for _, in := range h.Order {
			store.Track = append(store.Track, glob.WithDirectories(in.Writes)...)
		}
		store.Track = slices.DeleteFunc(store.Track, func(g string) bool { return strings.HasPrefix(g, "!") })
	}
	now, err := store.Snapshot(ctx, "")
	if err != nil {
		return nil, err
	}
	h.Apply(history.Fact{Resumed: &history.Resumed{Digest: h.Digest}})
	h.Apply(history.Fact{Observed: &history.Observed{Tree: now}})
	index, err := completeIndex(ctx, store, h)
	if err != nil {
		return nil, err
	}
	return index.Steps(), nil
}

func fileNames(files []effect.FileName) (names []string) {
	for _, name := range files {
		names = append(names, string(name))
	}
	return names
}

func (h *Host) trees(f *directory) (*snapshot.Store, error) {
	return snapshot.Open(snapshot.Config{Root: h.root, RunDir: f.dir, RunID: f.id, Environ: h.environ})
}
