// Package diag is the one shape in which dzplan reports a problem in a plan,
// from the parser to a failed run.
package diag

import "dzplan/internal/diag"

type (
	// A Diagnostic is one problem at one place. It has a Rule id, a Severity, a
	// Message, a Range, Related places and a Fix.
	Diagnostic = diag.Diagnostic

	// A List gathers independent problems so that they are reported together.
	List = diag.List

	// Related is a second place that explains a diagnostic.
	Related = diag.Related

	// Severity says whether a diagnostic stops a run.
	Severity = diag.Severity

	// Pos is a Line and a Column, both counted from 1.
	Pos = diag.Pos

	// A Range is the text of a File from Start up to, and not including, End.
	Range = diag.Range
)

// The severities, most severe first.
const (
	Error        = diag.Error
	Inconclusive = diag.Inconclusive // cannot be decided until an input is given
	Warning      = diag.Warning
)

// Errorf returns an error diagnostic.
func Errorf(rule string, at Range, format string, args ...any) Diagnostic {
	return diag.Errorf(rule, at, format, args...)
}
