package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
)

func init() { scriptCommands["follow"] = followAdvice }

var printedResume = regexp.MustCompile(`(?m)^  (dzplan resume .*)$`)

// followAdvice runs, in another directory, the first resume command that the last `exits`
// printed. It must end with the given code.
//
//	follow 0
func followAdvice(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: follow CODE")
	}
	command := printedResume.FindStringSubmatch(ts.Getenv(lastAdvice))
	if command == nil {
		ts.Fatalf("no resume command was printed")
	}
	ts.Logf("%s", command[1])
	exits(ts, false, []string{args[0], "sh", "-c", "cd / && " + command[1]})
}

func TestEveryWayToStopHasAScriptThatFollowsItsAdvice(t *testing.T) {
	for _, advice := range run.AllAdvice() {
		if advice.Status == "" {
			continue
		}
		script, err := os.ReadFile("testdata/script/reasons/" + string(advice.Reason) + ".txtar")
		if assert.NoError(t, err) {
			assert.Contains(t, string(script), `stdout '"reason":"`+string(advice.Reason)+`"'`)
			assert.Contains(t, string(script), "\nfollow 0\n", advice.Reason)
		}
	}
}
