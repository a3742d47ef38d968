package engine

import (
	"time"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

type barrierArgs struct {
	Files    []string      `attr:"files"`
	Argv     []string      `attr:"command"`
	Interval time.Duration `attr:"interval"`
}

func init() { register(kind.Barrier, runBarrier, fieldFuncs{kind.FieldFiles: filesField}) }

func runBarrier(t *task, args barrierArgs) {
	barrier := &effect.Barrier{Files: args.Files, Argv: args.Argv, Interval: args.Interval, Timeout: t.attemptTimeout()}
	start := func() {
		t.startWith(history.Started{Writes: args.Files}) // it expects somebody to write them
		t.recordGiven(t.engine.authorsOf(t.inputSources()))
	}
	runEffect(t, start, barrier, func(r effect.BarrierResult) history.Ended {
		return history.Ended{Files: r.Matches}
	})
}
