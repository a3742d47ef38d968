package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
)

// Prune removes from a project's private repository all that no run in the directory
// runs refers to. It leaves that alone, and reports false, while a Store is open.
// It also removes the worktrees of projects that are gone.
func Prune(ctx context.Context, root, runs string, environ []string) (done bool, err error) {
	if err := renewClaims(runs, WorktreeParents(root, environ)); err != nil {
		return false, err
	}
	removeOrphans(WorktreeParents(root, environ), time.Now())
	o := projectObjects(root, environ)
	if !fsutil.Exists(o.Dir) {
		return true, nil
	}
	lock := storeLock(root)
	if free, err := lock.TryLock(); !free {
		return false, err
	}
	defer lock.Close()

	pinned, err := readPins(runs)
	if err != nil {
		return false, err
	}
	// The stamps go first, since they name trees that may be about to go.
	for _, name := range []string{stampsDirectory, git.TempDirName, "refs/scratch"} {
		if err := fsutil.RemoveAll(filepath.Join(o.Dir, name)); err != nil {
			return false, err
		}
	}
	if len(pinned) == 0 {
		return true, errors.Join(os.RemoveAll(filepath.Join(o.Dir, "HEAD")), fsutil.RemoveAll(o.Dir))
	}
	present, err := o.RunWithInput(ctx, strings.Join(pinned, "\n")+"\n", "cat-file", "--batch-check")
	if err != nil {
		return false, err
	}
	var refs strings.Builder
	for line := range strings.Lines(present) {
		if f := strings.Fields(line); f[1] == "tree" {
			fmt.Fprintf(&refs, "%s refs/pinned/%[1]s\n", f[0])
		}
	}
	if err := atomicfile.Write(filepath.Join(o.Dir, "packed-refs"), []byte(refs.String())); err != nil {
		return false, err
	}
	if _, err := o.Run(ctx, "repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index", "--window=0"); err != nil {
		return false, err
	}
	_, err = o.Run(ctx, "prune", "--expire=now")
	return err == nil, err
}

func readPins(runs string) ([]string, error) {
	entries, err := os.ReadDir(runs)
	if err != nil && !fsutil.IsNotExist(err) {
		return nil, err
	}
	var pinned []string
	for _, e := range entries {
		pins, err := pinsIn(filepath.Join(runs, e.Name()))
		if err != nil {
			return nil, err
		}
		pinned = append(pinned, pins...)
	}
	slices.Sort(pinned)
	return slices.Compact(pinned), nil
}
