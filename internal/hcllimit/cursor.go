package hcllimit

import (
	"bytes"

	"github.com/apparentlymart/go-textseg/v15/textseg"

	"dzplan/internal/diag"
)

// A cursor turns rising byte offsets into positions.
type cursor struct {
	text   []byte
	file   string
	offset int
	pos    diag.Pos
}

func (c *cursor) span(start, end int) diag.Range {
	start = max(start, c.offset)
	return diag.Range{File: c.file, Start: c.advance(start), End: c.advance(max(start, end))}
}

func (c *cursor) advance(offset int) diag.Pos {
	passed := c.text[c.offset:offset]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		c.pos = diag.Pos{Line: c.pos.Line + bytes.Count(passed, []byte("\n")), Column: 1}
		passed = passed[last+1:]
	}
	columns, _ := textseg.TokenCount(passed, textseg.ScanGraphemeClusters) // it has no errors to give
	c.pos.Column += columns
	c.offset = offset
	return c.pos
}
