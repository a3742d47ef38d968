package proc

import (
	"context"
	"sync"
	"sync/atomic"
)

type orphanGraceKey struct{}

// A orphanGrace is the time for which leftovers may go on running.
type orphanGrace struct {
	until   context.Context
	pending sync.WaitGroup
	used    atomic.Bool
}

// KeepOrphans returns a context in which what a child leaves running, when it ends
// by itself, is spared until ctx ends or sweep is called. Wait does not wait for
// those processes, and their output is lost. Sweep, which must be called after
// the last Wait, returns when they are gone and reports whether there were any.
func KeepOrphans(ctx context.Context) (_ context.Context, kill func() bool) {
	until, end := context.WithCancel(ctx)
	r := &orphanGrace{until: until}
	return context.WithValue(ctx, orphanGraceKey{}, r), func() bool {
		end()
		r.pending.Wait()
		return r.used.Load()
	}
}

func orphanGraceOf(ctx context.Context) *orphanGrace {
	r, _ := ctx.Value(orphanGraceKey{}).(*orphanGrace)
	return r
}

// keep has the guardian go on minding the leftovers, and then calls done.
func (r *orphanGrace) keep(g *reaper, done func()) {
	r.used.Store(true)
	r.pending.Go(func() {
		_, _ = g.wait(r.until) // the child's own end has been told
		done()
	})
}
