// Package limitfile remembers usage limits across runs, in one file in the user's
// state directory. A file that is missing or damaged counts as empty.
package limitfile

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/retry"
)

const (
	version     = 1
	maxSize     = 1 << 20
	lockTimeout = 5 * time.Second
)

type contents struct {
	Version  int                     `json:"version"`
	Accounts map[string]retry.Limits `json:"accounts"`
}

// Path returns the file's place, or "" if the user has no state directory.
func Path(environ []string) string {
	dirs := fsutil.StateDirs(proc.Getenv(environ, "XDG_STATE_HOME"), proc.Getenv(environ, "HOME"))
	if len(dirs) == 0 {
		return ""
	}
	return filepath.Join(dirs[0], "limits.json")
}

// Read returns the limits of each account.
func Read(path string) map[string]retry.Limits {
	if c := load(path); c.Version == version {
		return c.Accounts
	}
	return nil
}

func load(path string) contents {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return contents{}
	}
	f, err := os.Open(path)
	if err != nil {
		return contents{}
	}
	defer f.Close()
	var c contents
	if err := json.NewDecoder(io.LimitReader(f, maxSize)).Decode(&c); err != nil {
		return contents{Version: c.Version}
	}
	return c
}

// Record stores what a reply from a model says of its account's limits. Any number
// of processes may call it at once. It leaves a file of a later version as it is.
func Record(ctx context.Context, path, account, model string, reply backend.Reply, now time.Time) error {
	if old := Read(path)[account]; slices.Equal(old, old.After(model, reply, now)) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	old := load(path)
	if old.Version > version {
		return errors.New(path + " was written by a later release")
	}
	accounts := map[string]retry.Limits{}
	for name, limits := range old.Accounts {
		accounts[name] = limits.Current(now)
	}
	accounts[account] = accounts[account].After(model, reply, now)
	maps.DeleteFunc(accounts, func(_ string, limits retry.Limits) bool { return len(limits) == 0 })
	data, err := json.MarshalIndent(contents{version, accounts}, "", "  ")
	if err != nil {
		return err
	}
	// Readers take no lock, so they must never see half a file.
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
