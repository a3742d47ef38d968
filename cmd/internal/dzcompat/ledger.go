package dzcompat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dzplan/internal/safetext"
	"dzplan/internal/userfile"
	"dzplan/runtime/run"
)

const (
	ledgerDir  = ".dz/feature-adr"
	ledgerFile = "run-cost-ledger.jsonl"
)

// A ledgerRow is what a run spent since its last row. The format leaves the pointers null.
type ledgerRow struct {
	Slug       string     `json:"slug"`
	Stage      string     `json:"stage"`
	Tier       *string    `json:"tier"`
	Tokens     *int       `json:"tokens"`
	Minutes    *int       `json:"minutes"`
	Agents     int        `json:"agents"`
	Coder      *string    `json:"coder"`
	Grade      *string    `json:"grade"`
	Date       *string    `json:"date"`
	Auto       bool       `json:"auto"`
	Outcome    run.Status `json:"outcome"`
	RunID      string     `json:"runId"`
	PlanDigest string     `json:"planDigest"`

	// dzplan's own keys.
	StartedAt time.Time     `json:"startedAt"` // an id can be used again after `clean`
	Elapsed   time.Duration `json:"elapsedNs"` // tells one stop of a run from the next
}

// AppendLedger adds a row for a run that has stopped to the project's cost ledger,
// unless that stop has one: the run and each `wait` for it report the same stop.
func (p *Plan) AppendLedger(root string, v *run.View) error {
	if err := p.appendLedger(root, v); err != nil {
		return fmt.Errorf("the run was not added to %s/%s: %w", ledgerDir, ledgerFile, err)
	}
	return nil
}

func (p *Plan) appendLedger(root string, v *run.View) error {
	if err := CheckPath(root, ledgerDir+"/"+ledgerFile); err != nil {
		return err
	}
	dir := filepath.Join(root, ledgerDir)
	path := filepath.Join(dir, ledgerFile)
	_, err := os.Lstat(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return err
	}
	hidden := false
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); isNew || err == nil { // a ledger that dz began stays visible
		hidden, err = hideFromGit(dir, ledgerFile)
		if err != nil {
			return err
		}
	}
	if !hidden && p.hasUnfinishedAgent(v) { // on resuming, the row would count as that agent's write
		return nil
	}

	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }() // the process's end releases it too
	old, err := userfile.Read(path)
	if err != nil {
		return err
	}
	row := ledgerRow{
		Slug: p.Name, Stage: "loop-run", Agents: v.Spent.Calls, Auto: true,
		Outcome: p.state(v).Status, RunID: v.ID, PlanDigest: p.Digest(), StartedAt: v.StartedAt, Elapsed: v.Elapsed,
	}
	for line := range bytes.Lines(old) {
		var earlier ledgerRow
		if json.Unmarshal(line, &earlier) != nil || earlier.RunID != v.ID || !earlier.StartedAt.Equal(v.StartedAt) {
			continue
		}
		if earlier.Elapsed == row.Elapsed && earlier.Outcome == row.Outcome {
			return nil
		}
		row.Agents -= earlier.Agents
	}
	var line bytes.Buffer
	if len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		line.WriteByte('\n')
	}
	if err := safetext.WriteJSON(&line, row); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(line.Bytes())
	return errors.Join(err, f.Close())
}

func (p *Plan) hasUnfinishedAgent(v *run.View) bool {
	for s := range p.agents(v) {
		if len(s.Attempts) > 0 && !s.State.Final() {
			return true
		}
	}
	return false
}
