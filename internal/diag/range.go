package diag

import (
	"fmt"
	"strings"
)

// Pos is a place in a file. Both count from 1; a column is one character as a
// reader sees it, and a byte order mark takes none.
type Pos struct{ Line, Column int }

// A Range is the text from Start up to, and not including, End. The zero Range
// belongs to what nobody wrote, such as a default.
type Range struct {
	File       string
	Start, End Pos
}

// String is "file:line:column", or only the file if the range has no position.
func (r Range) String() string {
	if r.Start.Line == 0 {
		return r.File
	}
	return fmt.Sprintf("%s:%d:%d", r.File, r.Start.Line, r.Start.Column)
}

const spanFormat = "%d.%d-%d.%d"

// MarshalText writes "file:1.2-3.4", which keeps the IR's JSON readable.
func (r Range) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s:"+spanFormat, r.File, r.Start.Line, r.Start.Column, r.End.Line, r.End.Column), nil
}

// UnmarshalText reads what MarshalText wrote.
func (r *Range) UnmarshalText(text []byte) error {
	s := string(text)
	colon := strings.LastIndexByte(s, ':')
	r.File = s[:max(colon, 0)]
	_, err := fmt.Sscanf(s[colon+1:], spanFormat, &r.Start.Line, &r.Start.Column, &r.End.Line, &r.End.Column)
	if err != nil {
		return fmt.Errorf("source range %q: %w", s, err)
	}
	return nil
}
