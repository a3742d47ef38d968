package engine

import "dzplan/internal/kind"

func init() { register(kind.Exec, runExec, commandFields) }

func runExec(t *task, args commandArgs) {
	c := &command{task: t, args: args, watch: t.engine.watchCommands}
	c.run()
}
