package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"dzplan/internal/sleep"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/view"
	"dzplan/runtime/run"
)

const followInterval = 200 * time.Millisecond

// List returns the ids of the project's runs, the one last active first. It
// reads no journal, so a damaged run is listed too.
func (h *Host) List() ([]string, error) {
	entries, err := os.ReadDir(h.runsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, journal.StorageError(err)
	}
	var ids []string
	active := map[string]time.Time{}
	for _, entry := range entries {
		id := entry.Name()
		info, err := os.Stat(h.Journal(id))
		begun := err == nil && info.Size() > 0
		if !begun && h.holdsWork(id) {
			info, err = entry.Info()
			begun = err == nil
		}
		if begun && validate.ID(id) == nil {
			ids = append(ids, id)
			active[id] = info.ModTime()
		}
	}
	slices.SortStableFunc(ids, func(a, b string) int { return active[b].Compare(active[a]) })
	return ids, nil
}

// Inspect returns the current state of a run. It changes nothing.
func (h *Host) Inspect(id string) (*run.View, error) {
	f, err := h.existing(id)
	if err != nil {
		return nil, err
	}
	// Checking before and after the read keeps an invocation that begins or ends
	// meanwhile from being taken for one that was killed.
	alive := isAlive(f.dir)
	if err := h.load(f, f.history.Add); err != nil {
		return nil, err
	}
	return f.view(alive || isAlive(f.dir)), nil
}

// Follow sends an observer a run's past events and then its new ones, until no
// process is working on the run or ctx ends. It returns the run as it then is.
// Actions are not recorded, so it sends none.
func (h *Host) Follow(ctx context.Context, id string, observer run.Observer) (*run.View, error) {
	f, err := h.existing(id)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex // guards f and alive
	var alive bool
	current := func() *run.View {
		mu.Lock()
		defer mu.Unlock()
		return f.view(alive)
	}
	catchUp := func() (events []run.Event, err error) {
		mu.Lock()
		defer mu.Unlock()
		alive = isAlive(f.dir)
		err = h.load(f, func(r history.Record) error {
			err := f.history.Add(r)
			if err == nil {
				events = append(events, view.Events(&f.history, r)...)
			}
			return err
		})
		alive = alive || f.history.Closed == nil && isAlive(f.dir)
		return events, err
	}
	observer.Attach(current)
	for {
		events, err := catchUp()
		if err != nil {
			return nil, err
		}
		for _, e := range events {
			observer.Observe(e)
		}
		if !alive || !sleep.For(ctx, followInterval) {
			return current(), nil
		}
	}
}

func (f *directory) view(alive bool) *run.View {
	v := view.Of(f.pin.Program, &f.history, alive)
	v.Origin = f.pin.Origin
	f.addNotifyFailures(v)
	v.Settings.Brain = f.host.absolutePath(v.Settings.Brain)
	return v
}
