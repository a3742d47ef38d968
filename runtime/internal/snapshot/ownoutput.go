package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"dzplan/runtime/internal/recordfile"
)

// ownOutput is the untracked files that dzplan's own output was redirected to.
// They grow while stages run and are nobody's change, so no snapshot has them.
// A run remembers them, since its next invocation may be redirected elsewhere.
type ownOutput struct {
	record  string
	root    string // the project, to which stored paths are relative
	streams []os.FileInfo

	mu    sync.Mutex
	paths []string
}

func newOwnOutput(root, runDir string) (*ownOutput, error) {
	o := &ownOutput{record: filepath.Join(runDir, "own-output.json"), root: root}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && info.Mode().IsRegular() {
			o.streams = append(o.streams, info)
		}
	}
	paths, err := recordfile.Read[[]string](o.record)
	if paths != nil {
		o.paths = *paths
	}
	return o, err
}

func (o *ownOutput) has(dir, name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.streams)+len(o.paths) == 0 {
		return false
	}
	path := filepath.Join(dir, name)
	relative, _ := filepath.Rel(o.root, path) // both are absolute
	// The first release stored absolute paths.
	if slices.Contains(o.paths, relative) || slices.Contains(o.paths, path) {
		return true
	}
	info, err := os.Lstat(path)
	if err != nil || !slices.ContainsFunc(o.streams,
		func(stream os.FileInfo) bool { return os.SameFile(stream, info) }) {
		return false
	}
	o.paths = append(o.paths, relative)
	_ = recordfile.Write(o.record, &o.paths) // without it, a later invocation only sees one file more
	return true
}
