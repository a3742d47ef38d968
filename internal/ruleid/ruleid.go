// Package ruleid has the rule ids that the phases before lint need: those of
// the errors that they report, and those that a plan may switch off. Every other
// rule's id is only in that rule's file in package lint.
package ruleid

// The rules that the front ends and the compiler report.
const (
	Syntax           = "syntax"
	Schema           = "schema"
	UnknownReference = "unknown-reference"
	TypeMismatch     = "type-mismatch"
	Cycle            = "cycle"
)

// Warnings returns the ids of the rules that a plan or project may switch off.
// Of "invariant" and "shell-injection", which are errors, that is only their warnings.
func Warnings() []string {
	return []string{
		"budget-may-exhaust", "invariant", "may-fail", "maybe-null", "maybe-same-family", "shell-injection",
		"uncovered-write", "unreachable", "unused", "verdict-unheeded",
	}
}
