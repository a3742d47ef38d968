package workdir

import (
	"path"
	"runtime"
	"strings"
	"sync"
	"time"

	"dzplan/runtime/internal/git"
)

// A Stamp is the metadata of a file, which changes whenever the file does. The
// zero Stamp means that there is no file.
type Stamp struct {
	Mode              git.Mode // 0 for a socket, pipe or device
	Size              int64
	Inode             uint64
	Modified, Changed int64
	Access
}

// StableAt reports whether the file's last change is more than a clock tick before
// now, so that any later change will produce a different stamp.
func (s Stamp) StableAt(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 { // a file system that keeps only seconds
		tick = 3 * time.Second
	}
	return s.Changed < now.Add(-tick).UnixNano()
}

// StampAll returns the stamps of many files, in parallel. A path that goes through
// a symbolic link has the zero stamp.
func StampAll(dir string, names []string) []Stamp {
	stamps := make([]Stamp, len(names))
	share := max(1000, len(names)/runtime.GOMAXPROCS(0)+1)
	var wg sync.WaitGroup
	for start := 0; start < len(names); start += share {
		end := min(start+share, len(names))
		wg.Go(func() { stampInto(stamps[start:end], dir, names[start:end]) })
	}
	wg.Wait()
	return stamps
}

// stampInto fills stamps, with one call of lstatIn for each group of consecutive names in the same directory.
func stampInto(stamps []Stamp, dir string, names []string) {
	directories := realDirectories{dir: dir, known: map[string]bool{}}
	var files []string
	for start := 0; start < len(names); start += len(files) {
		parent, _ := path.Split(names[start])
		files = files[:0]
		for _, name := range names[start:] {
			next, file := path.Split(name)
			if next != parent {
				break
			}
			files = append(files, file)
		}
		if directories.reachable(names[start]) {
			lstatIn(stamps[start:], dir+"/"+parent, files)
		}
	}
}

// realDirectories tells which paths are reached through directories alone.
type realDirectories struct {
	dir   string
	known map[string]bool
}

func (r realDirectories) reachable(name string) bool {
	slash := strings.LastIndexByte(name, '/')
	if slash < 0 {
		return true
	}
	parent := name[:slash]
	ok, known := r.known[parent]
	if !known {
		st, _ := Lstat(path.Join(r.dir, parent))
		ok = st.Mode == git.Directory && r.reachable(parent)
		r.known[parent] = ok
	}
	return ok
}
