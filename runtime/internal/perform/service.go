package perform

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/sleep"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/excerpt"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/sandbox"
	"dzplan/runtime/run"
)

const (
	firstReadyInterval = 25 * time.Millisecond
	maxReadyInterval   = 500 * time.Millisecond

	// exitGrace is how long a failed command waits to see whether a service has just ended.
	exitGrace = 100 * time.Millisecond
)

// A service is a program that was started for other orders to use.
type service struct {
	stage   ir.Address
	program string
	port    int
	log     *logFile
	process *proc.Process
	refusal func() string // of hosts, by its sandbox, to follow a message

	gone context.Context // ends when the program and all its children have
	exit proc.Exit       // set before that
	err  error           // likewise
}

type serviceTable struct {
	mu      sync.Mutex
	running map[ir.Address]*service
}

func (t *serviceTable) get(stage ir.Address) *service {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.running[stage]
}

func (t *serviceTable) put(s *service) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running[s.stage] = s
}

// stop stops a service if it is there. The error says that it had ended by itself.
func (t *serviceTable) stop(stage ir.Address) error {
	t.mu.Lock()
	s := t.running[stage]
	delete(t.running, stage)
	t.mu.Unlock()
	if s == nil {
		return nil
	}
	s.stop()
	if !s.exit.Stopped {
		return s.endedFailure("before it was stopped")
	}
	return nil
}

// stopAll is for when no order is under way.
func (t *serviceTable) stopAll() {
	for _, s := range t.running {
		s.process.Stop()
	}
	for _, s := range t.running {
		s.stop()
	}
}

func (h *handler) Service(spec *effect.Service) (effect.ServiceResult, error) {
	s, err := h.startService(spec, h.logPath(stdoutLog))
	if err == nil {
		h.services.put(s)
	}
	return effect.ServiceResult{}, err
}

func (h *handler) StopService(*effect.StopService) (effect.ServiceResult, error) {
	return effect.ServiceResult{}, h.services.stop(h.Stage)
}

// startService returns once the program is ready. After an error it is not running.
func (h *handler) startService(spec *effect.Service, logPath string) (*service, error) {
	workspace, err := h.trees.Dir(h.Workspace)
	if err != nil {
		return nil, err
	}
	if err := confineDir(workspace, spec.Dir); err != nil {
		return nil, err
	}
	env, err := h.commandEnv(&effect.Command{Env: spec.Env, PassEnv: spec.PassEnv})
	if err != nil {
		return nil, err
	}
	s := &service{stage: h.Stage, program: spec.Argv[0], refusal: func() string { return "" }}
	s.port, err = reservePort(h.cfg.Salt + "service " + string(h.Stage))
	if err != nil {
		return nil, s.failure("found no free port: %v", err)
	}
	s.log = newLog(logPath, h.secrets.redactorWith(credentials(proc.BaseEnv(h.cfg.Environ, spec.PassEnv...))))
	cmd := proc.Cmd{
		Argv: spec.Argv, Dir: filepath.Join(workspace, spec.Dir), Env: append(env, "PORT="+strconv.Itoa(s.port)),
		Stdout: s.log, Stderr: secondStream{s.log},
	}
	if err := h.launch(s, cmd); err != nil {
		releasePort(s.port)
		return nil, err
	}
	if len(spec.Ready) == 0 {
		return s, nil
	}
	cmd.Argv = spec.Ready
	if err := h.awaitReady(s, cmd, spec.Timeout); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// launch starts the program. In a sandbox, its port is published on the host.
func (h *handler) launch(s *service, cmd proc.Cmd) error {
	ctx, release, err := h.confineCommand(context.WithoutCancel(h.ctx), &cmd, "", s.port)
	if err != nil {
		return err
	}
	if box := sandbox.From(ctx); box != nil {
		s.refusal = func() string {
			if hosts := box.Refused(); len(hosts) > 0 {
				return "; " + h.refusal(hosts)
			}
			return ""
		}
	}
	// Some servers, such as Vite, exit at the end of their input.
	stdin, keepOpen := io.Pipe()
	cmd.Stdin = stdin
	s.process, err = proc.Start(ctx, cmd)
	if err != nil {
		return cmp.Or(release(), sandboxFailure(err), s.failure("could not start: %v", err))
	}
	gone, markGone := context.WithCancel(context.Background())
	s.gone = gone
	go func() {
		defer markGone()
		s.exit, s.err = s.process.Wait()
		s.err = cmp.Or(sandboxFailure(s.err), s.err)
		s.err = cmp.Or(s.err, s.log.Close(), keepOpen.Close(), release())
	}()
	return nil
}

func (s *service) stop() {
	s.process.Stop()
	<-s.gone.Done()
	releasePort(s.port)
}

func (h *handler) awaitReady(s *service, probe proc.Cmd, timeout time.Duration) error {
	ctx, cancel := withTimeout(h.ctx, timeout)
	defer cancel()
	defer context.AfterFunc(s.gone, cancel)()
	confined, release, err := h.confine(ctx, func(spec *sandbox.Spec) { spec.ProbedPort = s.port })
	if err != nil {
		return err
	}
	defer func() { _ = release() }() // it fails only for a backend's files
	unmet := fmt.Sprintf("%q had not ended", probe.Argv[0])
	for interval := firstReadyInterval; ctx.Err() == nil; interval = min(2*interval, maxReadyInterval) {
		exit, output, err := runQuietly(confined, probe, s.log.secrets())
		switch {
		case ctx.Err() != nil:
		case err != nil:
			return cmp.Or(sandboxFailure(err), s.failure("cannot be tested: %v", err))
		case exit.Code == 0:
			return nil
		default:
			unmet = fmt.Sprintf("%q still exits with %d%s", probe.Argv[0], exit.Code, output)
		}
		sleep.For(ctx, interval)
	}
	switch {
	case s.gone.Err() != nil:
		return s.endedFailure("before it was ready")
	case timedOut(ctx):
		return s.failure("was not ready within %s: %s", timeout, unmet)
	}
	return errInterrupted
}

func (s *service) endedFailure(when string) error {
	switch {
	case s.err != nil:
		return s.err
	case s.exit.Code == 0:
		return s.failure("ended %s: %s exited with 0, but must stay in the foreground", when, s.program)
	}
	return s.failure("ended %s, with %s", when, s.exit)
}

// failure returns a failure that ends with the last lines of the log.
func (s *service) failure(format string, args ...any) error {
	const limit = 2000
	failure := run.Failf(run.ServiceFailed, "service %s %s%s", s.stage, fmt.Sprintf(format, args...), s.refusal())
	failure.Stage = s.stage
	if log := strings.TrimSpace(s.tail(limit)); log != "" {
		failure.Detail += "; its log ends:\n" + log
	}
	return failure
}

// tail returns about limit bytes from the end of the log, or nothing if that cannot be read.
func (s *service) tail(limit int64) string {
	if s.log == nil {
		return ""
	}
	if s.process != nil {
		s.process.Flush()
	}
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	text, _ := s.log.file.last(2 * limit)
	text = s.log.secrets().String(text) // it may have printed a secret before a sensitive command fetched that
	text, _ = excerpt.Tail(strings.NewReader(text), limit)
	return validUTF8(text)
}

// withServices has do carry out an order while its services run, and stops it if one
// of them ends. It starts, for this order alone, any that is not running here.
func (h *handler) withServices(order effect.Order, do func(effect.Effect) (effect.Result, error)) (effect.Result, error) {
	used := map[ir.Address]*service{}
	values := map[effect.ServiceRef]effect.ServiceValues{}
	ctx, cancel := context.WithCancel(h.ctx)
	defer cancel()
	for _, u := range order.Services {
		s := h.services.get(u.Stage)
		if s == nil {
			var err error
			s, err = h.startForOrder(u, used, values)
			if err != nil {
				return nil, err
			}
			defer s.stop()
		}
		if s.gone.Err() != nil {
			return nil, s.endedFailure("before " + string(h.Stage) + " began")
		}
		defer context.AfterFunc(s.gone, cancel)()
		used[u.Stage] = s
		values[u.Ref] = effect.ServiceValues{Port: s.port, Log: s.tail(maxLog)}
		h.servicePorts = append(h.servicePorts, s.port)
	}
	filled, err := order.FillIn(values)
	if err != nil {
		return nil, err
	}
	outer := h.ctx
	h.ctx = ctx
	result, err := do(filled)
	command, isCommand := result.(*effect.CommandResult)
	if isCommand && command.Exit != nil && command.Exit.Code != 0 {
		sleep.For(ctx, exitGrace)
	} else if err == nil {
		return result, nil
	}
	for _, stage := range slices.Sorted(maps.Keys(used)) {
		if s := used[stage]; s.gone.Err() != nil && outer.Err() == nil {
			return result, s.endedFailure("while " + string(h.Stage) + " ran")
		}
	}
	return result, err
}

// startForOrder starts a service whose log is kept beside the order's own.
func (h *handler) startForOrder(
	u effect.UsedService, started map[ir.Address]*service, values map[effect.ServiceRef]effect.ServiceValues,
) (*service, error) {
	own := &handler{Performer: h.Performer, Header: effect.Header{Stage: u.Stage, Workspace: u.Workspace, Sandbox: u.Sandbox}, ctx: h.ctx}
	for _, stage := range u.Uses {
		own.servicePorts = append(own.servicePorts, started[stage].port)
	}
	filled, err := effect.Order{Effect: &u.Service}.FillIn(values)
	if err != nil {
		return nil, err
	}
	spec, _ := filled.(*effect.Service) // a copy has the same type
	return own.startService(spec, h.logPath(filepath.Base(logDir("", u.Stage))+".log"))
}
