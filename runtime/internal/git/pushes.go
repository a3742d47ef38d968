package git

import (
	"context"
	"slices"
	"strings"
)

// TrackingRefs has the commit of each remote-tracking branch, by its full name.
type TrackingRefs map[string]string

// TrackingRefs returns the repository's remote-tracking branches. It makes no connection.
func (r *Repository) TrackingRefs(ctx context.Context) (TrackingRefs, error) {
	out, err := r.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/remotes")
	refs := TrackingRefs{}
	for line := range strings.Lines(out) {
		if f := strings.Fields(line); len(f) == 2 { // origin/HEAD only repeats another
			refs[f[0]] = f[1]
		}
	}
	return refs, err
}

// Pushed returns, sorted, the branches that a push has moved between two listings, such as
// "origin/main". The reflog tells a push from a fetch.
func (r *Repository) Pushed(ctx context.Context, before, after TrackingRefs) ([]string, error) {
	var moved strings.Builder
	for ref, commit := range after {
		if before[ref] != commit {
			moved.WriteString(ref + "\n")
		}
	}
	if moved.Len() == 0 {
		return nil, nil
	}
	out, err := r.RunWithInput(ctx, moved.String(), "log", "--walk-reflogs", "--no-show-signature", "--format=%gD %H %gs", "--stdin")
	var pushed []string
	older := map[string]bool{}
	for line := range strings.Lines(out) { // each ref's entries come newest first
		f := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if len(f) < 3 {
			continue
		}
		ref, _, _ := strings.Cut(f[0], "@{")
		older[ref] = older[ref] || f[1] == before[ref]
		if !older[ref] && f[2] == "update by push" {
			pushed = append(pushed, strings.TrimPrefix(ref, "refs/remotes/"))
		}
	}
	slices.Sort(pushed)
	return slices.Compact(pushed), err
}
