//go:build unix

package drivers

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
)

// storedConversation unpacks testdata/stored.txtar.
func storedConversation(t *testing.T) string {
	archive, err := txtar.ParseFile("testdata/stored.txtar")
	require.NoError(t, err)
	dir := t.TempDir()
	for _, file := range archive.Files {
		text := string(file.Data)
		if !strings.HasSuffix(text, "}\n") {
			text = strings.TrimSuffix(text, "\n")
		}
		write(t, filepath.Join(dir, file.Name), text)
	}
	return dir
}

func TestCodexProviderIsFoundWhereverItIsChosen(t *testing.T) {
	home := t.TempDir()
	write(t, filepath.Join(home, ".codex/auth.json"), `{"tokens": {}}`)
	write(t, filepath.Join(home, ".codex/config.toml"), "model_providers.p.env_key = 'P_KEY'\nprofiles.old.model_provider = 'p'")
	write(t, filepath.Join(home, ".codex/work.config.toml"), "model_provider = 'p'\nmodel_providers.p.name = 'ours'")
	write(t, filepath.Join(home, ".codex/broken.config.toml"), "[")
	for flags, want := range map[string]string{
		"":                                      "Codex's ChatGPT login",
		"--profile work":                        "P_KEY",
		"--profile=work":                        "P_KEY",
		"-pwork":                                "P_KEY",
		"-p old":                                "P_KEY",
		"-c model_provider=p":                   "P_KEY",
		`--config=model_provider="p"`:           "P_KEY",
		"-p work -c model_provider=openai":      "Codex's ChatGPT login",
		"--oss":                                 "provider oss in Codex's config.toml",
		"-p broken":                             "",
		"-c cli_auth_credentials_store=keyring": "",
	} {
		s := backend.Setup{
			Backend: &ir.Backend{Protocol: "codex", Command: strings.Fields("/bin/sh " + flags)},
			Environ: []string{"HOME=" + home, "P_KEY=k"},
		}
		status := codex{}.Status(s)
		assert.Equal(t, want, status.Credential, flags)
		assert.Equal(t, !strings.Contains(want, "ChatGPT"), status.Metered, flags)
		assert.Equal(t, want == "P_KEY", readCodexConfig(s).env.get("P_KEY") == "k", flags)
	}
}

func TestCodexProviderVariables(t *testing.T) {
	var printed bytes.Buffer
	req := scriptRequest(t, "codex", "env >&2")
	req.Backend.Command = append(req.Backend.Command, "-c", "model_provider=amazon-bedrock-runtime")
	req.Environ = append(req.Environ, "AWS_PROFILE=a", "OPENAI_FEDERATION_RULE_ID=b", "CODEX_EXEC_SERVER_URL=c")
	req.ErrLog = &printed
	reply := call(t, req)

	assert.Contains(t, printed.String(), "AWS_PROFILE=a")
	assert.Contains(t, printed.String(), "OPENAI_FEDERATION_RULE_ID=b")
	assert.NotContains(t, printed.String(), "CODEX_EXEC_SERVER_URL")
	assert.Contains(t, strings.Join(reply.Notices, "\n"), "CODEX_EXEC_SERVER_URL is withheld")
}

func TestCodexContinuesAStoredConversation(t *testing.T) {
	var printed bytes.Buffer
	req := scriptRequest(t, "codex", `echo "$@" >&2
		echo '{"ordinal":7,"type":"event_msg","payload":{"type":"task_started"}}
{"ordinal":8,"type":"token_usage_record","payload":{"usage":{"input_tokens":30,"output_tokens":3}}}' | tee -a "$CODEX_HOME"/sessions/*/*/*/*01a2.jsonl
		echo '{"type":"turn.failed","error":{"message":"unexpected status 503"}}'`)
	req.Session = backend.Session{From: storedConversation(t), To: t.TempDir()}
	req.System = "Be <thorough>."
	req.ErrLog = &printed
	reply := call(t, req)

	requireFault(t, reply, backend.Transient, "503")
	assert.Equal(t, backend.Usage{Input: 30, Output: 3}, reply.Usage)
	assert.Empty(t, reply.Quotas, "they are an earlier call's")
	assert.Contains(t, printed.String(), "resume 01a2 -")
	stored := readCodexRollouts(req.Session.To)
	assert.Equal(t, tagCodexSystem(req.System), stored.system)
	rollout, err := os.ReadFile(stored.path)
	require.NoError(t, err)
	assert.Contains(t, string(rollout), "The user's.")
	assert.NotContains(t, string(rollout), "brief")

	req.Session = backend.Session{From: t.TempDir(), To: t.TempDir()}
	requireFault(t, call(t, req), backend.SessionLost, "no Codex thread")
}

func TestCodexDenialsThatHaveNoEvent(t *testing.T) {
	req := scriptRequest(t, "codex", `cat >"$CODEX_HOME/sessions/rollout.jsonl" <<'END'
{"type":"session_meta","payload":{"id":"01a2","source":"exec"}}
{"type":"response_item","payload":{"type":"function_call","call_id":"1","arguments":"{\"cmd\":\"touch a\"}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"Process exited with code 1\na: Read-only file system\n"}}
{"type":"response_item","payload":{"type":"function_call","call_id":"2","arguments":"{\"cmd\":\"touch b\"}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"2","output":"Process exited with code 1\nb: Read-only file system\n"}}
{"type":"response_item","payload":{"type":"function_call","call_id":"3","arguments":"{\"cmd\":\"cat doc\"}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"3","output":"Process exited with code 0\nRead-only file systems are\n"}}
END
cat <<'END'
{"type":"item.completed","item":{"type":"command_execution","command":"sh -c 'touch b'","status":"failed","aggregated_output":"b: Read-only file system\n"}}
{"type":"item.completed","item":{"type":"command_execution","command":"sh -c 'cat doc'","status":"completed","aggregated_output":"Read-only file systems are\n"}}
{"type":"turn.completed"}
END`)
	reply := call(t, req)
	require.Nil(t, reply.Fault)
	assert.Equal(t, []string{"sh -c 'touch b'", "touch a"}, reply.Denials)
	assert.Len(t, reply.Notices, 1)
}

func TestCodexConfigWithABOM(t *testing.T) {
	req := scriptRequest(t, "codex", "")
	write(t, filepath.Join(env(req.Environ).get("HOME"), ".codex", "config.toml"),
		"\ufeffmodel_provider = 'w'\r\nmodel_providers.w.env_key = 'WORK_KEY'\r\n")
	assert.Equal(t, "WORK_KEY", codex{}.Status(req.Setup).Credential)
}

func TestCodexKeepsItsHomeForAKeyring(t *testing.T) {
	var printed bytes.Buffer
	req := scriptRequest(t, "codex", `echo "home=$CODEX_HOME." "$@" >&2`)
	req.Backend.Command = append(req.Backend.Command, "-c", "cli_auth_credentials_store=auto")
	req.ErrLog = &printed
	call(t, req)
	assert.Regexp(t, `home=\. .*--ephemeral`, printed.String())

	req.Session.From = storedConversation(t)
	requireFault(t, call(t, req), backend.SessionLost, "keyring")
}

func TestCodexWritableDirs(t *testing.T) {
	req := scriptRequest(t, "codex", "")
	req.Access = backend.Write
	req.Writes = []string{".codex/config.toml", ".aws/**", "src/**"}
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(req.Dir, ".aws")))
	home := t.TempDir()
	write(t, filepath.Join(req.Dir, "go.mod"), "")
	write(t, filepath.Join(home, "go.env"), "GOCACHE="+home+"/cache\n")
	e := env{"HOME=" + home, "PATH=" + home + "/bin", "GOENV=" + home + "/go.env", "GOMODCACHE=" + home}
	dirs, removeCreated := codexWritableDirs(req, e)
	assert.Equal(t, []string{filepath.Join(req.Dir, ".codex"), home + "/cache"}, dirs)
	removeCreated()
	assert.NoDirExists(t, dirs[0])

	req.Access = backend.ReadOnly
	dirs, _ = codexWritableDirs(req, e)
	assert.Empty(t, dirs)
}

func TestCodexAndGeminiReportRunningTools(t *testing.T) {
	for protocol, events := range map[string][2]string{
		"codex": {
			`{"type":"item.started","item":{"id":"1","type":"command_execution"}}`,
			`{"type":"item.completed","item":{"id":"1","type":"command_execution"}}`,
		},
		"gemini": {`{"type":"tool_use","tool_id":"1"}`, `{"type":"tool_result","tool_id":"1"}`},
	} {
		s := streams[protocol]()
		assert.Equal(t, []string{"1"}, s.event([]byte(events[0])).started, protocol)
		assert.Equal(t, []string{"1"}, s.event([]byte(events[1])).ended, protocol)
	}
	assert.Empty(t, new(codexStream).event([]byte(`{"type":"item.started","item":{"id":"1","type":"todo_list"}}`)).started)
}
