package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/markers"
	"dzplan/runtime/run"
)

// Files maps paths to contents.
type Files map[string]string

func (f Files) clone() Files {
	clone := make(Files, len(f))
	maps.Copy(clone, f)
	return clone
}

func (f Files) has(path string) bool {
	_, ok := f[path]
	return ok
}

func (f Files) same(g Files, path string) bool {
	return f.has(path) == g.has(path) && f[path] == g[path]
}

func (f Files) change(writes Files, deletes []string) {
	maps.Copy(f, writes)
	for _, path := range deletes {
		delete(f, path)
	}
}

// Changed returns, sorted, the files in which g differs from f.
func (f Files) Changed(g Files) []effect.FileName {
	var changed []effect.FileName
	for _, files := range []Files{f, g} {
		for path := range files {
			if !f.same(g, path) {
				changed = append(changed, effect.FileName(path))
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// unifiedDiff returns the change between two trees, in the files that selects accepts unless that is nil.
func (w *World) unifiedDiff(from, to effect.Tree, selects func(effect.FileName) bool) string {
	f, g := w.trees[from], w.trees[to]
	changed := slices.DeleteFunc(f.Changed(g), func(path effect.FileName) bool { return selects != nil && !selects(path) })
	var b strings.Builder
	for _, file := range changed {
		path := string(file)
		hunks := f.hunks(g, path)
		if w.FullContext {
			hunks = withFullContext(hunks, f[path])
		}
		fmt.Fprintf(&b, "diff --git a/%s b/%[1]s\n--- %s\n+++ %s\n%s", path, f.label("a/", path), g.label("b/", path), hunks)
	}
	return b.String()
}

func (f Files) label(side, path string) string {
	if !f.has(path) {
		return "/dev/null"
	}
	return side + path
}

// isBinary reports whether git would show no lines of a file's change.
func (f Files) isBinary(g Files, path string) bool { return strings.Contains(f[path]+g[path], "\x00") }

func (f Files) hunks(g Files, path string) string {
	if f.isBinary(g, path) {
		return "Binary files differ\n"
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("a", []byte(f[path]), "b", []byte(g[path]))), "+++ b\n")
	return hunks
}

// Tree returns the files of a tree that some outcome has named.
func (w *World) Tree(t effect.Tree) Files { return w.trees[t] }

func (w *World) snapshot(workspace ir.Address) effect.Tree { return w.AddTree(w.workspaces[workspace]) }

// AddTree stores a copy of the files, and returns its name.
func (w *World) AddTree(files Files) effect.Tree {
	var listing []byte
	for _, path := range slices.Sorted(maps.Keys(files)) {
		listing = binary.AppendUvarint(listing, uint64(len(files[path])))
		listing = append(listing, path+"\x00"+files[path]...)
	}
	sum := sha256.Sum256(listing)
	tree := effect.Tree(hex.EncodeToString(sum[:8]))
	if w.trees[tree] == nil {
		w.trees[tree] = files.clone()
	}
	return tree
}

func (w *World) diff(from, to effect.Tree) []effect.FileName {
	return w.trees[from].Changed(w.trees[to])
}

// Changes returns all that differs between two trees.
func (w *World) Changes(from, to effect.Tree) []effect.FileChange {
	var changes []effect.FileChange
	for _, path := range w.diff(from, to) {
		changes = append(changes, effect.FileChange{Path: path, Before: w.content(from, path), After: w.content(to, path)})
	}
	return changes
}

func (w *World) content(tree effect.Tree, path effect.FileName) effect.Content {
	text, exists := w.trees[tree][string(path)]
	if !exists {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	content := effect.Content(hex.EncodeToString(sum[:8]))
	w.texts[content] = text
	return content
}

func (h *handler) Compare(c *effect.Compare) (out effect.CompareResult, _ error) {
	for _, pair := range c.Pairs {
		out.Comparisons = append(out.Comparisons, effect.Comparison{TreePair: pair, Files: h.Changes(pair.From, pair.To)})
	}
	return out, nil
}

func (h *handler) Diff(d *effect.Diff) (effect.DiffResult, error) {
	return effect.DiffResult{Diff: effect.Stream{Text: h.unifiedDiff(d.From, d.To, d.Selects())}}, nil
}

func (h *handler) Resolve(r *effect.Resolve) (out effect.ResolveResult, _ error) {
	for _, name := range r.Revisions {
		out.Revisions = append(out.Revisions, effect.Revision{Name: name, Tree: h.AddTree(h.Committed)})
	}
	return out, nil
}

// Lock has nothing to wait for: a world has one run and no links.
func (*handler) Lock(*effect.Lock) (effect.LockResult, error) { return effect.LockResult{}, nil }

func (h *handler) Snapshot(s *effect.Snapshot) (effect.SnapshotResult, error) {
	if _, err := h.files(); err != nil {
		return effect.SnapshotResult{}, err
	}
	return h.compare(h.Workspace, s.Since), nil
}

func (h *handler) Fork(f *effect.Fork) (effect.ForkResult, error) {
	if f.Restore != "" {
		if h.workspaces[h.Stage] == nil {
			h.workspaces[h.Stage] = h.trees[f.Restore].clone()
		}
		return effect.ForkResult{}, nil
	}
	if _, err := h.files(); err != nil {
		return effect.ForkResult{}, err
	}
	var out effect.ForkResult
	var overlap *effect.Overlap
	if f.Markers {
		overlap = &out.Overlap
	}
	change, err := h.applyPatches(h.Workspace, h.Stage, f.From, overlap)
	out.Before = change.Before
	out.Tree = change.Tree
	return out, err
}

func (h *handler) Capture(c *effect.Capture) (effect.CaptureResult, error) {
	files, err := h.files()
	if err != nil {
		return effect.CaptureResult{}, err
	}
	for _, file := range c.Without {
		if !h.trees[c.Base].has(string(file)) {
			delete(files, string(file))
		}
	}
	if failure := h.leftoverMarkers(files, c); failure != nil {
		return effect.CaptureResult{}, failure
	}
	snapshot := h.compare(h.Workspace, c.Since)
	return effect.CaptureResult{SnapshotResult: snapshot, Patch: h.patch(h.Workspace, c.Base, snapshot.Tree)}, nil
}

func (w *World) leftoverMarkers(now Files, c *effect.Capture) *run.Failure {
	if len(c.Conflicts) == 0 {
		return nil
	}
	base := w.trees[c.Base]
	var files []markers.File
	for _, name := range base.Changed(now) {
		path := string(name)
		file := markers.File{Path: path, Text: now[path], Base: base[path], Conflicted: slices.Contains(c.Conflicts, name)}
		for _, p := range c.From {
			file.Edits = append(file.Edits, markers.Edit{Before: w.trees[p.Base][path], After: w.trees[p.Tree][path]})
		}
		files = append(files, file)
	}
	return markers.Check(files)
}

func (h *handler) Discard(*effect.Discard) (effect.DiscardResult, error) {
	delete(h.workspaces, h.Workspace)
	return effect.DiscardResult{}, nil
}

func (h *handler) Apply(a *effect.Apply) (out effect.ApplyResult, err error) {
	if _, err := h.files(); err != nil {
		return out, err
	}
	for _, p := range a.Patches {
		if hit := glob.Within(a.Protect, p.Files); len(hit) > 0 {
			return out, run.Failf(run.ProtectedPath, "the patch of %s touches %s", p.Workspace, hit[0])
		}
	}
	out.TreeChange, err = h.applyPatches(h.Workspace, h.Workspace, a.Patches, nil)
	if err != nil || a.Mode == "tree" {
		return out, err
	}
	out.Commit = "commit-" + string(out.Tree)
	if a.Mode == "branch" {
		out.Branch = cmp.Or(a.Branch, "dzplan/"+string(h.Stage))
		out.Tree = out.Before
		out.Files = nil
		h.setFiles(h.Workspace, h.trees[out.Before])
	}
	return out, nil
}

// setFiles changes a workspace in place, since a running stage may have its map and write to it later.
func (w *World) setFiles(workspace ir.Address, files Files) {
	if w.workspaces[workspace] == nil {
		w.workspaces[workspace] = Files{}
	}
	clear(w.workspaces[workspace])
	maps.Copy(w.workspaces[workspace], files)
}

func (w *World) compare(workspace ir.Address, since []effect.Tree) effect.SnapshotResult {
	out := effect.SnapshotResult{Tree: w.snapshot(workspace)}
	for _, tree := range since {
		out.Diffs = append(out.Diffs, w.diff(tree, out.Tree))
	}
	return out
}

func (w *World) patch(workspace ir.Address, base, tree effect.Tree) *effect.Patch {
	p := &effect.Patch{Workspace: workspace, Base: base, Tree: tree, Path: string(workspace) + ".patch"}
	p.Files = w.diff(base, tree)
	for _, file := range p.Files {
		hunks := w.trees[base].hunks(w.trees[tree], string(file))
		p.Lines += strings.Count(hunks, "\n+") + strings.Count(hunks, "\n-")
	}
	return p
}

// applyPatches makes target a copy of source with the patches applied, whole files at a time.
// If overlap is not nil, it writes conflicts with markers and lists them there.
func (w *World) applyPatches(source, target ir.Address, patches []effect.Patch, overlap *effect.Overlap) (effect.TreeChange, error) {
	out := effect.TreeChange{Before: w.snapshot(source)}
	files := w.workspaces[source].clone()
	for _, p := range patches {
		base, result := w.trees[p.Base], w.trees[p.Tree]
		for _, file := range p.Files {
			path := string(file)
			conflicts := !files.same(base, path) && !files.same(result, path)
			if conflicts && overlap != nil && !files.isBinary(result, path) {
				files[path] = markers.Around(files[path], result[path])
				overlap.Conflicts = slices.Compact(slices.Sorted(slices.Values(append(overlap.Conflicts, file))))
				overlap.Merged = overlap.Conflicts
				continue
			}
			if conflicts {
				return effect.TreeChange{}, run.Failf(run.PatchConflict, "the patch of %s does not apply to %s",
					p.Workspace, path)
			}
			files[path] = result[path]
			if !result.has(path) {
				delete(files, path)
			}
		}
		out.Changed = append(out.Changed, p.Files...)
	}
	slices.Sort(out.Changed)
	w.setFiles(target, files)
	out.Changed = slices.Compact(out.Changed)
	out.Tree = w.snapshot(target)
	out.Files = w.Changes(out.Before, out.Tree)
	return out, nil
}
