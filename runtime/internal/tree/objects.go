package tree

import (
	"context"
	"crypto/sha1" //nolint:gosec // git's object ids
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
)

// emptyTree is known to git without being stored.
const emptyTree effect.Tree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// A mode is a kind of file, by git's number for it.
type mode uint32

const (
	directory  mode = 0o040000
	regular    mode = 0o100644
	executable mode = 0o100755
	symlink    mode = 0o120000
	submodule  mode = 0o160000
)

func (m mode) isFile() bool { return m == regular || m == executable }

// An entry is what a tree holds at a path. The zero entry is no file.
type entry struct {
	Mode mode
	ID   string
}

func (e entry) exists() bool { return e.Mode != 0 }

func parseEntry(octal, id string) entry {
	m, _ := strconv.ParseUint(octal, 8, 32) // git wrote it
	if m == 0 {
		return entry{}
	}
	return entry{mode(m), id}
}

// A change is the difference at one path. A rename is two changes.
type change struct {
	path     string
	old, new entry
}

// objects is the private repository in which trees are kept.
type objects struct{ git }

func objectsOf(root string, environ []string) objects {
	return objectsIn(filepath.Join(root, private, "trees"), environ)
}

func objectsIn(dir string, environ []string) objects {
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		return !strings.HasPrefix(v, "PATH=") && !strings.HasPrefix(v, "GIT_EXEC_PATH=")
	})
	return objects{git{dir: dir, env: append(env, "GIT_DIR="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "LC_ALL=C")}}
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

// create makes the repository if it is not there. Many may do so at once.
func (o objects) create() error {
	head := filepath.Join(o.dir, "HEAD")
	if exists(head) {
		return nil
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(o.dir, "objects", "pack"), 0o700),
		os.MkdirAll(filepath.Join(o.dir, "refs"), 0o700),
		atomicfile.Write(filepath.Join(o.dir, "config"), []byte(objectsConfig)),
		atomicfile.Write(head, []byte("ref: refs/heads/unused\n")),
	)
}

// changes lists the paths that differ, in order.
func (o objects) changes(ctx context.Context, from, to effect.Tree) ([]change, error) {
	if from == to {
		return nil, nil
	}
	return diffTrees(ctx, o.git, string(from), string(to))
}

func diffTrees(ctx context.Context, g git, from, to string) ([]change, error) {
	out, err := g.run(ctx, "diff-tree", "-r", "-z", "--no-renames", "--end-of-options", from, to)
	if err != nil {
		return nil, err
	}
	var changes []change
	for pair := range slices.Chunk(records(out), 2) {
		f := strings.Fields(pair[0][1:]) // ":mode mode id id status"
		changes = append(changes, change{pair[1], parseEntry(f[0], f[2]), parseEntry(f[1], f[3])})
	}
	return changes, nil
}

// edit returns base with the new side of each change.
func (o objects) edit(ctx context.Context, base effect.Tree, changes []change) (effect.Tree, error) {
	if len(changes) == 0 {
		return base, nil
	}
	w := o.writer(ctx)
	defer w.close()
	return w.finish(base, changes)
}

// graft returns base with the directory at prefix replaced by a tree.
func (o objects) graft(ctx context.Context, base effect.Tree, prefix string, t effect.Tree) (effect.Tree, error) {
	if prefix == "" {
		return t, nil
	}
	c := change{path: strings.TrimSuffix(prefix, "/")}
	if t != emptyTree {
		c.new = entry{directory, string(t)}
	}
	return o.edit(ctx, base, []change{c})
}

// sides returns two trees that hold only the old and the new sides of changes.
func (o objects) sides(ctx context.Context, changes []change) (from, to effect.Tree, err error) {
	if from, err = o.edit(ctx, emptyTree, reversed(changes)); err != nil {
		return "", "", err
	}
	to, err = o.edit(ctx, emptyTree, changes)
	return from, to, err
}

func reversed(changes []change) []change {
	back := make([]change, len(changes))
	for i, c := range changes {
		back[i] = change{c.path, c.new, c.old}
	}
	return back
}

// A writer stores blobs and then one tree, through git fast-import.
type writer struct{ *process }

func (o objects) writer(ctx context.Context) writer {
	return writer{o.process(ctx, "fast-import", "--quiet", "--depth=0")}
}

func blobHash(size int64) hash.Hash {
	h := sha1.New() //nolint:gosec // git's object ids
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// blob stores size bytes and returns their id. If r ends early, as a file that
// is being rewritten may, whole is false and the blob is of no use.
func (w writer) blob(r io.Reader, size int64) (id string, whole bool, err error) {
	if err := w.start(); err != nil {
		return "", false, err
	}
	h := blobHash(size)
	fmt.Fprintf(w.in, "blob\ndata %d\n", size)
	n, err := io.CopyN(io.MultiWriter(w.in, h), r, size)
	if errors.Is(err, io.EOF) {
		_, err = io.CopyN(w.in, zeros{}, size-n)
	}
	return hex.EncodeToString(h.Sum(nil)), n == size, w.explain(err)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// finish stores base with the new side of each change, and returns that tree.
func (w writer) finish(base effect.Tree, changes []change) (effect.Tree, error) {
	if err := w.start(); err != nil {
		return "", err
	}
	// Only a commit can hold a tree. Resetting its branch leaves no ref behind.
	fmt.Fprint(w.in, "commit refs/scratch\ncommitter dzplan <> 0 +0000\ndata 0\n")
	if base != emptyTree {
		fmt.Fprintf(w.in, "M 040000 %s \"\"\n", base)
	}
	for _, c := range deletionsFirst(changes) {
		if c.new.exists() {
			fmt.Fprintf(w.in, "M %06o %s %s\n", c.new.Mode, c.new.ID, quote(c.path))
		} else {
			fmt.Fprintf(w.in, "D %s\n", quote(c.path))
		}
	}
	fmt.Fprint(w.in, "ls \"\"\n\nreset refs/scratch\n\n")
	answer, err := w.answer()
	if err != nil {
		return "", err
	}
	if err := w.wait(); err != nil {
		return "", err
	}
	if f := strings.Fields(answer); len(f) == 3 { // "040000 tree id"
		return effect.Tree(f[2]), nil
	}
	return emptyTree, nil
}

// A reader reads blobs, through git cat-file.
type reader struct{ *process }

func (o objects) reader(ctx context.Context) reader {
	return reader{o.process(ctx, "cat-file", "--batch")}
}

// open hands a blob to use, which need not read all of it.
func (r reader) open(id string, use func(io.Reader) error) error {
	if err := r.start(); err != nil {
		return err
	}
	fmt.Fprintln(r.in, id)
	header, err := r.answer()
	if err != nil {
		return err
	}
	var size int64
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return fmt.Errorf("%s/trees has lost the file %s", private, id)
	}
	content := &io.LimitedReader{R: r.out, N: size}
	used := use(content)
	if _, err := io.CopyN(io.Discard, r.out, content.N+1); err != nil {
		return r.explain(err)
	}
	return used
}

func (r reader) bytes(id string) (content []byte, err error) {
	err = r.open(id, func(blob io.Reader) (err error) {
		content, err = io.ReadAll(blob)
		return err
	})
	return content, err
}

func (r reader) copy(w io.Writer, id string) error {
	return r.open(id, func(blob io.Reader) error {
		_, err := io.Copy(w, blob)
		return err
	})
}
