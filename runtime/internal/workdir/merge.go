package workdir

// Patches are merged file by file. Each file has a three-way merge of the patch's old
// side (the base), its new side, and what is on disk now. For example:
//
//	path  base  patch  disk  result
//	a     A     A1     A     A1: only the patch changed it
//	b     B     B1     B1    B1: the disk has the change already
//	c     C     C1     C2    git merge-file of the three texts, or a conflict
//	d     D     none   D2    a conflict: deleted on one side, edited on the other
//
// Each patch is merged into the result of the one before. Nothing is written to
// the directory: Merge returns the changes to make, here those to a and c.

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/markers"
	"dzplan/runtime/run"
)

// A Patch is a list of changes, with a name for error messages.
type Patch struct {
	Name    string
	Changes []git.Change
}

// ReadPatches lists the changes of each patch.
func ReadPatches(ctx context.Context, o git.Objects, patches []effect.Patch) ([]Patch, error) {
	var all []Patch
	for _, p := range patches {
		changes, err := o.Changes(ctx, p.Base, p.Tree)
		if err != nil {
			return nil, err
		}
		all = append(all, Patch{"the patch of " + string(p.Workspace), changes})
	}
	return all, nil
}

// TouchedPaths returns the paths of all the patches, in order and once each.
func TouchedPaths(patches []Patch) []string {
	var paths []string
	for _, p := range patches {
		for _, c := range p.Changes {
			paths = append(paths, c.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Merge returns the changes that would apply all the patches to dir. Target
// describes the directory's content in the message of a conflict.
func Merge(ctx context.Context, o git.Objects, dir, target string, patches []Patch) ([]git.Change, error) {
	return merge(ctx, o, dir, target, patches, nil)
}

// MergeWithMarkers is Merge where a conflict in a text file is written with conflict markers.
func MergeWithMarkers(ctx context.Context, o git.Objects, dir, target string, patches []Patch) ([]git.Change, effect.Overlap, error) {
	var overlap effect.Overlap
	changes, err := merge(ctx, o, dir, target, patches, &overlap)
	overlap.Merged = slices.Compact(slices.Sorted(slices.Values(overlap.Merged)))
	overlap.Conflicts = slices.Compact(slices.Sorted(slices.Values(overlap.Conflicts)))
	return changes, overlap, err
}

// merge writes markers if overlap is not nil, and then fills that in.
func merge(ctx context.Context, o git.Objects, dir, target string, patches []Patch, overlap *effect.Overlap) ([]git.Change, error) {
	paths := TouchedPaths(patches)
	disk, err := StoreFiles(ctx, o, dir, paths)
	if err != nil {
		return nil, err
	}
	blobs := o.Reader(ctx)
	defer blobs.Close()
	merged := maps.Clone(disk)
	changedBy := map[string]string{} // the last patch to change each path
	for _, p := range patches {
		var conflicts []string
		for _, c := range p.Changes {
			now := merged[c.Path]
			e, ok, err := mergeFile(ctx, o, blobs, c, now)
			if overlap != nil && now != c.Old && now != c.New {
				overlap.Merged = append(overlap.Merged, effect.FileName(c.Path))
			}
			if overlap != nil && !ok && err == nil {
				overlap.Conflicts = append(overlap.Conflicts, effect.FileName(c.Path))
				e, ok, err = markConflict(ctx, o, blobs, c, now)
			}
			if err != nil {
				return nil, err
			}
			if ok {
				merged[c.Path] = e
				changedBy[c.Path] = p.Name
				continue
			}
			if err := CheckParents(dir, p.Name, c.Path, merged); err != nil {
				return nil, err
			}
			conflicts = append(conflicts, describeConflict(c, merged[c.Path], changedBy[c.Path]))
		}
		for _, c := range p.Changes {
			if len(conflicts) == 0 && merged[c.Path].Exists() && !disk[c.Path].Exists() {
				if err := checkUnobstructed(dir, p.Name, c.Path, merged); err != nil {
					return nil, err
				}
			}
		}
		if len(conflicts) > 0 {
			return nil, run.Failf(run.PatchConflict, "%s conflicts with %s in %s; nothing was changed", p.Name, target,
				JoinLimited(conflicts))
		}
	}
	var changes []git.Change
	for _, name := range paths {
		if disk[name] != merged[name] {
			changes = append(changes, git.Change{Path: name, Old: disk[name], New: merged[name]})
		}
	}
	return changes, nil
}

func describeConflict(c git.Change, now git.Entry, earlier string) string {
	switch {
	case earlier != "":
		return fmt.Sprintf("%q (also changed by %s)", c.Path, earlier)
	case !c.Old.Exists():
		return fmt.Sprintf("%q (another file, perhaps an ignored one, is in the way)", c.Path)
	case !now.Exists():
		return fmt.Sprintf("%q (not there)", c.Path)
	}
	return fmt.Sprintf("%q", c.Path)
}

// CheckParents fails if a parent of a path would be a link or a file after the
// merge. Merged holds the entries that override the disk, and may be nil.
func CheckParents(dir, patchName, name string, merged map[string]git.Entry) error {
	parts := strings.Split(name, "/")
	for i := 1; i < len(parts); i++ {
		parent := strings.Join(parts[:i], "/")
		st, err := Lstat(filepath.Join(dir, parent))
		m := st.Mode
		if e, ok := merged[parent]; ok && (e.Exists() || m != git.Directory) {
			m = e.Mode
			if m == 0 {
				dir = os.DevNull // it will be deleted, so nothing below it counts
				continue
			}
		} else if err != nil || m == git.Directory {
			continue
		}
		if m == git.Symlink {
			return run.Failf(run.PathEscape, "%s would write %q through the symbolic link %q; nothing was changed",
				patchName, name, parent)
		}
		return run.Failf(run.PatchConflict, "%s needs a directory for %q where the file %q is; nothing was changed",
			patchName, name, parent)
	}
	return nil
}

// checkUnobstructed refuses a new file if anything that will stay is in its way.
func checkUnobstructed(dir, patchName, name string, merged map[string]git.Entry) error {
	if err := CheckParents(dir, patchName, name, merged); err != nil {
		return err
	}
	blocked := func(by string) error {
		return run.Failf(run.PatchConflict, "%s adds the file %q, and %q is in the way; nothing was changed",
			patchName, name, by)
	}
	st, err := Lstat(filepath.Join(dir, name))
	switch {
	case err != nil || !(realDirectories{dir, map[string]bool{}}).reachable(name):
		return nil //nolint:nilerr // nothing is there
	case st.Mode == 0:
		return blocked(name)
	case st.Mode != git.Directory: // the same name in another case, which is being deleted
		return nil
	}
	return filepath.WalkDir(filepath.Join(dir, name), func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || d.Name() == TempName {
			return err
		}
		inner := path.Join(name, filepath.ToSlash(file[len(filepath.Join(dir, name)):]))
		if e, ok := merged[inner]; !ok || e.Exists() {
			return blocked(inner)
		}
		return nil
	})
}

// mergeFile returns what a change makes of the file that is there now.
func mergeFile(
	ctx context.Context, o git.Objects, blobs git.Reader, c git.Change, now git.Entry,
) (_ git.Entry, ok bool, err error) {
	if e, ok := mergeValue(c.Old, c.New, now); ok {
		return e, true, nil
	}
	if !c.Old.Mode.IsFile() || !c.New.Mode.IsFile() || !now.Mode.IsFile() {
		return git.Entry{}, false, nil
	}
	var e git.Entry
	e.Mode, _ = mergeValue(c.Old.Mode, c.New.Mode, now.Mode) // a file has one of two modes, so this cannot conflict
	e.ID, ok = mergeValue(c.Old.ID, c.New.ID, now.ID)
	if ok {
		return e, true, nil
	}
	var texts [3][]byte
	for i, id := range []string{now.ID, c.Old.ID, c.New.ID} {
		texts[i], err = blobs.Bytes(id)
		if err != nil || isBinary(texts[i]) {
			return git.Entry{}, false, err
		}
	}
	text, ok, err := mergeText(ctx, o, texts[0], texts[1], texts[2])
	if !ok || err != nil {
		return git.Entry{}, false, err
	}
	e.ID, err = storeText(ctx, o, text)
	return e, err == nil, err
}

// markConflict returns a file with both sides of a conflict between markers. It reports
// false if a side is a link or is binary.
func markConflict(ctx context.Context, o git.Objects, blobs git.Reader, c git.Change, now git.Entry) (_ git.Entry, ok bool, err error) {
	var texts [3][]byte
	for i, side := range []git.Entry{now, c.Old, c.New} {
		if !side.Exists() {
			continue
		}
		if !side.Mode.IsFile() {
			return git.Entry{}, false, nil
		}
		texts[i], err = blobs.Bytes(side.ID)
		if err != nil || isBinary(texts[i]) {
			return git.Entry{}, false, err
		}
	}
	text, clean, err := mergeText(ctx, o, texts[0], texts[1], texts[2])
	if err != nil {
		return git.Entry{}, false, err
	}
	if clean { // the conflict is about whether the file exists, or about its mode
		text = []byte(markers.Around(string(texts[0]), string(texts[2])))
	}
	mode, _ := mergeValue(c.Old.Mode, c.New.Mode, now.Mode)
	e := git.Entry{Mode: cmp.Or(mode, c.New.Mode, now.Mode)}
	e.ID, err = storeText(ctx, o, text)
	return e, err == nil, err
}

func storeText(ctx context.Context, o git.Objects, text []byte) (id string, err error) {
	var out strings.Builder
	err = o.Pipe(ctx, bytes.NewReader(text), &out, "hash-object", "-w", "--no-filters", "--stdin")
	return strings.TrimSpace(out.String()), err
}

// mergeValue is a three-way merge of values that can only be taken whole.
func mergeValue[T comparable](before, after, now T) (_ T, ok bool) {
	if now == before {
		return after, true
	}
	return now, after == before || after == now
}

func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), 8000)], 0) >= 0 }

// mergeText returns the merged text, which has conflict markers unless it is clean.
func mergeText(ctx context.Context, o git.Objects, now, before, after []byte) (merged []byte, clean bool, err error) {
	// If the target has had all its line ends converted, as by git, follow it.
	if was, is := lineEnd(before), lineEnd(now); was != "" && is != "" && was != is && lineEnd(after) == was {
		before = bytes.ReplaceAll(before, []byte(was), []byte(is))
		after = bytes.ReplaceAll(after, []byte(was), []byte(is))
	}
	dir, err := o.TempDir()
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(dir)
	var files []string
	for i, text := range [][]byte{now, before, after} {
		files = append(files, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(files[i], text, 0o600); err != nil {
			return nil, false, err
		}
	}
	args := []string{"merge-file", "--quiet", "-L", markers.Current, "-L", markers.Base, "-L", markers.Patch}
	_, err = o.Run(ctx, append(args, files...)...)
	clean = err == nil
	if conflicts := git.ExitCode(err); !clean && (conflicts <= 0 || conflicts >= 128) {
		return nil, false, err
	}
	merged, err = os.ReadFile(files[0])
	return merged, clean, err
}

// lineEnd returns how all the lines of a text end, or "" if they do not agree.
func lineEnd(text []byte) string {
	lines, crlf := bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r\n"))
	switch {
	case lines > 0 && crlf == 0:
		return "\n"
	case lines > 0 && crlf == lines:
		return "\r\n"
	}
	return ""
}
