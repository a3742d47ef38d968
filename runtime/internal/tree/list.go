package tree

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"dzplan/internal/glob"
)

// A lister asks git which files of a checkout belong in a snapshot.
type lister struct {
	environ []string
	objects objects
	own     *ownOutput
}

// listFiles returns the names under dir that git tracks or would add. Some may
// be gone from the disk, or come twice. Submodules and nested repositories count
// as plain directories, so that work inside them is seen, forked and delivered.
func (l lister) listFiles(ctx context.Context, g git) ([]string, error) {
	out, err := g.run(ctx, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", "--exclude="+private)
	if err != nil {
		return nil, err
	}
	lines := records(out)
	names := lines[:0]
	var nested []string
	for _, line := range lines {
		name := line[2:] // "? name", or "H mode id stage\tname"
		if line[0] != '?' {
			_, name, _ = strings.Cut(line, "\t")
		}
		if strings.HasSuffix(name, "/") || line[0] != '?' && strings.HasPrefix(line[2:], "160000") {
			nested = append(nested, strings.TrimSuffix(name, "/"))
		} else if !isPrivate(name) && (line[0] != '?' || !l.own.has(g.dir, name)) {
			names = append(names, name)
		}
	}
	for _, name := range nested {
		inner, err := l.listNested(ctx, filepath.Join(g.dir, name))
		if err != nil {
			return nil, err
		}
		names = append(names, name) // in case a file has taken its place
		for _, file := range inner {
			names = append(names, name+"/"+file)
		}
	}
	return names, nil
}

func (l lister) listNested(ctx context.Context, dir string) ([]string, error) {
	if st, err := lstat(dir); err != nil || st.Mode != directory {
		return nil, nil //nolint:nilerr // a submodule that is not there has no files
	}
	g := userGit(dir, l.environ)
	if exists(filepath.Join(dir, ".git")) {
		names, err := l.listFiles(ctx, g.with("GIT_DIR=.git", "GIT_WORK_TREE=."))
		if err == nil || !strings.Contains(err.Error(), "not a git repository") {
			return names, err
		}
	}
	// It is a workspace's copy of a submodule, or one that has lost its repository.
	// Ours has no index, so to it every file is new.
	return l.listFiles(ctx, g.with("GIT_DIR="+l.objects.dir, "GIT_WORK_TREE=."))
}

// isPrivate reports whether a path is git's or our own.
func isPrivate(name string) bool {
	if !strings.HasPrefix(name, ".") && !strings.Contains(name, "/.") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == private || part == halfWritten || strings.EqualFold(part, ".git") {
			return true
		}
	}
	return false
}

// walk returns the files and links under root that globs select, entering only
// the directories that may hold one. With wholeDirectories, a glob that selects a directory
// selects all that is in it.
func walk(ctx context.Context, root string, globs []string, wholeDirectories bool) ([]string, error) {
	if wholeDirectories {
		var widened []string
		for _, g := range globs {
			widened = append(widened, g, strings.TrimSuffix(g, "/")+"/**")
		}
		globs = widened
	}
	var names []string
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if path == root {
			return err
		}
		name := filepath.ToSlash(strings.TrimPrefix(path[len(root):], string(filepath.Separator)))
		switch {
		case err != nil: // a directory that is gone or closed to us, which git too passes over
		case !d.IsDir():
			if !isPrivate(name) && glob.Match(globs, name) {
				names = append(names, name)
			}
		case isPrivate(name) || !glob.Overlap(globs, []string{below(name)}):
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return names, err
}

// below returns a glob that matches at least all that is in a directory.
func below(dir string) string {
	parts := strings.Split(dir, "/")
	for i, part := range parts {
		if strings.ContainsFunc(part, func(r rune) bool { return r > '}' || strings.ContainsRune(`*?[]{}\!:`, r) }) {
			parts[i] = "*"
		}
	}
	return strings.Join(parts, "/") + "/*/**"
}
