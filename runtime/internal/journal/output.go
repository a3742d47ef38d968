package journal

// A record has all that a command printed, since a changed plan may come to read it.
// Mostly nothing does, so a long text can be left on disk until it is asked for.

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// minOmitted is the length from which a text is left on disk.
const minOmitted = 1 << 10

// An output is a command's stdout or stderr in a record.
type output struct {
	*effect.Stream
	stage ir.Address
	field string
}

// An omission is a record of which some output was left on disk.
type omission struct {
	n       int
	offset  int64
	outputs []output // all of the record's
}

// IsRead reports whether a plan may read a field of a stage.
type IsRead func(stage ir.Address, field string) bool

func outputsOf(record *history.Record) (outputs []output) {
	for _, f := range record.Facts {
		if f.Ended != nil && f.Ended.Exit != nil {
			exit := f.Ended.Exit
			outputs = append(outputs, output{&exit.Stdout, f.Stage, kind.FieldStdout}, output{&exit.Stderr, f.Stage, kind.FieldStderr})
		}
	}
	return outputs
}

// NewLazyReader is like NewReader, but leaves long output on disk, marked as Omitted.
func NewLazyReader(dir string) *Reader { return &Reader{dir: dir, lazy: true} }

// omit drops the long texts that are not read from the record numbered n, whose line starts at offset.
func (r *Reader) omit(record *history.Record, n int, offset int64, isRead IsRead) {
	outputs := outputsOf(record)
	omitted := false
	for _, o := range outputs {
		if len(o.Text) >= minOmitted && (isRead == nil || !isRead(o.stage, o.field)) {
			o.Text = ""
			o.Omitted = true
			omitted = true
		}
	}
	if omitted {
		r.omissions = append(r.omissions, omission{n, offset, outputs})
	}
}

// OmitOutput drops the long texts that are not read from the record that was last appended.
func (w *Writer) OmitOutput(last *history.Record, isRead IsRead) {
	w.end.omit(last, w.end.records, w.lastOffset, isRead)
}

// LoadOutput gives the records that were read their omitted texts, as far as those are read.
func (r *Reader) LoadOutput(isRead IsRead) error {
	return r.load(func(o output) bool { return isRead(o.stage, o.field) })
}

// loadOutputOf completes a new record that repeats an earlier result, as one that accepts it does.
func (r *Reader) loadOutputOf(record *history.Record) error {
	repeated := slices.DeleteFunc(outputsOf(record), func(o output) bool { return !o.Omitted })
	if len(repeated) == 0 {
		return nil
	}
	err := r.load(func(o output) bool {
		return slices.ContainsFunc(repeated, func(other output) bool { return other.Stream == o.Stream })
	})
	if err == nil && slices.ContainsFunc(repeated, func(o output) bool { return o.Omitted }) {
		return errors.New("internal error: a result to be recorded lacks its output")
	}
	return err
}

func (r *Reader) load(wanted func(output) bool) error {
	isMissing := func(o output) bool { return o.Omitted && wanted(o) }
	for _, omitted := range r.omissions {
		if !slices.ContainsFunc(omitted.outputs, isMissing) {
			continue
		}
		stored, err := r.storedOutputs(omitted)
		if err != nil {
			return damaged(fmt.Sprintf("%s, line %d", filepath.Join(r.dir, Name), omitted.n), err)
		}
		for i, o := range omitted.outputs {
			if isMissing(o) {
				*o.Stream = *stored[i].Stream
			}
		}
	}
	return nil
}

func (r *Reader) storedOutputs(omitted omission) ([]output, error) {
	f, err := os.Open(filepath.Join(r.dir, Name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	line, err := bufio.NewReader(io.NewSectionReader(f, omitted.offset, math.MaxInt64-omitted.offset)).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	whole := Reader{dir: r.dir, records: omitted.n - 1, formerDirs: r.formerDirs}
	record, err := whole.decode(line)
	if err != nil {
		return nil, err
	}
	stored := outputsOf(record)
	if len(stored) != len(omitted.outputs) {
		return nil, errors.New("it has changed since it was read")
	}
	return stored, nil
}

// unmarshalWithoutOutput decodes an entry with a filler in place of each long text of a
// command, which is many times faster than decoding the text.
func (r *Reader) unmarshalWithoutOutput(line []byte, e *entry) error {
	if len(line) < minOmitted {
		return r.unmarshal(line, e)
	}
	filler := strings.Repeat("-", minOmitted)
	short, replaced := replaceOutput(line, filler)
	err := r.unmarshal(short, e)
	if err == nil && e.Record != nil {
		for _, o := range outputsOf(e.Record) {
			if o.Text == filler {
				replaced--
			}
		}
	}
	if replaced == 0 {
		return err
	}
	return r.unmarshal(line, e) // a plan's own value has the same keys
}

// replaceOutput replaces each long text that follows `"stdout":{"text":` or `"stderr":{"text":`.
func replaceOutput(line []byte, filler string) (short []byte, replaced int) {
	const opening = `":{"text":"`
	for {
		i := bytes.Index(line, []byte(opening))
		if i < 0 {
			return append(short, line...), replaced
		}
		isOutput := bytes.HasSuffix(line[:i], []byte(`"stdout`)) || bytes.HasSuffix(line[:i], []byte(`"stderr`))
		short = append(short, line[:i+len(opening)]...)
		line = line[i+len(opening):]
		if end := closingQuote(line); isOutput && end >= len(filler) {
			short = append(short, filler...)
			line = line[end:]
			replaced++
		}
	}
}

// closingQuote returns the index of the first quote that is not escaped, or -1.
func closingQuote(text []byte) int {
	for at := 0; ; at++ {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		at += i
		if backslashes := at - len(bytes.TrimRight(text[:at], `\`)); backslashes%2 == 0 {
			return at
		}
	}
}
