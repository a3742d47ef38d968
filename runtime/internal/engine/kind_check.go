package engine

import "dzplan/internal/kind"

type checkArgs struct {
	commandArgs
	Covers []string `attr:"covers"`
}

func init() { register(kind.Check, runCheck, commandFields) }

func runCheck(t *task, args checkArgs) {
	t.claim.reads = args.Covers
	c := &command{task: t, args: args.commandArgs, watch: t.engine.anyFreshRule || t.frame.workspace.owner != nil}
	c.run()
}
