package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
)

// Objects is a bare repository of dzplan's own, in which trees are stored.
type Objects struct{ Runner }

// ObjectsIn returns the repository in dir. Git reads no user or system configuration there.
func ObjectsIn(dir string, environ []string) Objects {
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		return !strings.HasPrefix(v, "PATH=") && !strings.HasPrefix(v, "GIT_EXEC_PATH=")
	})
	env = append(env, "GIT_DIR="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "LC_ALL=C")
	return Objects{Runner{Dir: dir, env: env}}
}

const objectsConfig = `[core]
	repositoryformatversion = 0
	bare = true
	compression = 1
	fsync = objects
	fsyncMethod = batch
	bigFileThreshold = 32m
	quotePath = false
	protectNTFS = false
	protectHFS = false
[gc]
	auto = 0
`

// Create makes the repository if it is not there. Many may do so at once.
func (o Objects) Create() error {
	head := filepath.Join(o.Dir, "HEAD")
	if fsutil.Exists(head) {
		return nil
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(o.Dir, "objects", "pack"), 0o700),
		os.MkdirAll(filepath.Join(o.Dir, "refs"), 0o700),
		atomicfile.Write(filepath.Join(o.Dir, "config"), []byte(objectsConfig)),
		atomicfile.Write(head, []byte("ref: refs/heads/unused\n")),
	)
}

// HasTree reports whether a tree is stored. Most are loose objects, which it finds without starting git.
func (o Objects) HasTree(ctx context.Context, t effect.Tree) bool {
	id := string(t)
	if len(id) == len(EmptyTree) && fsutil.Exists(filepath.Join(o.Dir, "objects", id[:2], id[2:])) {
		return true
	}
	_, err := o.Run(ctx, "cat-file", "-e", id)
	return err == nil
}

// Changes lists the paths that differ, in order.
func (o Objects) Changes(ctx context.Context, from, to effect.Tree) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	changes, err := DiffTrees(ctx, o.Runner, string(from), string(to))
	return changes, o.explainMissing(ctx, err, from, to)
}

// explainMissing replaces git's error if its cause is that one of the trees is gone.
func (o Objects) explainMissing(ctx context.Context, err error, trees ...effect.Tree) error {
	for _, t := range trees {
		if ExitCode(err) != 0 && !o.HasTree(ctx, t) && ctx.Err() == nil {
			return fmt.Errorf("the snapshot %.12s is missing from %s; put that directory back as it was, or start a new run; "+
				"`git apply` can still read the patches in the run's directory", t, o.Dir)
		}
	}
	return err
}

// Edit returns base with the new side of each change.
func (o Objects) Edit(ctx context.Context, base effect.Tree, changes []Change) (effect.Tree, error) {
	if len(changes) == 0 {
		return base, nil
	}
	w := o.Writer(ctx)
	defer w.Close()
	return w.WriteTree(base, changes)
}

// ReplaceSubtree returns base with the directory at prefix replaced by a tree.
func (o Objects) ReplaceSubtree(
	ctx context.Context, base effect.Tree, prefix string, t effect.Tree,
) (effect.Tree, error) {
	if prefix == "" {
		return t, nil
	}
	c := Change{Path: strings.TrimSuffix(prefix, "/")}
	if t != EmptyTree {
		c.New = Entry{Directory, string(t)}
	}
	return o.Edit(ctx, base, []Change{c})
}

// Sides returns two trees that hold only the old and the new sides of changes.
func (o Objects) Sides(ctx context.Context, changes []Change) (from, to effect.Tree, err error) {
	from, err = o.Edit(ctx, EmptyTree, Reversed(changes))
	if err != nil {
		return "", "", err
	}
	to, err = o.Edit(ctx, EmptyTree, changes)
	return from, to, err
}

// TempDirName is the parent of those that TempDir makes. Pruning removes what a crash leaves there.
const TempDirName = "scratch"

// TempDir makes a temporary directory inside the repository. The caller removes it.
func (o Objects) TempDir() (string, error) {
	parent := filepath.Join(o.Dir, TempDirName)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// Diff writes the output of git diff-tree, with renames detected and any further options.
func (o Objects) Diff(ctx context.Context, w io.Writer, from, to effect.Tree, options ...string) error {
	if from == to {
		return nil
	}
	args := slices.Concat([]string{"diff-tree", "-r", "--find-renames"}, options,
		[]string{"--end-of-options", string(from), string(to)})
	return o.explainMissing(ctx, o.Pipe(ctx, nil, w, args...), from, to)
}
