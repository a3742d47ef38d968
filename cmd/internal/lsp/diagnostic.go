package lsp

import (
	"fmt"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
)

func (a *analysis) diagnostic(d diag.Diagnostic) protocol.Diagnostic {
	message := safetext.Line(d.Message)
	if d.Fix != "" {
		message += "\nfix: " + safetext.Line(d.Fix)
	}
	place, _ := a.locate(d.Range)
	out := protocol.Diagnostic{
		Range: place.Range, Severity: protocol.DiagnosticSeverityError,
		Source: protocol.NewOptional("dzplan"), Code: protocol.String(d.Rule), Message: protocol.String(message),
	}
	switch d.Severity {
	case diag.Warning:
		out.Severity = protocol.DiagnosticSeverityWarning
	case diag.Inconclusive: // the plan may well be right; the editor has no inputs to give it
		out.Severity = protocol.DiagnosticSeverityInformation
	}
	for _, r := range d.Related {
		if place, ok := a.locate(r.Range); ok {
			out.RelatedInformation = append(out.RelatedInformation, protocol.DiagnosticRelatedInformation{
				Location: place, Message: safetext.Line(r.Message),
			})
		}
	}
	return out
}

// moveToDocument moves an error in another file to the place in this document that
// refers to that file, so that a plan that cannot run never looks clean.
func (a *analysis) moveToDocument(d diag.Diagnostic) diag.Diagnostic {
	if d.Range.File == a.doc.name() {
		return d
	}
	origin := d.Range
	d.Range = a.referenceTo(d)
	if origin.File != "" {
		d.Message = fmt.Sprintf("%s: %s", origin, d.Message)
		d.Related = slices.Concat([]diag.Related{{Message: "the error is here", Range: origin}}, d.Related)
	}
	return d
}

func (a *analysis) referenceTo(d diag.Diagnostic) diag.Range {
	home := a.doc.name()
	file := d.Range.File
	for _, use := range a.Uses {
		if use.Range.File == home && use.Definition.File == file && use.Type == nil { // a source, or a file's path
			return use.Range
		}
	}
	for _, r := range d.Related {
		if r.Range.File == home {
			return r.Range
		}
	}
	if a.Program == nil || a.Program.Plan == nil {
		return diag.Range{File: home}
	}
	reference := a.Program.Plan.Range
	a.Program.Plan.Body.Walk(func(s *ir.Stage) {
		if source := s.Attrs[kind.AttrSource]; source != nil && source.Range.File == home && leadsTo(s, file) {
			reference = source.Range
		}
	})
	if reference.File != home {
		return diag.Range{File: home}
	}
	return reference
}

// leadsTo reports whether a call names a file, itself or through its callee's calls.
func leadsTo(call *ir.Stage, file string) bool {
	names := func(s *ir.Stage) bool {
		if s.Callee != nil && s.Callee.Range.File == file {
			return true
		}
		// A callee that did not compile is known only by its `source`.
		return filepath.Join(filepath.Dir(s.Range.File), filepath.FromSlash(s.Text(kind.AttrSource))) == file
	}
	found := names(call)
	call.Inner().Walk(func(s *ir.Stage) { found = found || names(s) })
	return found
}
