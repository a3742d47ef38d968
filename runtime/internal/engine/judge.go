package engine

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// programFiles returns the paths in the project that a backend may execute:
// each word of its command, from its own directory and from the top.
func (e *Engine) programFiles(b *ir.Backend) []effect.FileName {
	files := slices.Clone(e.programs[b.Name])
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n=;&|<>()'\"", r) }
	for _, arg := range b.Command {
		for _, word := range append(strings.FieldsFunc(arg, isSeparator), arg) {
			files = append(files, effect.FileName(path.Clean(word)), effect.FileName(path.Join(b.Dir, word)))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// changedJudge returns the hold of a task whose backend would execute a program
// that a stage has changed, or nil. An agent could otherwise write its own reviewer.
func (t *task) changedJudge(b *ir.Backend) *run.Hold {
	e := t.engine
	if e.history.Settings.Mocked {
		return nil
	}
	index := e.provenance()
	files := e.programFiles(b)
	for _, workspace := range slices.Compact([]ir.Address{t.frame.workspace.addr, ""}) {
		tree := t.before.tree
		if workspace != t.frame.workspace.addr {
			tree = index.Latest(workspace)
		}
		changes := index.UntrustedChanges(workspace, tree, files)
		switch {
		case len(changes) == 0:
		case e.trusting[t.addr]:
			t.record(history.Fact{Trusted: changes})
		default:
			stages, earlierRun := index.StagesThatWrote(workspace, changes[0].Path)
			return t.hold(run.JudgeChanged, fmt.Sprintf("backend %q would execute %s, which %s changed",
				b.Name, changes[0].Path, cmp.Or(shortList(stages), "run "+earlierRun)))
		}
	}
	delete(e.trusting, t.addr) // the person has seen only these changes
	return nil
}
