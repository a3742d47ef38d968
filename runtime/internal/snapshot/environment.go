package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/proc"
)

// searchPaths are the variables that tell a toolchain where code is.
var searchPaths = strings.Fields(`PATH VIRTUAL_ENV CONDA_PREFIX UV_PROJECT_ENVIRONMENT PYTHONPATH NODE_PATH GOWORK
	CLASSPATH RUBYLIB BUNDLE_GEMFILE PERL5LIB CPATH LIBRARY_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH`)

// copyOf returns the repository in which a workspace's stages run, and the user's
// checkout. Both are nil if the stages run in that checkout.
func (s *Store) copyOf(workspace ir.Address) (repo, origin *git.Repository, err error) {
	switch {
	case workspace != "":
		repo, err = s.Repository(workspace)
		return repo, s.project, err
	case s.Origin != nil:
		return s.project, s.Origin, nil
	}
	return nil, nil, nil
}

// RedirectEnv returns a command's environment with each search path that leads into the
// user's checkout leading into the workspace, if that has the same path.
func (s *Store) RedirectEnv(workspace ir.Address, env []string) ([]string, error) {
	repo, origin, err := s.copyOf(workspace)
	if repo == nil {
		return env, err
	}
	r := relocation{from: []string{origin.Dir}, to: repo.Dir}
	env = slices.Clone(env)
	for i, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !slices.Contains(searchPaths, name) {
			continue
		}
		dirs := filepath.SplitList(value)
		for j, dir := range dirs {
			if rest, ok := r.inside(dir); ok && fsutil.Exists(r.to+rest) {
				dirs[j] = r.to + rest
			}
		}
		env[i] = name + "=" + strings.Join(dirs, string(filepath.ListSeparator))
	}
	return env, nil
}

// Unredirected returns the files through which a process with this environment may read
// the user's checkout in place of a workspace: carried files that could not be rewritten,
// and editable installs in a Python environment that is not the workspace's own.
func (s *Store) Unredirected(workspace ir.Address, env []string) ([]string, error) {
	repo, origin, err := s.copyOf(workspace)
	if repo == nil {
		return nil, err
	}
	record, err := readRedirects(repo)
	var names []string
	for _, name := range record.Unredirected {
		names = append(names, string(name))
	}
	r := relocation{from: []string{origin.Dir}, to: repo.Dir}
	for _, prefix := range pythonPrefixes(env) {
		if !hasPathPrefix(prefix, repo.Dir) {
			names = append(names, editableInstalls(prefix, r)...)
		}
	}
	return names, err
}

// pythonPrefixes returns the Python installations that an environment selects.
func pythonPrefixes(env []string) []string {
	prefixes := []string{proc.Getenv(env, "VIRTUAL_ENV"), proc.Getenv(env, "CONDA_PREFIX")}
	for _, dir := range filepath.SplitList(proc.Getenv(env, "PATH")) {
		if fsutil.Exists(filepath.Join(dir, "python3")) || fsutil.Exists(filepath.Join(dir, "python")) {
			prefixes = append(prefixes, filepath.Dir(filepath.Clean(dir)))
			break
		}
	}
	prefixes = slices.DeleteFunc(prefixes, func(prefix string) bool { return !filepath.IsAbs(prefix) })
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

// editableInstalls returns the files of a Python installation that lead into the checkout.
func editableInstalls(prefix string, r relocation) (files []string) {
	versions, _ := os.ReadDir(filepath.Join(prefix, "lib")) // what cannot be read leads nowhere
	for _, version := range versions {
		if !strings.HasPrefix(version.Name(), "py") {
			continue
		}
		dir := filepath.Join(prefix, "lib", version.Name(), "site-packages")
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if !isEditableInstall(e.Name()) {
				continue
			}
			file := filepath.Join(dir, e.Name())
			content, _ := os.ReadFile(file)
			if len(r.mentions(file, content)) > 0 {
				files = append(files, file)
			}
		}
	}
	return files
}
