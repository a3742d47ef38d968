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

	holders []holder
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

	replaces []effect.FileName // that it is certain to write, as an apply or a save is
	executes []effect.FileName // that its backends may run

	background bool // it is a service's, whose writes void a verdict and do not delay it
}

func (c claim) empty() bool { return len(c.writes)+len(c.reads)+len(c.guarded)+len(c.executes) == 0 }

func (c claim) conflicts(d claim) bool {
	if len(c.guarded)+len(d.guarded) == 0 { // sharing must not let a writer past a `fresh` rule
		c.writes = policy.ExclusiveWrites(c.writes, c.shared, d.shared)
		d.writes = policy.ExclusiveWrites(d.writes, d.shared, c.shared)
	}
	return c.disturbs(d) || d.disturbs(c)
}

func (c claim) disturbs(d claim) bool {
	overlaps := func(paths []string) bool { return len(paths) > 0 && glob.MayOverlap(c.writes, paths) }
	isReplaced := func(file effect.FileName) bool { return slices.Contains(c.replaces, file) }
	return len(c.writes) > 0 && (overlaps(d.writes) || !c.background && overlaps(d.reads) ||
		slices.ContainsFunc(d.guarded, overlaps) || slices.ContainsFunc(d.executes, isReplaced))
}

// A holder is a task that has a claim. A service's claim is held by the service and by each of its users.
type holder struct {
	task  *task
	claim *claim
}

// A placedClaim is a claim on the paths of one workspace.
type placedClaim struct {
	workspace *workspaceState
	claim     *claim
}

// neededClaims returns the task's own claim and those of the services that it will join.
func (t *task) neededClaims() []placedClaim {
	needed := []placedClaim{{t.frame.workspace, &t.claim}}
	if project := t.engine.root.workspace; project != t.frame.workspace {
		needed = append(needed, placedClaim{project, &claim{executes: t.claim.executes}})
	}
	if t.container == nil {
		for _, s := range t.uses {
			needed = append(needed, placedClaim{s.task.frame.workspace, &s.claim})
		}
	}
	return slices.DeleteFunc(needed, func(p placedClaim) bool { return p.claim.empty() })
}

// isBlockedBy reports whether a claim that is held in a workspace keeps the task from its own.
func (t *task) isBlockedBy(w *workspaceState, held *claim) bool {
	return !slices.Contains(t.claims, placedClaim{w, held}) && slices.ContainsFunc(t.claims, func(p placedClaim) bool {
		return p.workspace == w && p.claim.conflicts(*held)
	})
}

// acquireClaims reports whether the task has its claims. It takes all or none, so no two tasks wait for each other.
// Lint refuses the conflicts that it can see; this keeps apart those whose paths arrive only at run time.
func (t *task) acquireClaims() bool {
	for _, p := range t.claims {
		if slices.ContainsFunc(p.workspace.holders, func(h holder) bool { return t.isBlockedBy(p.workspace, h.claim) }) {
			return false
		}
	}
	for _, p := range t.claims {
		p.workspace.hold(t, p.claim)
	}
	return true
}

func (t *task) releaseClaims() {
	for _, p := range t.claims {
		p.workspace.release(t)
	}
	t.claims = nil
}

func (s *workspaceState) hold(t *task, c *claim) { s.holders = append(s.holders, holder{t, c}) }

func (s *workspaceState) release(t *task) {
	s.holders = slices.DeleteFunc(s.holders, func(h holder) bool { return h.task == t })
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
