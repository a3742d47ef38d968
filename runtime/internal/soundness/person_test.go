package soundness

import (
	"slices"
	"strconv"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/soundness/oracle"
	"dzplan/runtime/run"
)

func (s *simulation) answer(hold run.Hold) string {
	yes := !s.happens(s.randomFor(hold.Name), refusals, 5)
	if in := s.instanceAt(hold.Stage); yes && in != nil {
		s.oracle.Approved(in.Stage)
	}
	return strconv.FormatBool(yes)
}

// respond answers a pause, but leaves most of those that have a default to time out.
func (s *simulation) respond(hold run.Hold) engine.Event {
	if hold.Default != "" && !s.randomFor("default of "+hold.Name).oneIn(4) {
		s.counts["pauses left to their default"]++
		return engine.Tick{}
	}
	return engine.Answer{Stage: hold.Stage, Text: s.answer(hold)}
}

// personEdits changes one file of a workspace.
func (s *simulation) personEdits(r random, workspace ir.Address) {
	files := s.world.Files(workspace)
	path := s.pickPath(r, allPaths)
	isNew := files[path] == "" || s.oracle.CreatedByCheck(files[path])
	if files == nil || !s.limits.personMayWrite(string(workspace), path, isNew, s.running) {
		return
	}
	s.counts["edits by a person"]++
	s.write(r, files, oracle.Write{Path: path})
}

// editBetweenInvocations may also undo work, most often when the run has asked for that.
func (s *simulation) editBetweenInvocations(stale bool) {
	r := s.randomFor("between")
	if s.happens(r, edits, 2) || s.happens(r, kills, 2) {
		s.personEdits(r, "")
	}
	files := s.world.Files("")
	changed := s.world.Committed.Changed(files)
	if len(changed) > 0 && (s.happens(r, edits, 5) || stale && r.oneIn(4)) {
		path := string(pick(r, changed...))
		s.logf("a person restores %s", path)
		s.oracle.Restored(path)
		restore(files, s.world.Committed, path)
	}
}

// nextInvocation decides how a person resumes the run, if they do.
func (s *simulation) nextInvocation(result run.Result) (changes run.Changes, resumes bool) {
	r := s.randomFor("resume")
	switch {
	case result.Status == run.Completed && !s.happens(r, redo, 2):
		return changes, false
	case result.Status == run.Failed && r.oneIn(2):
		return changes, false
	case s.happens(r, furtherRuns, 4):
		return changes, false
	}
	h, err := s.world.History()
	if err != nil {
		panic(err)
	}
	stale := false
	for _, hold := range result.Holds {
		stale = stale || hold.Reason == run.StaleEvidence
		for _, verdict := range hold.Redo {
			changes.Redo = append(changes.Redo, ir.Pattern(verdict))
		}
		switch {
		case hold.Reason == run.PlanPause:
			changes.Answers = append(changes.Answers, run.Answer{Pause: ir.Pattern(hold.Stage), Text: s.answer(hold)})
		case (hold.Reason == run.OutcomeUnknown || hold.Reason == run.WouldRepeat) && !s.has(accept):
			changes.Redo = append(changes.Redo, ir.Pattern(hold.Stage))
		}
	}
	if len(h.Order) > 0 && (result.Status == run.Completed || s.happens(r, redo, 2)) {
		changes.Redo = append(changes.Redo, ir.Pattern(pick(r, h.Order...).Address))
		s.counts["--redo"]++
	}
	if engine.CheckChanges(h, changes) != nil {
		changes.Redo = nil // a stage that only waited cannot be redone
	}
	if (s.has(redo) || s.has(failures)) && engine.HasFailedItems(s.plan.program, h) {
		changes.RetryFailed = true
		s.counts["--retry-failed"]++
	}
	s.editBetweenInvocations(stale)
	if s.has(accept) {
		changes.Accept = s.acceptSome(r, h, changes.Redo)
		if changed := s.world.Committed.Changed(s.world.Files("")); len(changed) > 0 && r.oneIn(2) {
			changes.Edits = []string{string(pick(r, changed...))} // whoever wrote it
			s.oracle.AcceptedWritesTo(changes.Edits[0])
			s.counts["--accept of a file"]++
		}
		if len(changes.Edits) > 0 && r.oneIn(2) {
			changes.Redo = nil
		}
	}
	if s.happens(r, replan, 2) {
		s.usePlan(s.original.edit(r.IntN(editsPerPlan)))
		s.counts["--replan"]++
	}
	if len(changes.Redo)+len(changes.Accept)+len(changes.Edits)+len(changes.Answers) == 0 && len(result.Holds) > 0 && r.oneIn(2) {
		return changes, false
	}
	s.changes = changes
	s.logf("resume --retry-failed=%v --redo %v --accept %v %v", changes.RetryFailed, changes.Redo, changes.Accept, changes.Edits)
	return changes, true
}

// acceptSome accepts some of the stages that the run lets a person accept.
func (s *simulation) acceptSome(r random, h *history.History, redone []ir.Pattern) []ir.Pattern {
	var accepted []ir.Pattern
	for _, in := range h.Order {
		pattern := ir.Pattern(in.Address)
		passed := in.Ended != nil && in.Ended.State == history.OK
		if passed || slices.Contains(redone, pattern) || r.oneIn(2) {
			continue
		}
		stage := s.instanceAt(in.Address)
		isOnlyOne := !slices.ContainsFunc(h.Order, func(other *history.Instance) bool {
			return other != in && pattern.Match(other.Address, other.Name)
		})
		if stage == nil || !isOnlyOne || engine.CheckChanges(h, run.Changes{Accept: []ir.Pattern{pattern}}) != nil {
			continue
		}
		accepted = append(accepted, pattern)
		s.counts["--accept"]++
		if failedForItsFiles(in) {
			s.oracle.AcceptedWrites(stage.Stage)
		} else {
			s.waived[in.Address] = true
		}
	}
	return accepted
}

func failedForItsFiles(in *history.Instance) bool {
	if in.Ended == nil || in.Ended.Failure == nil {
		return false
	}
	return in.Ended.Failure.Reason == run.UndeclaredWrite || in.Ended.Failure.Reason == run.UserWorkLost
}
