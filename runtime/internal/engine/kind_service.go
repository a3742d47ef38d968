package engine

// A service's stage only defines it, and ends at once without a record. The stages that
// use it start it (see uses.go), and the engine stops it when none is left to come. Each
// start and stop is recorded, but no stage depends on those facts, and the port is a
// placeholder. So a resume starts a service only for a stage that has to run anyway.

import (
	"cmp"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type serviceArgs struct {
	Argv      []string          `attr:"command"`
	Ready     []string          `attr:"ready"`
	Env       map[string]string `attr:"env"`
	PassEnv   []string          `attr:"pass_env"`
	Dir       string            `attr:"dir"`
	Writes    []string          `attr:"writes"`
	RestartOn []string          `attr:"restart_on"`
}

func init() {
	register(kind.Service, defineService, fieldFuncs{
		kind.FieldPort: func(t *task) (cty.Value, error) { return cty.NumberIntVal(int64(t.service.spec.Ref)), nil },
		kind.FieldLog:  func(t *task) (cty.Value, error) { return cty.StringVal(t.service.spec.Ref.Log()), nil },
	})
}

type serviceState int

const (
	serviceStopped serviceState = iota
	serviceStarting
	serviceRunning
	serviceStopping
)

type service struct {
	task      *task
	spec      effect.Service
	restartOn []string
	authors   policy.Authors // of its inputs
	number    int            // in order of definition, so after those that it uses

	// claim is held while the service runs: its `writes`, and the paths on which its `fresh` rules were checked.
	claim claim

	state    serviceState
	users    []*task     // that are under way
	tree     effect.Tree // with which it started
	outdated bool        // it must stop before it takes another user

	failure     *run.Failure // of its last start
	failureStep int
}

// A serviceSet is the services of an invocation.
type serviceSet struct {
	byRef map[effect.ServiceRef]*service
	live  []*service // those that are not stopped
}

func defineService(t *task, args serviceArgs) {
	e := t.engine
	t.claim.writes = args.Writes
	s := &service{
		task: t, restartOn: args.RestartOn, authors: e.authorsOf(t.inputSources()), number: len(e.services.byRef),
		claim: claim{writes: args.Writes, guarded: t.guardedPaths(), background: true},
		spec: effect.Service{
			Ref:  effect.NewServiceRef(e.history.Opened.Salt, t.addr, t.key),
			Argv: args.Argv, Ready: args.Ready, Env: args.Env, PassEnv: args.PassEnv, Dir: args.Dir, Timeout: readyTimeout(t),
		},
	}
	t.service = s
	e.services.byRef[s.spec.Ref] = s
	t.frame.services = append(t.frame.services, s)
	t.finish(&history.Ended{State: history.OK}, t.depSeq)
}

func readyTimeout(t *task) time.Duration {
	return cmp.Or(t.timeout, min(t.attemptTimeout(), limits.ReadyTimeout))
}

func (s *service) isLive() bool { return s.state != serviceStopped }

// start orders the service started on a tree that has just been observed.
func (s *service) start(seen observation) {
	t := s.task
	e := t.engine
	s.state = serviceStarting
	s.tree = seen.tree
	e.services.live = append(e.services.live, s)
	t.frame.workspace.hold(t, &s.claim) // it may outlive the user that acquired the claim
	t.start()
	t.recordGiven(s.authors)
	order(t, &s.spec, func(status effect.Status, _ effect.ServiceResult) {
		if status.Failure == nil && !status.Interrupted {
			s.state = serviceRunning
			return
		}
		s.failure = t.locate(status.Failure)
		s.failureStep = e.steps
		t.markServicesOutdated(status.Failure)
		s.ended(status.Failure)
	})
}

func (s *service) stop() {
	t := s.task
	s.state = serviceStopping
	s.users = nil
	// The run gives the order, so that no deadline cancels it.
	stop := effect.Order{Header: t.header(t.frame.workspace), Effect: &effect.StopService{}}
	t.engine.orders.add(t.engine.runTask, stop, func(out effect.Outcome) {
		if out.Interrupted {
			s.state = serviceRunning
			return
		}
		s.ended(out.Failure)
	})
}

// ended records that the program is gone, and looks at what it left.
func (s *service) ended(failure *run.Failure) {
	t := s.task
	e := t.engine
	s.state = serviceStopping
	ended := &history.Ended{State: history.OK}
	if failure != nil {
		ended = &history.Ended{State: history.Failed, Failure: t.locate(failure)}
	}
	t.record(history.Fact{Ended: ended})
	stopped := func() {
		s.state = serviceStopped
		s.outdated = false
		e.services.live = slices.DeleteFunc(e.services.live, func(other *service) bool { return other == s })
		t.frame.workspace.release(t)
		if t.frame.closing && !slices.ContainsFunc(t.frame.services, (*service).isLive) {
			t.frame.endIfIdle()
		}
	}
	e.runTask.observe(t.frame.workspace, func(observation) { stopped() }, func(effect.Status) { stopped() })
}

// markOutdated has the service stop, and so also those that use it.
func (s *service) markOutdated() {
	for _, other := range s.task.engine.services.live {
		if other == s || slices.Contains(other.task.uses, s) {
			other.outdated = true
		}
	}
}

// stopServices stops those that nothing needs any more or, if all is set, every one.
func (e *Engine) stopServices(all bool) {
	for _, s := range e.services.live {
		usesIt := func(other *service) bool { return slices.Contains(other.task.uses, s) }
		if s.state == serviceRunning && (all || s.isIdle()) && !slices.ContainsFunc(e.services.live, usesIt) {
			s.stop()
		}
	}
}

func (s *service) isIdle() bool {
	mustStop := s.outdated || s.task.frame.closing || s.mustReleasePaths() || slices.ContainsFunc(s.task.uses, (*service).mustReleasePaths)
	return len(s.users) == 0 && (mustStop || !s.hasUsersToCome())
}

// mustReleasePaths reports whether the service must stop between its users. A guarded
// one always does, so that its rules are checked again. Any other does for a stage that waits for its `writes`.
func (s *service) mustReleasePaths() bool {
	waitsForIt := func(t *task) bool { return t.isBlockedBy(s.task.frame.workspace, &s.claim) }
	return len(s.claim.guarded) > 0 || len(s.claim.writes) > 0 && slices.ContainsFunc(s.task.engine.scheduler.waiting, waitsForIt)
}

func (s *service) hasUsersToCome() bool {
	return slices.ContainsFunc(s.task.dependents, func(t *task) bool {
		return t.ended == nil || t.service != nil && t.service.hasUsersToCome()
	})
}

// recordIfOpen gives a result to a service whose block ends, if it has none.
func (s *service) recordIfOpen() {
	t := s.task
	ended := &history.Ended{State: history.OK, Kind: t.stage.Kind, Name: t.name}
	switch in := t.instance(); {
	case in == nil || in.Tries == 0 && in.Ended == nil:
		ended.State = history.Skipped
		ended.Why = "no stage that ran used it"
	case in.Ended != nil:
		return
	}
	t.record(history.Fact{Ended: ended})
}
