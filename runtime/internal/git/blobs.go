package git

import (
	"context"
	"crypto/sha1" //nolint:gosec // git's object ids
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"dzplan/runtime/internal/effect"
)

// A Writer stores blobs and then one tree, through git fast-import.
type Writer struct {
	*process
	blobs      *int // how many it has been given
	writeLoose func(io.Reader) (id string, err error)
}

// Writer returns a writer, which the caller closes.
func (o Objects) Writer(ctx context.Context) Writer {
	writeLoose := func(r io.Reader) (string, error) {
		var id strings.Builder
		err := o.Pipe(ctx, r, &id, "hash-object", "-w", "--no-filters", "--stdin")
		return strings.TrimSpace(id.String()), err
	}
	return Writer{o.process(ctx, "fast-import", "--quiet", "--depth=0"), new(int), writeLoose}
}

// Fast-import turns a pack of few objects into loose ones, and so compresses each twice.
// For a large blob it is quicker to start another git, which compresses it once.
const (
	unpackLimit  = 100      // git's default for fastimport.unpackLimit
	minLooseSize = 1 << 19  // bytes
	maxLooseSize = 32 << 20 // hash-object keeps its input in memory
)

func blobHash(size int64) hash.Hash {
	h := sha1.New() //nolint:gosec // git's object ids
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// WriteBlob stores size bytes and returns their id. If r ends early, as a file that
// is being rewritten may, whole is false and the blob is of no use.
func (w Writer) WriteBlob(r io.Reader, size int64) (id string, whole bool, err error) {
	*w.blobs++
	if *w.blobs <= unpackLimit && minLooseSize <= size && size <= maxLooseSize {
		content := &io.LimitedReader{R: r, N: size}
		id, err = w.writeLoose(content)
		return id, content.N == 0, err
	}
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

// WriteTree stores base with the new side of each change, and returns that tree.
func (w Writer) WriteTree(base effect.Tree, changes []Change) (effect.Tree, error) {
	if err := w.start(); err != nil {
		return "", err
	}
	// Only a commit can hold a tree. Resetting its branch leaves no ref behind.
	fmt.Fprint(w.in, "commit refs/scratch\ncommitter dzplan <> 0 +0000\ndata 0\n")
	if base != EmptyTree {
		fmt.Fprintf(w.in, "M 040000 %s \"\"\n", base)
	}
	for _, c := range DeletionsFirst(changes) {
		if c.New.Exists() {
			fmt.Fprintf(w.in, "M %06o %s %s\n", c.New.Mode, c.New.ID, Quote(c.Path))
		} else {
			fmt.Fprintf(w.in, "D %s\n", Quote(c.Path))
		}
	}
	fmt.Fprint(w.in, "ls \"\"\n\nreset refs/scratch\n\n")
	answer, err := w.readLine()
	if err != nil {
		return "", err
	}
	if err := w.Wait(); err != nil {
		return "", err
	}
	if f := strings.Fields(answer); len(f) == 3 { // "040000 tree id"
		return effect.Tree(f[2]), nil
	}
	return EmptyTree, nil
}

// A Reader reads blobs, through git cat-file.
type Reader struct{ *process }

// Reader returns a reader, which the caller closes.
func (o Objects) Reader(ctx context.Context) Reader {
	return Reader{o.process(ctx, "cat-file", "--batch")}
}

// Open calls use with the content of a blob. It need not read all of it.
func (r Reader) Open(id string, use func(io.Reader) error) error {
	if err := r.start(); err != nil {
		return err
	}
	fmt.Fprintln(r.in, id)
	header, err := r.readLine()
	if err != nil {
		return err
	}
	var size int64
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return fmt.Errorf("the file %s is missing from .dzplan/trees", id)
	}
	content := &io.LimitedReader{R: r.out, N: size}
	used := use(content)
	if _, err := io.CopyN(io.Discard, r.out, content.N+1); err != nil {
		return r.explain(err)
	}
	return used
}

// Bytes returns the content of a blob.
func (r Reader) Bytes(id string) (content []byte, err error) {
	err = r.Open(id, func(blob io.Reader) (err error) {
		content, err = io.ReadAll(blob)
		return err
	})
	return content, err
}

// Copy writes the content of a blob to w.
func (r Reader) Copy(w io.Writer, id string) error {
	return r.Open(id, func(blob io.Reader) error {
		_, err := io.Copy(w, blob)
		return err
	})
}

// HashBlob returns the id that a blob would have, without storing it.
func HashBlob(r io.Reader, size int64) (string, error) {
	h := blobHash(size)
	_, err := io.Copy(h, r)
	return hex.EncodeToString(h.Sum(nil)), err
}
