package humanize

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
)

func TestAWarningAboutTheWholeRunNamesNoStage(t *testing.T) {
	notes := WarningNotes([]run.Warning{
		{Kind: run.BackendNotice, Detail: "qe may not be able to run"},
		{Kind: run.BackendNotice, Detail: "codex is tried first", Stage: "code"},
	})
	assert.Equal(t, []Note{{"warning", "qe may not be able to run"}, {"warning", "code: codex is tried first"}}, notes)
}
