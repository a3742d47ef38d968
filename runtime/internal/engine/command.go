package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// processArgs are the attributes that exec, check and finally share.
type processArgs struct {
	Argv    []string          `attr:"command"`
	Stdin   string            `attr:"stdin"`
	Env     map[string]string `attr:"env"`
	PassEnv []string          `attr:"pass_env"`
	Dir     string            `attr:"dir"`
	Writes  []string          `attr:"writes"`
}

// commandArgs are the attributes that exec and check share.
type commandArgs struct {
	processArgs
	Idempotent bool `attr:"idempotent"`
}

var commandFields = fieldFuncs{
	kind.FieldExitCode: func(t *task) (cty.Value, error) {
		return cty.NumberIntVal(int64(t.ended.Exit.Code)), nil
	},
	kind.FieldStdout: func(t *task) (cty.Value, error) {
		return streamValue(t, kind.FieldStdout, t.ended.Exit.Stdout)
	},
	kind.FieldStderr: func(t *task) (cty.Value, error) {
		return streamValue(t, kind.FieldStderr, t.ended.Exit.Stderr)
	},
	kind.FieldLog:        stringField(func(e *history.Ended) string { return e.Exit.Log }),
	kind.FieldStdoutFile: stringField(func(e *history.Ended) string { return e.Exit.StdoutFile }),
	kind.FieldOutput:     decodedStdout,
}

func decodedStdout(t *task) (cty.Value, error) {
	v, err := values.Decode(t.stage.Type, []byte(t.ended.Exit.Stdout.Text))
	if err != nil { // only an accepted command ends ok without one
		return null, fmt.Errorf("%s was accepted without a valid output, so it has no `output`: %w", t.addr, ir.ErrMissing)
	}
	return v, nil
}

// A command is a stage that runs one program.
type command struct {
	task    *task
	args    commandArgs
	authors policy.Authors // of its inputs
	watch   bool           // the host reports what it changed

	// runAgain, if set, can have a result thrown away.
	runAgain  func(effect.CommandResult) bool
	notBefore time.Time // of its next attempt

	sensitive bool // see sensitive.go
}

func (c *command) run() {
	t := c.task
	t.claim.writes = c.args.Writes
	t.passEnv = c.args.PassEnv
	t.unrepeatable = !c.args.Idempotent
	c.findSecretSources()
	c.authors = t.engine.authorsOf(t.inputSources())
	if t.recordIsCurrent() && t.engine.provenance().Given(t.addr).None() {
		t.recordGiven(c.authors) // the first release did not
	}
	if t.replay() {
		return
	}
	// Whether it ran is unknown even if its definition has changed since.
	if in := t.instance(); in != nil && in.StartSeq > 0 && in.Ended == nil && t.unrepeatable {
		t.await(c.outcomeUnknown)
		return
	}
	if t.unrepeatable && t.keepEarlierCommand() {
		return
	}
	t.admit(c.prepare)
}

func (c *command) prepare() *wait {
	if w := c.task.outOfTime(); w != nil {
		return w
	}
	if c.task.engine.now.Before(c.notBefore) {
		return &wait{until: c.notBefore}
	}
	return c.task.beforeAttempt(c.launch)
}

func (c *command) launch() *wait {
	t := c.task
	t.start()
	t.recordGiven(c.authors)
	program := c.program()
	program.Watch = c.watch
	program.WatchRef = t.maySwitchTarget()
	ordered := t.engine.history.Seq
	order(t, program, func(status effect.Status, result effect.CommandResult) {
		t.recordChange(result.TreeChange, 0)
		t.warn(result.Warnings, ordered)
		t.engine.setTarget(result.SwitchedTo)
		switch {
		case status.Interrupted && t.unrepeatable:
			t.await(c.outcomeUnknown)
		case status.Interrupted:
			t.await(c.prepare)
		case status.Failure != nil:
			t.fail(status.Failure)
		case c.runAgain != nil && c.runAgain(result):
			t.await(c.prepare)
		default:
			t.end(c.resultOf(result))
		}
	})
	return nil
}

// program returns the effect that runs the command, once the task has started.
func (c *command) program() *effect.Command {
	program := &effect.Command{
		Argv: c.args.Argv, Stdin: c.args.Stdin, Env: c.args.Env, PassEnv: c.args.PassEnv,
		Dir: c.args.Dir, Writes: c.args.Writes, Timeout: c.task.attemptTimeout(),
	}
	c.addSecrets(program)
	return program
}

func (c *command) outcomeUnknown() *wait {
	detail := "`" + strings.Join(c.args.Argv, " ") + "` was interrupted, and may or may not have done its work"
	return &wait{hold: c.task.hold(run.OutcomeUnknown, detail)}
}

func (c *command) resultOf(r effect.CommandResult) history.Ended {
	if c.sensitive && r.Exit.Code == 0 {
		r.Exit.Stdout.Text = effect.SecretRef(c.task.engine.history.Opened.Salt, c.secretName())
	}
	ended := history.Ended{State: history.OK, Exit: r.Exit, Tree: r.Tree, Covers: c.task.claim.reads}
	if passed := r.Exit.Code == 0 && !r.Exit.TimedOut; !passed && c.task.traits().Judges {
		ended.State = history.No
		return ended
	}
	ended.Failure = cmp.Or(c.failureOf(r.Exit), c.task.evadedRule(r.Changed))
	if ended.Failure != nil {
		ended.State = history.Failed
	}
	return ended
}

func (c *command) failureOf(exit *effect.Exit) *run.Failure {
	program := c.args.Argv[0]
	outputType := c.task.stage.Type
	hint := passEnvHint(exit, c.args.PassEnv)
	if c.sensitive {
		hint += "\nits output is sensitive and was not kept; run it yourself to see why"
	}
	switch {
	case exit.TimedOut:
		return run.Failf(run.Timeout, "%s did not end within %v%s", program, c.task.attemptTimeout(), hint)
	case exit.Code != 0:
		return run.Failf(run.CommandFailed, "%s exited with %d%s%s", program, exit.Code, lastLines(exit.Log), hint)
	case outputType == nil:
		return nil
	case exit.Stdout.TooLarge:
		return run.Failf(run.ValueTooLarge, "the output of %s is over 16 MiB; pass its stdout_file on instead", program)
	case exit.Stdout.InvalidLine > 0:
		return run.Failf(run.InvalidOutput, "the output of %s is not valid UTF-8 in line %d; convert it, as with iconv",
			program, exit.Stdout.InvalidLine)
	}
	if _, err := values.Decode(outputType, []byte(exit.Stdout.Text)); err != nil {
		return run.Failf(run.InvalidOutput, "the output of %s does not fit its type: %v", program, err)
	}
	return nil
}
