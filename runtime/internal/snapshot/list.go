package snapshot

import (
	"context"
	"path/filepath"
	"strings"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// A lister asks git which files of a checkout belong in a snapshot.
type lister struct {
	environ []string
	objects git.Objects
	own     *ownOutput
}

// listFiles returns the names under dir that git tracks or would add. Some may
// be gone from the disk, or come twice. Submodules and nested repositories count
// as plain directories, so that work inside them is seen, forked and delivered. Nested
// worktrees are left out.
func (l lister) listFiles(ctx context.Context, g git.Runner) ([]string, error) {
	out, err := g.Run(ctx, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard",
		"--exclude="+workdir.PrivateDir)
	if err != nil {
		return nil, err
	}
	lines := git.Records(out)
	names := lines[:0]
	var nested []string
	worktrees := newNestedWorktrees(g.Dir)
	for _, line := range lines {
		name := line[2:] // "? name", or "H mode id stage\tname"
		if line[0] != '?' {
			_, name, _ = strings.Cut(line, "\t")
		}
		untracked := line[0] == '?'
		switch {
		case strings.HasSuffix(name, "/") || !untracked && strings.HasPrefix(line[2:], "160000"):
			name = strings.TrimSuffix(name, "/")
			if worktrees.enclosing(name) == "" {
				nested = append(nested, name)
			}
		case workdir.IsPrivate(name):
		case untracked && (l.own.has(g.Dir, name) || worktrees.containing(name) != ""):
		default:
			names = append(names, name)
		}
	}
	for _, name := range nested {
		inner, err := l.listNested(ctx, filepath.Join(g.Dir, name))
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
	if st, err := workdir.Lstat(dir); err != nil || st.Mode != git.Directory {
		return nil, nil //nolint:nilerr // a submodule that is not there has no files
	}
	g := git.AsUser(dir, l.environ)
	if fsutil.Exists(filepath.Join(dir, ".git")) {
		names, err := l.listFiles(ctx, g.With("GIT_DIR=.git", "GIT_WORK_TREE=."))
		if err == nil || !strings.Contains(err.Error(), "not a git repository") {
			return names, err
		}
	}
	// It is a workspace's copy of a submodule, or one that has lost its repository.
	// Ours has no index, so to it every file is new.
	return l.listFiles(ctx, g.With("GIT_DIR="+l.objects.Dir, "GIT_WORK_TREE=."))
}
