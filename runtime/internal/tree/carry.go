package tree

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"dzplan/runtime/internal/effect"
)

// CopyIgnored copies the ignored files that globs select from one checkout to another.
func CopyIgnored(ctx context.Context, o objects, from, to *repository, globs, environ []string) error {
	_, err := lister{environ: environ, objects: o, own: &ownOutput{}}.carry(ctx, from, to, globs)
	return err
}

// carry copies the ignored files that globs select into a new worktree, and
// returns their names. They are real copies, sharing blocks where the file system
// can, because an edit through a hard link would change the original.
func (l lister) carry(ctx context.Context, from, to *repository, globs []string) ([]effect.FileName, error) {
	if len(globs) == 0 {
		return nil, nil
	}
	names, err := walk(ctx, from.root(), globs, true)
	if err != nil {
		return nil, err
	}
	listed, err := l.listFiles(ctx, from.in(from.root()))
	if err != nil {
		return nil, err
	}
	seen := setOf(listed)
	var carried []effect.FileName
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range names {
		source, target := filepath.Join(from.root(), name), filepath.Join(to.root(), name)
		if ctx.Err() != nil || seen[name] || exists(target) || checkParents(to.root(), "", name, nil) != nil {
			continue
		}
		carried = append(carried, effect.FileName(name))
		copies.Go(func() error {
			if link, err := os.Readlink(source); err == nil {
				return errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), os.Symlink(relink(link, source, from.dir, to.dir), target))
			}
			return copyFile(source, target)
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

// copyFile copies a regular file with its permissions and time, by which build
// tools know what is up to date. It passes over anything else.
func copyFile(source, target string) error {
	info, err := os.Lstat(source)
	if absent(err) || err == nil && !info.Mode().IsRegular() {
		return nil
	} else if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	if cloneFile(source, target) {
		return nil
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in) // on Linux this shares blocks where it can
	return errors.Join(err, out.Close(), os.Chtimes(target, info.ModTime(), info.ModTime()))
}
