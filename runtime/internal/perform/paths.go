package perform

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dzplan/internal/glob"
	"dzplan/runtime/run"
)

// maxLinks is how many links a path may pass through, as on Linux.
const maxLinks = 40

// confineDir refuses a command's `dir` that leads out of the workspace.
func confineDir(workspace, dir string) error {
	if dir == "" {
		return nil
	}
	if err := glob.CheckPath(dir); err != nil {
		return run.Failf(run.PathEscape, "dir %v", err)
	}
	return confine(workspace, path.Clean(dir))
}

// confineGlobs refuses globs that leave the workspace, by their spelling or by a
// link that one of them names. It does not search below a **, where a link to
// elsewhere is usually a toolchain's and no part of the work.
func confineGlobs(workspace string, globs []string) error {
	for _, pattern := range globs {
		if err := glob.Check(pattern); errors.Is(err, glob.ErrEscapes) {
			return run.Failf(run.PathEscape, "%v", err)
		} else if err != nil {
			return run.Failf(run.BadValue, "%v", err)
		}
	}
	for _, pattern := range globs {
		for _, name := range linksNamed(workspace, pattern) {
			below := []string{globEscaper.Replace(name) + "/*/**"}
			if err := confine(workspace, name); err != nil && (glob.Match(globs, name) || glob.Overlap(globs, below)) {
				return err
			}
		}
	}
	return nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "}", `\}`, "!", `\!`)

// linksNamed returns the links that a glob names on its way down, up to its first **.
func linksNamed(workspace, pattern string) (links []string) {
	if strings.HasPrefix(pattern, "!") {
		return nil
	}
	segments := strings.Split(path.Clean(pattern), "/")
	for i := 0; i < len(segments) && segments[i] != "**"; i++ {
		prefix := path.Join(segments[:i+1]...)
		for _, name := range expand(workspace, prefix) {
			info, err := os.Lstat(filepath.Join(workspace, name))
			if err != nil || info.Mode()&os.ModeSymlink == 0 {
				continue
			}
			// A link to a file leads nowhere further down.
			target, err := os.Stat(filepath.Join(workspace, name))
			if err != nil || target.IsDir() || i == len(segments)-1 {
				links = append(links, name)
			}
		}
	}
	return links
}

// expand lists what a glob may match, without searching through links. A glob
// that is cut off inside braces matches nothing.
func expand(workspace, pattern string) []string {
	if strings.HasSuffix(pattern, "/") || path.Base(pattern) == "." {
		pattern += "/**"
	}
	names, _ := doublestar.Glob(danglingFS{os.DirFS(workspace)}, path.Clean(pattern), doublestar.WithNoFollow())
	return names
}

// In a danglingFS, a link exists even if its target does not.
type danglingFS struct{ fs.FS }

func (d danglingFS) Stat(name string) (fs.FileInfo, error) {
	if info, err := fs.Stat(d.FS, name); err == nil {
		return info, nil
	}
	return fs.Lstat(d.FS, name)
}

func (d danglingFS) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(d.FS, name) }

// confine refuses a path, which need not exist, that links lead out of the workspace.
func confine(workspace, name string) error {
	top, target := resolve(workspace, maxLinks), resolve(filepath.Join(workspace, name), maxLinks)
	if rel, err := filepath.Rel(top, target); err != nil || !filepath.IsLocal(rel) {
		return run.Failf(run.PathEscape, "%q leads through a symbolic link to %q, outside the workspace; "+
			"remove the link, or leave the path out", name, target)
	}
	return nil
}

// resolve follows the links in an absolute path, even one whose target is not
// there yet, since a write would create it.
func resolve(name string, links int) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if filepath.Dir(name) == name {
		return name
	}
	parent := resolve(filepath.Dir(name), links)
	name = filepath.Join(parent, filepath.Base(name))
	target, err := os.Readlink(name)
	if err != nil || links == 0 {
		return name
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return resolve(target, links-1)
}
