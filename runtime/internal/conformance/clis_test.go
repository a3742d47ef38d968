//go:build unix

package conformance

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
	"dzplan/test/fakeapi"
)

// A cliSetup is what the shared tests need in order to run one CLI.
type cliSetup struct {
	model string

	// connect sets the CLI up as its user would: the fake API's address in its
	// settings, a key in the environment, the repository trusted, and telemetry off.
	connect func(*machine, *fakeapi.Server)

	// For TestTypedReply.
	typedAnswer string // typedReply, in the CLI's dialect of JSON Schema
	effort      string // one that is not the CLI's default
	effortSent  string // how that appears in its request to the API
}

const typedReply = `[{"counts": {"a": 1}, "level": "high"}]`

// setups has an entry for each built-in backend, and one for the ACP driver.
var setups = map[string]cliSetup{
	"claude": {
		model:       "claude-opus-5-6",
		connect:     connectClaude,
		typedAnswer: `{"value": ` + typedReply + `}`,
		effort:      "low",
		effortSent:  `"effort":"low"`,
	},
	"codex": {
		model:       "gpt-6.3-astra",
		connect:     connectCodex,
		typedAnswer: `{"value": [{"counts": [{"key": "a", "value": 1}], "level": "high", "note": null}]}`,
		effort:      "high",
		effortSent:  `"effort":"high"`,
	},
	"gemini": {
		model:       "gemini-2.5-pro",
		connect:     connectGemini,
		typedAnswer: "```json\n" + typedReply + "\n```",
		effort:      "low",
		effortSent:  `"thinkingBudget":1024`,
	},
	"acp": {model: "gemini-2.5-pro", connect: connectGemini},
}

// This test needs no CLI, so it runs everywhere.
func TestEachBuiltinBackendIsSetUpAndPinned(t *testing.T) {
	pins, err := os.ReadFile("package.json")
	require.NoError(t, err)
	for _, cli := range vendors.AllBackends() {
		assert.NotNil(t, setups[cli.Name].connect, "add %s to setups", cli.Name)
		assert.Contains(t, string(pins), fmt.Sprintf("%q: %q", cli.Package, cli.TestedVersion), "pin it in package.json")
	}
}

func connectClaude(m *machine, api *fakeapi.Server) {
	m.writeHome(".claude/settings.json", fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": %q}}`, api.URL))
	m.environ = append(m.environ, "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL=http://127.0.0.1:1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1",
		"DISABLE_AUTOUPDATER=1")
}

func connectCodex(m *machine, api *fakeapi.Server) {
	m.writeHome(".codex/config.toml", fmt.Sprintf("openai_base_url = %q\n%s", api.URL+"/v1", m.codexConfig(api)))
	m.environ = append(m.environ, "CODEX_API_KEY="+dummyKey)
}

func (m *machine) codexConfig(api *fakeapi.Server) string {
	return fmt.Sprintf(`chatgpt_base_url = %q
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }
projects.%q.trust_level = "trusted"
`, api.URL+"/backend-api/", m.repo)
}

func connectGemini(m *machine, api *fakeapi.Server) {
	m.writeHome(".gemini/settings.json", `{
		// Comments are allowed here.
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
		"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}}`)
	m.writeHome(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, m.repo))
	m.environ = append(m.environ, "GEMINI_API_KEY="+dummyKey, "GOOGLE_GEMINI_BASE_URL="+api.URL)
}
