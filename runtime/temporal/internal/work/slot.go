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

// A slot is a checkout with a performer, for one job at a time. Both are kept
// for the next job, which usually needs them nearly as they are.
type slot struct {
	*Worker
	dir       string
	checkout  *gitremote.Checkout
	heartbeat atomic.Pointer[heartbeat] // of the job in hand

	runKey         runKey
	workspace      *ir.Address // whose ignored files are in the checkout; nil for none's
	refs           gitremote.RunRefs
	performer      *perform.Performer
	secretFilter   snapshot.SecretFilter
	missingSecrets []string // the secret inputs that this worker has no value for
	sendStdout     bool     // the plan reads some stdout_file
}

// A runKey is a run under one plan. The salt tells two runs of one id apart.
type runKey struct {
	run, salt string
	files     flow.RunFiles
}

func runKeyOf(job flow.Job) runKey { return runKey{job.Run, job.Salt, job.Files} }

func (b *slot) matches(job flow.Job) bool {
	return b.runKey == runKeyOf(job) && b.workspace != nil && *b.workspace == job.Order.Workspace
}

// acquire returns the idle bench that last served the job's workspace, or else the
// one that has been idle longest, or else a new one.
func (w *Worker) acquire(job flow.Job) *slot {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.idle) == 0 {
		w.slots++
		dir := filepath.Join(w.Dir, "checkouts", strconv.Itoa(w.slots))
		name := strings.TrimSuffix(filepath.Base(w.Remote.String()), ".git")
		return &slot{Worker: w, dir: dir, checkout: w.Remote.Checkout(filepath.Join(dir, "tree", filepath.Clean("/"+name)))}
	}
	best := 0
	for i, b := range w.idle {
		if b.matches(job) {
			best = i
		}
	}
	b := w.idle[best]
	w.idle = slices.Delete(w.idle, best, best+1)
	return b
}

func (w *Worker) release(b *slot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, b)
}

// prepare makes the bench ready for a job, and returns its order in this
// machine's terms.
func (b *slot) prepare(ctx context.Context, job flow.Job) (order effect.Order, err error) {
	if err := validate.ID(job.Run); err != nil {
		return order, err
	}
	b.refs = b.Remote.RunRefs(job.Run)
	needed := gitremote.ObjectSet{Trees: treesIn(job), Commits: []string{job.At.Head}, Files: []string{job.Files.Program, job.Files.Mock}}
	if err := retry(ctx, shortRetryLimit, b.Log, func() error { return b.refs.Fetch(ctx, needed) }); err != nil {
		return order, err
	}
	fresh := !b.matches(job)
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
	if b.runKey != runKeyOf(job) {
		if err := b.openPerformer(ctx, job); err != nil {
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

// openPerformer gives the bench a performer for the job's run.
func (b *slot) openPerformer(ctx context.Context, job flow.Job) error {
	var source, script bytes.Buffer
	if err := cmp.Or(b.closePerformer(), b.refs.Read(ctx, &source, job.Files.Program)); err != nil {
		return err
	}
	program, err := ir.Decode(source.Bytes())
	if err != nil {
		return err
	}
	config := perform.Config{
		Root: b.checkout.Dir(), RunDir: filepath.Join(b.dir, "run"), Objects: b.Remote.ObjectsDir(), RunID: job.Run, Salt: job.Salt,
		Program: program, Environ: b.Environ, Drivers: b.drivers(), Brain: string(brain.At(b.Project, job.Brain)),
		Progress: func(_ ir.Address, action string) { b.heartbeat.Load().setAction(action) },
	}
	if job.Files.Mock != "" {
		var replies run.Script
		if err := cmp.Or(b.refs.Read(ctx, &script, job.Files.Mock), json.Unmarshal(script.Bytes(), &replies)); err != nil {
			return err
		}
		if config.Mock, err = validate.Program(program, &replies); err != nil {
			return err
		}
	}
	program.Backends = b.mergeBackends(program.Backends)
	config.Secrets, b.missingSecrets = validate.Secrets(program.Plan, b.Environ)
	b.secretFilter = config.Screen()
	b.sendStdout = readsField(program.Plan, kind.FieldStdoutFile)

	logs := filepath.Join(b.Dir, "logs", job.Run) // they outlast the bench's use
	if err := errors.Join(os.RemoveAll(config.RunDir), os.MkdirAll(config.RunDir, 0o700), os.MkdirAll(logs, 0o700), os.Symlink(logs, filepath.Join(config.RunDir, "logs"))); err != nil {
		return err
	}
	if b.performer, err = perform.New(ctx, config); err == nil {
		b.runKey = runKeyOf(job)
	}
	return err
}

// mergeBackends returns the worker's own backends, and those of a run's that it lacks,
// which only scripted replies can answer for.
func (w *Worker) mergeBackends(pinned []*ir.Backend) []*ir.Backend {
	lacking := slices.DeleteFunc(pinned, func(b *ir.Backend) bool {
		return slices.ContainsFunc(w.Backends, func(own *ir.Backend) bool { return own.Name == b.Name })
	})
	return slices.Concat(w.Backends, lacking)
}

func (b *slot) closePerformer() (err error) {
	if b.performer != nil {
		err = b.performer.Close()
	}
	b.performer, b.runKey = nil, runKey{}
	return err
}

// requireSecrets refuses a command that is to be given a secret which is not here.
func (b *slot) requireSecrets(job flow.Job) error {
	c, ok := job.Order.Effect.(*effect.Command)
	if !ok {
		return nil
	}
	for _, input := range b.missingSecrets {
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
