package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dzplan/runtime/run"
)

// halfWritten is the name of a file until it is whole. One that a crash leaves is
// in no snapshot, and is replaced when the delivery is taken up again.
const halfWritten = ".dzplan-new"

// write makes changes in dir, all or none. Each file is replaced in one step, and
// only if it is still as the change found it. It is not to be cancelled halfway.
func (o objects) write(ctx context.Context, dir string, changes []change, beforeStep func()) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	blobs := o.reader(context.WithoutCancel(ctx))
	defer blobs.close()

	steps := deletionsFirst(changes)
	for i, c := range steps {
		beforeStep()
		if err := replace(root, blobs, c); err != nil {
			for _, undo := range slices.Backward(reversed(steps[:i])) {
				// A file that was edited again since is its editor's.
				if failed := replace(root, blobs, undo); failed != nil && !isRefusal(failed) {
					return errors.Join(errors.New(err.Error()), failed) // no longer a clean refusal
				}
			}
			return err
		}
	}
	return nil
}

// deletionsFirst orders changes so that a directory can take a file's place.
func deletionsFirst(changes []change) []change {
	var deletions, others []change
	for _, c := range changes {
		if c.new.exists() {
			others = append(others, c)
		} else {
			deletions = append(deletions, c)
		}
	}
	return append(deletions, others...)
}

func isRefusal(err error) bool { return errors.As(err, new(*run.Failure)) }

func replace(root *os.Root, blobs reader, c change) error {
	dir := path.Dir(c.path)
	if err := checkParents(root.Name(), "the delivery", c.path, nil); err != nil {
		return err
	}
	temp := path.Join(dir, halfWritten)
	_ = root.Remove(temp) // a crash may have left one
	defer func() {
		_ = root.Remove(temp)
		for dir != "." && removeEmpty(root, dir) {
			dir = path.Dir(dir)
		}
	}()
	if c.new.exists() {
		if err := prepare(root, blobs, temp, c); err != nil {
			return err
		}
	}
	if now, err := entryAt(filepath.Join(root.Name(), c.path)); err != nil {
		return err
	} else if now != c.old {
		return run.Failf(run.PatchConflict, "%q was changed by something else during the delivery; nothing was changed", c.path)
	}
	if !c.new.exists() {
		return root.Remove(c.path)
	}
	removeEmpty(root, c.path)
	return root.Rename(temp, c.path)
}

// removeEmpty removes a directory that holds no files, and reports whether it did.
func removeEmpty(root *os.Root, dir string) bool {
	info, err := root.Lstat(dir)
	return err == nil && info.IsDir() && root.Remove(dir) == nil
}

// prepare writes the new side of a change beside its place.
func prepare(root *os.Root, blobs reader, temp string, c change) error {
	if err := root.MkdirAll(path.Dir(temp), 0o777); err != nil {
		return err
	}
	if c.new.Mode == symlink {
		target, err := blobs.bytes(c.new.ID)
		if err != nil {
			return err
		}
		return root.Symlink(string(target), temp)
	}
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, c.new.Mode.permissions())
	if err != nil {
		return err
	}
	if old, statErr := root.Lstat(c.path); statErr == nil && old.Mode().IsRegular() {
		perm := old.Mode().Perm() // a private file stays private
		if c.new.Mode == regular && c.old.Mode == executable {
			perm &^= 0o111
		} else if c.new.Mode == executable && c.old.Mode == regular {
			perm |= 0o100 | perm&0o444>>2
		}
		err = f.Chmod(perm)
	}
	return errors.Join(err, blobs.copy(f, c.new.ID), f.Sync(), f.Close())
}

func (m mode) permissions() fs.FileMode {
	if m == executable {
		return 0o777
	}
	return 0o666
}

// entryAt returns the entry that a file would have, without storing it.
func entryAt(file string) (entry, error) {
	st, err := lstat(file)
	if absent(err) || st.Mode == directory {
		return entry{}, nil
	} else if err != nil || st.Mode == 0 {
		return entry{}, err
	}
	e := entry{Mode: st.Mode}
	err = readFile(file, st.Mode, func(r io.ReadSeeker, size int64) (err error) {
		e.ID, err = hashBlob(r, size)
		return err
	})
	return e, err
}

// unpack writes files into a directory that is new, and that nobody else is using.
func (o objects) unpack(ctx context.Context, dir string, files []change) error {
	blobs := o.reader(ctx)
	defer blobs.close()
	made := ""
	for _, c := range files {
		file := filepath.Join(dir, c.path)
		if parent := filepath.Dir(file); parent != made {
			if err := os.MkdirAll(parent, 0o777); err != nil {
				return err
			}
			made = parent
		}
		if err := unpackFile(blobs, file, c.new); err != nil {
			return err
		}
	}
	return nil
}

func unpackFile(blobs reader, file string, e entry) error {
	if e.Mode == symlink {
		target, err := blobs.bytes(e.ID)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), file)
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Mode.permissions())
	if err != nil {
		return err
	}
	return errors.Join(blobs.copy(f, e.ID), f.Close())
}
