package engine

// A stage uses the services that it or a container around it names, those whose
// placeholders are in its attributes, and those that these use in turn. Before
// each attempt it joins them one by one, and starts any that is not running.

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// findServices sets the services of a task whose attributes have been evaluated.
func (t *task) findServices() {
	known := t.engine.services.byRef
	if len(known) == 0 || t.cleansUp() {
		return
	}
	found := t.namedServices(slices.Concat(t.stage.Uses, t.stage.After))
	if owner := t.frame.owner; owner != nil {
		found = append(found, owner.uses...)
	}
	if t.container == nil { // a call's inputs are for only some of its stages
		for _, v := range t.attrs {
			encoded, _ := values.Encode(v) // only an infinity has no JSON
			for _, ref := range effect.ServiceRefsIn(string(encoded)) {
				if s := known[ref]; s != nil {
					found = append(found, s)
				}
			}
		}
	}
	t.addServices(found)
}

func (t *task) addServices(services []*service) {
	found := slices.Concat(t.uses, services)
	for _, s := range services {
		found = append(found, s.task.uses...)
	}
	// All tasks join in one order, so none can wait for another that waits for it.
	slices.SortFunc(found, func(a, b *service) int { return a.number - b.number })
	t.uses = slices.Compact(found)
}

// namedServices returns those of some stages that are services and were not skipped.
func (t *task) namedServices(refs []ir.Ref) (services []*service) {
	for _, ref := range refs {
		if s := t.frame.find(ref).service; s != nil {
			services = append(services, s)
		}
	}
	return services
}

// usedServices returns the task's services as an order names them.
func (t *task) usedServices() (used []effect.UsedService) {
	for _, s := range t.uses {
		if s.state != serviceRunning {
			continue // the order only measures what an earlier call did
		}
		used = append(used, s.inOrder())
	}
	return used
}

// inOrder returns the service as an order names it.
func (s *service) inOrder() effect.UsedService {
	u := effect.UsedService{Service: s.spec, Stage: s.task.addr, Workspace: s.task.frame.workspace.addr, Sandbox: s.task.sandbox()}
	for _, other := range s.task.uses {
		u.Uses = append(u.Uses, other.task.addr)
	}
	return u
}

// joinServices reports whether all the task's services are running for it. If not, it
// returns what the task waits for, or nil if the task has ended or given an order.
func (t *task) joinServices() (*wait, bool) {
	if t.container != nil {
		return nil, true
	}
	for _, s := range t.uses {
		if slices.Contains(s.users, t) {
			continue
		}
		if w, ok := t.join(s); !ok {
			return w, false
		}
		s.users = append(s.users, t)
	}
	return nil, true
}

func (t *task) join(s *service) (*wait, bool) {
	if failure := t.cannotUse(s); failure != nil {
		t.fail(failure)
		return nil, false
	}
	workspace := s.task.frame.workspace
	switch {
	case s.state == serviceStarting, s.state == serviceStopping, s.outdated, !workspace.restore():
		return &wait{}, false
	case workspace.broken != nil:
		t.fail(workspace.broken)
		return nil, false
	case s.state == serviceRunning && (t.joining == s || len(t.restartPaths(s)) == 0):
		return nil, true
	}
	if w := t.outOfTime(); w != nil {
		return w, false
	}
	t.observe(workspace, func(seen observation) { t.prepareService(s, seen) }, t.retryOrFail)
	return nil, false
}

// prepareService starts a service, or has it restart, on a tree that has just been observed.
func (t *task) prepareService(s *service, seen observation) {
	switch {
	case t.engine.interrupted:
	case s.state == serviceRunning:
		t.joining = s
		if _, outdated := t.changesSinceStart(s, seen.tree); outdated {
			s.markOutdated()
		}
	case s.state == serviceStopped:
		s.task.before = seen
		w, ok := t.guardFor(s.task)
		if !ok && w == nil {
			return
		}
		if ok {
			t.joining = s
			s.start(seen)
		}
	}
	t.await(t.next)
}

// cannotUse returns why the task will never have the service, or nil.
func (t *task) cannotUse(s *service) *run.Failure {
	switch {
	case s.failure != nil && s.failureStep == t.engine.steps: // all that waited for that start share its failure
		return s.failure
	case s.task.frame.closing:
		return run.Failf(run.ServiceFailed, "service %s has stopped with its block; declare it beside its users", s.task.addr)
	}
	workspace := s.task.frame.workspace
	if t.frame.workspace == workspace {
		if failure := s.cannotRunBeside(t, t.claim); failure != nil {
			return failure
		}
	}
	for _, other := range t.uses {
		if other != s && other.task.frame.workspace == workspace {
			if failure := s.cannotRunBeside(other.task, other.claim); failure != nil {
				return failure
			}
		}
	}
	return nil
}

// cannotRunBeside returns why the service's paths conflict with those of a stage that cannot wait for it to stop, or nil.
func (s *service) cannotRunBeside(other *task, theirs claim) *run.Failure {
	writes := s.claim.writes
	switch {
	case theirs.disturbs(claim{guarded: s.claim.guarded}):
		return run.Failf(run.InvariantBroken, "a `fresh` invariant guards service %s, so no stage that uses it may write %s",
			s.task.addr, shortList(theirs.writes))
	case s.claim.disturbs(claim{guarded: theirs.guarded}):
		return run.Failf(run.InvariantBroken, "a `fresh` invariant guards %s, so service %s may not write %s beside it; "+
			"leave those paths out of `covers`, or have git ignore them and take them out of `writes`",
			other.addr, s.task.addr, shortList(writes))
	case s.claim.disturbs(claim{writes: theirs.writes}):
		return run.Failf(run.ServiceFailed, "service %s writes %s, and would run beside %s, which writes %s; "+
			"give them separate paths, as with a `!` pattern", s.task.addr, shortList(writes), other.addr, shortList(theirs.writes))
	}
	return nil
}

// restartPaths returns the paths that must not have changed since the service started.
// A server built from older files would otherwise earn a verdict for the new ones.
func (t *task) restartPaths(s *service) []string {
	if s.restartOn == nil && t.givesFreshVerdict() {
		return t.claim.reads
	}
	return s.restartOn
}

func (t *task) givesFreshVerdict() bool { return t.traits().Judges && t.provesFresh() }

// changesSinceStart returns the files of a tree for which a service must restart, and whether it must.
func (t *task) changesSinceStart(s *service, tree effect.Tree) (paths []effect.FileName, outdated bool) {
	changed, known := t.engine.provenance().Diff(s.tree, tree)
	paths = glob.Outside(s.task.claim.writes, glob.Within(t.restartPaths(s), changed))
	return paths, !known || len(paths) > 0
}

// maxRejoins bounds the restarts of a service that changes a covered file at each start.
const maxRejoins = 2

// confirmServices reports whether the task's services started on the files that it is about to judge.
// A start can take minutes, and a person may edit meanwhile. If not, the task has failed or will join them again.
func (t *task) confirmServices() bool {
	for _, s := range t.uses {
		if !t.givesFreshVerdict() || s.task.frame.workspace != t.frame.workspace || len(t.restartPaths(s)) == 0 {
			continue
		}
		paths, outdated := t.changesSinceStart(s, t.before.tree)
		if !outdated {
			continue
		}
		s.markOutdated()
		if t.rejoins == maxRejoins {
			t.fail(run.Failf(run.ServiceFailed, "%s changed each time that service %s started; "+
				"if the service writes such a file, have git ignore it or list it in the service's `writes`",
				cmp.Or(shortList(paths), "files"), s.task.addr))
			return false
		}
		t.rejoins++
		t.joining = nil
		t.leaveServices()
		t.unlock() // another user may need the lock before it lets the service stop
		t.await(t.next)
		return false
	}
	t.rejoins = 0
	return true
}

// markServicesOutdated has the task's services start afresh, if one of them may have caused a failure.
func (t *task) markServicesOutdated(failure *run.Failure) {
	if failure != nil && failure.Reason == run.ServiceFailed {
		for _, s := range t.uses {
			if s.task.addr == failure.Stage {
				s.markOutdated()
			}
		}
	}
}

// leaveServices is for a task that has ended, was abandoned, or must join them again.
func (t *task) leaveServices() {
	if t.ended != nil {
		t.markServicesOutdated(t.ended.Failure)
	}
	for _, s := range t.uses {
		s.users = slices.DeleteFunc(s.users, func(user *task) bool { return user == t })
	}
}
