// Package sourcetext prepares a plan, test or mock file for parsing: it normalizes
// the encoding and line ends, and explains syntax errors that come from pasting or
// merging, such as curly quotes and conflict markers.
package sourcetext

import (
	"bytes"
	"unicode/utf8"

	"dzplan/internal/diag"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
)

// ForParser is [Clean] for a file that is to be parsed. It refuses a carriage
// return alone, which would not end a comment, and so would swallow what follows.
func ForParser(name string, data []byte) ([]byte, diag.List) {
	text, diags := Clean(name, data)
	if i := bytes.IndexByte(text, '\r'); i >= 0 {
		at := endOf(text[:i])
		where := diag.Range{File: name, Start: at, End: at}
		d := diag.Errorf(ruleid.Syntax, where, "the line ends in a carriage return alone")
		return nil, diag.List{d.WithFix("save the file with LF or CRLF line ends")}
	}
	return text, diags
}

// Clean returns UTF-8 text without a byte order mark, and with each CRLF as LF.
func Clean(name string, data []byte) ([]byte, diag.List) {
	refuse := func(at diag.Pos, fix, format string, args ...any) ([]byte, diag.List) {
		d := diag.Errorf(ruleid.Syntax, diag.Range{File: name, Start: at, End: at}, format, args...)
		return nil, diag.List{d.WithFix("%s", fix)}
	}
	top := diag.Pos{Line: 1, Column: 1}
	switch {
	case len(data) > limits.FileSize:
		return refuse(top, "split it, or pass large data as an input", "the file is larger than the limit of %d MiB",
			limits.FileSize>>20)
	case isUTF16(data):
		return refuse(top, "save it as UTF-8", "the file is encoded as UTF-16")
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		return refuse(endOf(validPrefix(data)), "save it as UTF-8", "the file is not valid UTF-8")
	}
	if bytes.Contains(data, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, nil
}

// isUTF16 looks for a byte order mark, or for the zeros between ASCII letters.
func isUTF16(data []byte) bool {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		return true
	}
	return len(data) >= 4 && (data[0] == 0) != (data[1] == 0) && (data[0] == 0) == (data[2] == 0) &&
		(data[1] == 0) == (data[3] == 0)
}

func validPrefix(data []byte) []byte {
	for i := 0; ; {
		r, size := utf8.DecodeRune(data[i:])
		if r == utf8.RuneError && size <= 1 {
			return data[:i]
		}
		i += size
	}
}

// endOf returns the position that follows text.
func endOf(text []byte) diag.Pos {
	lastLine := text[bytes.LastIndexByte(text, '\n')+1:]
	return diag.Pos{Line: bytes.Count(text, []byte("\n")) + 1, Column: utf8.RuneCount(lastLine) + 1}
}
