package workdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dzplan/runtime/internal/git"
	"dzplan/runtime/run"
)

// TempName is the name of a file while it is being written. One that a crash leaves
// is in no snapshot, and is replaced when the delivery is resumed.
const TempName = ".dzplan-new"

// Write makes changes in dir, all or none. Each file is replaced atomically, and only
// if it still matches the old side of its change. Write ignores cancellation, so
// that it never stops halfway. It calls beforeStep before each file.
func Write(ctx context.Context, o git.Objects, dir string, changes []git.Change, beforeStep func()) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	blobs := o.Reader(context.WithoutCancel(ctx))
	defer blobs.Close()

	steps := git.DeletionsFirst(changes)
	for i, c := range steps {
		beforeStep()
		if err := replace(root, blobs, c); err != nil {
			for _, undo := range slices.Backward(git.Reversed(steps[:i])) {
				// A file that has been edited again meanwhile is left alone.
				if failed := replace(root, blobs, undo); failed != nil && !IsRefusal(failed) {
					return errors.Join(errors.New(err.Error()), failed) // not a refusal, since files have changed
				}
			}
			return err
		}
	}
	return nil
}

func replace(root *os.Root, blobs git.Reader, c git.Change) error {
	dir := path.Dir(c.Path)
	if err := CheckParents(root.Name(), "the delivery", c.Path, nil); err != nil {
		return err
	}
	temp := path.Join(dir, TempName)
	_ = root.Remove(temp) // a crash may have left one
	defer func() {
		_ = root.Remove(temp)
		for dir != "." && removeEmpty(root, dir) {
			dir = path.Dir(dir)
		}
	}()
	if c.New.Exists() {
		if err := writeTemp(root, blobs, temp, c); err != nil {
			return err
		}
	}
	if now, err := EntryAt(filepath.Join(root.Name(), c.Path)); err != nil {
		return err
	} else if now != c.Old {
		return run.Failf(run.PatchConflict,
			"%q was changed by something else during the delivery; nothing was changed", c.Path)
	}
	if !c.New.Exists() {
		return root.Remove(c.Path)
	}
	removeEmpty(root, c.Path)
	return root.Rename(temp, c.Path)
}

// removeEmpty removes a directory that holds no files, and reports whether it did.
func removeEmpty(root *os.Root, dir string) bool {
	info, err := root.Lstat(dir)
	return err == nil && info.IsDir() && root.Remove(dir) == nil
}

// writeTemp writes the new side of a change to temp, in the same directory.
func writeTemp(root *os.Root, blobs git.Reader, temp string, c git.Change) error {
	if err := root.MkdirAll(path.Dir(temp), 0o777); err != nil {
		return err
	}
	if c.New.Mode == git.Symlink {
		target, err := blobs.Bytes(c.New.ID)
		if err != nil {
			return err
		}
		return root.Symlink(string(target), temp)
	}
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions(c.New.Mode))
	if err != nil {
		return err
	}
	if old, statErr := root.Lstat(c.Path); statErr == nil && old.Mode().IsRegular() {
		perm := old.Mode().Perm() // a private file stays private
		if c.New.Mode == git.Regular && c.Old.Mode == git.Executable {
			perm &^= 0o111
		} else if c.New.Mode == git.Executable && c.Old.Mode == git.Regular {
			perm |= 0o100 | perm&0o444>>2
		}
		err = f.Chmod(perm)
	}
	return errors.Join(err, blobs.Copy(f, c.New.ID), f.Sync(), f.Close())
}

func permissions(m git.Mode) fs.FileMode {
	if m == git.Executable {
		return 0o777
	}
	return 0o666
}

// Unpack writes files into a directory that is new, and that nobody else is using.
func Unpack(ctx context.Context, o git.Objects, dir string, files []git.Change) error {
	blobs := o.Reader(ctx)
	defer blobs.Close()
	made := ""
	for _, c := range files {
		file := filepath.Join(dir, c.Path)
		if parent := filepath.Dir(file); parent != made {
			if err := os.MkdirAll(parent, 0o777); err != nil {
				return err
			}
			made = parent
		}
		if err := unpackFile(blobs, file, c.New); err != nil {
			return err
		}
	}
	return nil
}

func unpackFile(blobs git.Reader, file string, e git.Entry) error {
	if e.Mode == git.Symlink {
		target, err := blobs.Bytes(e.ID)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), file)
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions(e.Mode))
	if err != nil {
		return err
	}
	return errors.Join(blobs.Copy(f, e.ID), f.Close())
}
