package lsp

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/internal/sourcetext"
	"dzplan/internal/userfile"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

// An analysis is one compilation of an open file, with open files in place of those on disk.
type analysis struct {
	compiler.Analysis
	doc     *document
	files   workspace
	sources map[string]*source // by the name that ranges use

	mu   sync.Mutex           // CUE that was given up on may still be reading
	read map[string]*document // every real path asked for; nil if it was not open
}

// A source is a file that a range may point into.
type source struct {
	*text
	doc     *document // nil unless it is open
	path    string
	builtin bool
}

// analyze compiles content as if it were the document's. It compiles from the
// document's directory, so the nearest dzplan.hcl above that applies.
// The context limits only the trial of any CUE.
func analyze(ctx context.Context, files workspace, doc *document, content string) *analysis {
	var trial trialResult
	a := analyzeWith(files, doc, content, sync.OnceValue(func() bool {
		trial = runTrial(ctx, files, doc, content)
		return trial.Diagnostics == nil
	}))
	if trial.Diagnostics != nil {
		a.Diagnostics = trial.Diagnostics
	}
	for _, path := range trial.Read {
		a.opened(path)
	}
	return a
}

func analyzeWith(files workspace, doc *document, content string, mayEvaluateCUE func() bool) *analysis {
	a := &analysis{doc: doc, files: files, sources: map[string]*source{}, read: map[string]*document{}}
	options := compiler.Options{Dir: filepath.Dir(doc.path), ReadFile: func(path string) ([]byte, error) {
		switch open := a.opened(path); {
		case sourcetext.Ext(path) == ".cue" && !mayEvaluateCUE():
			return nil, errors.New("its evaluation does not end in time")
		case open == nil:
			return userfile.Read(path)
		case open.real == doc.real:
			return []byte(content), nil
		default:
			return []byte(open.content), nil
		}
	}}
	switch {
	case doc.isProjectFile():
		a.Program, a.Diagnostics = compiler.Project(options)
	case cli.IsPlanName(doc.path):
		a.Analysis = *compiler.Analyze(doc.name(), options)
	case cli.IsTestName(doc.path):
		_, a.Diagnostics = lang.Parse(syntax.Source{Name: doc.name(), Text: []byte(content)})
	}
	a.sources[doc.name()] = &source{text: newText(doc.path, content), doc: doc}
	return a
}

// opened returns the open file at path, if there is one, and notes that the analysis depends on it.
func (a *analysis) opened(path string) *document {
	real := realPath(path)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.read[real] = a.files.find(real)
	return a.read[real]
}

// isCurrent reports whether nothing that the analysis read has changed.
func (a *analysis) isCurrent(files workspace, doc *document) bool {
	a.mu.Lock()
	read := maps.Clone(a.read)
	a.mu.Unlock()
	for real, open := range read {
		if files.find(real) != open {
			return false
		}
	}
	return a.doc == doc && a.files.saves == files.saves
}

// source returns the file that ranges call name, or nil if the compiler could not read it.
func (a *analysis) source(name string) *source {
	if s, ok := a.sources[name]; ok {
		return s
	}
	i := slices.IndexFunc(a.Files, func(f syntax.Source) bool { return f.Name == name && f.Text != nil })
	if i < 0 {
		return nil
	}
	f := a.Files[i]
	s := &source{path: f.Path, builtin: f.Path == ""}
	if !s.builtin {
		s.doc = a.files.find(realPath(f.Path))
	}
	if s.doc != nil {
		s.text = s.doc.text
	} else { // an editor drops the mark as it opens a file
		s.text = newText(name, strings.TrimPrefix(string(f.Text), byteOrderMark))
	}
	a.sources[name] = s
	return s
}

// locate returns a range as the editor can open it.
func (a *analysis) locate(r diag.Range) (protocol.Location, bool) {
	s := a.source(r.File)
	if s == nil {
		return protocol.Location{}, false
	}
	place := protocol.Location{Range: s.rangeOf(s.span(r))}
	switch {
	case s.doc != nil:
		place.URI = s.doc.uri
	case s.builtin:
		path, err := builtinCopy(r.File)
		if err != nil {
			return place, false
		}
		place.URI = uri.File(path)
	default:
		place.URI = uri.File(s.path)
	}
	return place, true
}
