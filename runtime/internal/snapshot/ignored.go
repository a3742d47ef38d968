package snapshot

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// IgnoredWrites returns the files, modified since a time, that git ignores and that
// globs name explicitly, as "build/report.md" or "dist/**" may. No snapshot has them.
// A glob whose fixed prefix is not ignored, such as "src/**", names none: the
// ignored files that it matches are most likely build output.
func (s *Store) IgnoredWrites(
	ctx context.Context, globs []string, since time.Time,
) (written []effect.FileName, err error) {
	defer git.ClassifyDiskFull(&err)
	if !s.InGit() {
		return nil, nil
	}
	for _, pattern := range globs {
		named := strings.TrimPrefix(pattern, "./")
		if strings.ContainsAny(named, `*?[{\`) {
			named, _ = doublestar.SplitPattern(named)
		}
		if named == "." || strings.HasPrefix(pattern, "!") || !fsutil.Exists(filepath.Join(s.Root, named)) {
			continue
		}
		_, ignored, err := git.AsUser(s.Root, s.Environ).Query(ctx, "check-ignore", "--quiet", "--", "./"+named)
		if err != nil || !ignored {
			continue // git will not say, as for a path in a submodule
		}
		names, err := workdir.Walk(ctx, s.Root, glob.WithDirectories([]string{pattern}), false)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			info, err := os.Lstat(filepath.Join(s.Root, name))
			if err == nil && !info.ModTime().Before(since) && glob.Match(globs, name) {
				written = append(written, effect.FileName(name))
			}
		}
	}
	return written, nil
}
