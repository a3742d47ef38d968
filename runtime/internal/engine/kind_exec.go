package engine

import (
	"time"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// The wait between two attempts of a command doubles from the first to the longest.
const (
	firstRetryDelay   = time.Second
	longestRetryDelay = 30 * time.Second
)

type execArgs struct {
	commandArgs
	Attempts  int  `attr:"attempts"`
	Sensitive bool `attr:"sensitive"`
}

func init() { register(kind.Exec, runExec, commandFields) }

func runExec(t *task, args execArgs) {
	if args.Attempts > 1 && !args.Idempotent {
		t.fail(run.Failf(run.BadValue, "`attempts` is %d, but the command is not idempotent", args.Attempts))
		return
	}
	e := t.engine
	// Work that may have to be restored needs a snapshot.
	mayBeLost := e.filesMayBeLost && (t.frame.workspace.addr != "" || len(args.Writes) > 0)
	c := &command{task: t, args: args.commandArgs, watch: e.watchCommands || mayBeLost || t.insideDiff()}
	c.sensitive = args.Sensitive
	c.runAgain = c.retries(args.Attempts)
	c.run()
}

// retries returns the runAgain of a command that has some attempts.
func (c *command) retries(attempts int) func(effect.CommandResult) bool {
	delay := firstRetryDelay
	return func(r effect.CommandResult) bool {
		attempts--
		t := c.task
		if attempts <= 0 || c.failureOf(r.Exit) == nil || t.evadedRule(r.Changed) != nil || t.cannotStart() {
			return false
		}
		c.notBefore = t.engine.now.Add(delay)
		delay = min(2*delay, longestRetryDelay)
		return true
	}
}
