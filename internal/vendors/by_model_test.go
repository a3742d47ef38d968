package vendors

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFamilyByModel(t *testing.T) {
	globs := map[string]string{"acme-*": "Acme", "acme-tuned-*": "claude", "corp/big": "openai"}
	for model, want := range map[string]string{
		"github-copilot/claude-sonnet-4.5":               "anthropic",
		"amazon-bedrock/us.anthropic.claude-opus-4-v1:0": "anthropic",
		"google-vertex/claude-opus-4@20250514":           "anthropic",
		"qwen/claude-haiku":                              "anthropic",
		"databricks-claude-sonnet-4":                     "anthropic",
		"sonnet[1m]":                                     "anthropic",
		"openrouter/openai/gpt-5":                        "openai",
		"groq/openai/gpt-oss-120b":                       "openai",
		"together/Meta-Llama-3.1-70B":                    "meta",
		"alibaba/deepseek-v3":                            "deepseek",
		"openrouter/mistralai/ministral-8b":              "mistral",
		"gateway/ACME-7b":                                "acme",
		"acme-tuned-1":                                   "anthropic",
		"corp/big":                                       "openai",
		"other/big":                                      UnknownFamily,
		"opencode/big-pickle":                            UnknownFamily,
		"auto":                                           UnknownFamily,
		"":                                               UnknownFamily,
	} {
		assert.Equal(t, want, FamilyByModel(model, globs), model)
	}
}

func TestContradicts(t *testing.T) {
	assert.False(t, Contradicts("big-2026-01", "corp/big"))
	assert.False(t, Contradicts("default", "opus"))
	assert.True(t, Contradicts("mystery-7b", "gpt-5"))
	assert.True(t, Contradicts("mystery-7b", ""))
}
