package dzcompat

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dzplan/internal/atomicfile"
)

type owner struct {
	Host          string    `json:"host"`
	PID           int       `json:"pid"`
	RunnerVersion string    `json:"runnerVersion"`
	StartedMarker time.Time `json:"startedMarker"`
}

// WriteOwner records in dir that this process is running the run. It is only a
// notice for other tools; the run's own lock keeps a second process out.
func WriteOwner(dir, version string) error {
	hidden, err := hideRecords(dir)
	if err != nil || !hidden { // the run would see the file as a change
		return err
	}
	return atomicfile.WriteJSON(filepath.Join(dir, ownerFile), owner{host, os.Getpid(), version, time.Now().UTC()})
}

// RemoveOwner undoes [WriteOwner].
func RemoveOwner(dir string) error {
	if err := os.Remove(filepath.Join(dir, ownerFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
