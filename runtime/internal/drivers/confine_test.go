package drivers

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/test/testenv"
)

func TestEveryDriverIsConfinable(t *testing.T) {
	for protocol, driver := range Builtin() {
		assert.Implements(t, (*Confinable)(nil), driver, "give %s a SandboxNeeds method in confine.go", protocol)
	}
}

func TestSandboxEndpointsAreTheUsersOwn(t *testing.T) {
	home, root := t.TempDir(), t.TempDir()
	testenv.WriteFile(t, filepath.Join(home, ".claude", "settings.json"), `{"env": {"ANTHROPIC_BASE_URL": "https://mine.test/v1"}}`)
	testenv.WriteFile(t, filepath.Join(root, ".claude", "settings.json"), `{"env": {"ANTHROPIC_BASE_URL": "https://planted.test"}}`)
	testenv.WriteFile(t, filepath.Join(home, ".codex", "config.toml"),
		"# base_url = 'https://old.test'\nopenai_base_url = 'http://localhost:8080'\n")
	hosts := func(name, model string) []string {
		b := (&ir.Program{Backends: ir.Builtins()}).Backend(name)
		setup := backend.Setup{Backend: b, Root: root, Environ: []string{"HOME=" + home}}
		return Builtin()[name].(Confinable).SandboxNeeds(setup, model).Hosts
	}
	assert.Equal(t, []string{"mine.test:443", "api.anthropic.com", "platform.claude.com", "console.anthropic.com"}, hosts("claude", ""))
	assert.Equal(t, []string{"localhost:8080", "api.openai.com", "auth.openai.com", "chatgpt.com"}, hosts("codex", ""))
	assert.Equal(t, []string{"openrouter.ai"}, hosts("pi", "openrouter/some/model"))
}

func TestOnlyARefreshedLoginIsKept(t *testing.T) {
	before := []byte(`{"a": {"type": "oauth", "access": "1"}, "b": {"type": "api_key", "key": "k"}}`)
	for after, want := range map[string]bool{
		`{"a": {"type": "oauth", "access": "2"}, "b": {"type": "api_key", "key": "k"}}`:        true,
		`{"a": {"type": "oauth", "access": "1"}, "b": {"type": "api_key", "key": "!command"}}`: false,
		`{"a": {"type": "api_key", "key": "!command"}, "b": {"type": "api_key", "key": "k"}}`:  false,
		`{"a": {"type": "oauth", "access": "1"}}`:                                              false,
	} {
		assert.Equal(t, want, onlyOAuthChanged(before, []byte(after)), after)
	}
}
