package deliver

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"dzplan/runtime/internal/recordfile"
)

// SaveCommits copies each of the run's commit objects into its record, so that
// a restore in a clone that lacks the commit can give it the same id.
func (dl *Deliverer) SaveCommits(ctx context.Context) error {
	all, err := dl.deliveries()
	if err != nil || dl.project == nil {
		return err
	}
	for _, d := range all {
		if d.Commit == nil || d.Commit.Object != nil {
			continue
		}
		d.Commit.Object, err = dl.commitObject(ctx, d.Commit)
		if err == nil && d.Commit.Object != nil {
			err = dl.save(d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commitObject returns a commit as git stores it, or nil if neither git nor the record has it.
func (dl *Deliverer) commitObject(ctx context.Context, c *commit) ([]byte, error) {
	id, err := dl.project.Resolve(ctx, c.ID+"^{commit}")
	if err != nil || id == "" {
		return c.Object, err
	}
	var object strings.Builder
	err = dl.project.Pipe(ctx, nil, &object, "cat-file", "commit", id)
	return []byte(object.String()), err
}

// CheckRecords refuses records from elsewhere whose names would lead out of the run's directory.
func CheckRecords(runDir string) error {
	all, err := recordfile.ReadAll[delivery](filepath.Join(runDir, deliveriesDirectory))
	for _, d := range all {
		if strings.ContainsAny(d.Key, `/\`) {
			return fmt.Errorf("%q cannot be the name of a delivery", d.Key)
		}
	}
	return err
}
