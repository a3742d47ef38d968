package dzcompat

// This file writes and reads reqe-due.json, the format's record of a same-family review.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/atomicfile"
	"dzplan/internal/debt"
	"dzplan/internal/loopplan"
	"dzplan/internal/userfile"
	"dzplan/runtime/run"
)

const (
	dueSchema   = "reqe-due-1"
	dueFile     = "reqe-due.json"
	settledFile = "reqe-settled.json"

	// maxDebtDepth is how far below the project root a directory of records is looked for.
	maxDebtDepth = 4
)

type dueRecord struct {
	Schema      string  `json:"schema"`
	Slug        string  `json:"slug"`
	CoderFamily string  `json:"coderFamily"`
	QEFamily    string  `json:"qeFamily"`
	QEGrade     *string `json:"qeGrade"`
	Reason      string  `json:"reason"`
	EmittedAt   string  `json:"emittedAt"`
	RunStamp    string  `json:"runStamp"`
	Cause       string  `json:"cause"`

	WrittenBy string `json:"writtenBy"` // dzplan's own key; such a file is a copy of a debt in a journal
}

// writeDebt records a run's latest debt, unless that has been closed.
func (p *Plan) writeDebt(dir string, v *run.View) error {
	due := filepath.Join(dir, stateDir, dueFile)
	var latest *run.Debt
	at := v.StartedAt
	for _, d := range p.Graded(v, v.Debts) {
		if latest == nil {
			latest = &d
		}
		for _, s := range v.Find(ir.Pattern(d.Stage)) {
			if s.EndedAt.After(at) {
				latest = &d
				at = s.EndedAt
			}
		}
	}
	if latest == nil {
		return nil
	}
	record := dueRecord{
		Schema: dueSchema, Slug: p.Name, CoderFamily: family(p.setting(v.Settings, loopplan.InputCoderFamily)),
		QEFamily: family(latest.Reviewer), QEGrade: orNull(latest.Grade),
		Reason:    fmt.Sprintf("%s was answered by the family that wrote the code, under --allow-same-family-qe", latest.Stage),
		EmittedAt: at.UTC().Format(time.RFC3339Nano), RunStamp: fmt.Sprintf("%s:%.16s", v.ID, execFp(v)),
		Cause: "same-family-fallback", WrittenBy: host,
	}
	if closed, err := readDue(filepath.Join(dir, stateDir, settledFile)); err == nil && closed.EmittedAt == record.EmittedAt {
		return nil
	}
	return atomicfile.WriteJSON(due, record)
}

func readDue(name string) (dueRecord, error) {
	data, err := userfile.Read(name)
	if err != nil {
		return dueRecord{}, err
	}
	return parseDue(data)
}

func parseDue(data []byte) (r dueRecord, _ error) {
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &r)
	if err != nil || r.Schema != dueSchema || r.CoderFamily == "" || r.QEFamily == "" {
		return r, fmt.Errorf("it is not a debt in the format %s", dueSchema)
	}
	return r, nil
}

// dueFiles returns the project's debt files, from its root and with slashes.
func dueFiles(root string) (names []string) {
	tree := os.DirFS(root)
	_ = fs.WalkDir(tree, ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir // a directory that cannot be listed is not dz's
		}
		if !entry.IsDir() {
			return nil
		}
		if slices.Contains([]string{".git", ".dzplan", "node_modules"}, entry.Name()) {
			return fs.SkipDir
		}
		name := path.Join(dir, stateDir, dueFile)
		if _, err := fs.Lstat(tree, name); err == nil {
			names = append(names, name)
		}
		if strings.Count(dir, "/")+1 == maxDebtDepth {
			return fs.SkipDir
		}
		return nil
	})
	return names
}

// Debts returns the debts that dz wrote in the project at root, all marked open, and an error
// for those that it cannot read. Run is the name of a debt's directory, and Stage is its file.
func Debts(root string) (debts []debt.Debt, unread error) {
	for _, name := range dueFiles(root) {
		file := filepath.Join(root, name)
		r, err := readDue(file)
		if err != nil {
			unread = errors.Join(unread, fmt.Errorf("cannot read %s: %w; correct or remove it", name, err))
			continue
		}
		if r.WrittenBy == host {
			continue
		}
		d := debt.Debt{
			Run: filepath.Base(filepath.Dir(filepath.Dir(file))), Stage: name,
			Authors: []string{ourFamily(r.CoderFamily)}, Reviewer: ourFamily(r.QEFamily), State: debt.Open,
		}
		if r.QEGrade != nil {
			d.Grade = *r.QEGrade
		}
		d.At, err = time.Parse(time.RFC3339, r.EmittedAt)
		if info, statErr := os.Stat(file); err != nil && statErr == nil { // so that a waiver does not cover the next debt too
			d.At = info.ModTime().UTC()
		}
		debts = append(debts, d)
	}
	return debts, unread
}

// IsDZDebt reports whether a debt is one that [Debts] returned.
func IsDZDebt(d debt.Debt) bool { return strings.HasSuffix(d.Stage, stateDir+"/"+dueFile) }

// CloseDebt renames the debt file that dzplan wrote for a run, as dz does when it settles one.
func CloseDebt(root, id string) (err error) {
	for _, name := range dueFiles(root) {
		file := filepath.Join(root, name)
		if r, unread := readDue(file); unread == nil && r.WrittenBy == host && strings.HasPrefix(r.RunStamp, id+":") {
			err = errors.Join(err, os.Rename(file, filepath.Join(filepath.Dir(file), settledFile)))
		}
	}
	return err
}

// ourFamily undoes [family].
func ourFamily(name string) string {
	if name == "claude" {
		return "anthropic"
	}
	return name
}
