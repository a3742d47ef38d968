package tree

// Patches are merged file by file, in three ways: what a patch found, what it
// left, and what is on disk now. Nothing is written here. The result is the list
// of changes that would bring the directory from its present state to the merged one.

import (
	"bytes"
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
	"dzplan/runtime/run"
)

// A patch is a list of changes, and what to call it in a refusal.
type patch struct {
	name    string
	changes []change
}

func (o objects) readPatches(ctx context.Context, patches []effect.Patch) ([]patch, error) {
	var all []patch
	for _, p := range patches {
		changes, err := o.changes(ctx, p.Base, p.Tree)
		if err != nil {
			return nil, err
		}
		all = append(all, patch{"the patch of " + string(p.Workspace), changes})
	}
	return all, nil
}

// touched returns the paths of all the patches, in order and once each.
func touched(patches []patch) []string {
	var paths []string
	for _, p := range patches {
		for _, c := range p.changes {
			paths = append(paths, c.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// merge returns what must change in dir for it to hold all the patches. A refusal
// calls the directory's content target.
func (o objects) merge(ctx context.Context, dir, target string, patches []patch) ([]change, error) {
	paths := touched(patches)
	disk, err := o.look(ctx, dir, paths)
	if err != nil {
		return nil, err
	}
	blobs := o.reader(ctx)
	defer blobs.close()
	merged, writer := maps.Clone(disk), map[string]string{}
	for _, p := range patches {
		var conflicts []string
		for _, c := range p.changes {
			e, ok, err := o.mergeFile(ctx, blobs, c, merged[c.path])
			if err != nil {
				return nil, err
			}
			if ok {
				merged[c.path], writer[c.path] = e, p.name
				continue
			}
			if err := checkParents(dir, p.name, c.path, merged); err != nil {
				return nil, err
			}
			conflicts = append(conflicts, describeConflict(c, merged[c.path], writer[c.path]))
		}
		for _, c := range p.changes {
			if len(conflicts) == 0 && merged[c.path].exists() && !disk[c.path].exists() {
				if err := checkRoom(dir, p.name, c.path, merged); err != nil {
					return nil, err
				}
			}
		}
		if len(conflicts) > 0 {
			return nil, run.Failf(run.PatchConflict, "%s conflicts with %s in %s; nothing was changed", p.name, target, listed(conflicts))
		}
	}
	var changes []change
	for _, name := range paths {
		if disk[name] != merged[name] {
			changes = append(changes, change{name, disk[name], merged[name]})
		}
	}
	return changes, nil
}

func describeConflict(c change, now entry, earlier string) string {
	switch {
	case earlier != "":
		return fmt.Sprintf("%q (also changed by %s)", c.path, earlier)
	case !c.old.exists():
		return fmt.Sprintf("%q (another file, perhaps an ignored one, is in the way)", c.path)
	case !now.exists():
		return fmt.Sprintf("%q (not there)", c.path)
	}
	return fmt.Sprintf("%q", c.path)
}

func listed(items []string) string {
	const most = 20
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// look stores the files at some paths, ignored or not, and returns their entries.
func (o objects) look(ctx context.Context, dir string, paths []string) (map[string]entry, error) {
	w := o.writer(ctx)
	defer w.close()
	spellings := map[string]int{}
	for _, name := range paths {
		spellings[strings.ToLower(name)]++
	}
	entries := map[string]entry{}
	for i, st := range stampAll(dir, paths) {
		name := paths[i]
		if st.Mode == 0 || st.Mode == directory || spellings[strings.ToLower(name)] > 1 && !spelled(dir, name) {
			continue
		}
		e, err := storeFile(w, filepath.Join(dir, name), st.Mode, entry{})
		if err != nil && !absent(err) {
			return nil, err
		} else if err == nil {
			entries[name] = e
		}
	}
	return entries, w.wait()
}

// spelled reports whether a file has just this name. Where case is ignored, both
// ends of a rename from README to Readme would otherwise seem to be there.
func spelled(dir, name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		entries, _ := os.ReadDir(dir) // unreadable is not there
		if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == part }) {
			return false
		}
		dir = filepath.Join(dir, part)
	}
	return true
}

// checkParents refuses a path that, once merged, lies behind a link or a file.
func checkParents(dir, patchName, name string, merged map[string]entry) error {
	parts := strings.Split(name, "/")
	for i := 1; i < len(parts); i++ {
		parent := strings.Join(parts[:i], "/")
		st, err := lstat(filepath.Join(dir, parent))
		m := st.Mode
		if e, ok := merged[parent]; ok && (e.exists() || m != directory) {
			if m = e.Mode; m == 0 {
				dir = os.DevNull // it will be deleted, so nothing below it counts
				continue
			}
		} else if err != nil || m == directory {
			continue
		}
		if m == symlink {
			return run.Failf(run.PathEscape, "%s would write %q through the symbolic link %q; nothing was changed", patchName, name, parent)
		}
		return run.Failf(run.PatchConflict, "%s needs a directory for %q where the file %q is; nothing was changed", patchName, name, parent)
	}
	return nil
}

// checkRoom refuses a new file if anything that will stay is in its way.
func checkRoom(dir, patchName, name string, merged map[string]entry) error {
	if err := checkParents(dir, patchName, name, merged); err != nil {
		return err
	}
	blocked := func(by string) error {
		return run.Failf(run.PatchConflict, "%s adds the file %q, and %q is in the way; nothing was changed", patchName, name, by)
	}
	st, err := lstat(filepath.Join(dir, name))
	switch {
	case err != nil || !(realDirectories{dir, map[string]bool{}}).hold(name):
		return nil //nolint:nilerr // nothing is there
	case st.Mode == 0:
		return blocked(name)
	case st.Mode != directory: // another spelling of it, on its way out
		return nil
	}
	return filepath.WalkDir(filepath.Join(dir, name), func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || d.Name() == halfWritten {
			return err
		}
		inner := path.Join(name, filepath.ToSlash(file[len(filepath.Join(dir, name)):]))
		if e, ok := merged[inner]; !ok || e.exists() {
			return blocked(inner)
		}
		return nil
	})
}

// mergeFile returns what a change makes of the file that is there now.
func (o objects) mergeFile(ctx context.Context, blobs reader, c change, now entry) (_ entry, ok bool, err error) {
	if e, ok := choose(c.old, c.new, now); ok {
		return e, true, nil
	}
	if !c.old.Mode.isFile() || !c.new.Mode.isFile() || !now.Mode.isFile() {
		return entry{}, false, nil
	}
	var e entry
	e.Mode, _ = choose(c.old.Mode, c.new.Mode, now.Mode) // of two modes, some two are equal
	if e.ID, ok = choose(c.old.ID, c.new.ID, now.ID); ok {
		return e, true, nil
	}
	var texts [3][]byte
	for i, id := range []string{now.ID, c.old.ID, c.new.ID} {
		if texts[i], err = blobs.bytes(id); err != nil || isBinary(texts[i]) {
			return entry{}, false, err
		}
	}
	e.ID, ok, err = o.mergeText(ctx, texts[0], texts[1], texts[2])
	return e, ok, err
}

// choose is a three-way merge of values that have no parts.
func choose[T comparable](before, after, now T) (_ T, ok bool) {
	if now == before {
		return after, true
	}
	return now, after == before || after == now
}

func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), 8000)], 0) >= 0 }

func (o objects) mergeText(ctx context.Context, now, before, after []byte) (id string, ok bool, err error) {
	// If the target has had all its line ends converted, as by git, follow it.
	if was, is := lineEnd(before), lineEnd(now); was != "" && is != "" && was != is && lineEnd(after) == was {
		before = bytes.ReplaceAll(before, []byte(was), []byte(is))
		after = bytes.ReplaceAll(after, []byte(was), []byte(is))
	}
	dir, err := o.scratch()
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	var files []string
	for i, text := range [][]byte{now, before, after} {
		files = append(files, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(files[i], text, 0o600); err != nil {
			return "", false, err
		}
	}
	_, err = o.run(ctx, append([]string{"merge-file", "--quiet"}, files...)...)
	if conflicts := exitCode(err); 0 < conflicts && conflicts < 128 {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	id, err = o.run(ctx, "hash-object", "-w", "--no-filters", files[0])
	return id, err == nil, err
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

const scratchDirectory = "scratch" // in the private repository; Prune removes what a crash leaves

func (o objects) scratch() (string, error) {
	parent := filepath.Join(o.dir, scratchDirectory)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}
