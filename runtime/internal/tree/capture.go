package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/atomicfile"
	"dzplan/internal/glob"
	"dzplan/internal/secrets"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// Capture returns a workspace's change since base, and stores it in the run's
// directory as a file for `git apply`. It stores none that adds a credential. New
// files named in without are no part of the change.
func (s *Store) Capture(ctx context.Context, workspace ir.Address, base effect.Tree, without ...effect.FileName) (_ effect.Patch, err error) {
	defer classify(&err)
	p := effect.Patch{Workspace: workspace, Base: base}
	if p.Tree, err = s.Snapshot(ctx, workspace); err != nil {
		return effect.Patch{}, err
	}
	changes, err := s.objects.changes(ctx, base, p.Tree)
	if err != nil {
		return effect.Patch{}, err
	}
	if p.Tree, changes, err = s.leaveOut(ctx, p.Tree, changes, without); err != nil {
		return effect.Patch{}, err
	}
	if err := s.quarantine(ctx, workspace, changes); err != nil {
		return effect.Patch{}, err
	}
	for _, c := range changes {
		p.Files = append(p.Files, effect.FileName(c.path))
	}
	if p.Lines, err = countLines(ctx, s.objects, p); err != nil {
		return effect.Patch{}, err
	}
	p.Path = filepath.Join(s.RunDir, "patches", fmt.Sprintf("%.60s-%.8s.patch", plain(string(workspace)), digest(fmt.Sprint(workspace, base, p.Tree))))
	return p, atomicfile.Create(p.Path, func(f *os.File) error { return s.writePatch(ctx, f, p, changes) })
}

// leaveOut takes some new files out of a tree and out of the changes that led to it.
func (s *Store) leaveOut(ctx context.Context, t effect.Tree, changes []change, names []effect.FileName) (effect.Tree, []change, error) {
	unwanted := setOf(names)
	var kept, dropped []change
	for _, c := range changes {
		if unwanted[c.path] && !c.old.exists() {
			dropped = append(dropped, c)
		} else {
			kept = append(kept, c)
		}
	}
	t, err := s.objects.edit(ctx, t, reversed(dropped))
	if err != nil {
		return "", nil, err
	}
	return t, kept, s.pin(t)
}

// writePatch names files from the top of the repository, as `git apply` wants.
func (s *Store) writePatch(ctx context.Context, w io.Writer, p effect.Patch, changes []change) error {
	prefix := ""
	if s.InGit() {
		prefix = s.project.prefix
	}
	from, fromErr := s.objects.graft(ctx, emptyTree, prefix, p.Base)
	to, toErr := s.objects.graft(ctx, emptyTree, prefix, p.Tree)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	options := []string{"--patch", "--binary", "--full-index"}
	if slices.ContainsFunc(changes, func(c change) bool { return c.old.Mode == symlink }) {
		options = append(options, "--no-renames") // git will not put a directory where a renamed link was
	}
	return s.objects.diff(ctx, w, from, to, options...)
}

// countLines returns the lines added and removed.
func countLines(ctx context.Context, o objects, p effect.Patch) (int, error) {
	var stat strings.Builder
	err := o.diff(ctx, &stat, p.Base, p.Tree, "--numstat")
	total := 0
	for line := range strings.Lines(stat.String()) {
		var added, removed int
		_, _ = fmt.Sscan(line, &added, &removed) // a binary file has dashes
		total += added + removed
	}
	return total, err
}

// A credential is one that was found in a changed file.
type credential struct {
	where string
	value []byte
}

// quarantine refuses changes that bring a credential.
func (s *Store) quarantine(ctx context.Context, workspace ir.Address, changes []change) error {
	places, err := s.objects.newCredentials(ctx, changes, s.AllowSecrets)
	if err != nil || len(places) == 0 {
		return err
	}
	dir, err := s.Dir(workspace)
	if err != nil {
		return err
	}
	return run.Failf(run.SecretInPatch, "the patch adds what looks like a credential in %s; remove it in the worktree %q and resume, "+
		"or allow a fixture's path with `secrets { allow = [...] }` in dzplan.hcl", listed(places), dir)
}

// newCredentials says where changes bring a credential which none of their files
// held before. So one that was already there may be moved, or edited around.
func (o objects) newCredentials(ctx context.Context, changes []change, allow []string) (places []string, _ error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.old.Mode == submodule || c.new.Mode == submodule })
	blobs := o.reader(ctx)
	defer blobs.close()
	var found []credential
	for _, c := range changes {
		if !c.new.exists() || c.new.ID == c.old.ID || glob.Match(allow, c.path) {
			continue
		}
		err := blobs.windows(c.new.ID, func(text []byte, linesBefore int) {
			for _, f := range secrets.Find(c.path, text) {
				where := fmt.Sprintf("%q line %d (%s)", c.path, linesBefore+f.Line, f.Rule)
				found = append(found, credential{where, bytes.Clone(text[f.Start:f.End])})
			}
		})
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	for _, c := range changes {
		if len(found) == 0 || !c.old.exists() {
			continue
		}
		err := blobs.windows(c.old.ID, func(text []byte, _ int) {
			found = slices.DeleteFunc(found, func(c credential) bool { return bytes.Contains(text, c.value) })
		})
		if err != nil {
			return nil, err
		}
	}
	for _, c := range found {
		places = append(places, c.where)
	}
	return slices.Compact(places), nil
}

// windows hands a blob to use in pieces that overlap by more than any credential.
func (r reader) windows(id string, use func(text []byte, linesBefore int)) error {
	const size, overlap = 1 << 20, 32 << 10
	return r.open(id, func(blob io.Reader) error {
		var window bytes.Buffer
		for lines := 0; ; {
			_, err := io.CopyN(&window, blob, size)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			use(window.Bytes(), lines)
			if err != nil {
				return nil //nolint:nilerr // the end of the blob
			}
			lines += bytes.Count(window.Next(window.Len()-overlap), []byte("\n"))
		}
	})
}
