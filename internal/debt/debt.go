// Package debt stores how debts were closed. A debt is a review by a family that
// wrote part of what it reviewed.
//
// A debt is a fact in its run's journal, and is open unless .dzplan/debts has a
// file that closes it. That file repeats the debt, so it outlives the run.
package debt

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dzplan/internal/atomicfile"
)

const schema = "dzplan-debt/1"

// State is how a debt stands.
type State string

// The states.
const (
	Open    State = "open"
	Settled State = "settled" // by a passing review from another family
	Waived  State = "waived"  // by a person
)

// A Debt is one same-family review.
type Debt struct {
	Run      string    `json:"run"`
	Stage    string    `json:"stage"`    // the review's address
	Authors  []string  `json:"authors"`  // families
	Reviewer string    `json:"reviewer"` // family
	Grade    string    `json:"grade"`
	At       time.Time `json:"at"` // of the review; one that is run again is another debt
	Mocked   bool      `json:"mocked,omitempty"`

	State  State    `json:"state"`
	Closed *Closing `json:"closed,omitempty"`
}

// A Closing says how a debt was closed.
type Closing struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"` // Waived

	Review string `json:"review,omitempty"` // Settled: the run of the review
	Family string `json:"family,omitempty"`
	Grade  string `json:"grade,omitempty"`
}

type record struct {
	Schema string `json:"schema"`
	Debt
}

// A Ledger is the closed debts of one project.
type Ledger struct{ dir string }

// At returns the ledger of the project at root.
func At(root string) Ledger { return Ledger{filepath.Join(root, ".dzplan", "debts")} }

func (l Ledger) path(d Debt) string {
	sum := sha256.Sum256(fmt.Append(nil, d.Stage, " ", d.At.UnixNano()))
	return filepath.Join(l.dir, fmt.Sprintf("%s.%x.json", d.Run, sum[:8]))
}

// Lookup returns the record that closed a debt, or d itself if there is none.
// Run, Stage and At identify a debt.
func (l Ledger) Lookup(d Debt) (Debt, error) {
	closed, err := read(l.path(d))
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	return closed, err
}

// Closed returns every debt that has been closed, whether or not its run is kept.
func (l Ledger) Closed() ([]Debt, error) {
	entries, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var debts []Debt
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		d, err := read(filepath.Join(l.dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		debts = append(debts, d)
	}
	return debts, nil
}

func read(path string) (Debt, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Debt{}, err
	}
	var r record
	err = json.Unmarshal(data, &r)
	if err != nil || r.Schema != schema || r.Closed == nil || r.State != Settled && r.State != Waived {
		return Debt{}, fmt.Errorf(
			"%s is not a closed debt in the format %s; use a newer dzplan, or remove it to reopen the debt", path, schema)
	}
	return r.Debt, nil
}

// Waive closes a debt without a review.
func (l Ledger) Waive(d Debt, reason string, now time.Time) error {
	return l.close(d, Waived, Closing{At: now.UTC(), Reason: reason})
}

// Settle closes a debt that another family's review has passed.
func (l Ledger) Settle(d Debt, review Closing) error { return l.close(d, Settled, review) }

func (l Ledger) close(d Debt, state State, how Closing) error {
	d.State = state
	d.Closed = &how
	return atomicfile.WriteJSON(l.path(d), record{schema, d})
}
