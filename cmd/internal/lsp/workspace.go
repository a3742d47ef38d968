package lsp

import (
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/sourcetext"
	"dzplan/stdlib"
)

// A workspace is the open files at one moment. It never changes.
type workspace struct {
	open  map[uri.URI]*document
	saves int // rises whenever a file on disk may have changed
}

// A document is one version of an open file.
type document struct {
	*text
	uri     uri.URI
	version int32
	path    string // with no link among its directories
	real    string // the same for all the file's names
}

func (d *document) name() string { return filepath.Base(d.path) }

func (d *document) isProjectFile() bool { return d.name() == "dzplan.hcl" }

func (d *document) isHCL() bool { return sourcetext.Ext(d.path) == ".hcl" }

// schema returns what may be written in an HCL plan or project file, and nil for any other file.
func (d *document) schema() *stdlib.Block {
	switch {
	case d.isProjectFile():
		return stdlib.ProjectFile()
	case d.isHCL() && cli.IsPlanName(d.path):
		return stdlib.PlanFile()
	}
	return nil
}

// realPath follows links as far as the path exists, since an open file may not be saved yet.
func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(realPath(dir), filepath.Base(path))
	}
	return path
}

// documents returns the open files in a fixed order.
func (w workspace) documents() []*document {
	var docs []*document
	for _, u := range slices.Sorted(maps.Keys(w.open)) {
		docs = append(docs, w.open[u])
	}
	return docs
}

// find returns the open file with a real path, or nil.
func (w workspace) find(real string) *document {
	for _, d := range w.documents() {
		if d.real == real {
			return d
		}
	}
	return nil
}

// put replaces an open file, or closes it if d is nil.
func (s *server) put(u uri.URI, d *document) {
	open := map[uri.URI]*document{}
	maps.Copy(open, s.files.open)
	open[u] = d
	if d == nil {
		delete(open, u)
	}
	s.files.open = open
	s.checker.submit(s.files)
}

func (s *server) didOpen(p *protocol.DidOpenTextDocumentParams) {
	item := p.TextDocument
	if !item.URI.IsFile() { // such as an old revision, which must not stand in for the file
		return
	}
	dir := filepath.Dir(item.URI.FsPath())
	name := filepath.Base(item.URI.FsPath())
	path := filepath.Join(realPath(dir), name)
	s.put(item.URI, &document{
		text: newText(name, item.Text), uri: item.URI, version: item.Version, path: path, real: realPath(path),
	})
}

func (s *server) didChange(p *protocol.DidChangeTextDocumentParams) {
	old := s.files.open[p.TextDocument.URI]
	if old == nil {
		return
	}
	d := *old
	d.version = p.TextDocument.Version
	for _, change := range p.ContentChanges {
		switch c := change.(type) {
		case *protocol.TextDocumentContentChangeWholeDocument:
			d.text = newText(d.path, c.Text)
		case *protocol.TextDocumentContentChangePartial:
			start := d.offset(c.Range.Start)
			d.text = newText(d.path, d.content[:start]+c.Text+d.content[max(start, d.offset(c.Range.End)):])
		}
	}
	s.put(d.uri, &d)
}

func (s *server) didClose(p *protocol.DidCloseTextDocumentParams) { s.put(p.TextDocument.URI, nil) }

func (s *server) diskChanged([]byte) (any, error) {
	s.files.saves++
	s.checker.submit(s.files)
	return nil, nil
}
