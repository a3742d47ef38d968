package provenance

// A run's work in the project is the edits and commits of the stages whose results
// a resume keeps. This file lists that work, so that a host can look for it.

import (
	"maps"
	"path"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// losses is what the history says of missing work.
type losses struct {
	resumes   []history.Seq
	current   []history.MissingWork // not restored or accepted in this invocation
	dropped   []droppedWork
	userFiles []restoredFile

	// The run last stopped with the advice to undo a change of these kinds.
	undoUndeclared bool
	undoJudges     []effect.FileName
}

// droppedWork is missing work that the run went on without.
type droppedWork struct {
	history.MissingWork
	seq history.Seq
}

// A restoredFile is a person's file that was put back after a stage discarded it.
type restoredFile struct {
	stage ir.Address
	path  effect.FileName
	seq   history.Seq
}

// wasUndone reports whether a span's change of a path discarded a person's work that has been put back.
func (l *losses) wasUndone(sp *span, path effect.FileName) bool {
	return slices.ContainsFunc(l.userFiles, func(f restoredFile) bool {
		return f.stage == sp.stage && f.path == path && f.seq > sp.began
	})
}

func (l *losses) add(f history.Fact, seq history.Seq) {
	switch {
	case f.Resumed != nil:
		l.resumes = append(l.resumes, seq)
		l.current = nil
	case f.Untrusted != nil:
		l.undoJudges = append(l.undoJudges, f.Untrusted.Path)
	case f.Closed != nil && !f.Closed.WorkMissing():
		result := f.Closed.Result
		isStale := func(h run.Hold) bool { return h.Reason == run.StaleEvidence }
		l.undoUndeclared = slices.ContainsFunc(result.Holds, isStale) ||
			result.Failure != nil && result.Failure.Reason == run.InvariantBroken
	case f.Restored != nil:
		l.current = nil
		for _, path := range f.Restored.UserFiles {
			l.userFiles = append(l.userFiles, restoredFile{f.Stage, path, seq})
		}
	case f.Missing != nil && !f.Missing.Accepted:
		l.current = f.Missing.Work
	case f.Missing != nil:
		for _, work := range f.Missing.Work {
			l.dropped = append(l.dropped, droppedWork{work, seq})
		}
	}
}

// fileDroppedAt returns the last fact at which the work on a path was dropped, or 0.
func (l *losses) fileDroppedAt(path effect.FileName) (seq history.Seq) {
	for _, d := range l.dropped {
		if d.Path == path {
			seq = d.seq
		}
	}
	return seq
}

// resultDropped reports whether the commit or the worktree of a stage's last run was dropped.
func (x *Index) resultDropped(stage ir.Address) bool {
	return slices.ContainsFunc(x.losses.dropped, func(d droppedWork) bool {
		return d.Stage == stage && d.Path == "" && !x.ranSince(stage, d.seq)
	})
}

func (x *Index) ranSince(addr ir.Address, seq history.Seq) bool {
	s := x.stages[addr]
	return s != nil && s.span != nil && s.span.began > seq
}

// CommitIsGone reports whether an apply's commit is known to be missing.
func (x *Index) CommitIsGone(in *history.Instance) bool {
	return x.resultDropped(in.Address) || slices.ContainsFunc(x.losses.current, func(w history.MissingWork) bool {
		return w.Stage == in.Address && w.Commit != ""
	})
}

// MayHaveWork reports whether any stage has run that may have left work.
func (x *Index) MayHaveWork() bool {
	for _, w := range x.workspaces {
		if slices.ContainsFunc(w.spans, func(sp *span) bool { return !sp.traits.Polls && !sp.traits.Reviews() }) {
			return true
		}
	}
	return false
}

// WorkToVerify returns the work of the stages that kept selects, except for files
// that the project's last snapshot has as the run left them.
func (x *Index) WorkToVerify(kept func(ir.Address) bool) effect.Verify {
	v := effect.Verify{Files: x.changedFiles(kept)}
	for _, in := range x.history.Order {
		if in.LastResult() == nil || !kept(in.Address) || x.resultDropped(in.Address) {
			continue
		}
		if a := in.LastResult().Applied; a != nil && (in.Workspace == "" || a.Branch != "") {
			landed := effect.Landed{Stage: in.Address, Commit: a.Commit, Branch: a.Branch}
			for _, p := range a.Patches {
				landed.Patches = append(landed.Patches, p.Patch)
			}
			v.Applies = append(v.Applies, landed)
		}
		if x.IsOnlyInWorktree(in) && !slices.Contains(v.Worktrees, in.Workspace) {
			v.Worktrees = append(v.Worktrees, in.Workspace)
		}
	}
	return v
}

// IsOnlyInWorktree reports whether a command ran in a workspace and no snapshot
// followed, as happened in the first release.
func (x *Index) IsOnlyInWorktree(in *history.Instance) bool {
	s := x.stages[in.Address]
	if in.Workspace == "" || s == nil || s.span == nil {
		return false
	}
	if traits := s.span.traits; !traits.RunsCommand || traits.Polls || traits.Background {
		return false
	}
	w := s.workspace
	return w == x.workspace(in.Workspace) && s.span.after == "" && max(w.latest.seq, w.captured.seq) < s.span.ended
}

func (x *Index) changedFiles(kept func(ir.Address) bool) []effect.WrittenFile {
	project := x.workspace("")
	tree := x.Latest("")
	if !x.contents.has(tree) {
		return nil
	}
	edits := map[effect.FileName][]effect.Edit{}
	lastLeft := files{} // by any stage, also one that failed
	for _, sp := range project.spans {
		uncertain := x.seenOnlyAfterResume(sp)
		if uncertain && sp.firstAfter().seq > x.losses.resumes[len(x.losses.resumes)-1] {
			continue // the only tree after it is the one in question
		}
		for _, c := range x.editsOf(sp) {
			if !uncertain {
				lastLeft[c.Path] = c.After
			}
			if kept(sp.stage) && sp.began > x.losses.fileDroppedAt(c.Path) && !x.undoneBeforeLastAttempt(sp, c) {
				edits[c.Path] = append(edits[c.Path], effect.Edit{Stage: sp.stage, Before: c.Before, After: c.After})
			}
		}
	}
	var changed []effect.WrittenFile
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		file := effect.WrittenFile{Path: path, Edits: edits[path]}
		present := x.contents.at(tree, path)
		final := file.Last().After
		if present != final && present != lastLeft[path] && final != file.Edits[0].Before {
			changed = append(changed, file)
		}
	}
	return changed
}

// editsOf returns the changes of a span that count as its stage's work.
func (x *Index) editsOf(sp *span) []effect.FileChange {
	if sp.traits.Polls || sp.traits.Reviews() || sp.traits.Background {
		return nil
	}
	var changes []effect.FileChange
	after := sp.firstAfter()
	if sp.measured != nil {
		changes = sp.measured.Files
	} else {
		paths, _ := x.Diff(sp.before.tree, after.tree)
		for _, path := range paths {
			changes = append(changes, effect.FileChange{
				Path: path, Before: x.contents.at(sp.before.tree, path), After: x.contents.at(after.tree, path),
			})
		}
	}
	paths := make([]effect.FileName, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	if x.seenOnlyAfterResume(sp) || sp.traits.Checks() {
		paths = glob.Within(sp.writes, paths)
	}
	own := map[effect.FileName]bool{}
	for _, path := range x.ownFiles(sp, paths) {
		own[path] = !x.losses.wasUndone(sp, path)
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c effect.FileChange) bool { return !own[c.Path] })
}

// seenOnlyAfterResume reports whether the run was resumed between the trees before
// and after a span, so that a person may have made some of their differences.
func (x *Index) seenOnlyAfterResume(sp *span) bool {
	after := sp.firstAfter().seq
	return sp.measured == nil && slices.ContainsFunc(x.losses.resumes, func(seq history.Seq) bool {
		return sp.before.seq < seq && seq < after
	})
}

// undoneBeforeLastAttempt reports whether a stage ran again without an earlier attempt's change.
func (x *Index) undoneBeforeLastAttempt(sp *span, c effect.FileChange) bool {
	last := x.stages[sp.stage].span
	if last == nil || last == sp || !x.contents.has(last.before.tree) {
		return false
	}
	return x.contents.at(last.before.tree, c.Path) != c.After
}

// MissingWork names what a host did not find. It also reports whether all of that
// is a change which the run had advised a person to undo.
func (x *Index) MissingWork(
	v effect.Verify, found effect.VerifyResult, kept func(ir.Address) bool,
) (work []history.MissingWork, advised bool) {
	written := map[effect.FileName]effect.WrittenFile{}
	for _, file := range v.Files {
		written[file.Path] = file
	}
	advised = len(found.Commits)+len(found.Worktrees) == 0
	for _, change := range found.Files {
		file := written[change.Path]
		work = append(work, history.MissingWork{Stage: file.Last().Stage, Path: change.Path})
		advised = advised && x.advisedToUndo(file, change)
	}
	for _, a := range v.Applies {
		if slices.Contains(found.Commits, a.Stage) {
			work = append(work, history.MissingWork{Stage: a.Stage, Commit: a.Commit, Branch: a.Branch})
		}
	}
	for _, in := range x.history.Order {
		if slices.Contains(found.Worktrees, in.Workspace) && kept(in.Address) && x.IsOnlyInWorktree(in) {
			work = append(work, history.MissingWork{Stage: in.Address, Worktree: in.Workspace})
		}
	}
	return work, advised
}

func (x *Index) advisedToUndo(file effect.WrittenFile, missing effect.FileChange) bool {
	if path.Base(string(file.Path)) == ProjectFile || slices.Contains(x.losses.undoJudges, file.Path) {
		return true
	}
	last := file.Last()
	sp := x.stages[last.Stage].span
	return x.losses.undoUndeclared && missing.Before == last.Before && sp != nil && sp.traits.RunsCommand &&
		!glob.Match(sp.writes, string(file.Path))
}

// droppedWork returns what the run went on without, and no stage has made again.
func (x *Index) droppedWork() []run.MissingWork {
	var work []run.MissingWork
	for _, d := range x.losses.dropped {
		if !x.ranSince(d.Stage, d.seq) {
			work = append(work, d.Public())
		}
	}
	return work
}

// withoutDropped leaves out of a path's writes those whose work is gone.
func (x *Index) withoutDropped(log writeLog, path effect.FileName) []write {
	since := x.losses.fileDroppedAt(path)
	if slices.ContainsFunc(x.losses.current, func(w history.MissingWork) bool { return w.Path == path }) {
		since = now
	}
	return slices.DeleteFunc(slices.Clone(log[path]), func(w write) bool {
		return w.began < since || x.losses.wasUndone(w.span, path)
	})
}
