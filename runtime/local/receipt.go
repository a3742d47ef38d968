package local

import (
	"context"
	"fmt"
	"slices"

	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/receipt"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
)

// Attest writes a run's receipt to a commit's note under refs/notes/dzplan. If commit is "",
// it takes each branch that the run made, or else HEAD. It signs with the SSH key in the file
// key or, if that is "", in the one that DZPLAN_SIGNING_KEY names, if any.
func (h *Host) Attest(ctx context.Context, id, commit, key string) ([]run.Attested, error) {
	f, err := h.existing(id)
	if err == nil {
		err = h.load(f, f.history.Add)
	}
	if err != nil {
		return nil, err
	}
	store, err := h.trees(f)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if err := store.RequireGit("a receipt"); err != nil {
		return nil, err
	}
	closed, err := h.closedDebts(f.view(false))
	if err != nil {
		return nil, err
	}
	index, err := completeIndex(ctx, store, &f.history)
	if err != nil {
		return nil, err
	}
	attestation := index.Attest(f.pin.Program, closed)
	if len(attestation.Files) == 0 {
		return nil, fmt.Errorf("run %s has changed and reviewed no file, so there is nothing to attest", id)
	}
	commits, err := commitsToAttest(ctx, store, &f.history, commit)
	if err != nil {
		return nil, err
	}
	var written []run.Attested
	for _, commit := range commits {
		line, summary, err := receipt.Build(ctx, store, commit, attestation, receipt.NewSigner(key, h.environ))
		if err != nil {
			return written, err
		}
		if len(summary.Files)+len(summary.Differ) == 0 {
			return written, fmt.Errorf("%.12s has none of the work of run %s; commit it first, or name the commit that has it", commit, id)
		}
		if err := receipt.Write(ctx, store, commit, line); err != nil {
			return written, err
		}
		written = append(written, summary)
	}
	return written, nil
}

func commitsToAttest(ctx context.Context, store *snapshot.Store, h *history.History, named string) ([]string, error) {
	var revisions []string
	for _, in := range h.Order {
		if ended := in.LastResult(); ended != nil && ended.Applied != nil && ended.Applied.Branch != "" {
			revisions = append(revisions, ended.Applied.Commit)
		}
	}
	switch {
	case named != "":
		revisions = []string{named}
	case revisions == nil:
		revisions = []string{"HEAD"}
	}
	var commits []string
	for _, revision := range revisions {
		commit, err := receipt.ResolveCommit(ctx, store.Project().Runner, revision)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		}
	}
	return commits, nil
}

// Verify checks the project's files that a range of commits changes against the repository's
// receipts. It needs no run, calls no model and changes nothing.
func (h *Host) Verify(ctx context.Context, req run.Verify) (*run.Verification, error) {
	repo, err := git.FindRepository(h.root, h.environ)
	if err != nil {
		return nil, err
	}
	if repo == nil {
		return nil, run.Failf(run.NotARepository, "receipts are kept in a git repository, and %q is not in one", h.root)
	}
	return receipt.Verify(ctx, repo, h.environ, req)
}
