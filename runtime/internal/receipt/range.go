package receipt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"dzplan/runtime/internal/git"
	"dzplan/runtime/run"
)

// resolveRange returns the merge base and the tip of a range, which is what a pull request shows.
func resolveRange(ctx context.Context, g git.Runner, text string) (base, tip string, err error) {
	from, to, isRange := strings.Cut(text, "..")
	if !isRange || from == "" {
		return "", "", run.Failf(run.BadUsage, "%q is not a range; write BASE..TIP, as in origin/main..HEAD", text)
	}
	to = cmp.Or(strings.TrimPrefix(to, "."), "HEAD")
	base, err = ResolveCommit(ctx, g, from)
	if err != nil {
		return "", "", err
	}
	tip, err = ResolveCommit(ctx, g, to)
	if err != nil {
		return "", "", err
	}
	out, _, err := g.Query(ctx, "merge-base", "--all", base, tip)
	bases := strings.Fields(out)
	switch {
	case err != nil:
		return "", "", err
	case len(bases) == 0:
		return "", "", run.Failf(run.BadUsage,
			"the ends of %s have no common ancestor here; in a shallow clone, run `git fetch --unshallow`", text)
	case len(bases) > 1: // git merges against a combination of them, so a diff from any one can hide a change
		return "", "", run.Failf(run.BadUsage,
			"the ends of %s have %d merge bases, so no one diff shows what a merge would change; merge %s into %s, or rebase",
			text, len(bases), from, to)
	}
	return bases[0], tip, nil
}

// ResolveCommit returns the commit that a user's revision names.
func ResolveCommit(ctx context.Context, g git.Runner, revision string) (string, error) {
	id, err := g.Resolve(ctx, revision+"^{commit}")
	if err != nil {
		return "", err
	}
	if id == "" || strings.HasPrefix(id, "^") { // git also takes ^REVISION
		return "", run.Failf(run.BadUsage, "%q is not a commit, branch or tag of this repository; check the name, or fetch it", revision)
	}
	return id, refuseAmbiguous(ctx, g, revision)
}

// refuseAmbiguous fails if a revision starts with a name that several refs have. Git would
// prefer a tag, so whoever can push the tag "origin/main" could choose the base of a range.
func refuseAmbiguous(ctx context.Context, g git.Runner, revision string) error {
	name, _, _ := strings.Cut(revision, "@{")
	if end := strings.IndexAny(name, "~^:"); end >= 0 {
		name = name[:end]
	}
	candidates := []string{"refs/" + name, "refs/tags/" + name, "refs/heads/" + name, "refs/remotes/" + name}
	out, err := g.Run(ctx, append([]string{"for-each-ref", "--format=%(refname)"}, candidates...)...)
	if err != nil {
		return err
	}
	refs := slices.DeleteFunc(strings.Fields(out), func(ref string) bool { return !slices.Contains(candidates, ref) })
	if len(refs) > 1 {
		return run.Failf(run.BadUsage, "%q is ambiguous; write %s", name, strings.Join(refs, " or "))
	}
	return nil
}
