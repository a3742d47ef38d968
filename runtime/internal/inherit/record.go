package inherit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dzplan/internal/policy"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/snapshot"
)

// A Record is what one run left in the project. It saves reading every journal
// at each start, and it outlives the run's directory. Its JSON is a stored format.
type Record struct {
	Run         string    `json:"run"`
	JournalSize int64     `json:"journal_size"` // when this was worked out
	At          time.Time `json:"at"`           // of the journal's last record
	Files       []file    `json:"files,omitempty"`
}

// NewRecord returns the record of a run whose journal ends at a given time.
func NewRecord(id string, at time.Time, leftovers []provenance.Leftover) *Record {
	r := &Record{Run: id, At: at}
	for _, l := range leftovers {
		r.Files = append(r.Files, file{
			Path: l.Path, Before: l.Before, After: l.After, Authors: l.Authors,
			ByStage: l.ByStage, Reviewed: l.Reviewed, Artifact: l.Artifact,
		})
	}
	return r
}

// A file is a [provenance.Leftover].
type file struct {
	Path     effect.FileName `json:"path"`
	Before   effect.Content  `json:"before,omitempty"`
	After    effect.Content  `json:"after,omitempty"`
	Authors  policy.Authors  `json:"authors,omitzero"`
	ByStage  bool            `json:"by_stage,omitempty"`
	Reviewed bool            `json:"reviewed,omitempty"`
	Artifact bool            `json:"artifact,omitempty"`

	// Undone is set if a revert has taken the run's work out. It is what the file held until then.
	Undone *effect.Content `json:"undone,omitempty"`
}

func (r *Record) leftWork() bool {
	return slices.ContainsFunc(r.Files, func(f file) bool { return f.Artifact || f.ByStage && !f.Reviewed })
}

func runsDir(root string) string    { return filepath.Join(root, ".dzplan", "runs") }
func recordsDir(root string) string { return filepath.Join(root, ".dzplan", "leftovers") }

// path is named for the time too, since a later run may be given the same id.
func (r *Record) path(root string) string {
	return filepath.Join(recordsDir(root), r.Run+"."+r.At.Format("20060102T150405.000000000")+".json")
}

// Remember brings the records of a project's runs up to date. Call it before removing a run.
func Remember(ctx context.Context, root string, environ []string) error {
	_, err := recordsOf(ctx, root, environ, "")
	return err
}

// Invalidate has the record of a run worked out again when it is next needed. Call it
// around a revert, which leaves the journal as it is.
func Invalidate(root string, h *history.History) error {
	r := Record{Run: h.Settings.ID, At: h.At}
	if err := os.Remove(r.path(root)); !fsutil.IsNotExist(err) {
		return err
	}
	return nil
}

// recordsOf returns a record of each of a project's runs but one, oldest first.
func recordsOf(ctx context.Context, root string, environ []string, except string) ([]*Record, error) {
	records, err := recordfile.ReadAll[Record](recordsDir(root))
	if err != nil {
		return nil, err
	}
	runs, err := os.ReadDir(runsDir(root))
	if err != nil && !fsutil.IsNotExist(err) {
		return nil, err
	}
	for _, entry := range runs {
		id := entry.Name()
		info, err := os.Stat(filepath.Join(runsDir(root), id, journal.Name))
		current := func(r *Record) bool { return r.Run == id && r.JournalSize == info.Size() }
		if err != nil || id == except || slices.ContainsFunc(records, current) {
			continue
		}
		r, err := readRun(ctx, root, environ, id)
		if err != nil {
			return nil, err
		}
		r.JournalSize = info.Size()
		if err := recordfile.Write(r.path(root), r); err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	slices.SortStableFunc(records, func(a, b *Record) int { return a.At.Compare(b.At) })
	return records, nil
}

// readRun works a run's record out from its journal.
func readRun(ctx context.Context, root string, environ []string, id string) (*Record, error) {
	var h history.History
	dir := filepath.Join(runsDir(root), id)
	_ = journal.NewReader(dir).Read(h.Add) // a damaged run must not stop a new one; its first records still count
	if h.Opened.Base == "" {
		return NewRecord(id, h.At, nil), nil
	}
	index := provenance.Of(&h)
	if h.Closed == nil || len(index.ToCompare()) > 0 {
		if err := catchUp(ctx, snapshot.Config{Root: root, RunDir: dir, Environ: environ}, &h, index); err != nil {
			return nil, err
		}
	}
	leftovers := index.Leftovers()
	r := NewRecord(id, h.At, leftovers)
	undone, _ := deliver.Undone(dir) // after an error the work stays inherited
	for i, l := range leftovers {
		if u, ok := undone[l.Path]; ok && l.LastWrite <= u.AsOf && !l.Inherited {
			r.Files[i].Undone = &u.Content
		}
	}
	return r, nil
}

// catchUp adds to a history, in memory, the facts that a resume would record
// first. A run that was killed has not seen what its last stages wrote, and one of
// the first release has not compared its trees.
func catchUp(ctx context.Context, config snapshot.Config, h *history.History, index *provenance.Index) (err error) {
	store, err := snapshot.Open(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if h.Closed == nil && store.InGit() {
		now, err := store.Snapshot(ctx, "")
		if err != nil {
			return err
		}
		h.Apply(history.Fact{Resumed: &history.Resumed{Digest: h.Digest}})
		h.Apply(history.Fact{Observed: &history.Observed{Tree: now}})
		index.Update()
	}
	comparisons, err := store.ComparePairs(ctx, index.ToCompare())
	h.Apply(history.Fact{Compared: comparisons})
	index.Update()
	return err
}

// forget removes the records of removed runs that have no say in any uncommitted file.
func forget(root string, records []*Record, uncommitted []effect.FileChange) {
	needed := map[*Record]bool{}
	for _, now := range uncommitted {
		r, _ := lastToLeave(records, now.Path)
		needed[r] = true
	}
	for _, r := range records {
		if !needed[r] && !fsutil.Exists(filepath.Join(runsDir(root), r.Run)) {
			_ = os.Remove(r.path(root)) // one that stays does no harm
		}
	}
}
