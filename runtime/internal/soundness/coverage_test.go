package soundness

import (
	"go/build"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/kind"
)

// ungenerated are the attributes, of any kind or of one, that have no say in any guarantee, or none that the simulated host can show.
var ungenerated = map[string]string{
	"description":    "only shown",
	"message":        "only shown",
	"answer":         "a person's answer has no authors",
	"limit":          "the simulated brain returns every lesson",
	"interval":       "only timing",
	"idle_timeout":   "only timing",
	"landing":        "only timing",
	"max_usd":        "ends a stage as any failure does",
	"tools":          "the simulated agents ignore it, and write where they like",
	"extra_tools":    "as for tools",
	"mcp":            "as for tools",
	"skills":         "context for a model, like its prompt",
	"system":         "context for a model, like its prompt",
	"session":        "an earlier conversation is context, and the simulated models have no memory",
	"attach_files":   "context for a model, like its prompt",
	"agent.env":      "context for a model, like its prompt",
	"review.env":     "context for a model, like its prompt",
	"max_turns":      "ends a stage as any failure does",
	"dir":            "`writes` and `covers` start from the workspace whatever it is",
	"pass_env":       "dzplan's own environment has no authors",
	"check.output":   "has the same authors as an exec's",
	"pause.show":     "only shown",
	"apply.hooks":    "the simulated host has no hooks",
	"apply.attest":   "a receipt only reports what the run has decided",
	"exec.attempts":  "an attempt is checked like a run after an interruption",
	"exec.sensitive": "its output reaches no model",
	"finally.output": "has the same authors as an exec's",
	"carry":          "the simulated host has no ignored files",
	"call.plan":      "the plans of generated_test.go set it",
	"call.models":    "as for call.plan",
	"call.writes":    "as for call.plan",
	"call.commands":  "as for call.plan",
}

func TestTheGeneratorCoversTheLanguage(t *testing.T) {
	kinds := map[string]bool{}
	attrs := map[string]bool{}
	for seed := range uint64(2000) {
		generate(seed).walk(func(_, b *block) {
			kinds[b.kind] = true
			for name := range b.attrs {
				attrs[b.kind+"."+name] = true
				attrs[name] = true
			}
		})
	}
	for _, definition := range kind.All() {
		assert.True(t, kinds[string(definition.Kind)], "no plan has a %s; add it to generate_test.go", definition.Kind)
		for _, attr := range definition.Attrs {
			name := string(definition.Kind) + "." + attr.Name
			isCommon := !slices.ContainsFunc(kind.All(), func(d *kind.Definition) bool { return d.Attr(attr.Name) == nil })
			covered := attrs[name] || isCommon && attrs[attr.Name] || ungenerated[attr.Name]+ungenerated[name] != ""
			assert.True(t, covered, "no plan sets %s; add it to generate_test.go, or to ungenerated with a reason", name)
		}
	}
}

func TestTheOracleImportsOnlyTheStandardLibrary(t *testing.T) {
	oracle, err := build.ImportDir("oracle", 0)
	require.NoError(t, err)
	for _, path := range oracle.Imports {
		assert.False(t, strings.HasPrefix(path, "dzplan") || strings.Contains(path, "."), "the oracle imports %s", path)
	}
}
