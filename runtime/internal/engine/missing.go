package engine

// A resume takes recorded results for granted, so it first makes sure that the
// project still has the work behind them. If it does not, nothing runs until a
// person has chosen between restoring that work and going on without it.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A workCheck looks for a run's work at the start of a resume.
type workCheck struct {
	engine     *Engine
	changes    run.Changes
	then       func()
	kept       map[ir.Address]bool // the stages whose results the resume keeps
	pending    map[ir.Address]bool // those of kept that are applies, and that the resume has yet to reach
	mayRestore bool
	problems   []string // of the restore
}

// checkWork calls then unless the run has to pause for missing work.
func (e *Engine) checkWork(changes run.Changes, then func()) {
	if !e.filesMayBeLost || !e.provenance().MayHaveWork() {
		then()
		return
	}
	c := &workCheck{engine: e, changes: changes, then: then, mayRestore: changes.Restore}
	c.observe()
}

func (c *workCheck) observe() {
	e := c.engine
	e.runTask.observe(e.root.workspace, func(observation) { c.verify() }, e.stopAfter)
}

// stopAfter ends the invocation after an effect that did not end well.
func (e *Engine) stopAfter(status effect.Status) {
	e.interrupted = true
	e.cause = cmp.Or(status.Failure, e.cause)
	e.cleanup.suspended = e.cleanup.suspended || status.Failure != nil
}

func (c *workCheck) verify() {
	e := c.engine
	// Finding the kept stages walks the whole plan, so first see whether it matters.
	if isEmpty(e.provenance().WorkToVerify(func(ir.Address) bool { return true })) {
		c.then()
		return
	}
	if c.kept == nil {
		c.findKeptStages()
	}
	v := e.provenance().WorkToVerify(c.isKept)
	if isEmpty(v) {
		c.then()
		return
	}
	order(e.runTask, &v, func(status effect.Status, found effect.VerifyResult) {
		if status.Interrupted || status.Failure != nil {
			e.stopAfter(status)
			return
		}
		c.decide(v, found)
	})
}

func (c *workCheck) isKept(stage ir.Address) bool { return c.kept[stage] }

func isEmpty(v effect.Verify) bool { return len(v.Files)+len(v.Applies)+len(v.Worktrees) == 0 }

func (c *workCheck) decide(v effect.Verify, found effect.VerifyResult) {
	e := c.engine
	work, advised := e.provenance().MissingWork(v, found, c.isKept)
	if len(work) == 0 {
		c.then()
		return
	}
	// An apply whose work is dropped lands its patches again when the resume reaches it.
	willLand := !slices.ContainsFunc(work, func(w history.MissingWork) bool { return !c.pending[w.Stage] })
	accepted := c.changes.AcceptTree || (advised || willLand) && !c.changes.Restore
	e.record(history.Fact{Missing: &history.Missing{Work: work, Accepted: accepted}})
	switch {
	case accepted:
		c.then()
	case c.mayRestore:
		c.restore(v, found)
	default:
		// The next resume will not name these edits again.
		e.acceptEdits(c.changes, func() { e.missing = []run.Hold{c.hold(work)} })
	}
}

func (c *workCheck) restore(v effect.Verify, found effect.VerifyResult) {
	e := c.engine
	c.mayRestore = false
	restore := &effect.Restore{
		Missing: found, Applies: v.Applies, StartCommit: e.history.Opened.Commit, StartedAt: e.history.OpenedAt,
	}
	order(e.runTask, restore, func(status effect.Status, r effect.RestoreResult) {
		e.record(history.Fact{Restored: &history.Restored{Commits: r.Commits}})
		if status.Interrupted || status.Failure != nil {
			e.stopAfter(status)
			return
		}
		c.problems = r.Problems
		c.observe()
	})
}

func (c *workCheck) hold(work []history.MissingWork) run.Hold {
	stage := work[0].Stage
	hold := run.Hold{Reason: run.WorkMissing, Stage: stage, Name: c.engine.history.Instances[stage].Name}
	var names []string
	for _, w := range work {
		hold.Missing = append(hold.Missing, w.Public())
		names = append(names, w.Public().String())
		// Only running the stage again helps if there is no snapshot, or restoring has failed.
		if (w.Worktree != "" || c.problems != nil) && !slices.Contains(hold.Redo, w.Stage) {
			hold.Redo = append(hold.Redo, w.Stage)
		}
	}
	const limit = 20
	if len(names) > limit {
		names = append(names[:limit], fmt.Sprintf("and %d more", len(names)-limit))
	}
	lines := append([]string{"the project no longer has this run's work: " + strings.Join(names, ", ")}, c.problems...)
	hold.Detail = strings.Join(lines, "\n")
	return hold
}

// findKeptStages finds the stages that did not fail and that this invocation will not
// run again.
func (c *workCheck) findKeptStages() {
	c.kept = map[ir.Address]bool{}
	c.pending = map[ir.Address]bool{}
	scratch := c.engine.replayOnCopy()
	if scratch == nil {
		return
	}
	for _, t := range scratch.finished {
		c.kept[t.addr] = t.ended.State == history.OK || t.ended.State == history.No
	}
	// These may keep their results too, once the stages before them have run again.
	for _, addr := range scratch.notRepeated() {
		t := scratch.tasks[addr]
		done := scratch.history.Instances[addr].Done
		c.kept[addr] = t == nil || t.key == "" || scratch.redoneSince(done.Seq)
		c.pending[addr] = done.Ended.Applied != nil
	}
}
