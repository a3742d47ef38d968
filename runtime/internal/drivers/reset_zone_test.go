package drivers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/backend"
)

func TestAResetTimeIsInTheProgramsZone(t *testing.T) {
	const limit = "You have hit your usage limit. Try again at 9:13 AM."
	for protocol, script := range map[string]string{
		"acp":      `read request; echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"` + limit + `"}}'`,
		"opencode": `echo '{"type":"error","error":{"data":{"message":"` + limit + `"}}}'`,
		"codex":    `echo '{"type":"turn.failed","error":{"message":"` + limit + `"}}'`,
	} {
		req := scriptRequest(t, protocol, script)
		req.Environ = append(req.Environ, "TZ=PST8")
		reply := call(t, req)
		requireFault(t, reply, backend.UsageLimit, "9:13")
		assert.Equal(t, "17:14", reply.Fault.ResetsAt.UTC().Format("15:04"), protocol)
	}
}
