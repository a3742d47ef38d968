package work

import (
	"bytes"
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
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/reads"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

// A slot is a checkout with a performer, which runs one job at a time. Both are
// kept for the next job, which usually needs them nearly unchanged.
type slot struct {
	*Worker
	dir       string
	checkout  *gitremote.Checkout
	heartbeat atomic.Pointer[heartbeat] // of the current job
	workspace *ir.Address               // the one whose ignored files are in the checkout, if any
	refs      gitremote.RunRefs

	// These are set by openPerformer.
	runKey         runKey
	performer      *perform.Performer
	secretFilter   snapshot.SecretFilter
	missingSecrets []string // the secret inputs that this worker has no value for
	sendStdout     bool     // the plan reads some stdout_file
}

// A runKey identifies a run and its plan. The salt tells two runs of one id apart.
type runKey struct {
	run, salt string
	files     flow.RunFiles
}

func runKeyOf(job flow.Job) runKey { return runKey{job.Run, job.Salt, job.Files} }

// matches reports whether the slot's last job was in the same run and workspace.
func (s *slot) matches(job flow.Job) bool {
	return s.runKey == runKeyOf(job) && s.workspace != nil && *s.workspace == job.Order.Workspace
}

// acquire returns an idle slot that matches the job, or else the one that has been
// idle longest, or else a new one.
func (w *Worker) acquire(job flow.Job) *slot {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.idle) == 0 {
		w.slots++
		dir := filepath.Join(w.Dir, "checkouts", strconv.Itoa(w.slots))
		name := strings.TrimSuffix(filepath.Base(w.Remote.String()), ".git")
		checkout := w.Remote.Checkout(filepath.Join(dir, "tree", filepath.Clean("/"+name)))
		return &slot{Worker: w, dir: dir, checkout: checkout}
	}
	best := 0
	for i, s := range w.idle {
		if s.matches(job) {
			best = i
		}
	}
	s := w.idle[best]
	w.idle = slices.Delete(w.idle, best, best+1)
	return s
}

func (w *Worker) release(s *slot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, s)
}

// prepare makes the slot ready for a job, and returns the order to carry out in it.
func (s *slot) prepare(ctx context.Context, job flow.Job) (order effect.Order, err error) {
	if err := validate.ID(job.Run); err != nil {
		return order, err
	}
	s.refs = s.Remote.RunRefs(job.Run)
	needed := gitremote.ObjectSet{
		Trees:   treesIn(job),
		Commits: []string{job.At.Head},
		Files:   []string{job.Files.Program, job.Files.Mock},
	}
	if err := retry(ctx, shortRetryLimit, s.Log, func() error { return s.refs.Fetch(ctx, needed) }); err != nil {
		return order, err
	}
	fresh := !s.matches(job)
	s.workspace = nil
	at, err := s.startingPosition(ctx, job)
	if err != nil {
		return order, err
	}
	if err := s.checkout.Reset(ctx, at, fresh); err != nil {
		return order, err
	}
	if err := s.checkout.ConvertAs(ctx, job.AutoCRLF); err != nil {
		return order, err
	}
	if fresh {
		if err := s.checkout.Carry(ctx, s.Project, job.Carry); err != nil {
			return order, err
		}
	}
	if err := s.checkout.Redirect(ctx, runsProgram(job.Order.Effect)); err != nil {
		return order, err
	}
	if s.runKey != runKeyOf(job) {
		if err := s.openPerformer(ctx, job); err != nil {
			return order, err
		}
	}
	s.workspace = &job.Order.Workspace
	if needsBranches(job.Order.Effect) {
		if err := s.checkout.FetchBranches(ctx); err != nil {
			return order, err
		}
	}
	for _, service := range job.Order.Services {
		if err := s.requireSecrets(job.Salt, &effect.Command{Env: service.Env}); err != nil {
			return order, err
		}
	}
	if err := s.requireSecrets(job.Salt, job.Order.Effect); err != nil {
		return order, err
	}
	return s.localize(ctx, job)
}

// startingPosition returns where a job's checkout starts. A program in a workspace finds
// the work that was uncommitted at the fork in a base commit, unless a stage has committed since.
func (s *slot) startingPosition(ctx context.Context, job flow.Job) (at gitremote.Position, err error) {
	at = job.At
	if job.Base.Tree != "" && job.Base.Head == at.Head && runsProgram(job.Order.Effect) {
		at.Head, err = s.Remote.BaseCommit(ctx, job.Base, job.AutoCRLF)
	}
	return at, err
}

// runsProgram reports whether an effect starts an agent or a command.
func runsProgram(e effect.Effect) bool {
	switch e.(type) {
	case *effect.Call, *effect.Command, *effect.Barrier:
		return true
	}
	return false
}

// treesIn returns every tree that a job names.
func treesIn(job flow.Job) []effect.Tree {
	return append([]effect.Tree{job.At.Tree, job.Base.Tree}, job.Order.Effect.Trees()...)
}

// needsBranches reports whether an effect may name a branch of the remote.
func needsBranches(e effect.Effect) bool {
	if r, ok := e.(*effect.Resolve); ok {
		return !slices.Equal(r.Revisions, []string{"HEAD"})
	}
	if a, ok := e.(*effect.Apply); ok {
		return a.Branch != ""
	}
	c, ok := e.(*effect.Call)
	return ok && c.Subject != nil && c.Subject.From == "" && c.Subject.Since != "" && c.Subject.Since != "HEAD"
}

// openPerformer replaces the slot's performer with one for the job's run.
func (s *slot) openPerformer(ctx context.Context, job flow.Job) error {
	if err := s.closePerformer(); err != nil {
		return err
	}
	program, script, err := s.readPlan(ctx, job.Files)
	if err != nil {
		return err
	}
	program.Backends = s.mergeBackends(program.Backends)
	own := s.config()
	config := perform.Config{
		Root: s.checkout.Dir(), RunDir: filepath.Join(s.dir, "run"), Objects: s.Remote.ObjectsDir(),
		RunID: job.Run, Salt: job.Salt, Program: program, Mock: script,
		Environ: s.Environ, Drivers: own.Drivers, BackendRoot: own.BackendRoot, LimitsFile: own.LimitsFile,
		Brain:    string(brain.At(s.Project, job.Brain)),
		Origin:   s.checkout.Origin(),
		Progress: func(_ ir.Address, action string) { s.heartbeat.Load().setAction(action) },
	}
	config.Admit = s.Admit
	config.Secrets, s.missingSecrets = validate.Secrets(program.Plan, s.Environ)
	s.sendStdout = reads.Field(program.Plan, kind.FieldStdoutFile)

	if err := resetRunDir(config.RunDir, filepath.Join(s.Dir, "logs", job.Run)); err != nil {
		return err
	}
	s.performer, err = perform.New(ctx, config)
	if err != nil {
		return err
	}
	s.secretFilter = s.performer.Screen()
	s.runKey = runKeyOf(job)
	return nil
}

// readPlan reads a run's program from the remote, and its scripted replies if it has any.
func (s *slot) readPlan(ctx context.Context, files flow.RunFiles) (*ir.Program, *mock.Script, error) {
	var source bytes.Buffer
	if err := s.refs.Read(ctx, &source, files.Program); err != nil {
		return nil, nil, err
	}
	program, _, err := flow.DecodeProgram(source.Bytes())
	if err != nil || files.Mock == "" {
		return program, nil, err
	}
	replies, err := ReadScript(ctx, s.refs, files.Mock)
	if err != nil {
		return nil, nil, err
	}
	script, err := validate.Program(program, replies)
	return program, script, err
}

// ReadScript reads scripted replies from a file on the remote.
func ReadScript(ctx context.Context, refs gitremote.RunRefs, file string) (*run.Script, error) {
	var source bytes.Buffer
	if err := refs.Read(ctx, &source, file); err != nil {
		return nil, err
	}
	script := &run.Script{}
	return script, json.Unmarshal(source.Bytes(), script)
}

// resetRunDir empties a run's directory. Its logs are a link to another directory,
// so that they remain when the slot is reused.
func resetRunDir(dir, logs string) error {
	perform.DiscardKilledCalls(dir) // their edits are lost too, so they start again
	return errors.Join(
		os.RemoveAll(dir),
		os.MkdirAll(dir, 0o700),
		os.MkdirAll(logs, 0o700),
		os.Symlink(logs, filepath.Join(dir, "logs")),
	)
}

// mergeBackends returns the worker's own backends, and then those of the run that it
// lacks. Only scripted replies can answer for the latter.
func (w *Worker) mergeBackends(pinned []*ir.Backend) []*ir.Backend {
	lacking := slices.DeleteFunc(pinned, func(b *ir.Backend) bool {
		return slices.ContainsFunc(w.Backends, func(own *ir.Backend) bool { return own.Name == b.Name })
	})
	return slices.Concat(w.Backends, lacking)
}

func (s *slot) closePerformer() (err error) {
	if s.performer != nil {
		err = s.performer.Close()
	}
	s.performer = nil
	s.runKey = runKey{}
	return err
}

// requireSecrets refuses a command that needs a secret which this worker lacks.
func (s *slot) requireSecrets(salt string, e effect.Effect) error {
	c := &effect.Command{}
	switch e := e.(type) {
	case *effect.Command:
		c = e
	case *effect.Save:
		c.Stdin = e.Text
	}
	for _, source := range c.Sources {
		if err := s.requireSecrets(salt, source.Command); err != nil {
			return err
		}
		for _, service := range source.Services {
			if err := s.requireSecrets(salt, &effect.Command{Env: service.Env}); err != nil {
				return err
			}
		}
	}
	for _, input := range s.missingSecrets {
		if c.UsesSecret(salt, input) {
			host, _ := os.Hostname() // only a hint
			return run.Failf(run.HostFailed,
				"set %s for the worker on %s: a secret input comes from each worker's environment",
				validate.Variable(input), host)
		}
	}
	return nil
}
