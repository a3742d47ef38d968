// Package diag is the one shape in which dzplan reports a problem in a plan,
// from the parser to a failed run. Code outside internal/ uses it through its
// public name, lang/diag.
package diag

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity says whether a diagnostic stops a run.
type Severity string

// The severities, most severe first.
const (
	Error        Severity = "error"
	Inconclusive Severity = "inconclusive" // cannot be decided until an input is given
	Warning      Severity = "warning"
)

// A Diagnostic is one problem at one place.
type Diagnostic struct {
	Rule     string // a rule id, such as "same-family-qe"
	Severity Severity
	Message  string // lower case, no full stop; names the cause
	Range    Range
	Related  []Related // other places involved; for a path of stages, in order
	Fix      string    // how to fix it
}

// Related is a second place that explains a diagnostic.
type Related struct {
	Message string
	Range   Range
}

// Errorf returns an error diagnostic.
func Errorf(rule string, at Range, format string, args ...any) Diagnostic {
	return Diagnostic{Rule: rule, Severity: Error, Message: fmt.Sprintf(format, args...), Range: at}
}

// WithFix returns d with advice on fixing it.
func (d Diagnostic) WithFix(format string, args ...any) Diagnostic {
	d.Fix = fmt.Sprintf(format, args...)
	return d
}

// WithRelated returns d with one more related place.
func (d Diagnostic) WithRelated(at Range, format string, args ...any) Diagnostic {
	d.Related = append(slices.Clip(d.Related), Related{Message: fmt.Sprintf(format, args...), Range: at})
	return d
}

// String is the diagnostic's first line, in the form that editors understand.
func (d Diagnostic) String() string {
	return fmt.Sprintf("%s: %s: %s [%s]", d.Range, d.Severity, d.Message, d.Rule)
}

// A List gathers independent problems so that they are reported together.
type List []Diagnostic

// Has reports whether any diagnostic has the severity.
func (l List) Has(s Severity) bool {
	return slices.ContainsFunc(l, func(d Diagnostic) bool { return d.Severity == s })
}

// Sorted returns the list in source order, without repeats.
func (l List) Sorted() List {
	sorted := slices.SortedStableFunc(slices.Values(l), compare)
	return slices.CompactFunc(sorted, func(a, b Diagnostic) bool { return compare(a, b) == 0 })
}

func compare(a, b Diagnostic) int {
	return cmp.Or(
		cmp.Compare(a.Range.File, b.Range.File),
		cmp.Compare(a.Range.Start.Line, b.Range.Start.Line),
		cmp.Compare(a.Range.Start.Column, b.Range.Start.Column),
		cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Message, b.Message),
	)
}
