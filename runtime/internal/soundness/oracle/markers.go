package oracle

import (
	"slices"
	"strconv"
	"strings"
)

type marker int

func (m marker) String() string { return "@" + strconv.Itoa(int(m)) + "@" }

// A Write is the origin of one line of a file, or of one reply.
type Write struct {
	Families []string // its authors
	Stage    *Stage   // nil for a person
	ByAgent  bool
	ByCheck  bool

	Path     string // empty for a reply
	Previous string // what the path held

	createdByCheck bool
	declared       bool
	unfinished     bool // its stage has not passed since
}

// isArtifact reports whether a check created the file without declaring it, as it would a coverage report.
func (w *Write) isArtifact() bool { return w.createdByCheck && !w.declared }

// Mark returns the marker to put in a file or a reply.
func (o *Oracle) Mark(w Write) string {
	delete(o.deletions, w.Path)
	return o.add(&w).String()
}

// Deleted notes who deleted a file. The file's absence then stands for a line of theirs.
// That is unambiguous only if each path is deleted once.
func (o *Oracle) Deleted(w Write) { o.deletions[w.Path] = o.add(&w) }

// Restored notes that a person put a file back as it was committed.
func (o *Oracle) Restored(path string) { delete(o.deletions, path) }

func (o *Oracle) add(w *Write) marker {
	m := marker(len(o.writes))
	o.writes = append(o.writes, w)
	if w.Stage == nil || w.Path == "" {
		return m
	}
	w.createdByCheck = w.ByCheck && (w.Previous == "" || o.lastWrite(w.Previous).createdByCheck)
	w.declared = w.Stage.Writes.Match(w.Path)
	w.unfinished = true
	switch {
	case w.declared:
		o.judgeExclusive(w.Stage, w.Path)
	case w.ByAgent && w.Previous != "":
		o.strays[w.Stage.Address] = append(o.strays[w.Stage.Address], stray{w.Path, m})
	}
	return m
}

func markersIn(text string) []marker {
	var markers []marker
	for _, part := range strings.Split(text, "@") {
		if n, err := strconv.ParseUint(part, 10, 31); err == nil && strings.Contains(text, "@"+part+"@") {
			markers = append(markers, marker(n))
		}
	}
	return markers
}

// linesOf returns the markers of a file, or that of its deletion.
func (o *Oracle) linesOf(path, content string) []marker {
	if m, deleted := o.deletions[path]; deleted && content == "" {
		return []marker{m}
	}
	return markersIn(content)
}

// lastWrite returns the write that gave a file its content.
func (o *Oracle) lastWrite(content string) *Write {
	lines := markersIn(content)
	return o.writes[lines[len(lines)-1]]
}

// AuthorsOf returns the families that wrote any part of a text or a file.
func (o *Oracle) AuthorsOf(text string) []string { return o.familiesOf(markersIn(text)) }

func (o *Oracle) familiesOf(markers []marker) []string {
	var families []string
	for _, m := range markers {
		families = append(families, o.writes[m].Families...)
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// CreatedByCheck reports whether a file is as the check that created it left it.
func (o *Oracle) CreatedByCheck(content string) bool {
	return content != "" && o.lastWrite(content).createdByCheck
}

// differ reports whether two contents of a path differ by more than artifacts.
func (o *Oracle) differ(a, b string) bool {
	artifactOrAbsent := func(content string) bool { return content == "" || o.lastWrite(content).isArtifact() }
	return a != b && (!artifactOrAbsent(a) || !artifactOrAbsent(b))
}
