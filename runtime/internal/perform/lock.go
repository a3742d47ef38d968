package perform

// Each stage that holds paths has a file in .dzplan/locks that lists them, and
// keeps that file locked. The system frees it when the process ends, so a file
// that is not locked is stale. One more lock is held while a stage reads those
// files and adds its own.

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/policy"
	"dzplan/internal/sleep"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
)

const lockInterval = 50 * time.Millisecond

// A pathClaim is the content of a lock file.
type pathClaim struct {
	Run       string     `json:"run"`
	Stage     ir.Address `json:"stage"`
	Directory string     `json:"directory"`
	Writes    [][]string `json:"writes,omitempty"` // the globs, and where their links lead
	Reads     [][]string `json:"reads,omitempty"`
	Shared    []string   `json:"shared,omitempty"`
}

// withoutShared returns the claim without the entries that it shares with another stage of its run.
func (c pathClaim) withoutShared(other pathClaim) pathClaim {
	if c.Run == other.Run && len(c.Writes) > 0 && len(c.Shared) > 0 {
		c.Writes = throughLinks(c.Directory, policy.ExclusiveWrites(c.Writes[0], c.Shared, other.Shared))
	}
	return c
}

func (c pathClaim) conflicts(d pathClaim) bool {
	overlap := func(a, b [][]string) bool {
		return slices.ContainsFunc(a, func(x []string) bool {
			return slices.ContainsFunc(b, func(y []string) bool { return glob.MayOverlap(x, y) })
		})
	}
	return c.Directory == d.Directory && (overlap(c.Writes, slices.Concat(d.Writes, d.Reads)) || overlap(c.Reads, d.Writes))
}

// waitMessage says what c is waiting for, or is empty if that is not worth saying.
func (c pathClaim) waitMessage(holder pathClaim) string {
	switch {
	case holder.Run != c.Run:
		return fmt.Sprintf("waiting for %s of run %s, which holds some of the same paths", holder.Stage, holder.Run)
	case c.asDeclared().conflicts(holder.asDeclared()):
		return "" // the engine keeps such stages apart, so the holder has ended and is being unlocked
	}
	return fmt.Sprintf("waiting for %s, which holds some of the same paths through a symbolic link", holder.Stage)
}

// asDeclared returns the claim without the paths that links lead to.
func (c pathClaim) asDeclared() pathClaim {
	c.Writes = c.Writes[:min(1, len(c.Writes))]
	c.Reads = c.Reads[:min(1, len(c.Reads))]
	return c
}

// pathLocks are the lock files that a run holds, by stage.
type pathLocks struct {
	mu   sync.Mutex
	held map[ir.Address]*flock.Flock
}

// swap replaces a stage's lock, and frees the one that it had.
func (l *pathLocks) swap(stage ir.Address, next *flock.Flock) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.held[stage]; old != nil {
		free(old)
		delete(l.held, stage)
	}
	if next != nil {
		l.held[stage] = next
	}
}

func (l *pathLocks) freeAll() {
	for stage := range l.held {
		l.swap(stage, nil)
	}
}

func free(lock *flock.Flock) {
	// A file that stays is stale, and the next stage removes it.
	_ = os.Remove(lock.Path())
	_ = lock.Close()
}

func (h *handler) Lock(l *effect.Lock) (effect.LockResult, error) {
	h.locks.swap(h.Stage, nil)
	if len(l.Writes)+len(l.Reads) == 0 {
		return effect.LockResult{}, nil
	}
	dir, err := h.trees.Dir(h.Workspace)
	if err != nil {
		return effect.LockResult{}, err
	}
	claim := pathClaim{
		Run: h.cfg.RunID, Stage: h.Stage, Directory: dir,
		Writes: throughLinks(dir, l.Writes), Reads: throughLinks(dir, l.Reads), Shared: l.Shared,
	}
	for announced := ""; ; {
		holder, err := h.tryLock(claim)
		if err != nil || holder == nil {
			return effect.LockResult{}, err
		}
		message := claim.waitMessage(*holder)
		if message != "" && message != announced && h.cfg.Progress != nil {
			h.cfg.Progress(h.Stage, message)
			announced = message
		}
		if !sleep.For(h.ctx, lockInterval) {
			return effect.LockResult{}, errInterrupted
		}
	}
}

// tryLock takes the lock, or else returns the claim that is in its way.
func (h *handler) tryLock(claim pathClaim) (*pathClaim, error) {
	dir := filepath.Join(h.cfg.Root, ".dzplan", "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	registry := flock.New(filepath.Join(dir, "registry"))
	if _, err := registry.TryLockContext(h.ctx, time.Millisecond); err != nil {
		return nil, err
	}
	defer registry.Close()

	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		other, live := readClaim(filepath.Join(dir, entry.Name()))
		if live && !h.startedBy(other) && claim.withoutShared(other).conflicts(other.withoutShared(claim)) {
			return &other, nil
		}
	}
	encoded, err := json.Marshal(claim)
	lock := flock.New(filepath.Join(dir, rand.Text()+".json"))
	if err := cmp.Or(err, os.WriteFile(lock.Path(), encoded, 0o600), lock.Lock()); err != nil {
		free(lock)
		return nil, err
	}
	h.locks.swap(h.Stage, lock)
	return nil, nil
}

// startedBy reports whether this dzplan is the command of the stage that holds a
// claim. That stage waits for it, so it must not wait for that stage.
func (h *handler) startedBy(c pathClaim) bool {
	env := h.cfg.Environ
	return proc.Getenv(env, "DZPLAN_RUN_ID") == c.Run && proc.Getenv(env, "DZPLAN_STAGE") == string(c.Stage)
}

// readClaim returns the claim in a lock file and whether it is held. It removes one that is not.
func readClaim(file string) (claim pathClaim, live bool) {
	probe := flock.New(file)
	if stale, _ := probe.TryLock(); stale {
		free(probe)
		return claim, false
	}
	encoded, err := os.ReadFile(file)
	return claim, errors.Join(err, json.Unmarshal(encoded, &claim)) == nil
}

// throughLinks returns globs, and the globs that they come to through each
// symbolic link that they name.
func throughLinks(dir string, globs []string) [][]string {
	if len(globs) == 0 {
		return nil
	}
	sets := [][]string{globs}
	top := resolve(dir, maxLinks)
	for _, pattern := range globs {
		segments := strings.Split(path.Clean(pattern), "/")
		for _, link := range linksNamed(dir, pattern) {
			target, err := filepath.Rel(top, resolve(filepath.Join(dir, link), maxLinks))
			if err == nil && filepath.IsLocal(target) {
				rest := segments[min(strings.Count(link, "/")+1, len(segments)):]
				sets = append(sets, []string{path.Join(glob.Literal(filepath.ToSlash(target)), path.Join(rest...))})
			}
		}
	}
	return sets
}
