//go:build unix

package drivers

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
)

// seen returns which of the marked variables a backend's program gets.
func seen(t *testing.T, req backend.Request) []string {
	t.Helper()
	var log bytes.Buffer
	req.ErrLog = &log
	for name := range strings.FieldsSeq(`ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_ADMIN_KEY CODEX_API_KEY GEMINI_API_KEY
		AWS_SECRET_ACCESS_KEY GOOGLE_APPLICATION_CREDENTIALS GITHUB_TOKEN WORK_KEY`) {
		req.Environ = append(req.Environ, name+"=marked:"+name)
	}
	call(t, req)
	var names []string
	for line := range strings.Lines(log.String()) {
		if name, from, ok := strings.Cut(strings.TrimSpace(line), "=marked:"); ok {
			if from != name {
				name += "<" + from
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestEnvironment(t *testing.T) {
	for _, test := range []struct {
		backend ir.Backend
		want    string
	}{
		{ir.Backend{Protocol: "claude"}, "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN"},
		{ir.Backend{Protocol: "codex"}, "CODEX_API_KEY"},
		{ir.Backend{Protocol: "gemini"}, "GEMINI_API_KEY"},
		{ir.Backend{Protocol: "command", Family: "anthropic"}, ""},
		{ir.Backend{Protocol: "acp", Family: "google"}, "GEMINI_API_KEY"},
		{ir.Backend{Protocol: "command", KeyEnv: "WORK_KEY", Env: map[string]string{"A": "marked:A"}}, "A WORK_KEY"},
		{ir.Backend{Protocol: "claude", KeyEnv: "WORK_KEY"}, "ANTHROPIC_API_KEY<WORK_KEY"},
		{ir.Backend{Protocol: "claude", DropEnv: []string{"ANTHROPIC_*"}, PassEnv: []string{"GITHUB_TOKEN"}}, "GITHUB_TOKEN"},
		{ir.Backend{Protocol: "claude", DropEnv: []string{"ANTHROPIC_*"}, Env: map[string]string{"CLAUDE_CODE_USE_BEDROCK": "1"}}, "AWS_SECRET_ACCESS_KEY"},
	} {
		t.Run(test.backend.Protocol, func(t *testing.T) {
			t.Parallel()
			req := scriptRequest(t, test.backend.Protocol, "env >&2")
			test.backend.Command = req.Backend.Command
			req.Backend = &test.backend
			assert.Equal(t, test.want, strings.Join(seen(t, req), " "))
		})
	}
}

func TestUnsetKeyEnvUsesNoOtherAccount(t *testing.T) {
	for protocol := range Builtin() {
		req := scriptRequest(t, protocol, "")
		req.Backend.KeyEnv, req.Backend.URL = "WORK_KEY", "http://127.0.0.1:1"
		requireFault(t, call(t, req), backend.Login, "WORK_KEY is not set")
	}
}

func TestMissingCLI(t *testing.T) {
	for _, cli := range vendors.AllBackends() {
		req := scriptRequest(t, cli.Protocol, "")
		req.Backend.Command, req.Environ = []string{cli.Protocol}, []string{"PATH=" + t.TempDir(), "HOME=" + t.TempDir()}
		status := Builtin()[cli.Protocol].Status(req.Setup)
		assert.False(t, status.Installed)
		assert.Equal(t, "npm install -g "+cli.Package, status.Remedy)
		requireFault(t, call(t, req), backend.NotInstalled, status.Remedy)
	}
}

func TestBilling(t *testing.T) {
	for _, test := range []struct {
		backend    ir.Backend
		variable   string
		file, text string // in the home directory
		credential string
		metered    bool
	}{
		{backend: ir.Backend{Protocol: "claude"}, metered: true},
		{ir.Backend{Protocol: "claude"}, "ANTHROPIC_API_KEY=k", ".claude/.credentials.json", "{}", "ANTHROPIC_API_KEY", true},
		{ir.Backend{Protocol: "claude", DropEnv: []string{"ANTHROPIC_API_KEY"}}, "ANTHROPIC_API_KEY=k", ".claude/.credentials.json", "{}", "Claude Code's login", false},
		{ir.Backend{Protocol: "claude", Billing: "subscription"}, "ANTHROPIC_AUTH_TOKEN=k", "", "", "ANTHROPIC_AUTH_TOKEN", false},
		{ir.Backend{Protocol: "claude", KeyEnv: "WORK_KEY"}, "WORK_KEY=k", "", "", "WORK_KEY", true},
		{ir.Backend{Protocol: "claude"}, "CLAUDE_CODE_OAUTH_TOKEN=k", "", "", "CLAUDE_CODE_OAUTH_TOKEN", false},
		{ir.Backend{Protocol: "claude"}, "", ".claude.json", `{"primaryApiKey": "k"}`, "Claude Code's stored API key", true},
		{ir.Backend{Protocol: "claude", ConfigDir: "~/work"}, "", "work/settings.json", `{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}`, "Google Vertex AI", true},
		{ir.Backend{Protocol: "codex"}, "CODEX_API_KEY=k", "", "", "CODEX_API_KEY", true},
		{ir.Backend{Protocol: "codex"}, "OPENAI_API_KEY=k", ".codex/auth.json", `{"OPENAI_API_KEY": null, "tokens": {}}`, "Codex's ChatGPT login", false},
		{ir.Backend{Protocol: "codex"}, "", ".codex/auth.json", `{"OPENAI_API_KEY": "k"}`, "Codex's stored API key", true},
		{ir.Backend{Protocol: "codex"}, "", ".codex/config.toml", "model_provider = 'p'\n[model_providers.p]\nenv_key = 'P_KEY'", "P_KEY", true},
		{ir.Backend{Protocol: "gemini"}, "GEMINI_API_KEY=k", "", "", "GEMINI_API_KEY", true},
		{ir.Backend{Protocol: "gemini"}, "", ".gemini/.env", "export GEMINI_API_KEY='k'\n", "GEMINI_API_KEY", true},
		{ir.Backend{Protocol: "gemini"}, "GEMINI_API_KEY=k", ".gemini/settings.json",
			"\ufeff/* a */ {\"u\": \"a//b\", \"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}}} // b", "Gemini CLI's Google login", false},
		{backend: ir.Backend{Protocol: "openai", URL: "http://localhost:1"}, metered: true},
		{backend: ir.Backend{Protocol: "command", Billing: "subscription"}},
	} {
		home := t.TempDir()
		if test.file != "" {
			write(t, filepath.Join(home, test.file), test.text)
		}
		test.backend.Command = []string{"/bin/sh"}
		got := Builtin()[test.backend.Protocol].Status(backend.Setup{Backend: &test.backend, Environ: []string{"HOME=" + home, test.variable}})
		assert.Equal(t, backend.Status{Installed: true, Credential: test.credential, Metered: test.metered, Priced: test.backend.Protocol == "claude"}, got, "%+v", test)
	}
}

func TestBrokenGeminiSettingsAreNamed(t *testing.T) {
	req := scriptRequest(t, "gemini", "")
	req.Backend.ConfigDir = "account"
	write(t, filepath.Join(req.Root, "account", ".gemini", "settings.json"), "{")
	requireFault(t, call(t, req), backend.Rejected, "account/.gemini/settings.json")
}

func TestToolchainAndStageVariables(t *testing.T) {
	for _, protocol := range []string{"claude", "codex", "gemini", "acp", "command"} {
		printed := func(access backend.Access) string {
			var log bytes.Buffer
			req := scriptRequest(t, protocol, "env >&2")
			req.Environ = append(req.Environ, "JAVA_HOME=/jdk", "GOFLAGS=-v", "CARGO_HOME=/cargo", "CARGO_REGISTRY_TOKEN=t")
			req.Backend.DropEnv = []string{"CARGO_HOME"}
			req.Env = []string{"GOFLAGS=-x"}
			req.Access = access
			req.ErrLog = &log
			call(t, req)
			return "\n" + log.String()
		}
		writer := printed(backend.Write)
		assert.Contains(t, writer, "\nJAVA_HOME=/jdk\n", protocol)
		assert.Contains(t, writer, "\nGOFLAGS=-x\n", protocol)
		assert.NotContains(t, writer, "CARGO_", protocol)
		assert.Equal(t, loginName() != "", strings.Contains(writer, "\nUSER="+loginName()+"\n"), protocol)
		assert.NotContains(t, printed(backend.Review), "JAVA_HOME", protocol)
	}
}
