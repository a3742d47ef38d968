package engine

import (
	"slices"

	"dzplan/internal/glob"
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
		c.runAgain = func(r effect.CommandResult) bool { return rewroteItsFiles(args, r) }
	}
	c.run()
}

// rewroteItsFiles reports whether a check passed, but changed files that it both
// declares and covers, as one that also formats may. That makes its verdict void.
func rewroteItsFiles(args checkArgs, r effect.CommandResult) bool {
	return r.Exit.Code == 0 && slices.ContainsFunc(r.Files, func(f effect.FileChange) bool {
		return f.Before != "" && glob.Match(args.Writes, string(f.Path)) && glob.Match(args.Covers, string(f.Path))
	})
}
