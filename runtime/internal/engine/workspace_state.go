package engine

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A workspaceState is a tree in which stages run: the project's, or a workspace's.
type workspaceState struct {
	addr  ir.Address
	owner *task // the workspace stage; nil for the project

	carry []string

	onDisk    bool
	restoring bool
	broken    *run.Failure // why it could not be restored

	holders []*task
	turn    turn
}

// forkSeq returns the fact at which the workspace was forked, or 0 for the project.
func (s *workspaceState) forkSeq() history.Seq {
	if s.owner == nil {
		return 0
	}
	return s.owner.instance().ForkSeq
}

// A claim is the paths that a task needs to have to itself.
type claim struct {
	writes  []string
	shared  []string   // the entries of writes that another task may share
	reads   []string   // that it gives a verdict on
	guarded [][]string // that a `fresh` rule was checked on
}

func (c claim) empty() bool { return len(c.writes)+len(c.reads)+len(c.guarded) == 0 }

func (c claim) conflicts(d claim) bool {
	if len(c.guarded)+len(d.guarded) == 0 { // sharing must not let a writer past a `fresh` rule
		c.writes = policy.ExclusiveWrites(c.writes, c.shared, d.shared)
		d.writes = policy.ExclusiveWrites(d.writes, d.shared, c.shared)
	}
	return c.disturbs(d) || d.disturbs(c)
}

func (c claim) disturbs(d claim) bool {
	overlaps := func(paths []string) bool { return len(paths) > 0 && glob.MayOverlap(c.writes, paths) }
	return len(c.writes) > 0 && (overlaps(d.writes) || overlaps(d.reads) || slices.ContainsFunc(d.guarded, overlaps))
}

// acquire reports whether t has its claim. Lint refuses the conflicts that it
// can see; this keeps apart those whose paths arrive only at run time.
func (s *workspaceState) acquire(t *task) bool {
	if t.claim.empty() || slices.Contains(s.holders, t) {
		return true
	}
	if slices.ContainsFunc(s.holders, func(other *task) bool { return t.claim.conflicts(other.claim) }) {
		return false
	}
	s.holders = append(s.holders, t)
	return true
}

func (s *workspaceState) release(t *task) {
	if i := slices.Index(s.holders, t); i >= 0 {
		s.holders = slices.Delete(s.holders, i, i+1)
	}
}

// restore reports whether the workspace is on disk, or is known to be beyond
// saving. If it is neither, restore orders it rebuilt.
func (s *workspaceState) restore() bool {
	if s.onDisk || s.broken != nil {
		return true
	}
	if s.restoring {
		return false
	}
	s.restoring = true
	t := s.owner
	fork := &effect.Fork{Restore: t.engine.provenance().LastSnapshot(s.addr), Base: t.instance().Forked.Base, Carry: s.carry}
	order(t, fork, func(status effect.Status, _ effect.ForkResult) {
		s.restoring = false
		s.broken = status.Failure
		s.onDisk = status.Failure == nil && !status.Interrupted
		if s.onDisk {
			t.record(history.Fact{Forked: &history.Forked{}})
		}
	})
	return false
}
