package lsp

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const soundCUE = "plan: c: {}\n"

// runawayCUE doubles a string until it has 256 MiB, and then counts for hours.
func runawayCUE() string {
	text := "import \"list\"\n" + soundCUE + "_s0: \"0123456789abcdef\"\n"
	for i := range 24 {
		text += fmt.Sprintf("_s%d: _s%d + _s%[2]d\n", i+1, i)
	}
	return text + "_n: list.Range(0, 1000, 1)\n" +
		"locals: n: len(_s24) + len([for a in _n for b in _n for c in _n for d in _n if a < 0 {d}])\n"
}

func TestRunawayCUEGetsAnErrorAndLeavesNothingRunning(t *testing.T) {
	e := start(t)
	found := e.check("c.plan.cue", runawayCUE())
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Message, "evaluating the CUE takes more than the limit")

	// An evaluation that was still running in the server would keep any other from starting.
	assert.Empty(t, e.check("c.plan.cue", soundCUE))
}

func TestARequestIsAnsweredWithoutARunawayCallee(t *testing.T) {
	e := start(t, func(s *server) { s.cueWait = time.Millisecond })
	e.save("c.plan.cue", runawayCUE())
	at := e.set("p.plan.hcl", "plan \"p\" {}\ncall \"c\" { source = \"c.plan.cue\" }\nex‸ec \"e\" { command = [\"true\"] }\n")
	var hover object
	e.call("textDocument/hover", at, &hover)
	assert.NotEmpty(t, hover)

	for e.published["p.plan.hcl"].URI == "" {
		e.receive()
	}
	found := e.published["p.plan.hcl"].Diagnostics
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Message, "evaluating the CUE takes more than the limit")
	assert.Equal(t, 1, found[0].Range.Start.Line)
	assert.Empty(t, e.check("other.plan.cue", soundCUE))
}
