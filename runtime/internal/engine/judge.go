package engine

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// programFiles returns the paths in the project that a backend may execute:
// each word of its command, from its own directory and from the top.
func (e *Engine) programFiles(b *ir.Backend) []effect.FileName {
	return slices.Concat(e.programs[b.Name], pathsInCommand(b.Command, b.Dir))
}

func pathsInCommand(command []string, dir string) []effect.FileName {
	var files []effect.FileName
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n=;&|<>()'\"", r) }
	for _, arg := range command {
		for _, word := range append(strings.FieldsFunc(arg, isSeparator), arg) {
			files = append(files, effect.FileName(path.Clean(word)), effect.FileName(path.Join(dir, word)))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// ChangedFileOf returns a file of the project that a command names and that the run
// has changed, or "". A stage could otherwise write a program that runs unconfined.
func ChangedFileOf(h *history.History, command []string) effect.FileName {
	index := provenance.Of(h)
	for _, file := range pathsInCommand(command, "") {
		if len(index.UntrustedChanges("", index.Latest(""), []effect.FileName{file})) > 0 || index.MayHaveChangedUnseen(file) {
			return file
		}
	}
	return ""
}

// executedFiles returns the paths that any of the stage's calls may execute. An apply or a save
// of one must not overlap the stage, or it could land between changedJudge and the call.
func (c *caller) executedFiles() []effect.FileName {
	e := c.task.engine
	files := c.reviewerServerFiles()
	for _, b := range e.program.Backends {
		if len(c.named) == 0 || slices.ContainsFunc(c.named, func(route ir.Route) bool { return route.Backend == b.Name }) {
			files = append(files, e.programFiles(b)...)
		}
	}
	return files
}

// reviewerServerFiles returns the paths of a review's MCP servers.
func (c *caller) reviewerServerFiles() (files []effect.FileName) {
	for _, name := range c.call.MCP {
		if server := c.task.engine.program.MCPServer(name); server != nil && c.task.traits().Reviews() {
			files = append(files, pathsInCommand(server.Command, "")...)
		}
	}
	return files
}

// reviewerFiles returns the paths of a review's MCP servers, and those of its skills that have changed.
func (c *caller) reviewerFiles() []effect.FileName {
	t := c.task
	if !t.traits().Reviews() {
		return nil
	}
	files := c.reviewerServerFiles()
	index := t.engine.provenance()
	for _, skill := range c.call.Skills {
		changed, _ := index.Diff(index.Base(""), t.before.tree)
		files = append(files, glob.Within([]string{glob.Literal(path.Clean(skill))}, changed)...)
	}
	return files
}

// changedJudge returns the hold of a task whose backend would execute a program
// that a stage has changed, or nil. An agent could otherwise write its own reviewer.
func (c *caller) changedJudge(b *ir.Backend) *run.Hold {
	t := c.task
	e := t.engine
	if e.history.Settings.Mocked {
		return nil
	}
	index := e.provenance()
	files := slices.Compact(slices.Sorted(slices.Values(append(e.programFiles(b), c.reviewerFiles()...))))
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
			t.record(history.Fact{Untrusted: &history.Untrusted{Path: changes[0].Path, Writers: stages}})
			return t.hold(run.JudgeChanged, fmt.Sprintf("backend %q would use %s, which %s changed",
				b.Name, changes[0].Path, cmp.Or(shortList(stages), "run "+earlierRun)))
		}
	}
	delete(e.trusting, t.addr) // the person has seen only these changes
	return nil
}

// acceptsJudgeOf reports whether a person's --accept is for the changed program
// that a stage waits on. It may name that stage, the program, or a stage that changed it.
func acceptsJudgeOf(h *history.History, in *history.Instance, p ir.Pattern) bool {
	if in.Hold == nil || in.Hold.Reason != run.JudgeChanged || in.Untrusted == nil {
		return false
	}
	return p.Match(in.Address, in.Name) || string(p) == string(in.Untrusted.Path) || namesAny(h, p, in.Untrusted.Writers)
}

func namesChangedJudge(h *history.History, p ir.Pattern) bool {
	return slices.ContainsFunc(h.Order, func(in *history.Instance) bool { return acceptsJudgeOf(h, in, p) })
}

// NamesProjectFile reports whether a person's --accept is for a project file
// that the given stages changed. It may name the file or one of them.
func NamesProjectFile(h *history.History, p ir.Pattern, writers []ir.Address) bool {
	return len(writers) > 0 && p == provenance.ProjectFile || namesAny(h, p, writers)
}

func namesAny(h *history.History, p ir.Pattern, stages []ir.Address) bool {
	return slices.ContainsFunc(stages, func(addr ir.Address) bool { return p.Match(addr, h.Instances[addr].Name) })
}
