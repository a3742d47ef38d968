package sandbox

// A CLI writes in its configuration directory, which also holds hooks and settings that
// it will later run unconfined. So a call gets a private copy in that directory's place,
// and only a refreshed login is carried back.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/fsutil"
)

const (
	// A larger file or directory is mounted read-only.
	maxCopied        = 1 << 20
	maxCopiedEntries = 200

	// A refresh token works once, so other calls must soon see the new one, and a kill must not lose it.
	loginSyncInterval = 500 * time.Millisecond
)

// A State is a directory in which a CLI keeps its settings or data.
type State struct {
	Dir    string
	Omit   []string // patterns of the entries to leave out, such as other conversations
	Logins []string // JSON files in which the CLI saves a login

	// IsRefresh, if set, decides whether a change of a login file is carried back.
	IsRefresh func(before, after []byte) bool
}

type privateState struct {
	State
	private string
	mounted []string          // the entries that are not copied
	synced  map[string][]byte // each login as both sides last had it
}

func (s *Sandbox) copyStates() error {
	for i, declared := range s.spec.Backend.State {
		state := &privateState{State: declared, private: filepath.Join(s.dir, fmt.Sprint("state-", i)), synced: map[string][]byte{}}
		if !filepath.IsAbs(state.Dir) {
			continue
		}
		if err := state.copy(); err != nil {
			return err
		}
		s.states = append(s.states, state)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var syncing sync.WaitGroup
	syncing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(loginSyncInterval):
			}
			for _, state := range s.states {
				_ = state.syncLogins() // Close tries again, and reports it
			}
		}
	})
	s.stopSync = func() {
		cancel()
		syncing.Wait()
	}
	return nil
}

func (p *privateState) copy() error {
	if err := os.Mkdir(p.private, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(p.Dir) // there may be none
	for _, entry := range entries {
		name := entry.Name()
		source := filepath.Join(p.Dir, name)
		omitted := slices.ContainsFunc(p.Omit, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, name) // the patterns are constants
			return matches
		})
		info, err := os.Stat(source)
		switch {
		case omitted || err != nil:
		case info.Mode().IsRegular() && info.Size() <= maxCopied:
			data, err := os.ReadFile(source)
			if err != nil { // the CLI could not read it either
				continue
			}
			if err := os.WriteFile(filepath.Join(p.private, name), data, info.Mode().Perm()); err != nil {
				return err
			}
			if slices.Contains(p.Logins, name) {
				p.synced[name] = data
			}
		case info.IsDir() && isSmall(os.DirFS(source)): // a CLI may fail if it cannot take a lock there
			if err := os.CopyFS(filepath.Join(p.private, name), os.DirFS(source)); err != nil {
				p.mounted = append(p.mounted, name) // it changed meanwhile, or cannot all be read
			}
		case info.IsDir() || info.Mode().IsRegular():
			p.mounted = append(p.mounted, name)
		}
	}
	return nil
}

func isSmall(dir fs.FS) bool {
	var entries, size int64
	return fs.WalkDir(dir, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		entries++
		size += info.Size()
		if entries > maxCopiedEntries || size > maxCopied {
			return syscall.EFBIG
		}
		return nil
	}) == nil
}

// syncLogins copies each login that has changed to the other side. The user's side wins.
func (p *privateState) syncLogins() error {
	if len(p.synced) == 0 {
		return nil
	}
	private, err := os.OpenRoot(p.private) // so that no link leads out of it
	if err != nil {
		return err
	}
	defer private.Close()
	var errs []error
	for name, last := range p.synced {
		path, err := fsutil.RealPath(filepath.Join(p.Dir, name))
		if err != nil { // the user has logged out
			continue
		}
		outside, _ := os.ReadFile(path) // half a file is not valid JSON
		inside := readRegular(private, name)
		switch {
		case !bytes.Equal(outside, last):
			if json.Valid(outside) && replaceIn(private, name, outside) == nil {
				p.synced[name] = outside
			}
		case !bytes.Equal(inside, last) && json.Valid(inside) && (p.IsRefresh == nil || p.IsRefresh(last, inside)):
			if err := atomicfile.Write(path, inside); err != nil {
				errs = append(errs, fmt.Errorf("a refreshed login was not saved to %s: %w", path, err))
			} else {
				p.synced[name] = inside
			}
		}
	}
	return errors.Join(errs...)
}

// readRegular returns nil for anything but a regular file, and does not wait on a pipe.
func readRegular(dir *os.Root, name string) []byte {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxCopied)) // half a file is not valid JSON
	return data
}

func replaceIn(dir *os.Root, name string, data []byte) error {
	const temp = ".dzplan-login"
	_ = dir.Remove(temp) // creating it fails if it is still there
	f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return dir.Rename(temp, name)
}

// HostPath returns where dzplan finds what a process under ctx has at a path in its [State].
func HostPath(ctx context.Context, path string) string {
	if s := From(ctx); s != nil {
		for _, state := range s.states {
			if rel, err := filepath.Rel(state.Dir, path); err == nil && filepath.IsLocal(rel) {
				return filepath.Join(state.private, rel)
			}
		}
	}
	return path
}
