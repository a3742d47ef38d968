package snapshot

// A snapshot has only the project's files that git does not ignore. A Watch covers the
// other places where an agent may leave work. It compares stamps and stores no content,
// so it can name a changed file but cannot show or undo the change.

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// A Watch notices changes that are in no snapshot of a workspace.
type Watch struct {
	store  *Store
	repo   *git.Repository // where the agent runs
	origin *git.Repository // the user's checkout, if that is elsewhere
	writer bool
	before places
}

// stamps has the files of one place, by their paths from the top of the repository.
type stamps map[string]workdir.Stamp

type places struct {
	ignored, siblings, checkout stamps
	worktrees                   map[string]bool
}

// Watch starts to watch a workspace. Ignored files are many, so they are watched only for a writer.
func (s *Store) Watch(ctx context.Context, workspace ir.Address, writer bool) (*Watch, error) {
	repo, origin, err := s.copyOf(workspace)
	if err != nil {
		return nil, err
	}
	w := &Watch{store: s, repo: cmp.Or(repo, s.project), origin: origin, writer: writer}
	w.before, err = w.look(ctx)
	return w, err
}

func (w *Watch) look(ctx context.Context) (p places, err error) {
	if w.repo == nil {
		return p, nil
	}
	if w.writer {
		p.ignored, p.worktrees, err = w.ignoredFiles(ctx)
		if err != nil {
			return p, err
		}
	}
	if w.repo.Prefix != "" {
		p.siblings, err = w.visibleFiles(ctx, w.repo)
		if err != nil {
			return p, err
		}
		maps.DeleteFunc(p.siblings, func(name string, _ workdir.Stamp) bool {
			return strings.HasPrefix(name, w.repo.Prefix)
		})
	}
	if w.origin != nil {
		p.checkout, err = w.visibleFiles(ctx, w.origin)
	}
	return p, err
}

func (w *Watch) visibleFiles(ctx context.Context, r *git.Repository) (stamps, error) {
	names, err := w.store.lister.listFiles(ctx, r.Runner)
	return stampsOf(r.Dir, names), err
}

// ignoredFiles returns the project's ignored files, and the worktrees nested in it.
func (w *Watch) ignoredFiles(ctx context.Context) (stamps, map[string]bool, error) {
	ignored, err := w.listOthers(ctx, "--ignored")
	if err != nil {
		return nil, nil, err
	}
	var untracked []string
	if w.origin != nil { // in the user's checkout a worktree stays, and may be anybody's
		untracked, err = w.listOthers(ctx)
	}
	nested := newNestedWorktrees(w.repo.Dir)
	worktrees := map[string]bool{}
	for _, name := range slices.Concat(ignored, untracked) {
		if dir := nested.containing(name); dir != "" && w.origin != nil {
			worktrees[dir] = true
		}
	}
	ignored = slices.DeleteFunc(ignored, func(name string) bool {
		return workdir.IsPrivate(name) || nested.containing(name) != ""
	})
	return stampsOf(w.repo.Dir, ignored), worktrees, err
}

// listOthers lists files of the project that are not in git's index.
func (w *Watch) listOthers(ctx context.Context, options ...string) ([]string, error) {
	args := slices.Concat([]string{"ls-files", "-z", "--full-name", "--others", "--exclude-standard"}, options,
		[]string{"--", ".", ":(exclude)" + workdir.PrivateDir})
	listing, err := w.repo.In(w.repo.Root()).Run(ctx, args...)
	return git.Records(listing), err
}

func stampsOf(top string, names []string) stamps {
	all := make(stamps, len(names))
	for i, stamp := range workdir.StampAll(top, names) {
		switch stamp.Mode {
		case 0:
		case git.Directory: // a nested repository, whose own stamp changes with any temporary file
			all[names[i]] = workdir.Stamp{Mode: git.Directory}
		default:
			stamp.Changed = 0 // a new hard link, as a package manager makes, is no edit
			all[names[i]] = stamp
		}
	}
	return all
}

// Changes returns a warning for each kind of change since the watch began. Its paths
// are relative to the project.
func (w *Watch) Changes(ctx context.Context) ([]run.Warning, error) {
	now, err := w.look(ctx)
	if err != nil {
		return nil, err
	}
	ignored, err := w.summarizeIgnored(ctx, written(w.before.ignored, now.ignored))
	var worktrees []string
	for _, dir := range slices.Sorted(maps.Keys(now.worktrees)) {
		if !w.before.worktrees[dir] {
			worktrees = append(worktrees, dir+"/")
		}
	}
	all := []run.Warning{
		{Kind: run.IgnoredFiles, Paths: ignored},
		{Kind: run.OutsideProject, Paths: changed(w.before.siblings, now.siblings)},
		{Kind: run.OutsideWorkspace, Paths: changed(w.before.checkout, now.checkout)},
		{Kind: run.NestedWorktree, Paths: worktrees},
	}
	for _, warning := range all {
		for i, name := range warning.Paths {
			warning.Paths[i] = fromProject(w.repo.Prefix, name)
		}
	}
	return slices.DeleteFunc(all, func(warning run.Warning) bool { return len(warning.Paths) == 0 }), err
}

// written returns the files that are new or modified, sorted.
func written(before, now stamps) (names []string) {
	for name, stamp := range now {
		if before[name] != stamp {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// changed is written with the deleted files too.
func changed(before, now stamps) []string {
	names := slices.Concat(written(before, now), written(now, before))
	slices.Sort(names)
	return slices.Compact(names)
}

func fromProject(prefix, name string) string {
	relative, _ := filepath.Rel("/"+prefix, "/"+name) // both are absolute
	if strings.HasSuffix(name, "/") {
		relative += "/"
	}
	return relative
}

// caches are directories that tools fill whenever an agent runs tests.
var caches = strings.Fields(`__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .cache .gradle node_modules`)

// summarizeIgnored names an ignored directory in place of its files if many of them
// changed. It lists caches last, so that a shortened list keeps what may be source.
func (w *Watch) summarizeIgnored(ctx context.Context, names []string) ([]string, error) {
	const mostFiles = 3
	names = slices.DeleteFunc(names, func(name string) bool { return w.store.lister.own.has(w.repo.Dir, name) })
	if len(names) == 0 {
		return nil, nil
	}
	roots, err := w.listOthers(ctx, "--ignored", "--directory")
	isRoot := workdir.NameSet(roots)
	groups := map[string][]string{}
	for _, name := range names {
		root := name
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if isRoot[dir+"/"] {
				root = dir + "/" // the innermost, as git also lists a parent that holds nothing else
				break
			}
		}
		groups[root] = append(groups[root], name)
	}
	var first, last []string
	for _, root := range slices.Sorted(maps.Keys(groups)) {
		group := groups[root]
		if len(group) > mostFiles {
			group = []string{root}
		}
		if slices.Contains(caches, path.Base(root)) {
			last = append(last, group...)
		} else {
			first = append(first, group...)
		}
	}
	return append(first, last...), err
}
