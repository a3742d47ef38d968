package lsp

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func TestGitSources(t *testing.T) {
	e := start(t)
	source, path := testenv.PinModule(t, e.dir, "lib.plan.hcl", "plan \"lib\" {}\noutput \"n\" { value = 1 }\n")
	text := header + `call "c" { source = "` + source + "\" }\n"
	e.save("sub/p.plan.hcl", "")
	assert.Empty(t, e.check("sub/p.plan.hcl", text+`output "o" { value = call.c.outputs.n }`))

	var places []location
	e.call("textDocument/definition", e.set("sub/p.plan.hcl", text+`output "o" { value = call.c.outputs.‸n }`), &places)
	require.Len(t, places, 1)
	assert.Contains(t, e.nameOf(places[0].URI), "lib.plan.hcl")

	testenv.WriteFile(t, path, "plan \"lib\" {}\n")
	assert.Contains(t, only(t, e.check("q.plan.hcl", text)).Message, "has been altered")
}
