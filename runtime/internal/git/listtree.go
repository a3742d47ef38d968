package git

import (
	"context"
	"slices"
	"strings"
)

// A File is an entry of a tree that is not a directory, with its path.
type File struct {
	Path string
	Entry
}

// ListTree returns the files of a tree or commit that are in g's directory or below it.
func (g Runner) ListTree(ctx context.Context, tree string) ([]File, error) {
	out, err := g.Run(ctx, "ls-tree", "-r", "-z", tree)
	return parseTreeListing(out), err
}

// ListPaths is ListTree for exactly these paths. It reads only the directories on the way to them.
func (g Runner) ListPaths(ctx context.Context, tree string, paths []string) (files []File, _ error) {
	const perCommand = 200
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	for batch := range slices.Chunk(paths, perCommand) {
		out, err := g.With("GIT_LITERAL_PATHSPECS=1").Run(ctx, append([]string{"ls-tree", "-z", tree, "--"}, batch...)...)
		if err != nil {
			return nil, err
		}
		for _, f := range parseTreeListing(out) {
			// Given "a" and "a/b", git lists all of a.
			if _, wanted := slices.BinarySearch(batch, f.Path); wanted && f.Mode != Directory {
				files = append(files, f)
			}
		}
	}
	return files, nil
}

func parseTreeListing(out string) []File {
	lines := Records(out)
	files := make([]File, len(lines))
	for i, line := range lines {
		header, name, _ := strings.Cut(line, "\t")
		mode, rest, _ := strings.Cut(header, " ") // "mode type id"
		_, id, _ := strings.Cut(rest, " ")
		files[i] = File{name, ParseEntry(mode, id)}
	}
	return files
}
