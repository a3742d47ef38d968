package lint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lint"
)

// The compiler accepts only ruleid.Warnings in `dzplan:ignore`.
func TestEveryWarningCanBeSwitchedOff(t *testing.T) {
	warnings := []string{"invariant", "shell-injection"} // errors that also have warnings
	for _, r := range lint.Rules() {
		if r.Severity == diag.Warning {
			warnings = append(warnings, r.ID)
		}
	}
	assert.ElementsMatch(t, warnings, ruleid.Warnings(), "list each warning in internal/ruleid")
}
