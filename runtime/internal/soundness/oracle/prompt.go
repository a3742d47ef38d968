package oracle

import (
	"slices"
	"strconv"
	"strings"
)

// A Prompt is all that a reviewer was given.
type Prompt struct {
	Text     string
	Attached []Document
}

// A Document is a part of a prompt, or an attached file.
type Document struct{ Title, Text string }

// A subject is what a reviewer was asked to judge.
type subject struct {
	texts []marker
	files []shownFile
}

// A shownFile is a diff of one file. It has all the file's lines as context.
type shownFile struct {
	path    string
	content string // after the change
	added   []marker
}

func (s *subject) markers() []marker {
	markers := slices.Clone(s.texts)
	for _, f := range s.files {
		markers = append(markers, f.added...)
	}
	return markers
}

// subjectOf reads the parts between BEGIN and END lines, and the attached diffs and
// binary files. The rest of the prompt, and attached texts, are context.
func (o *Oracle) subjectOf(p Prompt) subject {
	var s subject
	for _, part := range partsOf(p.Text) {
		path, _, isWhole := strings.Cut(part.Title, ", whole,")
		switch {
		case isDiff(part.Text):
			s.files = append(s.files, o.parseDiff(part.Text)...)
		case isWhole: // one side of its change is binary
			s.files = append(s.files, shownFile{path, part.Text, markersIn(part.Text)})
		default:
			s.texts = append(s.texts, markersIn(part.Text)...)
		}
	}
	for _, file := range p.Attached {
		switch {
		case isDiff(file.Text):
			s.files = append(s.files, o.parseDiff(file.Text)...)
		case strings.Contains(file.Text, "\x00"):
			s.files = append(s.files, shownFile{file.Title, file.Text, markersIn(file.Text)})
		}
	}
	return s
}

func partsOf(prompt string) []Document {
	var parts []Document
	for _, part := range strings.Split(prompt, "\nBEGIN ")[1:] {
		header, rest, _ := strings.Cut(part, "\n")
		fence, quoted, _ := strings.Cut(header, " ")
		title, _ := strconv.Unquote(quoted)
		text, _, _ := strings.Cut(rest, "END "+fence)
		parts = append(parts, Document{title, text})
	}
	return parts
}

const diffHeader = "diff --git a/"

func isDiff(text string) bool { return strings.HasPrefix(text, diffHeader) }

func (o *Oracle) parseDiff(diff string) []shownFile {
	var files []shownFile
	for _, section := range strings.Split(diff, diffHeader)[1:] {
		var f shownFile
		f.path, _, _ = strings.Cut(section, " ")
		_, hunk, hasLines := strings.Cut(section, " @@\n")
		for line := range strings.Lines(hunk) {
			if line[0] == '+' {
				f.added = append(f.added, markersIn(line)...)
			}
			if line[0] != '-' {
				f.content += line[1:]
			}
		}
		deleted := strings.Contains(section, "\n+++ /dev/null\n")
		if deleted {
			f.added = o.linesOf(f.path, "")
		}
		if hasLines || deleted {
			files = append(files, f)
		}
	}
	return files
}
