package output

import (
	"dzplan/lang/diag"
	"dzplan/lint"
)

type jsonReport struct {
	Schema      string           `json:"schema"`
	Diagnostics []jsonDiagnostic `json:"diagnostics"`

	Explanations []jsonExplanation `json:"explanations,omitzero"`
}

type jsonExplanation struct {
	Plan   string      `json:"plan"`
	Kind   string      `json:"kind"`
	Name   string      `json:"name"`
	Answer lint.Answer `json:"answer"`
	jsonPlace
	Unconfined []string `json:"unconfined,omitempty"`
}

type jsonDiagnostic struct {
	Rule     string        `json:"rule"`
	Severity diag.Severity `json:"severity"`
	jsonPlace
	Related []jsonPlace `json:"related,omitempty"`
	Fix     string      `json:"fix,omitempty"`
}

type jsonPlace struct {
	Message   string `json:"message"`
	File      string `json:"file"`
	Line      int    `json:"line"`
	Column    int    `json:"column"`
	EndLine   int    `json:"endLine"`
	EndColumn int    `json:"endColumn"`
}

func jsonReportOf(diags diag.List, explanations []lint.Explanation) jsonReport {
	report := jsonReport{Schema: "dzplan-lint/1", Diagnostics: []jsonDiagnostic{}}
	for _, d := range diags {
		entry := jsonDiagnostic{
			Rule: d.Rule, Severity: d.Severity, jsonPlace: jsonPlaceOf(d.Message, d.Range), Fix: d.Fix,
		}
		for _, related := range d.Related {
			entry.Related = append(entry.Related, jsonPlaceOf(related.Message, related.Range))
		}
		report.Diagnostics = append(report.Diagnostics, entry)
	}
	if explanations != nil {
		report.Explanations = []jsonExplanation{}
	}
	for _, e := range explanations {
		entry := jsonExplanation{e.Plan, e.Kind, e.Name, e.Answer, jsonPlaceOf(e.Reason, e.Range), e.Unconfined}
		report.Explanations = append(report.Explanations, entry)
	}
	return report
}

func jsonPlaceOf(message string, at diag.Range) jsonPlace {
	at = positioned(at)
	return jsonPlace{message, at.File, at.Start.Line, at.Start.Column, at.End.Line, at.End.Column}
}

// positioned puts what concerns a whole file at its top, for tools that need a line.
func positioned(at diag.Range) diag.Range {
	at.Start = diag.Pos{Line: max(at.Start.Line, 1), Column: max(at.Start.Column, 1)}
	if at.End.Line < at.Start.Line {
		at.End = at.Start
	}
	return at
}
