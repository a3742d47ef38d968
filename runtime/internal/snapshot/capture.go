package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dzplan/compiler/ir"
	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// Capture returns a workspace's change since base, and stores it in the run's
// directory as a file for `git apply`. It stores none that adds a credential. New
// files named in without are no part of the change.
func (s *Store) Capture(
	ctx context.Context, workspace ir.Address, base effect.Tree, without ...effect.FileName,
) (_ effect.Patch, err error) {
	defer git.ClassifyDiskFull(&err)
	p := effect.Patch{Workspace: workspace, Base: base}
	p.Tree, err = s.Snapshot(ctx, workspace)
	if err != nil {
		return effect.Patch{}, err
	}
	changes, err := s.objects.Changes(ctx, base, p.Tree)
	if err != nil {
		return effect.Patch{}, err
	}
	p.Tree, changes, err = s.excludeNewFiles(ctx, p.Tree, changes, without)
	if err != nil {
		return effect.Patch{}, err
	}
	if err := s.rejectLostBase(ctx, workspace, changes); err != nil {
		return effect.Patch{}, err
	}
	// The patch is written only after the search, so that no file ever holds one with a credential.
	var counting errgroup.Group
	counting.Go(func() (err error) {
		p.Lines, err = countLines(ctx, s.objects, base, p.Tree)
		return err
	})
	if err := cmp.Or(s.rejectCredentials(ctx, workspace, changes), counting.Wait()); err != nil {
		return effect.Patch{}, err
	}
	for _, c := range changes {
		p.Files = append(p.Files, effect.FileName(c.Path))
	}
	digest := recordfile.Digest(fmt.Sprint(workspace, base, p.Tree))
	name := fmt.Sprintf("%.60s-%.8s.patch", recordfile.Sanitize(string(workspace)), digest)
	p.Path = filepath.Join(s.RunDir, "patches", name)
	return p, atomicfile.Create(p.Path, func(f *os.File) error { return s.writePatch(ctx, f, p, changes) })
}

// excludeNewFiles takes some new files out of a tree and out of the changes that led to it.
func (s *Store) excludeNewFiles(
	ctx context.Context, t effect.Tree, changes []git.Change, names []effect.FileName,
) (effect.Tree, []git.Change, error) {
	unwanted := workdir.NameSet(names)
	var kept, dropped []git.Change
	for _, c := range changes {
		if unwanted[c.Path] && !c.Old.Exists() {
			dropped = append(dropped, c)
		} else {
			kept = append(kept, c)
		}
	}
	t, err := s.objects.Edit(ctx, t, git.Reversed(dropped))
	if err != nil {
		return "", nil, err
	}
	return t, kept, s.Pin(t)
}

// writePatch names files from the top of the repository, as `git apply` wants.
func (s *Store) writePatch(ctx context.Context, w io.Writer, p effect.Patch, changes []git.Change) error {
	prefix := ""
	if s.InGit() {
		prefix = s.project.Prefix
	}
	from, fromErr := s.objects.ReplaceSubtree(ctx, git.EmptyTree, prefix, p.Base)
	to, toErr := s.objects.ReplaceSubtree(ctx, git.EmptyTree, prefix, p.Tree)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	options := []string{"--patch", "--binary", "--full-index"}
	if slices.ContainsFunc(changes, func(c git.Change) bool { return c.Old.Mode == git.Symlink }) {
		options = append(options, "--no-renames") // git will not put a directory where a renamed link was
	}
	return s.objects.Diff(ctx, w, from, to, options...)
}

// countLines returns the lines added and removed.
func countLines(ctx context.Context, o git.Objects, from, to effect.Tree) (int, error) {
	var stat strings.Builder
	err := o.Diff(ctx, &stat, from, to, "--numstat")
	total := 0
	for line := range strings.Lines(stat.String()) {
		var added, removed int
		_, _ = fmt.Sscan(line, &added, &removed) // a binary file has dashes
		total += added + removed
	}
	return total, err
}

// rejectCredentials refuses changes that bring a credential.
func (s *Store) rejectCredentials(ctx context.Context, workspace ir.Address, changes []git.Change) error {
	places, err := SecretFilter{Allow: s.AllowSecrets, Contains: s.HasSecret}.Find(ctx, s.objects, changes)
	if err != nil || len(places) == 0 {
		return err
	}
	dir, err := s.Dir(workspace)
	if err != nil {
		return err
	}
	return run.Failf(run.SecretInPatch, "the patch adds what looks like a credential in %s; "+
		"remove it in the worktree %q and resume, "+
		"or allow a fixture's path with `secrets { allow = [...] }` in dzplan.hcl", workdir.JoinLimited(places), dir)
}
