package workdir

import (
	"context"
	"errors"
	"io/fs"
	"maps"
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
	return WriteWithAccess(ctx, o, dir, changes, nil, beforeStep)
}

// WriteWithAccess is Write for files whose earlier permissions and owners are known.
// Any other file keeps those that it has.
func WriteWithAccess(
	ctx context.Context, o git.Objects, dir string, changes []git.Change, earlier AccessByPath, beforeStep func(),
) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	blobs := o.Reader(context.WithoutCancel(ctx))
	defer blobs.Close()

	current := ReadAccess(dir, changes)
	wanted := maps.Clone(current)
	maps.Copy(wanted, earlier)
	steps := git.DeletionsFirst(changes)
	for i, c := range steps {
		beforeStep()
		if err := replace(root, blobs, c, wanted); err != nil {
			for _, undo := range slices.Backward(git.Reversed(steps[:i])) {
				// A file that has been edited again meanwhile is left alone.
				if failed := replace(root, blobs, undo, current); failed != nil && !IsRefusal(failed) {
					return errors.Join(errors.New(err.Error()), failed) // not a refusal, since files have changed
				}
			}
			return err
		}
	}
	return nil
}

func replace(root *os.Root, blobs git.Reader, c git.Change, known AccessByPath) error {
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
		if err := writeTemp(root, blobs, temp, c, known); err != nil {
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
func writeTemp(root *os.Root, blobs git.Reader, temp string, c git.Change, known AccessByPath) error {
	if err := makeDirectory(root, path.Dir(temp), known); err != nil {
		return err
	}
	access, hasAccess := accessFor(root, c, known)
	if c.New.Mode == git.Symlink {
		target, err := blobs.Bytes(c.New.ID)
		if err != nil {
			return err
		}
		if err := root.Symlink(string(target), temp); err != nil {
			return err
		}
		inheritOwner(root, temp)
		if hasAccess {
			setOwner(root, temp, access)
		}
		return nil
	}
	perm := permissions(c.New.Mode)
	if hasAccess {
		perm = 0o600 // a private file is never readable by others
	}
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = blobs.Copy(f, c.New.ID)
	if hasAccess {
		err = errors.Join(err, setAccess(root, temp, access))
	} else {
		inheritOwner(root, temp)
	}
	return errors.Join(err, f.Sync(), f.Close())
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
