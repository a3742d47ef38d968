package drivers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
)

func TestAccount(t *testing.T) {
	account := func(b ir.Backend, environ ...string) string {
		return Account(Builtin()[b.Protocol], backend.Setup{Backend: &b, Root: t.TempDir(), Environ: append(environ, "HOME=/home/me")})
	}
	usual := ir.Backend{Name: "claude", Protocol: "claude"}
	assert.Equal(t, account(usual), account(ir.Backend{Name: "other", Protocol: "claude", Model: "opus"}, "LANG=C", "CODEX_API_KEY=a"))

	seen := map[string]bool{}
	for i, name := range []string{
		account(usual),
		account(usual, "ANTHROPIC_API_KEY=a"),
		account(usual, "ANTHROPIC_API_KEY=b"),
		account(usual, "CLAUDE_CONFIG_DIR=/elsewhere"),
		account(ir.Backend{Protocol: "claude", ConfigDir: "~/work"}),
		account(ir.Backend{Protocol: "codex"}),
		account(ir.Backend{Protocol: "openai", URL: "http://a"}),
		account(ir.Backend{Protocol: "openai", URL: "http://b"}),
		account(ir.Backend{Protocol: "openai", URL: "http://b", KeyEnv: "KEY"}, "KEY=a"),
		account(ir.Backend{Protocol: "command", Command: []string{"ask"}, Model: "a"}),
		account(ir.Backend{Protocol: "command", Command: []string{"ask"}, Model: "b"}),
	} {
		assert.False(t, seen[name], "case %d", i)
		seen[name] = true
	}
}
