package receipt

// A run names a file by its bytes on disk, and by its path in the project. A receipt names it as
// git stores it, since that is all that a verifier has. The two differ for line ends, filters
// such as LFS, an executable bit that git is told not to trust, and SHA-256 repositories.

import (
	"context"
	"io"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/snapshot"
)

type converter struct {
	repo  *git.Repository
	blobs git.Reader // of the snapshots

	inCommit, inBase map[string]git.Entry // by path from the top
	trustsModes      bool
	hashesAll        bool            // git may give any file another id
	filtered         map[string]bool // the paths whose attributes may do so
	ids              map[blobAt]string
}

type blobAt struct{ path, id string }

// newConverter returns a converter, which the caller closes.
func newConverter(ctx context.Context, store *snapshot.Store, commit string, a effect.Attestation) (c *converter, err error) {
	r := store.Project()
	c = &converter{repo: r, blobs: store.Objects().Reader(ctx), trustsModes: r.TrustsModes(ctx), ids: map[blobAt]string{}}
	paths := map[string]bool{}
	for _, f := range a.Files {
		paths[r.Prefix+string(f.Path)] = true
	}
	c.inCommit, err = entriesOf(ctx, r, commit, paths)
	if err != nil {
		return nil, err
	}
	if a.Base != "" {
		c.inBase, err = entriesOf(ctx, r, a.Base, paths)
	}
	if err != nil {
		return nil, err
	}
	autoCRLF, _, err := r.Query(ctx, "config", "--type=bool-or-str", "core.autocrlf")
	if err != nil {
		return nil, err
	}
	c.hashesAll = autoCRLF != "" && autoCRLF != "false" || len(commit) != len(git.EmptyTree)
	c.filtered, err = filteredPaths(ctx, r, paths)
	return c, err
}

func (c *converter) close() { c.blobs.Close() }

// entriesOf returns what a commit holds at some paths, which is nothing if the commit is gone.
func entriesOf(ctx context.Context, r *git.Repository, commit string, paths map[string]bool) (map[string]git.Entry, error) {
	tree, err := r.Resolve(ctx, commit+"^{tree}")
	if tree == "" {
		return nil, err
	}
	listing, err := r.Run(ctx, "ls-tree", "-r", "-z", tree)
	entries := map[string]git.Entry{}
	for _, record := range git.Records(listing) {
		if header, name, _ := strings.Cut(record, "\t"); paths[name] {
			f := strings.Fields(header) // "mode type id"
			entries[name] = git.ParseEntry(f[0], f[2])
		}
	}
	return entries, err
}

func filteredPaths(ctx context.Context, r *git.Repository, paths map[string]bool) (map[string]bool, error) {
	var names strings.Builder
	for path := range paths {
		names.WriteString(path + "\x00")
	}
	out, err := r.RunWithInput(ctx, names.String(), "check-attr", "-z", "--stdin",
		"text", "crlf", "eol", "filter", "ident", "working-tree-encoding")
	if err != nil {
		return nil, err
	}
	filtered := map[string]bool{}
	for f := range slices.Chunk(git.Records(out), 3) { // path, attribute, value
		filtered[f[0]] = filtered[f[0]] || f[2] != "unspecified" && f[2] != "unset"
	}
	return filtered, nil
}

// convert returns a file with the path and the contents that it has in the repository.
func (c *converter) convert(ctx context.Context, f effect.AttestedFile) (_ effect.AttestedFile, err error) {
	f.Path = effect.FileName(c.repo.Prefix) + f.Path
	f.Reviews = slices.Clone(f.Reviews)
	contents := []*effect.Content{&f.Before, &f.Content}
	for i := range f.Reviews {
		contents = append(contents, &f.Reviews[i].From, &f.Reviews[i].To)
	}
	for _, content := range contents {
		*content, err = c.stored(ctx, string(f.Path), *content)
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

func (c *converter) stored(ctx context.Context, path string, onDisk effect.Content) (_ effect.Content, err error) {
	e := snapshot.EntryOf(onDisk)
	if !e.Exists() {
		return "", nil
	}
	// Git leaves a file's line ends alone if it was committed with them.
	storedAsItIs := e.ID == c.inCommit[path].ID || e.ID == c.inBase[path].ID
	if !storedAsItIs && (c.hashesAll || c.filtered[path]) {
		e.ID, err = c.hash(ctx, path, e)
	}
	for _, known := range []git.Entry{c.inBase[path], c.inCommit[path]} {
		if !c.trustsModes && known.ID == e.ID && known.Mode.IsFile() && e.Mode.IsFile() {
			e.Mode = known.Mode
		}
	}
	return snapshot.ContentOf(e), err
}

// hash returns the id that git would give a blob of the snapshots at a path.
func (c *converter) hash(ctx context.Context, path string, e git.Entry) (string, error) {
	key := blobAt{path, e.ID}
	if id, ok := c.ids[key]; ok {
		return id, nil
	}
	filters := "--path=" + path
	if e.Mode == git.Symlink {
		filters = "--no-filters"
	}
	var id strings.Builder
	err := c.blobs.Open(e.ID, func(content io.Reader) error {
		return c.repo.Pipe(ctx, content, &id, "hash-object", "--stdin", filters)
	})
	c.ids[key] = strings.TrimSpace(id.String())
	return c.ids[key], err
}
