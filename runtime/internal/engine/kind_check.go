package engine

import (
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
)

type checkArgs struct {
	commandArgs
	Covers []string `attr:"covers"`
}

func init() { register(kind.Check, runCheck, commandFields) }

func runCheck(t *task, args checkArgs) {
	t.claim.reads = args.Covers
	c := &command{task: t, args: args.commandArgs, watch: true}
	if args.Idempotent && t.provesFresh() {
		// A check that rewrites a lock file voids its own verdict. A second run usually changes nothing.
		c.runAgain = func(r effect.CommandResult) bool {
			c.runAgain = nil
			return r.Exit.Code == 0 && t.engine.provenance().RewroteCovered(t.addr, args.Covers)
		}
	}
	c.run()
}
