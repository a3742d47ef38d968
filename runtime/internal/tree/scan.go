package tree

// A scanner turns a directory into a tree, and remembers each file's stamp so that
// the next time it reads only what changed. It does the job of git's index, with
// two differences: it takes bytes as they are on disk, and it compares change
// times to the nanosecond.
//
// A stamp vouches for a file only if the file's last change was clearly over when
// it was read. Otherwise a second edit in the same tick of the clock would leave
// the same stamp, so the file is read again next time.

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
)

// A stamp changes whenever its file does. The zero stamp is no file.
type stamp struct {
	Mode              mode // 0 for a socket, pipe or device
	Size              int64
	Inode             uint64
	Modified, Changed int64
}

// settledAt reports whether any change after now must give another stamp.
func (s stamp) settledAt(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 { // a file system that keeps only seconds
		tick = 3 * time.Second
	}
	return s.Changed < now.Add(-tick).UnixNano()
}

// memory is a tree, and what is known of each file in it.
type memory struct {
	Tree  effect.Tree
	Files map[string]*sighting
}

type sighting struct {
	Entry entry
	Stamp stamp // zero if it vouches for nothing
	scan  int64 // the last that saw the file
}

type scanner struct {
	objects objects
	dir     string
	list    func(context.Context) ([]string, error)
	cache   string // where memory is kept for later runs, if anywhere

	begun atomic.Int64 // the number of scans

	mu      sync.Mutex
	done    int64 // the last scan that succeeded
	unsaved int64 // the cost, in bytes, of the reading that the cache would not spare
	memory
}

const (
	costOfFile  = 16 << 10
	worthSaving = 4 << 20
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
	var loading sync.WaitGroup
	if sc.Files == nil {
		loading.Go(sc.load)
	}
	names, err := sc.list(ctx)
	loading.Wait()
	if err != nil {
		return err
	}
	now := time.Now()
	stamps := stampAll(sc.dir, names)

	w := sc.objects.writer(ctx)
	defer w.close()
	read := map[string]*sighting{}
	var changes []change
	for i, name := range names {
		was, st := sc.Files[name], stamps[i]
		if st.Mode == 0 || st.Mode == directory || read[name] != nil {
			continue
		}
		if was != nil && was.Stamp == st {
			was.scan = n
			continue
		}
		var old entry
		if was != nil {
			old = was.Entry
		}
		e, err := storeFile(w, sc.dir+"/"+name, st.Mode, old)
		switch {
		case absent(err):
			continue
		case errors.Is(err, fs.ErrPermission): // it stays as last seen, rather than seem deleted
			e, st = old, stamp{}
		case err != nil:
			return err
		}
		if !e.exists() {
			continue
		}
		sc.unsaved += costOfFile + st.Size
		if !st.settledAt(now) {
			st = stamp{}
		}
		if read[name] = (&sighting{e, st, n}); e != old {
			changes = append(changes, change{name, old, e})
		}
	}
	for name, was := range sc.Files {
		if was.scan != n && read[name] == nil {
			changes = append(changes, change{path: name, old: was.Entry})
		}
	}
	if len(changes) > 0 {
		t, err := w.finish(sc.Tree, changes)
		if err != nil {
			return err
		}
		sc.Tree = t
	}
	for _, c := range changes {
		delete(sc.Files, c.path)
	}
	for name, seen := range read {
		sc.Files[name] = seen
	}
	sc.save()
	return nil
}

// stampAll stamps many files at once. One behind a link to a directory is no file.
func stampAll(dir string, names []string) []stamp {
	stamps := make([]stamp, len(names))
	share := max(1000, len(names)/runtime.GOMAXPROCS(0)+1)
	var wg sync.WaitGroup
	for start := 0; start < len(names); start += share {
		wg.Go(func() {
			directories := realDirectories{dir: dir, known: map[string]bool{}}
			for i := start; i < min(start+share, len(names)); i++ {
				if directories.hold(names[i]) {
					stamps[i], _ = lstat(dir + "/" + names[i]) // what cannot be seen is not there
				}
			}
		})
	}
	wg.Wait()
	return stamps
}

// realDirectories tells which paths are reached through directories alone.
type realDirectories struct {
	dir   string
	known map[string]bool
}

func (r realDirectories) hold(name string) bool {
	slash := strings.LastIndexByte(name, '/')
	if slash < 0 {
		return true
	}
	parent := name[:slash]
	ok, known := r.known[parent]
	if !known {
		st, _ := lstat(path.Join(r.dir, parent))
		ok = st.Mode == directory && r.hold(parent)
		r.known[parent] = ok
	}
	return ok
}

// readFile hands the content of a file, or the target of a link, to use.
func readFile(file string, m mode, use func(r io.ReadSeeker, size int64) error) error {
	if m == symlink {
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

func hashBlob(r io.Reader, size int64) (string, error) {
	h := blobHash(size)
	_, err := io.Copy(h, r)
	return hex.EncodeToString(h.Sum(nil)), err
}

// storeFile returns the entry for a file, and stores it unless it is as it was.
func storeFile(w writer, file string, m mode, was entry) (entry, error) {
	for range 5 {
		e, whole := entry{Mode: m}, true
		err := readFile(file, m, func(r io.ReadSeeker, size int64) (err error) {
			if was.exists() {
				if e.ID, err = hashBlob(r, size); err != nil || e.ID == was.ID {
					return err
				}
				if _, err := r.Seek(0, io.SeekStart); err != nil {
					return err
				}
			}
			e.ID, whole, err = w.blob(r, size)
			return err
		})
		if err != nil || whole {
			return e, err
		}
	}
	return entry{}, fmt.Errorf("%q keeps shrinking while it is read; have git ignore it", file)
}

// load reads the cache. Without one, the first scan reads every file.
func (sc *scanner) load() {
	sc.memory = memory{emptyTree, map[string]*sighting{}}
	data, err := os.ReadFile(sc.cache)
	var m memory
	if err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&m) == nil && m.Files != nil {
		sc.memory = m
	}
}

// save writes the cache if that spares enough. Any run's memory is true of its
// own tree, so it does not matter whose is written last.
func (sc *scanner) save() {
	if sc.cache == "" || sc.unsaved < worthSaving {
		return
	}
	sc.unsaved = 0
	_ = atomicfile.Create(sc.cache, func(f *os.File) error { return gob.NewEncoder(f).Encode(sc.memory) }) // it only saves time
}

// expect tells a new scanner the tree that its directory should hold, so that those
// files are not stored again.
func (sc *scanner) expect(t effect.Tree, files []change) {
	sc.memory = memory{t, make(map[string]*sighting, len(files))}
	for _, c := range files {
		sc.Files[c.path] = &sighting{Entry: c.new}
	}
}
