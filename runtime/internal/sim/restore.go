package sim

import (
	"fmt"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/provenance"
)

// Verify finds no commit missing, since a world has none to lose.
func (h *handler) Verify(v *effect.Verify) (out effect.VerifyResult, _ error) {
	tree := h.snapshot("")
	committed := h.AddTree(h.Committed)
	for _, file := range v.Files {
		now := provenance.FileState{Content: h.content(tree, file.Path)}
		now.Committed = now.Content == h.content(committed, file.Path)
		if change, missing := provenance.MissingChange(file, now, func(c effect.Content) string { return h.texts[c] }); missing {
			out.Files = append(out.Files, change)
		}
	}
	for _, workspace := range v.Worktrees {
		if h.workspaces[workspace] == nil {
			out.Worktrees = append(out.Worktrees, workspace)
		}
	}
	return out, nil
}

// Restore puts back whole files, so any edit of one is a conflict.
func (h *handler) Restore(r *effect.Restore) (out effect.RestoreResult, _ error) {
	tree := h.snapshot("")
	files := h.workspaces[""]
	for _, change := range r.Missing.Files {
		path := string(change.Path)
		switch now := h.content(tree, change.Path); {
		case now != change.Before && now != "" && !files.same(h.Committed, path):
			out.Problems = append(out.Problems, fmt.Sprintf("%s has a conflicting edit", path))
		case change.After == "":
			delete(files, path)
		default:
			files[path] = h.texts[change.After]
		}
	}
	return out, nil
}
