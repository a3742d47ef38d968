package compiler_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/compiler/ir"
)

// sandboxes returns the sandbox of each confined stage, as a stored program has it.
func sandboxes(t *testing.T, p *ir.Program, forced bool) map[string]ir.Sandbox {
	data, err := json.Marshal(p)
	require.NoError(t, err)
	p, err = ir.Decode(data)
	require.NoError(t, err)
	found := map[string]ir.Sandbox{}
	p.Plan.Body.WalkPaths(func(path []*ir.Stage) {
		if s := p.SandboxOf(path, forced); s != nil {
			found[path[len(path)-1].Name] = *s
		}
	})
	return found
}

func TestSandboxNarrows(t *testing.T) {
	p := files{
		"dzplan.hcl": `sandbox { network = ["*.example.com", "other.test"] }`,
		"main.plan.hcl": `
			plan "p" {
			  sandbox { network = ["a.example.com"] }
			}
			agent "inherits" { prompt = "x" }
			review "replaces" {
			  sandbox { network = ["other.test"] }
			}
			exec "free" { command = ["true"] }
			exec "asks" {
			  command = ["true"]
			  sandbox {}
			}
			call "c" {
			  source = "callee.plan.hcl"
			  sandbox { network = ["b.example.com"] }
			}
			workspace "w" {
			  sandbox { network = [] }
			  check "inside" { command = ["true"] }
			}`,
		"callee.plan.hcl": `
			plan "callee" {}
			check "called" { command = ["true"] }`,
	}.mustCompile(t)
	assert.Equal(t, map[string]ir.Sandbox{
		"inherits": {Network: []string{"a.example.com"}},
		"replaces": {Network: []string{"other.test"}},
		"asks":     {Network: []string{"a.example.com"}},
		"called":   {Network: []string{"b.example.com"}},
		"inside":   {},
	}, sandboxes(t, p, false))
}

func TestSandboxIsOptIn(t *testing.T) {
	p := plan(`
		agent "code" { prompt = "x" }
		exec "ship" { command = ["true"] }`).mustCompile(t)
	assert.Empty(t, sandboxes(t, p, false))
	assert.Equal(t, map[string]ir.Sandbox{"code": {}}, sandboxes(t, p, true))
}

func TestSandboxInCUE(t *testing.T) {
	project := files{
		"main.plan.hcl": `
			plan "p" {
			  sandbox { write = ["~/.cache/tool"] }
			}
			exec "e" {
			  command = ["true"]
			  sandbox { write = [] }
			}`,
		"main.plan.cue": `
			plan: p: sandbox: write: ["~/.cache/tool"]
			exec: e: {command: ["true"], sandbox: write: []}`,
	}
	twin, diags := compiler.Compile("main.plan.cue", project.options())
	require.Empty(t, diags)
	assert.Equal(t, project.mustCompile(t).Digest, twin.Digest)
}

func TestCalleeCannotWidenSandbox(t *testing.T) {
	_, diags := files{
		"main.plan.hcl": `
			plan "p" {
			  sandbox {}
			}
			call "c" { source = "callee.plan.hcl" }`,
		"callee.plan.hcl": `
			plan "callee" {
			  sandbox { read = ["~/.ssh"] }
			}`,
	}.compile()
	require.Len(t, diags, 1)
	assert.Equal(t, "callee.plan.hcl", diags[0].Range.File)
	assert.Contains(t, diags[0].Message, `read has "~/.ssh"`)
}
