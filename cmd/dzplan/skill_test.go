package main

import (
	"os"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["examples"] = extractExamples }

// extractExamples writes each plan and test of a Markdown file to a file of its own:
//
//	examples SKILL.md
func extractExamples(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: examples FILE")
	}
	name := regexp.MustCompile(`^(?:plan "(\w+)"|# (\S+))`)
	for _, block := range regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllStringSubmatch(ts.ReadFile(args[0]), -1) {
		found := name.FindStringSubmatch(block[1])
		if found == nil {
			ts.Fatalf("this example is neither a plan nor a named test:\n%s", block[1])
		}
		file := found[2]
		if file == "" {
			file = found[1] + ".plan.hcl"
		}
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(block[1]), 0o666))
	}
}
