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

// A Supervisor keeps the reapers of one run.
type Supervisor struct {
	lock     *os.File // shared with every reaper; may be nil
	idle     chan *reaperHandle
	spawning chan struct{} // limits how many reapers start at once
	pipes    sparePipes
	warming  sync.WaitGroup
	exiting  sync.WaitGroup
}

// NewSupervisor locks the file at lockPath, which it creates if need be. The
// lock is released only when this process and all its reapers have closed it, so
// NewSupervisor returns only when no child of an earlier holder is alive.
func NewSupervisor(ctx context.Context, lockPath string) (*Supervisor, error) {
	lock, err := os.OpenFile(lockPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		locked, err := tryLock(lock)
		if locked {
			return &Supervisor{
				lock:     lock,
				idle:     make(chan *reaperHandle, maxIdle),
				spawning: make(chan struct{}, runtime.NumCPU()),
				pipes:    make(sparePipes, 2),
			}, nil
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

// Warm starts a reaper while the caller does other things. Call it
// before the first child is started.
func (s *Supervisor) Warm() {
	s.warming.Go(func() {
		if r, err := spawnReaper(s.lock); err == nil { // an error recurs when the first child starts
			s.put(r)
		}
	})
}

type supervisorKey struct{}

// Context returns a context whose children use the supervisor's reapers. A
// context is the only way to pass it through the public driver interface.
func (s *Supervisor) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, supervisorKey{}, s)
}

// supervisorOf returns nil if the context has no supervisor.
func supervisorOf(ctx context.Context) *Supervisor {
	s, _ := ctx.Value(supervisorKey{}).(*Supervisor)
	return s
}

// Close stops the reapers and releases the lock. Every child must have
// been waited for.
func (s *Supervisor) Close() error {
	s.warming.Wait()
	for len(s.idle) > 0 {
		s.exiting.Go((<-s.idle).close)
	}
	s.pipes.close()
	s.exiting.Wait()
	return s.lock.Close()
}

// acquireReaper returns a reaper for one child.
func acquireReaper(ctx context.Context) (_ *reaperHandle, release func(), _ error) {
	s := supervisorOf(ctx)
	if s == nil {
		r, err := spawnReaper(nil)
		return r, func() { r.close() }, err
	}
	for {
		r, err := s.take(ctx)
		if err != nil || r.usable() {
			return r, func() { s.put(r) }, err
		}
		r.close()
	}
}

// take prefers an idle reaper. Few start at once, so that a burst of short
// commands shares those that come free instead of starting one each.
func (s *Supervisor) take(ctx context.Context) (*reaperHandle, error) {
	s.warming.Wait()
	select {
	case r := <-s.idle:
		return r, nil
	default:
	}
	select {
	case r := <-s.idle:
		return r, nil
	case s.spawning <- struct{}{}:
		defer func() { <-s.spawning }()
		return spawnReaper(s.lock)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Supervisor) put(r *reaperHandle) {
	select {
	case s.idle <- r:
	default:
		s.exiting.Go(r.close)
	}
}
