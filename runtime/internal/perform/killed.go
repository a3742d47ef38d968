package perform

// While a call has files outside the run's directory, a record in calls/ says where.
// Those files are not redacted, so none is inside it. If dzplan is killed, the next
// invocation stores the conversation, redacted, and removes the files and the record.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"dzplan/compiler/ir"
	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/sandbox"
)

const (
	callsDirectory   = "calls"
	callRecordSchema = "dzplan-call/1"
	maxCallRecord    = 1 << 20

	// secretsDigestFile, in a call's temporary directory, identifies the secrets that the
	// call could see. It is kept apart from the run's salt, so it cannot be used to guess them.
	secretsDigestFile = "secrets.sha256"
)

// A callRecord describes a call in progress, or the sandbox of a command. Its JSON is a stored format.
type callRecord struct {
	Schema  string            `json:"schema"`
	RunDir  string            `json:"run_dir"`
	Stage   ir.Address        `json:"stage"`
	Try     int               `json:"try"`
	Backend string            `json:"backend"`
	Temp    string            `json:"temp,omitempty"`
	Sandbox string            `json:"sandbox,omitempty"` // the directory of the call's sandbox
	Driver  drivers.Leftovers `json:"driver,omitzero"`

	path string
}

func (h *handler) newCallRecord(backend string) callRecord {
	return callRecord{
		Schema: callRecordSchema, RunDir: h.cfg.RunDir, Stage: h.Stage, Try: h.Try, Backend: backend,
		path: filepath.Join(h.cfg.RunDir, callsDirectory, rand.Text()+".json"),
	}
}

// recordSandbox has the files of a sandbox that belongs to no call removed after a kill.
func (h *handler) recordSandbox(box *sandbox.Sandbox) (forget func()) {
	r := h.newCallRecord("")
	r.Sandbox = box.Dir()
	r.save()
	return func() { _ = os.Remove(r.path) }
}

// save does not sync, since temporary files need not outlive the machine either.
// It ignores errors, since the record matters only after a kill.
func (r *callRecord) save() {
	data, _ := json.Marshal(r) // plain data
	_ = os.MkdirAll(filepath.Dir(r.path), 0o700)
	if os.WriteFile(r.path+".new", data, 0o600) == nil {
		_ = os.Rename(r.path+".new", r.path)
	}
}

func (r *callRecord) remove() {
	_ = os.RemoveAll(r.Temp) // no reason to lose a reply
	_ = fsutil.RemoveAll(r.Sandbox)
	_ = os.Remove(r.path)
}

func (r *callRecord) collectDriver() {
	if r.Sandbox != "" {
		sandbox.RemoveLinks(r.Sandbox, r.Temp)
	}
	r.Driver.Collect()
}

// killedCalls returns the records that an earlier process left in a run's directory.
func killedCalls(runDir string) (records []callRecord) {
	dir := filepath.Join(runDir, callsDirectory)
	entries, _ := os.ReadDir(dir) // most runs have none
	for _, entry := range entries {
		r := callRecord{path: filepath.Join(dir, entry.Name())}
		isValid := readJSON(r.path, maxCallRecord, &r) && r.Schema == callRecordSchema
		// In a copy of a project, the record is about the original's call, which may be running.
		if isValid && !isCopyOf(runDir, r.RunDir) {
			records = append(records, r)
		} else {
			_ = os.Remove(r.path)
		}
	}
	return records
}

func isCopyOf(dir, original string) bool {
	here, hereErr := os.Stat(dir)
	there, thereErr := os.Stat(original)
	return hereErr == nil && thereErr == nil && !os.SameFile(here, there)
}

// knowsSecretsOf reports whether the performer redacts just what a killed call's did.
func (p *Performer) knowsSecretsOf(r callRecord) bool {
	digest, err := os.ReadFile(filepath.Join(r.Temp, secretsDigestFile))
	return err == nil && r.Temp != "" && string(digest) == p.secrets.redactor().Digest(p.cfg.Salt)
}

// collect stores a killed call's conversation if it can be redacted, and removes its files.
func (p *Performer) collect(r callRecord) error {
	r.collectDriver()
	path := logPath(p.cfg.RunDir, r.Stage, r.Try, conversationLog)
	if p.knowsSecretsOf(r) && !fsutil.Exists(path) {
		c := conversation{Schema: conversationSchema, Backend: r.Backend, Files: p.savedFiles(r.Driver.Session.To)}
		if len(c.Files) > 0 {
			if err := atomicfile.WriteJSON(path, c); err != nil {
				return storageFailed(err)
			}
		}
	}
	r.remove()
	return nil
}

func (p *Performer) collectKilledCalls() (err error) {
	for _, r := range killedCalls(p.cfg.RunDir) {
		err = errors.Join(err, p.collect(r))
	}
	return err
}

// KilledConversations returns, by stage, the stored conversations of the calls that a history leaves open.
func (p *Performer) KilledConversations(h *history.History) map[ir.Address]string {
	paths := map[ir.Address]string{}
	for _, in := range h.Order {
		if in.OpenCall() == nil {
			continue
		}
		if path := logPath(p.cfg.RunDir, in.Address, in.Tries, conversationLog); fsutil.Exists(path) {
			paths[in.Address] = path
		}
	}
	return paths
}

// SaveKilledCalls stores the conversations of a run's killed calls, as a resume would. It
// leaves to the resume those whose secrets cfg lacks. Call it with the run locked.
func SaveKilledCalls(ctx context.Context, cfg Config) error {
	records := killedCalls(cfg.RunDir)
	if len(records) == 0 {
		return nil
	}
	children, err := proc.NewSupervisor(ctx, filepath.Join(cfg.RunDir, childrenLock))
	if err != nil {
		return err
	}
	p := Performer{cfg: cfg, secrets: newKnownSecrets(cfg)}
	for _, r := range records {
		if p.knowsSecretsOf(r) {
			err = errors.Join(err, p.collect(r))
		}
	}
	return errors.Join(err, children.Close())
}

// DiscardKilledCalls removes the files of a run's killed calls, before its directory is removed.
func DiscardKilledCalls(runDir string) {
	for _, r := range killedCalls(runDir) {
		r.collectDriver()
		r.remove()
	}
}
