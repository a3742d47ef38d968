package workdir

import (
	"context"
	"os"
	"path/filepath"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
)

// A scratchIndex runs git with a temporary index and an empty temporary working
// directory, so that files can pass through git's conversions without touching a checkout.
type scratchIndex struct {
	git.Runner
	scratch string
}

// NewScratchIndex reads a tree, which may be "", into a temporary index of g's
// repository. The environment of g must set GIT_DIR. The caller closes the result.
func NewScratchIndex(ctx context.Context, o git.Objects, g git.Runner, tree string) (*scratchIndex, error) {
	scratch, err := o.TempDir()
	if err != nil {
		return nil, err
	}
	top := filepath.Join(scratch, "files")
	g = g.WithIndex(filepath.Join(scratch, "index")).In(top).With("GIT_WORK_TREE=" + top)
	index := &scratchIndex{Runner: g, scratch: scratch}
	err = os.Mkdir(top, 0o777)
	if err == nil && tree != "" {
		_, err = g.Run(ctx, "read-tree", "--no-sparse-checkout", tree)
	}
	if err != nil {
		index.Close()
		return nil, err
	}
	return index, nil
}

// Close removes the index and its directory. Pruning the store removes whatever is left.
func (x *scratchIndex) Close() { _ = fsutil.RemoveAll(x.scratch) }
