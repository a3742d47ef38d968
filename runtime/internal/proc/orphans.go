package proc

import (
	"context"
	"sync"
	"sync/atomic"
)

type orphanGraceKey struct{}

// An orphanGrace is the period in which a child's descendants may outlive it.
type orphanGrace struct {
	until   context.Context
	pending sync.WaitGroup // one for each reaper that has such orphans
	used    atomic.Bool
}

// KeepOrphans returns a context in which the descendants of a child that exits
// by itself keep running, until ctx ends or kill is called. Wait does not wait for
// them, and their output is lost. Call kill after the last Wait: it returns when
// they are gone, and reports whether there were any.
func KeepOrphans(ctx context.Context) (_ context.Context, kill func() bool) {
	until, end := context.WithCancel(ctx)
	g := &orphanGrace{until: until}
	return context.WithValue(ctx, orphanGraceKey{}, g), func() bool {
		end()
		g.pending.Wait()
		return g.used.Load()
	}
}

func orphanGraceOf(ctx context.Context) *orphanGrace {
	g, _ := ctx.Value(orphanGraceKey{}).(*orphanGrace)
	return g
}

// keep leaves the orphans with their reaper until the period ends, and then calls done.
func (g *orphanGrace) keep(r *reaperHandle, done func()) {
	g.used.Store(true)
	g.pending.Go(func() {
		_, _ = r.wait(g.until, nil) // the child's own exit has been reported already
		done()
	})
}
