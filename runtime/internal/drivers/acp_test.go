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
			script += fmt.Sprintf(`sent="$sent$(echo "$line" | sed 's/.*session.\([a-z_]*\).*{/\1 /; s/,"sessionId":"s"//; s/["}]//g'); "
				answer '%d,"result":%s'; read -r line; `, id, result)
			id++
		}
		req := scriptRequest(t, "acp", script+fmt.Sprintf(`say "$sent"; answer '%d,"result":{"stopReason":"end_turn"}'`, id))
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
	assert.True(t, permits(backend.Request{Dir: dir, Skills: []string{outside}}, on("read", outside+"/notes.md")))
	assert.False(t, permits(reader, on("edit", "docs/a.md")))
	assert.False(t, permits(reader, on("execute")))
	reader.Tools = []string{"fetch", "edit", "other"}
	assert.True(t, permits(reader, on("")), "the protocol's default kind")
	assert.True(t, permits(reader, on("fetch")))
	assert.False(t, permits(reader, on("edit", "docs/a.md")))
	assert.False(t, permits(reader, on("read", "main.go")))
}

// acpAgentWith is acpOpening with other results for "initialize" and for the opening of the session.
// It saves the second request as $HOME/opened.
func acpAgentWith(agent, session string) string {
	return strings.NewReplacer(
		`{"protocolVersion":1}`, `{"protocolVersion":1,`+agent+`}`,
		`answer '2,"result":{"sessionId":"s"}'`, `echo "$line" >"$HOME/opened"; `+session,
	).Replace(acpOpening)
}

const (
	acpOpens = `answer '2,"result":{"sessionId":"s"}'`
	acpDone  = `say Done.; answer '3,"result":{"stopReason":"end_turn"}'`
)

func TestACPReportsTheSessionsModel(t *testing.T) {
	for session, want := range map[string]string{
		`"configOptions":[{"id":"m","name":"","category":"model","type":"select","currentValue":"hub/claude-opus","options":[]}]`: "hub/claude-opus",
		`"models":{"currentModelId":"$runtime|openai|m1(openai)"}`:                                                                "m1",
	} {
		script := acpAgentWith(`"authMethods":[]`, `answer '2,"result":{"sessionId":"s",`+session+`}'`)
		assert.Equal(t, want, call(t, scriptRequest(t, "acp", script+acpDone)).Model)
	}
}

func TestACPNoticesAreNoReply(t *testing.T) {
	copilot := acpAgentWith(`"agentInfo":{"name":"Copilot"}`, acpOpens)
	assert.Equal(t, "Done.", call(t, scriptRequest(t, "acp", copilot+`say 'Info: /a/hello.txt'; `+acpDone)).Text)

	const failure = `say 'Error: Authentication failed (HTTP 401).'; answer '3,"result":{"stopReason":"end_turn"}'`
	reply := call(t, scriptRequest(t, "acp", copilot+failure))
	requireFault(t, reply, backend.Login, "Authentication failed")
	assert.Zero(t, reply.Usage)
	assert.Nil(t, call(t, scriptRequest(t, "acp", acpOpening+failure)).Fault, "another agent's model may say that")
}

func TestACPSignsInWithAVariable(t *testing.T) {
	req := scriptRequest(t, "acp", acpAgentWith(`"authMethods":[{"id":"browser","name":""},`+
		`{"id":"other","type":"env_var","vars":[{"name":"UNSET"}]},{"id":"key","type":"env_var","vars":[{"name":"MY_KEY"}]}]`,
		`answer '2,"error":{"code":-32000,"message":"Authentication required"}'`)+`
		echo "$line" | grep -q '"methodId":"key"' || exit
		answer '3,"result":{}'; read -r line
		answer '4,"result":{"sessionId":"s"}'; read -r line
		say Done.; answer '5,"result":{"stopReason":"end_turn"}'`)
	requireFault(t, call(t, req), backend.Login, "Authentication required")
	req.Backend.Env = map[string]string{"MY_KEY": "key"}
	assert.Equal(t, "Done.", call(t, req).Text)
}

func TestACPGoesOnAfterARefusal(t *testing.T) {
	refusedTurns := func(n int) string {
		return acpOpening + fmt.Sprintf(`for id in $(seq 3 %d); do
			answer '"ask","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c","kind":"execute","title":"make"},"options":[{"optionId":"no","name":"","kind":"reject_once"}]}'
			read -r line; answer $id',"result":{"stopReason":"cancelled","usage":{"inputTokens":10,"outputTokens":1,"totalTokens":11}}'; read -r line
			done; `, n+2)
	}
	req := scriptRequest(t, "acp", refusedTurns(2)+`say Done.; answer '5,"result":{"stopReason":"end_turn"}'`)
	var actions []string
	req.Progress = func(action string) { actions = append(actions, action) }
	assert.Equal(t, backend.Reply{Text: "Done.", Denials: []string{"make"}, Usage: backend.Usage{Input: 20, Output: 2}}, call(t, req))
	assert.Contains(t, actions, "denied: make")

	requireFault(t, call(t, scriptRequest(t, "acp", refusedTurns(maxRefusedTurns))), backend.Rejected, `without "make"`)
}

func TestACPPointsOutWhatRanWithoutAsking(t *testing.T) {
	reply := call(t, scriptRequest(t, "acp", acpOpening+`
		update '"tool_call","toolCallId":"c","title":"make","kind":"execute","status":"completed"'; `+acpDone))
	assert.Equal(t, []string{`the agent ran "make" without asking, though the stage is read-only`}, reply.Notices)
}

func TestACPTokensOutsideTheResponse(t *testing.T) {
	const chunk = `update '"agent_message_chunk","content":{"type":"text","text":""},"_meta":{"usage":{"inputTokens":100,"outputTokens":20}}'; `
	assert.Equal(t, backend.Usage{Input: 200, Output: 40}, call(t, scriptRequest(t, "acp", acpOpening+chunk+chunk+acpDone)).Usage)

	const size = `update '"usage_update","used":120,"size":1000'; `
	assert.Equal(t, backend.Usage{Input: 240, Output: 2}, call(t, scriptRequest(t, "acp", acpOpening+size+size+acpDone)).Usage)
}

func TestACPSessions(t *testing.T) {
	const costs = `update '"usage_update","used":1,"size":2,"cost":{"amount":'${COST:-1}',"currency":"USD"}'; `
	for method, capabilities := range map[string]string{
		"fork":   `"loadSession":true,"sessionCapabilities":{"fork":{},"resume":{}}`,
		"resume": `"loadSession":true,"sessionCapabilities":{"resume":{}}`,
		"load":   `"loadSession":true`,
	} {
		opens := `[ -z "$GONE" ] || { answer '2,"error":{"code":-32002,"message":"Not found"}'; exit; }; say 'Replayed. '; ` + acpOpens
		req := scriptRequest(t, "acp", acpAgentWith(`"agentCapabilities":{`+capabilities+`}`, opens)+costs+acpDone)
		first := t.TempDir()
		req.Session.To = first
		require.Nil(t, call(t, req).Fault)

		req.Session = backend.Session{From: first, To: t.TempDir()}
		req.Env = []string{"COST=3"}
		reply := call(t, req)
		assert.Equal(t, "Done.", reply.Text, method)
		assert.Equal(t, new(2.0), reply.Usage.USD, method)
		opened, err := os.ReadFile(filepath.Join(env(req.Environ).get("HOME"), "opened"))
		require.NoError(t, err)
		assert.Regexp(t, `"session/`+method+`".*"sessionId":"s"`, string(opened))

		second := req.Session.To
		req.Session.To = ""
		if reply := call(t, req); method == "fork" {
			assert.Nil(t, reply.Fault)
		} else {
			requireFault(t, reply, backend.SessionLost, "has moved on")
		}
		req.Session.From = second
		req.Env = []string{"GONE=1"}
		requireFault(t, call(t, req), backend.SessionLost, "Not found")

		req = scriptRequest(t, "acp", acpOpening+acpDone)
		req.Session.From = first
		requireFault(t, call(t, req), backend.SessionLost, "keeps no sessions")
	}
}

func TestACPUsesWhatTheAgentOffers(t *testing.T) {
	req := scriptRequest(t, "acp", acpAgentWith(`"agentCapabilities":{"sessionCapabilities":{"systemPrompt":{}}}`, acpOpens)+
		`grep -q '"systemPrompt":.*Be brief' "$HOME/opened" && ! echo "$line" | grep -q 'Be brief' || exit; `+acpDone)
	req.System = "Be brief."
	assert.Nil(t, call(t, req).Fault)

	req.Images = []backend.Image{{Path: "a.png"}}
	requireFault(t, call(t, req), backend.Rejected, "takes no images")
}

func TestACPAllowsTheToolsOfTheStagesServers(t *testing.T) {
	reader := backend.Request{MCP: []backend.MCPServer{{Name: "mine"}}, Tools: []string{}}
	for _, title := range []string{"mcp__mine__echo", "mine_echo", "mine-echo", "Tool: mine/echo", "echo (mine MCP Server)"} {
		assert.True(t, permits(reader, acpCall{kind: acp.ToolKindOther, title: title}), title)
	}
	assert.True(t, permits(reader, acpCall{id: "mcp_mine_echo__1", title: "echo(message: ping)"}), "Gemini CLI's")
	assert.False(t, permits(reader, acpCall{kind: acp.ToolKindOther, title: "mcp__theirs__echo"}))
	assert.False(t, permits(reader, acpCall{kind: acp.ToolKindExecute, title: "mine_echo"}))
}
