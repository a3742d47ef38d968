// Package perform carries out the engine's orders on this machine: it calls
// models, runs commands, and has package tree and the brain do the rest. It
// decides nothing: the engine judges each outcome.
package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
)

// childrenLock is the file in a run's directory that is locked while any process
// of the run may be alive.
const childrenLock = "children.lock"

// Config is what a Performer needs to know of a run.
type Config struct {
	Root    string // the project root, absolute
	RunDir  string // the run's directory, absolute; it must exist
	RunID   string
	Program *ir.Program
	Environ []string          // dzplan's own
	Secrets map[string]string // by input name
	Salt    string            // of the run's secret references
	Brain   string            // "" for the project's own
	Objects string            // where trees are kept; "" for the project's own
	Origin  *git.Repository   // see snapshot.Config
	Warm    bool              // a command is likely to come, so get ready for one

	// BackendRoot is the project that declares the backends, if that is not Root.
	BackendRoot string

	// LimitsFile is where usage limits are remembered across runs; "" remembers none.
	LimitsFile string

	Drivers map[string]backend.Driver // by protocol
	Mock    *mock.Script              // if set, it answers in place of every driver

	Admit run.Admitter // for a plan that has a planner

	// Progress, which may be nil, takes a model's latest action. It is called
	// from any goroutine, with text that is redacted but not escaped.
	Progress func(stage ir.Address, action string)

	// Replied, which may be nil, takes a good reply before the files are looked
	// at, and returns once it is stored.
	Replied func(effect.ID, effect.CallResult)
}

// A Performer carries out the orders of one run, any number at a time.
type Performer struct {
	cfg      Config
	trees    *snapshot.Store
	children *proc.Supervisor
	secrets  *knownSecrets
	toolEnv  []string
	locks    pathLocks
	services serviceTable
	ports    workspacePorts

	pushWatches sync.Map // a *pushWatch for each workspace
	inboxes     inboxes
	confinement sandboxFacts
	head        refCache[string]
}

// New returns once no process of an earlier invocation of the run is alive, which
// after a kill can take a few seconds. Call it with the run locked.
func New(ctx context.Context, cfg Config) (*Performer, error) {
	children, err := proc.NewSupervisor(ctx, filepath.Join(cfg.RunDir, childrenLock))
	if err != nil {
		return nil, err
	}
	if cfg.Warm {
		children.Warm()
	}
	if err := prepareLogs(cfg.RunDir); err != nil {
		return nil, errors.Join(err, children.Close())
	}
	secrets := newKnownSecrets(cfg)
	trees, err := snapshot.Open(snapshot.Config{
		Root: cfg.Root, RunDir: cfg.RunDir, RunID: cfg.RunID, Environ: cfg.Environ,
		Track: declaredPaths(cfg.Program), AllowSecrets: cfg.Program.AllowSecrets, ObjectsDir: cfg.Objects,
		HasSecret: secrets.test(cfg.Program), Origin: cfg.Origin,
	})
	if err != nil {
		return nil, errors.Join(err, children.Close())
	}
	p := &Performer{
		cfg: cfg, trees: trees, children: children,
		secrets:  secrets,
		toolEnv:  proc.ToolEnv(cfg.Environ),
		locks:    pathLocks{held: map[ir.Address]*flock.Flock{}},
		services: serviceTable{running: map[ir.Address]*service{}},
		ports:    workspacePorts{ports: map[ir.Address]int{}},
	}
	if err := p.collectKilledCalls(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close releases what the run holds. Every Do must have returned.
func (p *Performer) Close() error {
	p.services.stopAll()
	p.ports.releaseAll()
	p.locks.freeAll()
	return errors.Join(p.trees.Close(), p.children.Close())
}

// InGit reports whether the project is a git repository.
func (p *Performer) InGit() bool { return p.trees.InGit() }

// ProtectFromGitClean keeps a stage's `git clean` from deleting the project's runs.
func (p *Performer) ProtectFromGitClean(ctx context.Context) { p.trees.ProtectFromGitClean(ctx) }

// Statuses returns the status of each of the program's backends, by name.
func (p *Performer) Statuses() map[string]backend.Status { return Statuses(p.cfg) }

// Statuses is [Performer.Statuses] for a run that has no directory yet.
func Statuses(cfg Config) map[string]backend.Status {
	statuses := map[string]backend.Status{}
	for _, b := range cfg.Program.AllBackends() {
		switch driver := cfg.driver(b); {
		case cfg.Mock != nil:
			statuses[b.Name] = cfg.Mock.Status(b)
		case driver == nil:
			statuses[b.Name] = backend.Status{Remedy: noDriver(b)}
		default:
			statuses[b.Name] = driver.Status(cfg.setup(b))
		}
	}
	return statuses
}

func (cfg *Config) setup(b *ir.Backend) backend.Setup {
	return backend.Setup{Backend: b, Root: cmp.Or(cfg.BackendRoot, cfg.Root), Environ: cfg.Environ}
}

// driver returns the driver of a backend, or nil.
func (cfg *Config) driver(b *ir.Backend) backend.Driver {
	if b.Protocol == "custom" {
		return cfg.Drivers[b.Name]
	}
	return cfg.Drivers[b.Protocol]
}

func noDriver(b *ir.Backend) string {
	return fmt.Sprintf("this program has no driver for it; the protocol %q is for a Go program that brings one", b.Protocol)
}

// errInterrupted is the error of an effect that was cut short from outside.
var errInterrupted = errors.New("interrupted")

// A handler carries out one order.
type handler struct {
	*Performer
	effect.Header
	ctx     context.Context
	refused refusedHosts

	servicePorts []int // of the services that the order uses
}

// Do carries out an order. If ctx ends first, it stops all that it started and
// the outcome is Interrupted; what has already ended keeps its result.
func (p *Performer) Do(ctx context.Context, order effect.Order) effect.Outcome {
	out := effect.Outcome{Status: effect.Status{ID: order.ID}}
	err := ctx.Err()
	if err == nil {
		h := &handler{Performer: p, Header: order.Header, ctx: p.children.Context(ctx)}
		if len(order.Services) > 0 {
			out.Result, err = h.withServices(order, func(e effect.Effect) (effect.Result, error) { return effect.Dispatch(h, e) })
		} else {
			out.Result, err = effect.Dispatch(h, order.Effect)
		}
	}
	if err == nil {
		return out
	}
	_, isFailure := errors.AsType[*run.Failure](err)
	if !isFailure && (errors.Is(err, errInterrupted) || ctx.Err() != nil) {
		out.Interrupted = true
		return out
	}
	failure := asFailure(err)
	out.Failure = &run.Failure{Reason: failure.Reason, Stage: failure.Stage, Detail: p.sanitize(failure.Detail)}
	return out
}

// asFailure adds a reason to an error that has none.
func asFailure(err error) *run.Failure {
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		return failure
	}
	if diskIsFull(err) {
		return &run.Failure{Reason: run.StorageFailed, Detail: err.Error()}
	}
	return &run.Failure{Reason: run.HostFailed, Detail: err.Error()}
}

func diskIsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// sanitize redacts a text and makes it valid UTF-8, as an outcome requires.
func (p *Performer) sanitize(text string) string { return validUTF8(p.secrets.redactor().String(text)) }

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// errTimeout is the cause of a context from [withTimeout] that ran out.
var errTimeout = errors.New("timed out")

// withTimeout takes a limit of 0 for none.
func withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, errTimeout)
}

func timedOut(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errTimeout) }
