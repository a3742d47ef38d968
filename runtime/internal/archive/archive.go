// Package archive reads and writes the file in which a run moves to another project.
//
// It is a gzipped tar file with these entries, the manifest first:
//
//	manifest.json   the format and the run's id
//	run/...         the files of the run's directory
//	trees.pack      a git pack of the run's snapshots, which needs no other object
package archive

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/control"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/run"
)

const (
	format       = "dzplan-run-archive/1"
	manifestName = "manifest.json"
	runPrefix    = "run/"
	packName     = "trees.pack"

	maxManifest = 4 << 10
	maxBytes    = 4 << 30 // of all files, unpacked
	maxFiles    = 200_000
)

type manifest struct {
	Format string `json:"format"`
	Run    string `json:"run"`
}

// portable reports whether a file of a run's directory belongs in an archive.
// Locks, the control socket's address and the records of worktrees and calls are about one machine,
// and dzplan removes the files that the last three name. Git's traces are not redacted.
func portable(name string) bool {
	name = strings.ToLower(name) // the file system may ignore case
	dir, base := path.Split(name)
	top, _, _ := strings.Cut(name, "/") // a directory of such a name would be in the file's way
	switch {
	case path.Ext(top) == ".lock", top == control.AddressFile:
		return false
	case dir == "workspaces/" && path.Ext(base) == ".json", dir == "calls/", dir == "traces/":
		return false
	}
	return !strings.HasPrefix(base, ".new-") // a write that a crash left unfinished
}

// A quota counts an archive's entries against its limits.
type quota struct {
	files int
	bytes int64
}

func (q *quota) add(size int64) error {
	q.files++
	if q.files > maxFiles || size > maxBytes-q.bytes {
		return fmt.Errorf("it has more than the %d files or %d GiB that an archive may hold", maxFiles, maxBytes>>30)
	}
	q.bytes += size
	return nil
}

// Write writes the archive of the run in runDir, whose snapshots are in the file pack.
func Write(w io.Writer, id, runDir, pack string) error {
	compressed := gzip.NewWriter(w)
	out := writer{tar: tar.NewWriter(compressed)}
	head, _ := json.Marshal(manifest{format, id}) // plain data
	if err := out.add(manifestName, int64(len(head)), strings.NewReader(string(head))); err != nil {
		return err
	}
	err := fs.WalkDir(os.DirFS(runDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !portable(name) {
			return err
		}
		return out.addFile(runPrefix+name, filepath.Join(runDir, name))
	})
	if err != nil {
		return err
	}
	return errors.Join(out.addFile(packName, pack), out.tar.Close(), compressed.Close())
}

type writer struct {
	tar   *tar.Writer
	quota quota
}

func (w *writer) addFile(name, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return w.add(name, info.Size(), f)
}

func (w *writer) add(name string, size int64, content io.Reader) error {
	if err := w.quota.add(size); err != nil {
		return run.Failf(run.ValueTooLarge, "the run cannot be exported: %v", err)
	}
	if err := w.tar.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
		return err
	}
	_, err := io.CopyN(w.tar, content, size)
	return err
}

// A Reader reads an archive.
type Reader struct {
	ID string // of the run; not yet validated

	compressed *gzip.Reader
	tar        *tar.Reader
}

// NewReader reads an archive's manifest.
func NewReader(r io.Reader) (*Reader, error) {
	notAnArchive := run.Failf(run.BadUsage, "this is not a run's archive; make one with `dzplan runs export ID FILE`")
	compressed, err := gzip.NewReader(r)
	if err != nil {
		return nil, notAnArchive
	}
	entries := tar.NewReader(compressed)
	header, err := entries.Next()
	if err != nil || header.Name != manifestName || header.Size > maxManifest {
		return nil, notAnArchive
	}
	var m manifest
	if err := json.NewDecoder(entries).Decode(&m); err != nil || m.Format == "" {
		return nil, notAnArchive
	}
	if m.Format != format {
		return nil, run.Failf(run.JournalDamaged, "the archive is in format %q and this dzplan knows only %q; use a newer one",
			m.Format, format)
	}
	return &Reader{ID: m.Run, compressed: compressed, tar: entries}, nil
}

// Unpack writes the run's files into runDir, and its snapshots to the file pack.
// Neither may exist yet. It creates only regular files and directories.
func (r *Reader) Unpack(runDir, pack string) error {
	var q quota
	hasPack := false
	for {
		header, err := r.tar.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = q.add(header.Size)
		}
		if err != nil {
			return Damaged(err)
		}
		name, inRun := strings.CutPrefix(header.Name, runPrefix)
		target := filepath.Join(runDir, name)
		switch {
		case header.Typeflag != tar.TypeReg:
			return Damaged(fmt.Errorf("%q is not a regular file", header.Name))
		case header.Name == packName:
			target = pack
			hasPack = true
		case !inRun || !fs.ValidPath(name) || name == "." || !portable(name):
			return Damaged(fmt.Errorf("%q is not a file of a run", header.Name))
		}
		if _, err := os.Lstat(target); !errors.Is(err, fs.ErrNotExist) {
			return Damaged(fmt.Errorf("%q repeats another entry, or is not a usable name", header.Name))
		}
		if err := r.unpackFile(target); err != nil {
			return err
		}
	}
	if !hasPack {
		return Damaged(errors.New("it has no " + packName))
	}
	// Gzip compares its checksum at the end of the stream, which follows some padding.
	if _, err := io.CopyN(io.Discard, r.compressed, 1<<20); err == nil {
		return Damaged(errors.New("it has data after its last entry"))
	} else if !errors.Is(err, io.EOF) {
		return Damaged(err)
	}
	return nil
}

func (r *Reader) unpackFile(target string) error {
	err := atomicfile.Create(target, func(f *os.File) error {
		_, err := io.Copy(f, r.tar)
		if _, isWrite := errors.AsType[*fs.PathError](err); err != nil && !isWrite {
			return Damaged(err)
		}
		return err
	})
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		return failure
	}
	return journal.StorageError(err)
}

// Damaged returns the failure for an archive that cannot be used.
func Damaged(cause error) error {
	detail := cause.Error()
	if failure, ok := errors.AsType[*run.Failure](cause); ok {
		detail = failure.Detail
	}
	return run.Failf(run.JournalDamaged, "the archive cannot be used: %s; export the run again", detail)
}
