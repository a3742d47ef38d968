package work

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"dzplan/compiler/ir"
	"dzplan/internal/brain"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

// A bench is a checkout with a performer, for one job at a time. Both are kept
// for the next job, which usually needs them nearly as they are.
type bench struct {
	*Worker
	dir      string
	checkout *gitremote.Checkout
	pulse    atomic.Pointer[pulse] // of the job in hand

	tenant    tenant
	workspace *ir.Address // whose ignored files are in the checkout; nil for none's
	shelf     gitremote.RunRefs
	performer *perform.Performer
	screen    snapshot.SecretFilter
	missing   []string // the secret inputs that this worker has no value for
	keeps     bool     // the plan reads some stdout_file
}

// A tenant is a run under one plan. The salt tells two runs of one id apart.
type tenant struct {
	run, salt string
	kit       flow.Kit
}

func tenantOf(job flow.Job) tenant { return tenant{job.Run, job.Salt, job.Kit} }

func (b *bench) serves(job flow.Job) bool {
	return b.tenant == tenantOf(job) && b.workspace != nil && *b.workspace == job.Order.Workspace
}

// take returns the idle bench that last served the job's workspace, or else the
// one that has been idle longest, or else a new one.
func (w *Worker) take(job flow.Job) *bench {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.idle) == 0 {
		w.benches++
		dir := filepath.Join(w.Dir, "checkouts", strconv.Itoa(w.benches))
		name := strings.TrimSuffix(filepath.Base(w.Remote.String()), ".git")
		return &bench{Worker: w, dir: dir, checkout: w.Remote.Checkout(filepath.Join(dir, "tree", filepath.Clean("/"+name)))}
	}
	best := 0
	for i, b := range w.idle {
		if b.serves(job) {
			best = i
		}
	}
	b := w.idle[best]
	w.idle = slices.Delete(w.idle, best, best+1)
	return b
}

func (w *Worker) release(b *bench) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, b)
}

// prepare makes the bench ready for a job, and returns its order in this
// machine's terms.
func (b *bench) prepare(ctx context.Context, job flow.Job) (order effect.Order, err error) {
	if err := validate.ID(job.Run); err != nil {
		return order, err
	}
	b.shelf = b.Remote.RunRefs(job.Run)
	needed := gitremote.ObjectSet{Trees: treesIn(job), Commits: []string{job.At.Head}, Files: []string{job.Kit.Program, job.Kit.Mock}}
	if err := persist(ctx, shortPatience, b.Say, func() error { return b.shelf.Fetch(ctx, needed) }); err != nil {
		return order, err
	}
	fresh := !b.serves(job)
	b.workspace = nil
	if err := b.checkout.Reset(ctx, job.At, fresh); err != nil {
		return order, err
	}
	if err := b.checkout.ConvertAs(ctx, job.AutoCRLF); err != nil {
		return order, err
	}
	if fresh {
		if err := b.checkout.Carry(ctx, b.Project, job.Carry); err != nil {
			return order, err
		}
	}
	if b.tenant != tenantOf(job) {
		if err := b.engage(ctx, job); err != nil {
			return order, err
		}
	}
	b.workspace = &job.Order.Workspace
	if needsBranches(job.Order.Effect) {
		if err := b.checkout.FetchBranches(ctx); err != nil {
			return order, err
		}
	}
	if err := b.requireSecrets(job); err != nil {
		return order, err
	}
	return b.localize(ctx, job)
}

// treesIn returns every tree that a job names.
func treesIn(job flow.Job) []effect.Tree {
	return append([]effect.Tree{job.At.Tree}, job.Order.Effect.Trees()...)
}

// needsBranches reports whether an effect may name a branch of the remote.
func needsBranches(e effect.Effect) bool {
	c, ok := e.(*effect.Call)
	return ok && c.Subject != nil && c.Subject.Since != "" && c.Subject.Since != "HEAD"
}

// engage gives the bench a performer for the job's run.
func (b *bench) engage(ctx context.Context, job flow.Job) error {
	var source, script bytes.Buffer
	if err := cmp.Or(b.dismiss(), b.shelf.Read(ctx, &source, job.Kit.Program)); err != nil {
		return err
	}
	program, err := ir.Decode(source.Bytes())
	if err != nil {
		return err
	}
	config := perform.Config{
		Root: b.checkout.Dir(), RunDir: filepath.Join(b.dir, "run"), Objects: b.Remote.ObjectsDir(), RunID: job.Run, Salt: job.Salt,
		Program: program, Environ: b.Environ, Drivers: b.drivers(), Brain: string(brain.At(b.Project, job.Brain)),
		Progress: func(_ ir.Address, action string) { b.pulse.Load().tell(action) },
	}
	if job.Kit.Mock != "" {
		var replies run.Script
		if err := cmp.Or(b.shelf.Read(ctx, &script, job.Kit.Mock), json.Unmarshal(script.Bytes(), &replies)); err != nil {
			return err
		}
		if config.Mock, err = validate.Program(program, &replies); err != nil {
			return err
		}
	}
	program.Backends = b.furnish(program.Backends)
	config.Secrets, b.missing = validate.Secrets(program.Plan, b.Environ)
	b.screen = config.Screen()
	b.keeps = readsField(program.Plan, kind.FieldStdoutFile)

	logs := filepath.Join(b.Dir, "logs", job.Run) // they outlast the bench's use
	if err := errors.Join(os.RemoveAll(config.RunDir), os.MkdirAll(config.RunDir, 0o700), os.MkdirAll(logs, 0o700), os.Symlink(logs, filepath.Join(config.RunDir, "logs"))); err != nil {
		return err
	}
	if b.performer, err = perform.New(ctx, config); err == nil {
		b.tenant = tenantOf(job)
	}
	return err
}

// furnish returns the worker's own backends, and those of a run's that it lacks,
// which only scripted replies can answer for.
func (w *Worker) furnish(pinned []*ir.Backend) []*ir.Backend {
	lacking := slices.DeleteFunc(pinned, func(b *ir.Backend) bool {
		return slices.ContainsFunc(w.Backends, func(own *ir.Backend) bool { return own.Name == b.Name })
	})
	return slices.Concat(w.Backends, lacking)
}

func (b *bench) dismiss() (err error) {
	if b.performer != nil {
		err = b.performer.Close()
	}
	b.performer, b.tenant = nil, tenant{}
	return err
}

// requireSecrets refuses a command that is to be given a secret which is not here.
func (b *bench) requireSecrets(job flow.Job) error {
	c, ok := job.Order.Effect.(*effect.Command)
	if !ok {
		return nil
	}
	for _, input := range b.missing {
		revealer := effect.Revealer(job.Salt, map[string]string{input: ""})
		needed := revealer.Replace(c.Stdin) != c.Stdin
		for _, value := range c.Env {
			needed = needed || revealer.Replace(value) != value
		}
		if needed {
			host, _ := os.Hostname() // only a hint
			return run.Failf(run.HostFailed, "set %s for the worker on %s: a secret input comes from each worker's environment", validate.Variable(input), host)
		}
	}
	return nil
}
