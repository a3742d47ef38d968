package local

import (
	"context"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// Reverted is what [Host.Revert] did.
type Reverted struct {
	Stages   []ir.Address // the applies that it undid, latest first
	Already  []ir.Address // those that had been undone before
	Files    []string     // the files that it changed
	Commit   string       // the new commit that undoes the run's, if that made any
	Branches []string     // the run's branches, which it deleted
}

// Revert undoes what a run's apply stages did to the project: all of it, or with
// the reason [run.PatchConflict] none, if a later edit overlaps. Other later edits
// are kept, and so is what stages wrote in the project without an apply.
func (h *Host) Revert(ctx context.Context, id string) (*Reverted, error) {
	f, err := h.reopen(id)
	if err != nil {
		return nil, err
	}
	defer f.release()
	store, err := h.trees(f)
	if err != nil {
		return nil, validate.AsFailure(run.HostFailed, err)
	}
	defer store.Close()
	done, err := deliver.New(store).Revert(ctx)
	if err != nil {
		return nil, validate.AsFailure(run.HostFailed, err)
	}
	r := &Reverted{Stages: done.Stages, Already: done.Already, Commit: done.Commit, Branches: done.Branches}
	for _, name := range done.Files {
		r.Files = append(r.Files, string(name))
	}
	return r, nil
}

func (h *Host) trees(f *directory) (*snapshot.Store, error) {
	return snapshot.Open(snapshot.Config{Root: h.root, RunDir: f.dir, RunID: f.id, Environ: h.environ})
}
