package dzcompat

import (
	"dzplan/internal/loopplan"
	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
)

// Schema is the format's name.
const Schema = loopplan.Schema

// IsPlanPath reports whether the plan at path is read as loop-plan/1.
func IsPlanPath(path string) bool { return sourcetext.Ext(path) == ".json" }

// Translate returns the contents of a plan file as HCL, or nil if it has errors.
func Translate(path string, data []byte) ([]byte, diag.List) {
	text, diags := sourcetext.ForParser(path, data)
	if diags != nil {
		return nil, diags
	}
	plan, diags := loopplan.Parse(path, text)
	if plan == nil {
		return nil, diags
	}
	return plan.Translate().Text, nil
}

// A Diagnostic is an error in a plan, as the format reports it.
type Diagnostic struct {
	Invariant string `json:"invariant,omitempty"`
	Path      string `json:"path"`
	Message   string `json:"message"`
	Source    string `json:"source"` // file:line:column
}

// Diagnostics sorts a plan's errors into the format's two lists.
func Diagnostics(diags diag.List) (parseErrors, violations []Diagnostic) {
	for _, d := range diags {
		if d.Severity != diag.Error {
			continue
		}
		entry := Diagnostic{Source: d.Range.String()}
		entry.Path, entry.Message = loopplan.Split(d.Message)
		switch d.Rule {
		case loopplan.RuleIdent:
			entry.Message = d.Rule + ": " + entry.Message
			parseErrors = append(parseErrors, entry)
		case loopplan.RuleParse, ruleid.Syntax:
			parseErrors = append(parseErrors, entry)
		default:
			entry.Invariant = d.Rule
			violations = append(violations, entry)
		}
	}
	return parseErrors, violations
}
