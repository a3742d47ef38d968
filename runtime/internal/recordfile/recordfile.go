// Package recordfile reads, writes and names the versioned JSON files in which a
// run records what is not in its journal, such as its worktrees and deliveries.
package recordfile

import (
	"encoding/json"
	"os"
	"path/filepath"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/run"
)

const (
	version = 1 // of the files' format
	maxSize = 1 << 30
)

// Write replaces a record atomically and durably.
func Write[T any](path string, record *T) error {
	return atomicfile.WriteJSON(path, stored[T]{version, record})
}

type stored[T any] struct {
	Version int `json:"version"`
	Record  *T  `json:"record"`
}

// Read returns a record, or nil if there is no such file.
func Read[T any](path string) (*T, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxSize {
		return nil, run.Failf(run.JournalDamaged, "%q is over the limit of %d GiB for a record", path, maxSize>>30)
	}
	data, err := os.ReadFile(path)
	if fsutil.IsNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var s stored[T]
	if err := json.Unmarshal(data, &s); err != nil || s.Record == nil {
		return nil, run.Failf(run.JournalDamaged, "%q is damaged", path)
	}
	if s.Version > version {
		return nil, run.Failf(run.JournalDamaged, "%q is in format %d and this dzplan knows only %d; use a newer one",
			path, s.Version, version)
	}
	return s.Record, nil
}

// ReadAll returns all the records of a directory.
func ReadAll[T any](dir string) ([]*T, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !fsutil.IsNotExist(err) {
		return nil, err
	}
	var records []*T
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".json" {
			continue
		}
		r, err := Read[T](filepath.Join(dir, e.Name()))
		if err != nil {
			return nil, err
		}
		if r != nil {
			records = append(records, r)
		}
	}
	return records, nil
}
