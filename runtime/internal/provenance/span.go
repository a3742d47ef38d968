package provenance

import (
	"math"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// now is later than every fact.
const now = history.Seq(math.MaxInt)

// A span is one call, one run of a command, or patches landing.
//
// What changed in it is usually measured. If it is not, as after a kill, it is
// the difference between the trees that were seen just before and just after.
// Until there is a tree after, it may be anything in writes.
type span struct {
	stage     ir.Address
	traits    kind.Traits
	writes    []string
	workspace *workspace
	authors   policy.Authors // the families that answered, or those of what it was given

	began, ended history.Seq // ended is 0 while it runs
	before       observation
	found        effect.Tree // the last tree seen before it began
	after        effect.Tree
	lost         []effect.FileChange // see history.Ended
	measured     *effect.TreeChange
	left         files // the measured files, as it left them
	patches      []*capture
	succeeded    bool

	// Runs of the first release have these in place of measured.
	listed bool
	list   []effect.FileName
	added  []effect.FileName
}

func (sp *span) end(at history.Seq) {
	if sp != nil && sp.ended == 0 {
		sp.ended = at
	}
}

// firstAfter returns the first tree that was seen after the span, if there is one.
func (sp *span) firstAfter() observation {
	if sp.after != "" {
		return observation{sp.ended, sp.after}
	}
	for _, o := range sp.workspace.observations {
		if sp.ended != 0 && o.seq > sp.ended {
			return o
		}
	}
	return observation{seq: now}
}

// filesOf returns the paths that changed during a span, and whether they are known.
func (x *Index) filesOf(sp *span) ([]effect.FileName, bool) {
	switch {
	case sp.patches != nil:
		var paths []effect.FileName
		for _, p := range sp.patches {
			paths = append(paths, p.Files...)
		}
		return sortedSet(paths), true
	case sp.measured != nil:
		return sp.measured.Changed, true
	case sp.listed:
		return sp.list, true
	case sp.traits.Polls && len(sp.writes) > 0:
		return nil, true // it only waits for files
	}
	return x.Diff(sp.before.tree, sp.firstAfter().tree)
}

// leftAs returns the content with which a span left a path, and whether that is known.
func (x *Index) leftAs(sp *span, path effect.FileName) (effect.Content, bool) {
	if content, ok := sp.left[path]; ok {
		return content, true
	}
	if after := sp.firstAfter().tree; x.contents.has(after) {
		return x.contents.at(after, path), true
	}
	return "", false
}

// beside returns the other spans of the workspace that ran between the trees before and after a span.
func (sp *span) beside() []*span {
	until := sp.firstAfter().seq
	var others []*span
	for _, other := range sp.workspace.spans {
		if other.stage != sp.stage && other.began < until && (other.ended == 0 || other.ended > sp.before.seq) {
			others = append(others, other)
		}
	}
	return others
}

func (sp *span) ranBesideCheck() bool {
	return slices.ContainsFunc(sp.beside(), func(other *span) bool { return other.traits.Checks() })
}

// explains reports whether other, which ran beside sp, accounts for the change
// that sp saw in a path: it declares the path, and the path has not changed
// again since it ended.
func (x *Index) explains(other, sp *span, path effect.FileName) bool {
	return glob.Match(other.writes, string(path)) && x.mayHaveLeft(other, sp, path)
}

// mayHaveLeft reports whether a path may be, at the end of sp, as other left it.
func (x *Index) mayHaveLeft(other, sp *span, path effect.FileName) bool {
	changed, known := x.filesOf(other)
	if !known || other.firstAfter().seq > sp.firstAfter().seq {
		return true
	}
	if !other.traits.Polls && !slices.Contains(changed, path) {
		return false
	}
	theirs, known := x.leftAs(other, path)
	ours, alsoKnown := x.leftAs(sp, path)
	return !known || !alsoKnown || theirs == ours
}

// ownFiles returns those of paths, which changed during a span, that count as its doing.
func (x *Index) ownFiles(sp *span, paths []effect.FileName) []effect.FileName {
	own := glob.Within(sp.writes, paths)
	undeclared := glob.Outside(sp.writes, paths)
	if len(undeclared) == 0 {
		return own
	}
	// A barrier declares the files that it waits for, but somebody else writes them.
	writers := slices.DeleteFunc(sp.beside(), func(other *span) bool { return other.traits.Polls })
	for _, path := range undeclared {
		if !slices.ContainsFunc(writers, func(other *span) bool { return x.explains(other, sp, path) }) {
			own = append(own, path)
		}
	}
	return own
}

// UndeclaredWrites returns the files that changed during a stage's latest call
// and that no running stage declared. Beside a command, which is not held to its
// `writes`, new files and checks' artifacts are let through.
func (x *Index) UndeclaredWrites(addr ir.Address) []effect.FileName {
	sp := x.stages[addr].span
	if sp.measured == nil {
		return nil
	}
	return x.undeclaredIn(sp)
}

// CommandsBeside returns the commands that ran during a stage's latest call, sorted.
func (x *Index) CommandsBeside(addr ir.Address) []ir.Address {
	var commands []ir.Address
	for _, other := range x.stages[addr].span.beside() {
		if other.traits.RunsCommand && !other.traits.Polls {
			commands = append(commands, other.stage)
		}
	}
	return sortedSet(commands)
}

// UndeclaredBetween is UndeclaredWrites for a call that is measured from one
// tree, seen at the fact since, and that would end now with another.
func (x *Index) UndeclaredBetween(
	workspace, stage ir.Address, writes []string, from effect.Tree, since history.Seq, to effect.Tree,
) []effect.FileName {
	if !x.contents.has(from, to) {
		return nil
	}
	var changes []effect.FileChange
	for _, path := range x.contents.diff(from, to) {
		changes = append(changes, effect.FileChange{Path: path, Before: x.contents.at(from, path), After: x.contents.at(to, path)})
	}
	sp := &span{
		stage: stage, writes: writes, workspace: x.workspace(workspace),
		began: x.seq, ended: x.seq + 1, before: observation{since, from}, after: to, measured: &effect.TreeChange{},
	}
	sp.measured.SetFiles(changes)
	return x.undeclaredIn(sp)
}

func (x *Index) undeclaredIn(sp *span) []effect.FileName {
	undeclared := glob.Outside(sp.writes, sp.measured.Changed)
	if len(undeclared) == 0 {
		return nil
	}
	others := sp.beside()
	created := x.checkOutputs(sp.workspace)
	return slices.DeleteFunc(undeclared, func(path effect.FileName) bool {
		left, _ := x.leftAs(sp, path)
		besideCommand := slices.ContainsFunc(others, func(other *span) bool {
			// A service runs beside all of its users, which would then never be held to their `writes`.
			return other.traits.RunsCommand && !other.traits.Background && !x.leftByEarlierAttempt(sp, other, path)
		})
		return x.edits[editID{path, left}].Named ||
			besideCommand && slices.Contains(sp.measured.Added, path) && !x.rewroteFoundFile(sp, path) ||
			slices.ContainsFunc(others, func(other *span) bool {
				isItsArtifact := other.traits.Checks() && created.hasPath(path) && x.mayHaveLeft(other, sp, path)
				return isItsArtifact || x.explains(other, sp, path)
			})
	})
}

// rewroteFoundFile reports whether a span that is measured from an earlier attempt changed a file that was there when it began.
func (x *Index) rewroteFoundFile(sp *span, path effect.FileName) bool {
	if sp.before.seq >= sp.workspace.lastStartOf(sp) || !x.contents.has(sp.found) {
		return false
	}
	found := x.contents.at(sp.found, path)
	left, _ := x.leftAs(sp, path)
	return found != "" && found != left
}

// lastStartOf returns when the previous attempt of a span's stage began, or 0.
func (w *workspace) lastStartOf(sp *span) (began history.Seq) {
	for _, other := range w.spans {
		if other.stage == sp.stage && other != sp {
			began = other.began
		}
	}
	return began
}

// leftByEarlierAttempt reports whether a file was there already when other began,
// after an earlier attempt whose changes are measured again with those of sp.
func (x *Index) leftByEarlierAttempt(sp, other *span, path effect.FileName) bool {
	isEarlierAttempt := func(earlier *span) bool {
		return earlier.stage == sp.stage && earlier.ended > sp.before.seq && earlier.ended < other.began
	}
	tree := other.before.tree
	return x.contents.has(tree) && x.contents.at(tree, path) != "" && slices.ContainsFunc(sp.workspace.spans, isEarlierAttempt)
}
