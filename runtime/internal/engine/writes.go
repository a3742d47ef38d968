package engine

import (
	"slices"

	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// origin returns the tree that a workspace began as, and when that was.
func (e *Engine) origin(s *workspaceState) (effect.Tree, history.Seq) {
	if s.owner != nil {
		in := s.owner.instance()
		return in.Forked.Base, in.ForkSeq
	}
	first := history.First{Before: e.history.Opened.Base}
	if first.Before == "" { // the plan that began the run had no use for it
		for _, f := range e.history.Workspace("").First {
			if first.Before == "" || f.Seq < first.Seq {
				first = f
			}
		}
	}
	return first.Before, 0
}

// A write is one change to a workspace's files.
type write struct {
	seq      history.Seq
	files    []effect.FileName // if they are known
	globs    []string          // if they are not
	families []string
	patch    *history.Patch // if it arrived as one
}

func (w write) touches(covers []string) bool {
	return len(glob.Within(covers, w.files)) > 0 || len(w.globs) > 0 && glob.Overlap(covers, w.globs)
}

// writes returns the changes, from the given fact on, that are in a workspace's
// tree. They come from the history, so they include failed and lost calls.
func (e *Engine) writes(s *workspaceState, since history.Seq) []write {
	var writes []write
	arrive := func(seq history.Seq, patches []history.Patch) {
		for i, p := range patches {
			writes = append(writes, write{seq: seq, files: p.Files, families: p.Authors, patch: &patches[i]})
		}
	}
	if s.owner != nil {
		fork := s.owner.instance()
		if since < fork.ForkSeq {
			inherited := e.writes(s.owner.frame.workspace, since)
			writes = slices.DeleteFunc(inherited, func(w write) bool { return w.seq > fork.ForkSeq })
		}
		if since <= fork.ForkSeq {
			arrive(fork.ForkSeq, fork.Forked.From)
		}
	}
	for _, a := range e.history.Workspace(s.addr).Activity {
		switch {
		case len(a.Writes) == 0 || kind.Of(a.Kind).Polls || a.To != 0 && a.To < since:
		case kind.Of(a.Kind).Authors():
			writes = append(writes, agentWrites(a)...)
		case a.Result != nil && a.Result.Applied != nil:
			arrive(a.From, a.Result.Applied.Patches)
		case !kind.Of(a.Kind).AppliesPatches:
			writes = append(writes, write{seq: a.From, globs: a.Writes})
		}
	}
	return writes
}

func agentWrites(a *history.Activity) []write {
	var writes []write
	for _, call := range a.Calls {
		switch called := call.Called; {
		case call.Seq < a.From || a.To != 0 && call.Seq > a.To:
		case called == nil || called.Lost:
			writes = append(writes, write{seq: call.Seq, globs: a.Writes, families: call.Route.Families()})
		case len(called.Wrote) > 0:
			writes = append(writes, write{seq: call.Seq, files: called.Wrote, families: called.Families})
		}
	}
	return writes
}
