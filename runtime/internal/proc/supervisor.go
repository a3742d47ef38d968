package proc

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

// maxIdle bounds the memory that a burst of parallel children leaves behind.
const maxIdle = 64

// A Supervisor keeps the guardians of one run.
type Supervisor struct {
	lock     *os.File // shared with every guardian; may be nil
	idle     chan *reaper
	spawning chan struct{} // a seat for each guardian that is starting up
	warming  sync.WaitGroup
	exiting  sync.WaitGroup
}

// NewSupervisor locks the file at lockPath, which it creates if need be. The
// lock is released only when this process and all its guardians have let go, so
// NewSupervisor returns only when no child of an earlier holder is alive.
func NewSupervisor(ctx context.Context, lockPath string) (*Supervisor, error) {
	lock, err := os.OpenFile(lockPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		locked, err := tryLock(lock)
		if locked {
			return &Supervisor{lock: lock, idle: make(chan *reaper, maxIdle), spawning: make(chan struct{}, runtime.NumCPU())}, nil
		}
		if err == nil {
			select {
			case <-time.After(10 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		_ = lock.Close()
		return nil, fmt.Errorf("waiting for the processes that hold %s to end: %w", lockPath, err)
	}
}

// Warm has a guardian start up while the caller does other things. Call it
// before the first child is started.
func (s *Supervisor) Warm() {
	s.warming.Go(func() {
		if g, err := spawnReaper(s.lock); err == nil { // or the first child meets the error again
			s.put(g)
		}
	})
}

type supervisorKey struct{}

// Context returns a context whose children the supervisor minds. It travels by
// context so that it reaches through the public driver interface.
func (s *Supervisor) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, supervisorKey{}, s)
}

// Close dismisses the guardians and releases the lock. Every child must have
// been waited for.
func (s *Supervisor) Close() error {
	s.warming.Wait()
	for len(s.idle) > 0 {
		s.exiting.Go((<-s.idle).close)
	}
	s.exiting.Wait()
	return s.lock.Close()
}

// acquireReaper finds a guardian for one child.
func acquireReaper(ctx context.Context) (g *reaper, release func(), err error) {
	s, ok := ctx.Value(supervisorKey{}).(*Supervisor)
	if !ok {
		g, err = spawnReaper(nil)
		return g, func() { g.close() }, err
	}
	for {
		if g, err = s.take(ctx); err != nil || g.usable() {
			return g, func() { s.put(g) }, err
		}
		g.close()
	}
}

// take prefers an idle guardian. Few start at once, so that a burst of short
// commands shares those that come free instead of starting one each.
func (s *Supervisor) take(ctx context.Context) (*reaper, error) {
	s.warming.Wait()
	select {
	case g := <-s.idle:
		return g, nil
	default:
	}
	select {
	case g := <-s.idle:
		return g, nil
	case s.spawning <- struct{}{}:
		defer func() { <-s.spawning }()
		return spawnReaper(s.lock)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Supervisor) put(g *reaper) {
	select {
	case s.idle <- g:
	default:
		s.exiting.Go(g.close)
	}
}
