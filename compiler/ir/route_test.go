package ir_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
)

func routed() *ir.Program {
	return &ir.Program{Backends: append(ir.Builtins(), &ir.Backend{Name: "local", Family: "qwen", Model: "qwen3"})}
}

func TestRoutes(t *testing.T) {
	for text, want := range map[string]ir.Route{
		"opus":                {Backend: "claude", Model: "opus", Family: "anthropic"},
		"gpt-5.6:high":        {Backend: "codex", Model: "gpt-5.6", Effort: "high", Family: "openai"},
		"codex:high":          {Backend: "codex", Effort: "high", Family: "openai"},
		"local":               {Backend: "local", Model: "qwen3", Family: "qwen"},
		"local:qwen3:32b":     {Backend: "local", Model: "qwen3:32b", Family: "qwen"},
		"local:qwen3:32b:low": {Backend: "local", Model: "qwen3:32b", Effort: "low", Family: "qwen"},
	} {
		got, err := routed().Route(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, want := range map[string]string{"opsu": `did you mean "opus"?`, "": "not a route", "codex:": "not a route", "codex:--yolo": "not a route"} {
		_, err := routed().Route(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAModelsIDGivesItsFamilyAway(t *testing.T) {
	for model, want := range map[string]string{"us.anthropic.claude-opus-4": "anthropic", "openai/GPT-5": "openai", "gemini-3-pro": "google", "qwen3": "qwen", "house-7b": "", "": ""} {
		assert.Equal(t, want, ir.FamilyOf(model), model)
	}
	assert.Equal(t, []string{"qwen", "anthropic"}, ir.Route{Family: "qwen", Model: "sonnet"}.Families())
}

func FuzzRoute(f *testing.F) {
	for _, seed := range []string{"opus", "codex:gpt-5.6:high", "local:high:high", ":", "gemini-\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if route, err := routed().Route(text); err == nil {
			again, err := routed().Route(route.String())
			require.NoError(t, err)
			assert.Equal(t, route, again)
		}
	})
}
