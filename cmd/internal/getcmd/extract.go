package getcmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"dzplan/internal/modules"
)

// A treeFile is a file of a commit.
type treeFile struct {
	name, blob string
	size       int
}

// extract writes the files of a commit into dir, and says which it left out and why.
// It copies blobs instead of checking them out, so that no filter or line-end setting
// runs and the digest is the same on every machine.
func (r *remote) extract(ctx context.Context, commit, dir string) (omitted []string, err error) {
	if err := r.fetch(ctx, commit); err != nil {
		return nil, err
	}
	files, omitted, err := r.list(ctx, commit)
	if err != nil {
		return nil, err
	}
	var request strings.Builder
	total := 0
	for _, f := range files {
		request.WriteString(f.blob + "\n")
		total += f.size
	}
	if total > modules.MaxBytes {
		return nil, fmt.Errorf("its files are larger than the limit of %d MiB; keep shared plans in a repository of their own",
			modules.MaxBytes>>20)
	}
	out, err := r.git(ctx, request.String(), "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, f := range files {
		_, out, _ = bytes.Cut(out, []byte("\n")) // the header
		if len(out) <= f.size {
			return nil, fmt.Errorf("git cat-file did not print all of %q", f.name)
		}
		if err := create(root, filepath.FromSlash(f.name), out[:f.size]); err != nil {
			return nil, err
		}
		out = out[f.size+1:]
	}
	return omitted, nil
}

// list returns the files of a commit. A link to another of its files becomes a copy of that file.
func (r *remote) list(ctx context.Context, commit string) (files []treeFile, omitted []string, err error) {
	out, err := r.git(ctx, "", "ls-tree", "-r", "-z", "--long", commit)
	if err != nil {
		return nil, nil, err
	}
	if bytes.Count(out, []byte{0}) > modules.MaxFiles {
		return nil, nil, fmt.Errorf("it has more than the limit of %d files; keep shared plans in a repository of their own",
			modules.MaxFiles)
	}
	const linkMode = "120000"
	for entry := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
		header, name, _ := strings.Cut(entry, "\t")
		mode, object, _ := strings.Cut(header, " ")
		if !modules.ValidPath(name) {
			omitted = append(omitted, fmt.Sprintf("left out %q, whose name is not portable", name))
			continue
		}
		reason := "a submodule"
		if mode == linkMode {
			reason = "a link that leads to no file of the repository"
			target, err := r.git(ctx, commit+":"+name+"\n", "cat-file", "--follow-symlinks",
				"--batch-check=%(objecttype) %(objectname) %(objectsize)")
			if err != nil {
				return nil, nil, err
			}
			object = string(target)
		}
		fields := strings.Fields(object)
		if len(fields) != 3 || fields[0] != "blob" {
			omitted = append(omitted, fmt.Sprintf("left out %q, %s", name, reason))
			continue
		}
		size, err := strconv.Atoi(fields[2])
		if err != nil {
			return nil, nil, fmt.Errorf("git does not have the content of %q", name)
		}
		files = append(files, treeFile{name: name, blob: fields[1], size: size})
	}
	return files, omitted, nil
}

// create writes a read-only file. It fails where the file system takes two names for one.
func create(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
