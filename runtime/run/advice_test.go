package run_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestEveryReasonHasAdvice(t *testing.T) {
	source, err := os.ReadFile("reason.go")
	require.NoError(t, err)
	var declared, advised []string
	for _, m := range regexp.MustCompile(`Reason = "(.+)"`).FindAllStringSubmatch(string(source), -1) {
		declared = append(declared, m[1])
	}
	for _, a := range run.AllAdvice() {
		advised = append(advised, string(a.Reason))
	}
	require.ElementsMatch(t, declared, advised)
}

func TestReasonsPage(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Reasons\n\n" +
		"A run that does not complete names one of these reasons, on stderr and as `reason` in its JSON.\n" +
		"[Running plans](running.md#resuming) explains the flags of `dzplan resume` that the advice names.\n\n" +
		"<!-- Generated from runtime/run/advice.go by DZPLAN_UPDATE=1 go test ./runtime/run -->\n")
	for _, section := range []struct {
		status       run.Status
		title, intro string
	}{
		{"", "Refused", "Nothing was spent and no run was changed. The first six exit with 2, the others with 1."},
		{run.Paused, "Paused", "The exit status is 75, and the last line of stdout has a `resumeCmd`."},
		{run.Failed, "Failed", "The exit status is 1. `dzplan resume` gives the failed stage fresh attempts and keeps all that finished."},
		{run.Interrupted, "Interrupted", "The exit status is 130 or 143 after a signal, and 1 when storage failed."},
	} {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n| Reason | Meaning | What to do |\n|---|---|---|\n", section.title, section.intro)
		for _, a := range run.AllAdvice() {
			if a.Status == section.status {
				fmt.Fprintf(&page, "| `%s` | %s | %s |\n", a.Reason, a.Meaning, a.Next)
			}
		}
	}
	testenv.Golden(t, "../../docs/reasons.md", page.String())
}
