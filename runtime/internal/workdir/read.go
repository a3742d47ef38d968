package workdir

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
)

// readFile calls use with the content of a file, or the target of a link.
func readFile(file string, m git.Mode, use func(r io.ReadSeeker, size int64) error) error {
	if m == git.Symlink {
		target, err := os.Readlink(file)
		if err != nil {
			return err
		}
		return use(strings.NewReader(target), int64(len(target)))
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() > 1<<20 {
		return use(f, info.Size())
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(f); err != nil {
		return err
	}
	return use(bytes.NewReader(content.Bytes()), int64(content.Len()))
}

// StoreFile returns the entry for a file, and stores its content unless that equals was.
func StoreFile(w git.Writer, file string, m git.Mode, was git.Entry) (git.Entry, error) {
	for range 5 {
		e, whole := git.Entry{Mode: m}, true
		err := readFile(file, m, func(r io.ReadSeeker, size int64) (err error) {
			if was.Exists() {
				e.ID, err = git.HashBlob(r, size)
				if err != nil || e.ID == was.ID {
					return err
				}
				if _, err := r.Seek(0, io.SeekStart); err != nil {
					return err
				}
			}
			e.ID, whole, err = w.WriteBlob(r, size)
			return err
		})
		if err != nil || whole {
			return e, err
		}
	}
	return git.Entry{}, fmt.Errorf("%q keeps shrinking while it is read; have git ignore it", file)
}

// StoreFiles stores the files at some paths, ignored or not, and returns their entries.
func StoreFiles(ctx context.Context, o git.Objects, dir string, paths []string) (map[string]git.Entry, error) {
	w := o.Writer(ctx)
	defer w.Close()
	spellings := map[string]int{}
	for _, name := range paths {
		spellings[strings.ToLower(name)]++
	}
	entries := map[string]git.Entry{}
	for i, st := range StampAll(dir, paths) {
		name := paths[i]
		if st.Mode == 0 && Unreadable(dir, name) {
			return nil, fmt.Errorf("cannot read %q; make its directory readable, then try again: %w", name, fs.ErrPermission)
		}
		if st.Mode == 0 || st.Mode == git.Directory || spellings[strings.ToLower(name)] > 1 && !hasExactCase(dir,
			name) {
			continue
		}
		e, err := StoreFile(w, filepath.Join(dir, name), st.Mode, git.Entry{})
		if err != nil && !fsutil.IsNotExist(err) {
			return nil, err
		} else if err == nil {
			entries[name] = e
		}
	}
	return entries, w.Wait()
}

// hasExactCase reports whether a file exists with exactly this case. On a file system
// that ignores case, both ends of a rename from README to Readme would seem to exist.
func hasExactCase(dir, name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		entries, _ := os.ReadDir(dir) // unreadable counts as missing
		if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == part }) {
			return false
		}
		dir = filepath.Join(dir, part)
	}
	return true
}

// EntryAt returns the entry that a file would have, without storing it.
func EntryAt(file string) (git.Entry, error) {
	st, err := Lstat(file)
	if fsutil.IsNotExist(err) || st.Mode == git.Directory {
		return git.Entry{}, nil
	} else if err != nil || st.Mode == 0 {
		return git.Entry{}, err
	}
	e := git.Entry{Mode: st.Mode}
	err = readFile(file, st.Mode, func(r io.ReadSeeker, size int64) (err error) {
		e.ID, err = git.HashBlob(r, size)
		return err
	})
	return e, err
}
