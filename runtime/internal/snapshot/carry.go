package snapshot

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// maxSearched is the size of the largest carried file that is searched for paths.
const maxSearched = 16 << 20

// Carry copies the ignored files that globs select from a checkout, and returns their
// names. They are real copies, sharing blocks where the file system can, because an
// edit through a hard link would change the original.
func (c *Copy) Carry(ctx context.Context, from *git.Repository, globs []string) ([]effect.FileName, error) {
	c.record.Unredirected = nil
	if len(globs) == 0 {
		return nil, nil
	}
	names, err := workdir.Walk(ctx, from.Root(), globs, true)
	if err != nil {
		return nil, err
	}
	listed, err := c.lister.listFiles(ctx, from.In(from.Root()))
	if err != nil {
		return nil, err
	}
	seen := workdir.NameSet(listed)
	nested := newNestedWorktrees(from.Root())
	var carried []effect.FileName
	for _, name := range names {
		if !seen[name] && nested.containing(name) == "" && isFree(c.repo.Root(), name) {
			carried = append(carried, effect.FileName(name))
		}
	}

	r := c.relocation(from)
	err = forEachFile(ctx, carried, func(name string) error {
		return copyOrRelink(filepath.Join(from.Root(), name), filepath.Join(c.repo.Root(), name), r)
	})
	if err != nil {
		return nil, err
	}
	// Only now is it known which paths the copy has.
	var mu sync.Mutex
	err = forEachFile(ctx, carried, func(name string) error {
		complete, err := redirectFile(filepath.Join(c.repo.Root(), name), r)
		if !complete {
			mu.Lock()
			defer mu.Unlock()
			c.record.Unredirected = append(c.record.Unredirected, effect.FileName(name))
		}
		return err
	})
	slices.Sort(c.record.Unredirected)
	return carried, err
}

// isFree reports whether a new file can be made under dir without passing through a link.
func isFree(dir, name string) bool {
	return !fsutil.Exists(filepath.Join(dir, name)) && workdir.CheckParents(dir, "", name, nil) == nil
}

func forEachFile(ctx context.Context, names []effect.FileName, do func(name string) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range names {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(string(name)) })
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func copyOrRelink(source, target string, r relocation) error {
	link, err := os.Readlink(source)
	if err != nil {
		return fsutil.CopyFile(source, target)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), os.Symlink(r.link(link, source), target))
}

// redirectFile rewrites the paths in a carried file, and reports whether none is left
// that leads into the checkout.
func redirectFile(file string, r relocation) (complete bool, err error) {
	info, err := os.Lstat(file)
	// Python does not load code from the path in a .pyc file.
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSearched || path.Ext(file) == ".pyc" {
		return true, nil //nolint:nilerr // the original was removed before it was copied
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return true, err
	}
	rewritten, complete := r.rewrite(file, content)
	if bytes.Equal(rewritten, content) {
		return complete, nil
	}
	if err := os.Remove(file); err != nil { // it may be read-only
		return complete, err
	}
	return complete, os.WriteFile(file, rewritten, info.Mode().Perm())
}
