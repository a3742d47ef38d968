package snapshot

// A scanner turns a directory into a tree. It keeps an index of each file's stamp,
// so that the next scan reads only what changed. It differs from git's index in two
// ways: it takes bytes as they are on disk, and it compares change times to the
// nanosecond.
//
// A stamp is kept only if the file's last change was more than a clock tick before
// the scan. For example, a file is written at 10.000s, scanned at 10.002s and written
// again with the same size at 10.003s. If the file system's clock ticks every 4ms,
// both writes leave the same stamp. So that scan stores the zero stamp, and the next
// one reads the file again.

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// An index is a tree, with the stamp of each file in it. It is saved with gob, so
// the names of its exported fields are part of a stored format.
type index struct {
	Tree  effect.Tree
	Files map[string]*indexEntry
}

type indexEntry struct {
	Entry git.Entry
	Stamp workdir.Stamp // zero if the file must be read again
	scan  int64         // the last scan that saw the file
	same  int64         // the last scan in which markUnchanged found this stamp on disk
}

type scanner struct {
	objects git.Objects
	dir     string
	list    func(context.Context) ([]string, error)
	cache   string // where the index is saved for later runs, if anywhere

	// originalLink, which may be nil, returns the target to store for a link.
	originalLink func(name, target string) (string, error)

	// onFirstScan, if set, is given the files of the first scan.
	onFirstScan func(names []string, stamps []workdir.Stamp) error

	begun atomic.Int64 // the number of scans

	mu      sync.Mutex
	done    int64    // the last scan that succeeded
	unsaved int64    // the cost, in bytes, of the reading done since the cache was saved
	listed  []string // the names in the last scan, for markUnchanged
	index

	recorded effect.Tree // of a worktree: see saveLastSnapshot
}

const (
	costOfFile    = 16 << 10
	saveThreshold = 4 << 20
	smallIndex    = 1000 // files; saving so few costs less than having git store a tree
)

// snapshot returns the tree as of some moment after the call. Callers that wait
// together share one scan.
func (sc *scanner) snapshot(ctx context.Context) (effect.Tree, error) {
	asked := sc.begun.Load()
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.done <= asked {
		n := sc.begun.Add(1)
		if err := sc.scan(ctx, n); err != nil {
			return "", err
		}
		sc.done = n
	}
	return sc.Tree, nil
}

func (sc *scanner) scan(ctx context.Context, n int64) error {
	var whileListing sync.WaitGroup
	if sc.Files == nil {
		whileListing.Go(func() { sc.load(ctx) })
	} else {
		whileListing.Go(func() { sc.markUnchanged(n) })
	}
	all, err := sc.list(ctx)
	whileListing.Wait()
	if err != nil {
		return err
	}
	listed, names := sc.selectToStamp(all, n) // in the first scan, names is all of them
	now := time.Now()
	stamps := workdir.StampAll(sc.dir, names)
	if sc.done == 0 && sc.onFirstScan != nil {
		if err := sc.onFirstScan(names, stamps); err != nil {
			return err
		}
	}

	w := sc.objects.Writer(ctx)
	defer w.Close()
	read := map[string]*indexEntry{}
	var changes []git.Change
	for i, name := range names {
		was := sc.Files[name]
		st := stamps[i]
		if st.Mode == 0 || st.Mode == git.Directory || read[name] != nil {
			continue
		}
		if was != nil && was.Stamp == st {
			was.scan = n
			continue
		}
		var old git.Entry
		if was != nil {
			old = was.Entry
		}
		e, err := sc.store(w, name, st.Mode, old)
		switch {
		case fsutil.IsNotExist(err):
			continue
		case errors.Is(err, fs.ErrPermission): // it stays as last seen, rather than seem deleted
			e = old
			st = workdir.Stamp{}
		case err != nil:
			return err
		}
		if !e.Exists() {
			continue
		}
		sc.unsaved += costOfFile + st.Size
		if !st.StableAt(now) {
			st = workdir.Stamp{}
		}
		read[name] = &indexEntry{Entry: e, Stamp: st, scan: n}
		if e != old {
			changes = append(changes, git.Change{Path: name, Old: old, New: e})
		}
	}
	for name, was := range sc.Files {
		if was.scan != n && read[name] == nil && !workdir.Unreadable(sc.dir, name) {
			changes = append(changes, git.Change{Path: name, Old: was.Entry})
		}
	}
	if len(changes) > 0 {
		t, err := w.WriteTree(sc.Tree, changes)
		if err != nil {
			return err
		}
		sc.Tree = t
	}
	for _, c := range changes {
		delete(sc.Files, c.Path)
	}
	for name, seen := range read {
		sc.Files[strings.Clone(name)] = seen // a substring would keep the whole listing in memory
	}
	if sc.done == 0 && len(changes) > 0 && len(sc.Files) <= smallIndex {
		sc.unsaved += saveThreshold // or each later run would store the same tree again
	}
	sc.listed = listed
	sc.save()
	return nil
}

// markUnchanged stamps the files of the last scan, and marks those whose stamp is as in the
// index. That is most of a scan's work, and need not wait for git's listing.
func (sc *scanner) markUnchanged(n int64) {
	for i, st := range workdir.StampAll(sc.dir, sc.listed) {
		if was := sc.Files[sc.listed[i]]; was != nil && st.Mode != 0 && was.Stamp == st {
			was.same = n
		}
	}
}

// selectToStamp marks as seen the names that markUnchanged has marked, and returns the rest. It
// also returns the names for the next markUnchanged, without repeats of the unchanged ones.
func (sc *scanner) selectToStamp(names []string, n int64) (listed, rest []string) {
	listed = make([]string, 0, len(names))
	for _, name := range names {
		was := sc.Files[name]
		switch {
		case was == nil || was.same != n:
			listed = append(listed, name)
			rest = append(rest, name)
		case was.scan != n:
			listed = append(listed, name)
			was.scan = n
		}
	}
	return listed, rest
}

// store returns the entry for a file, and stores its content.
func (sc *scanner) store(w git.Writer, name string, mode git.Mode, old git.Entry) (git.Entry, error) {
	file := sc.dir + "/" + name
	if mode != git.Symlink || sc.originalLink == nil {
		return workdir.StoreFile(w, file, mode, old)
	}
	target, err := os.Readlink(file)
	if err != nil {
		return git.Entry{}, err
	}
	target, err = sc.originalLink(name, target)
	if err != nil {
		return git.Entry{}, err
	}
	size := int64(len(target))
	id, err := git.HashBlob(strings.NewReader(target), size)
	if err == nil && id != old.ID {
		_, _, err = w.WriteBlob(strings.NewReader(target), size)
	}
	return git.Entry{Mode: mode, ID: id}, err
}

// load reads the cache. Without one, the first scan reads every file. It ignores a cache
// whose tree is gone: no ref names that tree, so a `git gc` in .dzplan/trees removes it.
func (sc *scanner) load(ctx context.Context) {
	sc.index = index{git.EmptyTree, map[string]*indexEntry{}}
	data, err := os.ReadFile(sc.cache)
	var m index
	if err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&m) == nil && m.Files != nil && sc.objects.HasTree(ctx, m.Tree) {
		sc.index = m
	}
}

// save writes the cache if that would avoid enough reading. Each run's index is
// correct for its own tree, so it does not matter which is written last.
func (sc *scanner) save() {
	if sc.cache == "" || sc.unsaved < saveThreshold {
		return
	}
	sc.unsaved = 0
	// The cache only saves time, so an error does not matter.
	_ = atomicfile.Create(sc.cache, func(f *os.File) error { return gob.NewEncoder(f).Encode(sc.index) })
}

// seed tells a new scanner the tree that its directory should hold, so that those
// files are not stored again.
func (sc *scanner) seed(t effect.Tree, files []git.Change) {
	sc.index = index{t, make(map[string]*indexEntry, len(files))}
	for _, c := range files {
		sc.Files[c.Path] = &indexEntry{Entry: c.New}
	}
}
