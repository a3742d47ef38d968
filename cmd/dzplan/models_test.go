package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["models"] = models }

// fakeModel answers as the backend $1. It notes the call in $WORK/calls and keeps
// the prompt in $WORK/prompts. A stage then runs $WORK/stages/NAME if there is
// one. A review without one rejects whatever shows it the word BUG.
const fakeModel = `#!/bin/sh
export WORK=%q
name=${DZPLAN_STAGE##*.}
echo "$1 $DZPLAN_STAGE" >> "$WORK/calls"
prompt=$(tr -d '\0' | tee -a "$WORK/prompts")
if [ -e "$WORK/stages/$name" ]; then
	exec sh "$WORK/stages/$name" "$1"
fi
case $name:$prompt in
qe*:*BUG*) echo '{"grade": "D", "summary": "It has a bug.", "findings": []}' ;;
qe*) echo '{"grade": "A", "summary": "Fine.", "findings": []}' ;;
*) echo Done. ;;
esac
`

// models gives the project in the current directory the backends alpha, beta and
// gamma. Each is a family of its own, and runs fakeModel.
func models(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 0 {
		ts.Fatalf("usage: models")
	}
	work := ts.Getenv("WORK")
	ts.Check(os.MkdirAll(work+"/bin", 0o755))
	ts.Check(os.WriteFile(work+"/bin/model", fmt.Appendf(nil, fakeModel, work), 0o755))

	var project strings.Builder
	own, _ := os.ReadFile(ts.MkAbs("dzplan.hcl")) // most scripts have none
	project.Write(own)
	for _, name := range []string{"alpha", "beta", "gamma"} {
		fmt.Fprintf(&project, "backend %q {\n  family  = %[1]q\n  command = [\"model\", %[1]q]\n}\n", name)
	}
	ts.Check(os.WriteFile(ts.MkAbs("dzplan.hcl"), []byte(project.String()), 0o644))
}
