package workdir

import (
	"path"
	"runtime"
	"strings"
	"sync"
	"time"

	"dzplan/runtime/internal/git"
)

// A Stamp changes whenever its file does. The zero stamp is no file.
type Stamp struct {
	Mode              git.Mode // 0 for a socket, pipe or device
	Size              int64
	Inode             uint64
	Modified, Changed int64
}

// StableAt reports whether any change after now must give another stamp.
func (s Stamp) StableAt(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 { // a file system that keeps only seconds
		tick = 3 * time.Second
	}
	return s.Changed < now.Add(-tick).UnixNano()
}

// StampAll stamps many files at once. One behind a link to a directory is no file.
func StampAll(dir string, names []string) []Stamp {
	stamps := make([]Stamp, len(names))
	share := max(1000, len(names)/runtime.GOMAXPROCS(0)+1)
	var wg sync.WaitGroup
	for start := 0; start < len(names); start += share {
		wg.Go(func() {
			directories := realDirectories{dir: dir, known: map[string]bool{}}
			for i := start; i < min(start+share, len(names)); i++ {
				if directories.reachable(names[i]) {
					stamps[i], _ = Lstat(dir + "/" + names[i]) // what cannot be seen is not there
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
