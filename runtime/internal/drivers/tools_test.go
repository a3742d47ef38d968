//go:build unix

package drivers

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
)

// A nil list of tools means the driver's default tools, and an empty list none.
func TestNoToolsIsNotTheDefaultTools(t *testing.T) {
	const printArguments = `echo "$@" >&2`
	tests := map[string]struct {
		script  string // prints to stderr what the program is told about tools
		noTools string // is in that output for an empty list, and not for nil
	}{
		"claude":   {printArguments, "--tools= "},
		"codex":    {printArguments, "--disable shell_tool"},
		"gemini":   {`cat "$GEMINI_CLI_HOME/policy.toml" >&2; echo end >&2`, "priority = 998\n\nend"}, // the last rule denies all
		"opencode": {`echo "$OPENCODE_CONFIG_CONTENT" | grep -q '"read":"allow"' || echo "$@" | grep -q -e --auto || echo none >&2; echo end >&2`, "none"},
		"copilot":  {printArguments, "--available-tools=none"},
		"qwen":     {printArguments, "read_file"}, // among those excluded
		"pi":       {printArguments, "--no-tools"},
		"acp": {acpOpening + `
			answer '9,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c","kind":"read"},"options":[{"optionId":"yes","name":"","kind":"allow_once"},{"optionId":"no","name":"","kind":"reject_once"}]}'
			read -r line; echo "$line" >&2; answer '3,"result":{"stopReason":"end_turn"}'`, `"optionId":"no"`},
	}
	for protocol := range Builtin() {
		if protocol == "command" || protocol == "openai" { // dzplan offers them no tools
			continue
		}
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, tests, protocol, "add a case for this protocol")
			test := tests[protocol]
			told := func(access backend.Access, tools []string) string {
				var stderr bytes.Buffer
				req := scriptRequest(t, protocol, test.script)
				req.Access = access
				req.Tools = tools
				req.ErrLog = &stderr
				call(t, req)
				require.NotEmpty(t, stderr.String())
				return stderr.String()
			}
			for _, access := range []backend.Access{backend.ReadOnly, backend.Write, backend.Review} {
				assert.NotContains(t, told(access, nil), test.noTools, "access %d", access)
				assert.Contains(t, told(access, []string{}), test.noTools, "access %d", access)
			}
		})
	}
}
