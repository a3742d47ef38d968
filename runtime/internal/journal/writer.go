package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/history"
)

// A Writer appends to a journal. Its user must hold the run's lock.
type Writer struct {
	end  Reader
	file *os.File
	err  error

	lastOffset int64 // of the last record that it appended
}

// Writer returns a writer that appends after the last record read. It touches
// nothing, not even a torn line, until it is given a record.
func (r *Reader) Writer() *Writer { return &Writer{end: *r} }

// Append stores a record durably. After one failure all appends fail, since
// later records would make no sense without that one.
func (w *Writer) Append(record history.Record) error {
	if w.err == nil {
		w.err = StorageError(w.append(record))
	}
	return w.err
}

func (w *Writer) append(record history.Record) error {
	// An open file takes writes even once it is deleted, and nobody could read them.
	if _, err := os.Lstat(filepath.Join(w.end.dir, Name)); w.file != nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the journal in %s was deleted under the run, which cannot be resumed; "+
			"if a stage runs `git clean -ffx`, add `-e .dzplan` to it and start a new run", w.end.dir)
	}
	if err := w.end.loadOutputOf(&record); err != nil {
		return err
	}
	n := w.end.records + 1
	line, err := encodeLine(entry{Version: version, N: n, Record: &record}, w.end.dir)
	if err == nil && len(line) > maxInline {
		err = atomicfile.Write(filepath.Join(w.end.dir, recordFile(n)), line)
		if err == nil {
			line, err = encodeLine(entry{Version: version, N: n, Ref: recordFile(n)}, "")
		}
	}
	if err == nil && w.file == nil {
		err = w.open()
	}
	if err != nil {
		return err
	}
	_, err = w.file.WriteAt(line, w.end.offset)
	if err == nil {
		err = w.file.Sync()
	}
	if err != nil {
		// The record's orders will not be carried out, so it should not be read.
		return errors.Join(err, w.file.Truncate(w.end.offset))
	}
	w.end.records++
	w.lastOffset = w.end.offset
	w.end.offset += int64(len(line))
	return nil
}

// open makes the file end just after its last record.
func (w *Writer) open() (err error) {
	w.file, err = os.OpenFile(filepath.Join(w.end.dir, Name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if w.end.noNewline {
		_, err = w.file.WriteAt([]byte("\n"), w.end.offset-1)
	} else {
		err = w.file.Truncate(w.end.offset)
	}
	if err != nil {
		return err
	}
	return atomicfile.SyncDir(w.end.dir)
}

// Close releases the file. All that was appended is already on disk.
func (w *Writer) Close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}
