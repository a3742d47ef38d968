// Package journal keeps a run's records on disk.
//
// The journal is one file, only ever appended to, with one JSON object a line:
//
//	{"sum":"7c1e90ab","v":1,"n":3,"record":{...}}
//	{"sum":"0f3d52c4","v":1,"n":4,"ref":"records/4.json"}
//
// "sum" is the CRC-32C of the rest of the line, "v" the format's version and
// "n" the line's number. A large record has a file of its own, checksummed the same
// way and synced before the line that names it.
//
// Each line is synced before the next is written, so a crash can damage only the
// last, and no order of that record was started. Such a torn line is dropped.
// Any other damage is reported and never repaired, since continuing without a
// record could repeat its effect.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Name is the journal's file name in a run's directory.
const Name = "journal.jsonl"

const (
	version   = 1
	maxInline = 64 << 10
	sumFormat = `{"sum":"%08x",`
	sumLength = len(`{"sum":"00000000",`)
)

// An entry is one line. It has a Record or a Ref.
type entry struct {
	Version int             `json:"v"`
	N       int             `json:"n"`
	Record  *history.Record `json:"record,omitempty"`
	Ref     string          `json:"ref,omitempty"`
}

func recordFile(n int) string { return fmt.Sprintf("records/%d.json", n) }

// encodeLine encodes a struct, which must have a "v", as a checksummed line.
// Paths in the run's directory, dir, are stored with a placeholder.
func encodeLine(object any, dir string) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(object); err != nil {
		return nil, err
	}
	rest := buf.Bytes()[1:]
	if dir != "" {
		rest = bytes.ReplaceAll(rest, encodeDir(dir), []byte(dirPlaceholder))
	}
	return append(sumOf(rest[:len(rest)-1]), rest...), nil
}

func sumOf(rest []byte) []byte {
	return fmt.Appendf(nil, sumFormat, crc32.Checksum(rest, crc32.MakeTable(crc32.Castagnoli)))
}

// intact reports whether a line, without its newline, matches its checksum.
func intact(line []byte) bool {
	return len(line) > sumLength && bytes.HasPrefix(line, sumOf(line[sumLength:]))
}

// checkLine verifies the checksum and the version of a line.
func checkLine(line []byte) error {
	line = bytes.TrimSuffix(line, []byte("\n"))
	if !intact(line) {
		return errors.New("it does not match its checksum")
	}
	var v int
	if _, err := fmt.Fscanf(bytes.NewReader(line[sumLength:]), `"v":%d`, &v); err != nil {
		return errors.New("it has no version")
	}
	if v > version {
		return fmt.Errorf("it is in format %d and this dzplan knows only %d; use a newer one", v, version)
	}
	return nil
}

func damaged(where string, err error) error {
	return &run.Failure{Reason: run.JournalDamaged, Detail: where + ": " + err.Error()}
}

// StorageError returns the error of a failed disk operation as storage-failed.
func StorageError(err error) error {
	if err == nil {
		return nil
	}
	return &run.Failure{Reason: run.StorageFailed, Detail: err.Error()}
}
