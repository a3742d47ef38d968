//go:build unix

package drivers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
)

// acpOpening answers a client up to its prompt, which has the id 3.
const acpOpening = `
answer() { echo '{"jsonrpc":"2.0","id":'"$1"'}'; }
update() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":'"$1"'}}}'; }
say() { update '"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}'; }
read -r line; echo 'a banner'; answer '1,"result":{"protocolVersion":1}'
read -r line; answer '2,"result":{"sessionId":"s"}'
read -r line
`

func TestACPSurvivesABurstAndAHugeLine(t *testing.T) {
	reply := call(t, scriptRequest(t, "acp", acpOpening+`
		head -c 11000000 /dev/zero; echo
		yes "$(say x)" | head -n 3000
		update '"usage_update","used":1,"size":2,"cost":{"amount":0.5,"currency":"USD"}'
		answer '3,"result":{"stopReason":"end_turn","usage":{"inputTokens":10,"cachedReadTokens":5,"outputTokens":2,"totalTokens":17}}'`))
	require.Nil(t, reply.Fault)
	assert.Len(t, reply.Text, 3000)
	assert.Equal(t, backend.Usage{Input: 15, Output: 2, USD: new(0.5)}, reply.Usage)
}

func TestACPRemembersWhatACallIsAbout(t *testing.T) {
	req := scriptRequest(t, "acp", acpOpening+`
		for file in docs/a.md main.go; do
			update '"tool_call","toolCallId":"'$file'","title":"Edit '$file'","kind":"edit","locations":[{"path":"'$file'"}]'
			answer '"'$file'","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"'$file'"},"options":[{"optionId":"ever","name":"","kind":"allow_always"},{"optionId":"yes","name":"","kind":"allow_once"},{"optionId":"no","name":"","kind":"reject_once"}]}'
			read -r line; chosen="$chosen $(echo "$line" | sed 's/.*"optionId":"\([a-z]*\)".*/\1/')"
		done
		say "$chosen"; answer '3,"result":{"stopReason":"end_turn"}'`)
	req.Access, req.Writes = backend.Write, []string{"docs/**"}
	assert.Equal(t, backend.Reply{Text: " yes no", Denials: []string{"Edit main.go"}, Usage: backend.Usage{Input: 3, Output: 2}}, call(t, req))
}

func TestACPSettings(t *testing.T) {
	const (
		modes  = `"modes":{"currentModeId":"code","availableModes":[{"id":"code","name":""},{"id":"default","name":""}]}`
		mode   = `{"id":"m","name":"","category":"mode","type":"select","currentValue":"code","options":[{"value":"ask","name":""},{"value":"code","name":""}]}`
		model  = `{"id":"llm","name":"","category":"model","type":"select","currentValue":"small","options":[{"value":"big","name":""}]}`
		effort = `{"id":"think","name":"","category":"thought_level","type":"select","currentValue":"low","options":[{"value":"high","name":""}]}`
	)
	// sent has the agent give each result in turn, and returns the settings that it was sent.
	sent := func(access backend.Access, session string, results ...string) string {
		script, id := strings.Replace(acpOpening, `{"sessionId":"s"}`, `{"sessionId":"s",`+session+`}`, 1), 3
		for _, result := range results {
			script += fmt.Sprintf(`say "$(echo "$line" | sed 's/.*session.\([a-z_]*\).*{/\1 /; s/,"sessionId":"s"//; s/["}]//g'); "
				answer '%d,"result":%s'; read -r line; `, id, result)
			id++
		}
		req := scriptRequest(t, "acp", script+fmt.Sprintf(`answer '%d,"result":{"stopReason":"end_turn"}'`, id))
		req.Access, req.Model, req.Effort = access, "big", "high"
		reply := call(t, req)
		require.Nil(t, reply.Fault)
		return reply.Text
	}
	options := `"configOptions":[` + mode + "," + model + "]"
	assert.Equal(t, "set_mode modeId:default; set_model modelId:big; ", sent(backend.Write, modes, "null", "{}"))
	assert.Equal(t, "set_config_option configId:llm,value:big; ", sent(backend.Write, options, "{"+options+"}"))
	assert.Equal(t, "set_config_option configId:m,value:ask; set_config_option configId:llm,value:big; set_config_option configId:think,value:high; ",
		sent(backend.ReadOnly, options, "{"+options+"}", `{"configOptions":[`+effort+"]}", "{}"))
}

func TestACPFaults(t *testing.T) {
	for _, test := range []struct {
		script string
		class  backend.Class
		detail string
	}{
		{`answer '3,"error":{"code":-32000,"message":"Authentication required"}'`, backend.Login, "Authentication required"},
		{`answer '3,"error":{"code":503,"message":"Unavailable"}'`, backend.Transient, "Unavailable"},
		{`say half; answer '3,"result":{"stopReason":"max_tokens"}'`, backend.BadOutput, "cut short"},
		{`say half; echo 'out of memory' >&2`, backend.Failed, "exit status 0: out of memory"},
	} {
		requireFault(t, call(t, scriptRequest(t, "acp", acpOpening+test.script)), test.class, test.detail)
	}

	req := scriptRequest(t, "acp", acpOpening+`answer '3,"error":{"code":-32601,"message":"Method not found"}'`)
	req.Model = "big"
	requireFault(t, call(t, req), backend.Rejected, `refused the setting "big"`)

	req = scriptRequest(t, "acp", acpOpening+`while update '"usage_update","used":1,"size":2'; do sleep 0.01; done`)
	req.Idle = 200 * time.Millisecond
	requireFault(t, call(t, req), backend.Timeout, "idle_timeout")
}

func TestACPPermissions(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	write(t, filepath.Join(dir, "docs", "a.md"), "")
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "docs", "out")))
	require.NoError(t, os.Symlink("../main.go", filepath.Join(dir, "docs", "dangling")))
	writer := backend.Request{Dir: dir, Access: backend.Write, Writes: []string{"docs/**"}}
	reader := backend.Request{Dir: dir}
	on := func(kind acp.ToolKind, paths ...string) acpCall { return acpCall{kind: kind, paths: paths} }

	assert.True(t, permits(writer, on("edit", dir+"/docs/new/b.md", "docs/a.md")))
	for _, path := range []string{"main.go", "docs/../main.go", "docs/out/x", "docs/dangling", outside} {
		assert.False(t, permits(writer, on("move", "docs/a.md", path)), path)
	}
	assert.False(t, permits(writer, on("edit")))
	assert.False(t, permits(writer, on("switch_mode")))
	assert.True(t, permits(writer, on("execute")))

	assert.True(t, permits(reader, on("read", "main.go")))
	assert.False(t, permits(reader, on("read", outside)))
	assert.False(t, permits(reader, on("edit", "docs/a.md")))
	assert.False(t, permits(reader, on("execute")))
	reader.Tools = []string{"fetch", "edit", "other"}
	assert.True(t, permits(reader, on("")), "the protocol's default kind")
	assert.True(t, permits(reader, on("fetch")))
	assert.False(t, permits(reader, on("edit", "docs/a.md")))
	assert.False(t, permits(reader, on("read", "main.go")))
}
