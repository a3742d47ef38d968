package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"dzplan/runtime/internal/history"
)

// A Reader reads a journal, and later what has been added to it. It takes no
// lock and changes nothing, so any number may follow a writer.
type Reader struct {
	dir       string
	records   int
	offset    int64 // just past the last record
	noNewline bool  // the last record lacked its newline, which offset counts

	formerDirs []string

	lazy      bool
	omissions []omission
}

// NewReader returns a reader at the start of the journal in a run's directory.
func NewReader(dir string) *Reader { return &Reader{dir: dir} }

// Read passes each record that it has not passed before to visit. An error from
// visit means that the journal is damaged. A missing journal has no records.
func (r *Reader) Read(visit func(history.Record) error) error {
	path := filepath.Join(r.dir, Name)
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return StorageError(err)
	}
	defer f.Close()

	var lines *bufio.Reader
	for retriedAt := -1; ; {
		if lines == nil {
			if _, err := f.Seek(r.offset, io.SeekStart); err != nil {
				return StorageError(err)
			}
			lines = bufio.NewReaderSize(f, maxInline)
		}
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return StorageError(err)
		}
		_, err = lines.Peek(1)
		isLast := err != nil
		if len(line) == 0 || isLast && torn(line) {
			return nil
		}
		record, err := r.decode(line)
		if err != nil && retriedAt < r.records {
			// A writer may have finished the line, or replaced a torn one, between two reads.
			retriedAt = r.records
			lines = nil
			continue
		}
		if err == nil && r.lazy {
			r.omit(record, r.records+1, r.offset, nil)
		}
		if err == nil {
			err = visit(*record)
		}
		if err != nil {
			return damaged(fmt.Sprintf("%s, line %d", path, r.records+1), err)
		}
		r.records++
		r.offset += int64(len(line))
		r.noNewline = line[len(line)-1] != '\n'
		if r.noNewline {
			r.offset++
			return nil
		}
	}
}

// torn reports whether a file's last line is what a crash leaves: the start of
// a line or, after a loss of power, one with holes. A whole record is not torn
// for having lost its newline, since the loss may have come after its effects.
func torn(line []byte) bool {
	body, last := line[:len(line)-1], line[len(line)-1]
	if last == '\n' {
		return bytes.Contains(body, make([]byte, 16))
	}
	return !intact(line) && !intact(body)
}

func (r *Reader) decodeLine(line []byte, e *entry) error {
	if err := checkLine(line); err != nil {
		return err
	}
	if r.lazy {
		return r.unmarshalWithoutOutput(line, e)
	}
	return r.unmarshal(line, e)
}

func (r *Reader) decode(line []byte) (*history.Record, error) {
	var e entry
	if err := r.decodeLine(line, &e); err != nil {
		return nil, err
	}
	if ref := recordFile(r.records + 1); e.Ref == ref {
		data, err := os.ReadFile(filepath.Join(r.dir, ref))
		if err == nil {
			err = r.decodeLine(data, &e)
		}
		if err != nil {
			return nil, fmt.Errorf("its record is in %s: %w", ref, err)
		}
	}
	switch {
	case e.N != r.records+1:
		return nil, fmt.Errorf("it holds record %d, so a line is missing, repeated or out of order", e.N)
	case e.Record == nil:
		return nil, errors.New("it holds no record")
	}
	return e.Record, nil
}
