package deliver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
)

// writesToUndo returns what stages wrote directly and no revert has undone, latest first.
func (dl *Deliverer) writesToUndo(ctx context.Context, all []*delivery, opts RevertOptions, result *Reverted) ([]*undoing, error) {
	reverted, err := dl.revertedWrites(ctx, all, opts.Steps)
	if err != nil {
		return nil, err
	}
	var undoings []*undoing
	var left []effect.FileName
	for i, step := range slices.Backward(opts.Steps) {
		u := &undoing{id: writeID(step), stage: step.Stage, place: i}
		left = append(left, step.Unknown...)
		if reverted[u.id] {
			result.Already = append(result.Already, step.Stage)
			continue
		}
		back := git.Reversed(snapshot.Changes(step.Files))
		older, err := dl.olderFiles(ctx, back, step.Before, opts)
		if err != nil {
			return nil, err
		}
		for _, c := range back {
			if older[c.Path] {
				left = append(left, effect.FileName(c.Path))
			} else {
				u.inFiles = append(u.inFiles, c)
			}
		}
		if len(u.inFiles) > 0 {
			undoings = append(undoings, u)
		}
	}
	if opts.All {
		undone := map[string]bool{}
		for _, u := range undoings {
			for _, c := range u.inFiles {
				undone[c.Path] = c.New.Exists()
			}
		}
		left = slices.DeleteFunc(left, func(name effect.FileName) bool { return undone[string(name)] })
		result.Left = slices.Compact(slices.Sorted(slices.Values(left)))
	}
	return undoings, nil
}

// revertedWrites returns the ids of what reverts have undone. It returns none if the
// last write is back in the files, as on another branch on which it was committed.
func (dl *Deliverer) revertedWrites(ctx context.Context, all []*delivery, steps []provenance.Step) (map[string]bool, error) {
	reverted := map[string]bool{}
	for _, d := range all {
		for _, id := range d.Reverts {
			reverted[id] = !d.Restored
		}
	}
	writes := slices.DeleteFunc(slices.Clone(steps), func(step provenance.Step) bool { return len(step.Files) == 0 })
	if len(writes) == 0 || !reverted[writeID(writes[len(writes)-1])] {
		return reverted, nil
	}
	cameBack, err := dl.filesHave(ctx, snapshot.Changes(writes[len(writes)-1].Files))
	if cameBack {
		return nil, nil
	}
	return reverted, err
}

func writeID(step provenance.Step) string { return fmt.Sprint("write ", step.Seq) }

// olderFiles returns those of the files that changes would delete which a stage may only
// have brought into view: git ignored them in the tree before, or they are older than the run.
// No snapshot has what they held, so deleting them could lose a person's file.
func (dl *Deliverer) olderFiles(ctx context.Context, changes []git.Change, before effect.Tree, opts RevertOptions) (map[string]bool, error) {
	older := map[string]bool{}
	var names []string
	for _, c := range changes {
		if c.New.Exists() {
			continue
		}
		if st, err := workdir.Lstat(filepath.Join(dl.store.Root, c.Path)); err == nil {
			older[c.Path] = st.StableAt(opts.Began)
			names = append(names, c.Path)
		}
	}
	if len(names) == 0 || dl.project == nil {
		return older, nil
	}
	ignored, err := dl.ignoredIn(ctx, before, names)
	for _, name := range ignored {
		older[name] = true
	}
	return older, err
}

// ignoredIn returns those of names that git would ignore with the .gitignore files of a tree.
func (dl *Deliverer) ignoredIn(ctx context.Context, tree effect.Tree, names []string) ([]string, error) {
	candidates := map[string]bool{}
	for _, name := range names {
		for dir := name; dir != "."; {
			dir = path.Dir(dir)
			candidates[path.Join(dir, ".gitignore")] = true
		}
	}
	files, err := dl.objects.Changes(ctx, git.EmptyTree, tree)
	if err != nil {
		return nil, err
	}
	scratch, err := dl.objects.TempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	root := filepath.Join(scratch, dl.project.Prefix)
	files = slices.DeleteFunc(files, func(c git.Change) bool { return !candidates[c.Path] })
	if err := errors.Join(os.MkdirAll(root, 0o700), workdir.Unpack(ctx, dl.objects, root, files)); err != nil {
		return nil, err
	}
	g := dl.project.In(root).With("GIT_DIR="+dl.project.GitDir, "GIT_WORK_TREE="+scratch)
	out, err := g.RunWithInput(ctx, "./"+strings.Join(names, "\x00./"), "check-ignore", "--no-index", "-z", "--stdin")
	if git.ExitCode(err) == 1 { // none is ignored
		return nil, nil
	}
	ignored := git.Records(out)
	for i, name := range ignored {
		ignored[i] = strings.TrimPrefix(name, "./")
	}
	return ignored, err
}

// savePatch writes changes as a patch file in the run's directory, and returns its path.
func (dl *Deliverer) savePatch(ctx context.Context, name string, changes []git.Change) (string, error) {
	from, to, err := dl.objects.Sides(ctx, changes)
	if err != nil {
		return "", err
	}
	file := filepath.Join(dl.store.RunDir, "patches", name+".patch")
	return file, atomicfile.Create(file, func(f *os.File) error {
		return dl.objects.Diff(ctx, f, from, to, "--patch", "--binary", "--full-index")
	})
}
