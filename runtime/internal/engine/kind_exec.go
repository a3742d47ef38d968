package engine

import "dzplan/internal/kind"

func init() { register(kind.Exec, runExec, commandFields) }

func runExec(t *task, args commandArgs) {
	e := t.engine
	// Work that may have to be restored needs a snapshot.
	mayBeLost := e.filesMayBeLost && (t.frame.workspace.addr != "" || len(args.Writes) > 0)
	c := &command{task: t, args: args, watch: e.watchCommands || mayBeLost || t.insideDiff()}
	c.run()
}
