package snapshot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// CopyIgnored copies the ignored files that globs select from one checkout to another.
func CopyIgnored(ctx context.Context, o git.Objects, from, to *git.Repository, globs, environ []string) error {
	_, err := lister{environ: environ, objects: o, own: &ownOutput{}}.carry(ctx, from, to, globs)
	return err
}

// carry copies the ignored files that globs select into a new worktree, and
// returns their names. They are real copies, sharing blocks where the file system
// can, because an edit through a hard link would change the original.
func (l lister) carry(ctx context.Context, from, to *git.Repository, globs []string) ([]effect.FileName, error) {
	if len(globs) == 0 {
		return nil, nil
	}
	names, err := workdir.Walk(ctx, from.Root(), globs, true)
	if err != nil {
		return nil, err
	}
	listed, err := l.listFiles(ctx, from.In(from.Root()))
	if err != nil {
		return nil, err
	}
	seen := workdir.NameSet(listed)
	var carried []effect.FileName
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range names {
		source := filepath.Join(from.Root(), name)
		target := filepath.Join(to.Root(), name)
		if ctx.Err() != nil || seen[name] || fsutil.Exists(target) ||
			workdir.CheckParents(to.Root(), "", name, nil) != nil {
			continue
		}
		carried = append(carried, effect.FileName(name))
		copies.Go(func() error {
			if link, err := os.Readlink(source); err == nil {
				link = relink(link, source, from.Dir, to.Dir)
				return errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), os.Symlink(link, target))
			}
			return fsutil.CopyFile(source, target)
		})
	}
	stopped := ctx.Err()
	if err := copies.Wait(); err != nil {
		return nil, err
	}
	return carried, stopped
}

// relink returns the target for a copy of the link at source. One that leads into
// the old checkout leads into the new; one that leads elsewhere still does.
func relink(link, source, oldTop, newTop string) string {
	full := link
	if !filepath.IsAbs(link) {
		full = filepath.Join(filepath.Dir(source), link)
	}
	rest, inside := strings.CutPrefix(full+"/", oldTop+"/")
	switch {
	case !inside:
		return full
	case filepath.IsAbs(link):
		return filepath.Join(newTop, rest)
	}
	return link
}
