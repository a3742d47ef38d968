package deliver

import (
	"context"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
)

// Contains reports whether the project's files have all of a patch's change, however
// it came there.
func (dl *Deliverer) Contains(ctx context.Context, p effect.Patch) (bool, error) {
	changes, err := dl.objects.Changes(ctx, p.Base, p.Tree)
	if err != nil {
		return false, err
	}
	return dl.filesHave(ctx, changes)
}

// LostWork returns the files in which a stage discarded a person's uncommitted work, unless
// that work is back in the files or a revert has restored it.
func (dl *Deliverer) LostWork(ctx context.Context, h *history.History) ([]string, error) {
	undone, err := Undone(dl.store.RunDir)
	if err != nil {
		return nil, err
	}
	var lost []string
	for seq, f := range h.FactsAfter(0) {
		if f.Ended == nil {
			continue
		}
		for _, back := range git.Reversed(snapshot.Changes(f.Ended.Lost)) {
			if undone[effect.FileName(back.Path)].AsOf >= seq {
				continue
			}
			if restored, err := dl.filesHave(ctx, []git.Change{back}); err != nil {
				return nil, err
			} else if !restored {
				lost = append(lost, back.Path)
			}
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost), nil
}

func (dl *Deliverer) filesHave(ctx context.Context, changes []git.Change) (bool, error) {
	missing, err := workdir.Merge(ctx, dl.objects, dl.store.Root, "", []workdir.Patch{{Changes: changes}})
	if workdir.IsRefusal(err) {
		return false, nil
	}
	return len(missing) == 0 && err == nil, err
}

// Unreachable returns the applies whose commit no ref reaches, and whose change is
// neither in the files nor on the branch that it was made on. Those that were reverted are left out.
func (dl *Deliverer) Unreachable(ctx context.Context) ([]ir.Address, error) {
	all, err := dl.deliveries()
	if err != nil || dl.project == nil {
		return nil, err
	}
	var stages []ir.Address
	for _, d := range projectApplies(all) {
		if d.Commit == nil || d.Reverted || !d.Done {
			continue
		}
		if kept, err := dl.commitIsKept(ctx, d.Commit); err != nil {
			return nil, err
		} else if !kept {
			stages = append(stages, d.Stage)
		}
	}
	slices.Reverse(stages)
	return stages, nil
}

func (dl *Deliverer) commitIsKept(ctx context.Context, c *commit) (bool, error) {
	if refs, err := dl.refsContaining(ctx, c, "refs"); len(refs) > 0 || err != nil {
		return true, err
	}
	if reached, err := descendsFrom(ctx, dl.project, "HEAD", c); reached || err != nil {
		return true, err
	}
	if has, err := dl.hasChange(ctx, c.Ref, c.Change); has || err != nil {
		return true, err
	}
	return dl.Contains(ctx, effect.Patch{Base: c.Change.From, Tree: c.Change.To})
}
