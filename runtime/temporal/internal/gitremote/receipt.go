package gitremote

import (
	"context"

	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/receipt"
)

// PushReceipt adds a receipt to the remote's note on a commit that this machine has.
// It fails if another machine pushes notes meanwhile, and can then be repeated.
func (r *Remote) PushReceipt(ctx context.Context, commit, line string) error {
	r.refs.Lock()
	defer r.refs.Unlock()
	// The remote's notes may have been deleted since the last time.
	if _, err := r.objects.Run(ctx, "update-ref", "-d", receipt.Ref); err != nil {
		return err
	}
	// With a pattern it is no error that the remote has no notes yet.
	if err := r.fetch(ctx, "+"+receipt.Ref+"*:"+receipt.Ref+"*"); err != nil {
		return err
	}
	if err := receipt.Store(ctx, &git.Repository{Runner: r.user}, commit, line); err != nil {
		return err
	}
	return r.send(ctx, nil, receipt.Ref)
}
