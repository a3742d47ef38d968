package engine

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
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

	holders  []*task
	verdicts []*task          // the checks and reviews that passed here
	applied  []appliedPatches // the patches that landed here
}

// A claim is the paths that a task changes, and those that it gives a verdict on.
type claim struct{ writes, reads []string }

func (c claim) conflicts(d claim) bool {
	overlap := func(a, b []string) bool { return len(a) > 0 && len(b) > 0 && glob.Overlap(a, b) }
	return overlap(c.writes, d.writes) || overlap(c.writes, d.reads) || overlap(c.reads, d.writes)
}

// acquire reports whether t has its claim. Lint refuses the conflicts that it
// can see; this keeps apart those whose paths arrive only at run time.
func (s *workspaceState) acquire(t *task) bool {
	if len(t.claim.writes)+len(t.claim.reads) == 0 || slices.Contains(s.holders, t) {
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
	order(t, &effect.Fork{Restore: t.instance().Left, Carry: s.carry}, func(status effect.Status, _ effect.ForkResult) {
		s.restoring = false
		s.broken = status.Failure
		s.onDisk = status.Failure == nil && !status.Interrupted
		if s.onDisk {
			t.record(history.Fact{Forked: &history.Forked{}})
		}
	})
	return false
}
