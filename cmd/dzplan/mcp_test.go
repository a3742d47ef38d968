//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

type object = map[string]any

// An mcpClient is the SDK's client, connected to a server for testdata/mcp.txtar's project.
type mcpClient struct {
	t       *testing.T
	root    string
	environ []string
	session *mcp.ClientSession
}

func newMCPClient(t *testing.T, flags ...string) *mcpClient {
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/mcp.txtar")
	require.NoError(t, err)
	dir := t.TempDir()
	for _, file := range archive.Files {
		testenv.WriteFile(t, filepath.Join(dir, file.Name), string(file.Data))
	}
	dzplan, err := exec.LookPath("dzplan")
	require.NoError(t, err)
	c := &mcpClient{t: t, root: filepath.Join(dir, "project"), environ: testenv.Sandbox(t, filepath.Dir(dzplan), testenv.Tools(t))}
	c.shell("git init -q && git add -A && git commit -qm Start")
	c.connect(flags...)
	return c
}

func (c *mcpClient) connect(flags ...string) {
	server := exec.Command("dzplan", append([]string{"mcp"}, flags...)...)
	server.Dir = c.root
	server.Env = c.environ
	client := mcp.NewClient(&mcp.Implementation{Name: "tester"}, nil)
	session, err := client.Connect(c.t.Context(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(c.t, err)
	c.session = session
	c.t.Cleanup(func() { _ = session.Close() }) // a test may have closed it
}

// shell runs a command as the person.
func (c *mcpClient) shell(line string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "/bin/sh", "-c", line)
	cmd.Dir = c.root
	cmd.Env = c.environ
	out, err := cmd.CombinedOutput()
	require.NoError(c.t, err, "%s", out)
	return string(out)
}

func (c *mcpClient) call(wantError bool, tool string, args object, parts ...string) string {
	c.t.Helper()
	r, err := c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(c.t, err)
	content, ok := r.Content[0].(*mcp.TextContent)
	require.True(c.t, ok)
	c.t.Logf("%s %.200v\n%.2000s", tool, fmt.Sprint(args), content.Text)
	assert.Equal(c.t, wantError, r.IsError, "%s: %s", tool, content.Text)
	for _, part := range parts {
		assert.Contains(c.t, content.Text, part)
	}
	return content.Text
}

// does calls a tool that must succeed, with each of the parts in its result.
func (c *mcpClient) does(tool string, args object, parts ...string) string {
	c.t.Helper()
	return c.call(false, tool, args, parts...)
}

func (c *mcpClient) refuses(tool string, args object, parts ...string) string {
	c.t.Helper()
	return c.call(true, tool, args, parts...)
}

func TestMCPChecksPlans(t *testing.T) {
	c := newMCPClient(t)
	var names []string
	for tool, err := range c.session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		names = append(names, tool.Name)
	}
	assert.ElementsMatch(t, strings.Fields("guide plans lint cost render test run status wait show steer cancel"), names)

	c.does("guide", nil, `### agent "NAME"`, "## Plan tests")
	c.does("plans", nil, "ship.plan.hcl: Write, ask and ship.", "std/converge: ")
	c.does("plans", object{"plan": "std/converge"}, `"same_family":{`, `"required":[`)
	c.does("lint", object{"path": "ship.plan.hcl"}, "1 plan: clean")
	c.does("cost", object{"plan": "ship.plan.hcl"}, "agent.code")
	c.does("render", object{"plan": "ship.plan.hcl", "format": "mermaid"}, "flowchart")
	c.does("test", nil, "1 passed")
	c.refuses("render", object{"plan": "ship.plan.hcl", "format": "png"}, "text, mermaid or dot")
	c.refuses("lint", object{"path": "--help"}, `there is no file "--help"`)
	c.refuses("lint", object{"path": "a\x00b"}, "NUL")
	c.refuses("lint", object{"path": "ship.plan.hcl", "models": object{"code": "nonesuch:x"}}, "nonesuch")

	long := "plan \"long\" {}\n"
	for i := range 500 {
		long += fmt.Sprintf("output \"o%d\" { value = input.missing%[1]d }\n", i)
	}
	testenv.WriteFile(t, filepath.Join(c.root, "long.plan.hcl"), long)
	assert.Less(t, len(c.refuses("lint", object{"path": "long.plan.hcl"}, "bytes left out", "1 plan: ")), 17<<10)
}

func TestMCPTypesTheInputsOfANewPlan(t *testing.T) {
	c := newMCPClient(t)
	c.shell("cp ../typed.plan.hcl .")
	assert.JSONEq(t, `{"type": "object", "additionalProperties": false, "required": ["count", "names", "text"], "properties": {
		"count": {"type": "number", "description": "How many."},
		"names": {"type": "array", "items": {"type": "string"}},
		"text": {"type": "string"},
		"test": {"type": "array", "items": {"type": "string"}, "default": ["make"]},
		"level": {"type": "string", "enum": ["low", "high"], "default": "low"}}}`, c.does("plans", object{"plan": "typed.plan.hcl"}))

	start := func(name string, value any) object {
		inputs := object{"count": 3, "names": []string{"é"}, "text": strings.Repeat("x", 300_000), "test": "go test", name: value}
		return object{"plan": "typed.plan.hcl", "budget": 0, "id": "r", "inputs": inputs}
	}
	c.refuses("run", start("count", "many"), `input "count"`)
	c.refuses("run", start("text", []int{1}), `input "text"`)
	c.refuses("run", start("text", nil), `input "text"`)
	c.refuses("run", start("level", "mid"), `input "level"`)
	c.refuses("run", start("test", 5), `input "test"`)
	c.refuses("run", start("cuont", 1), `did you mean "count"`)
	c.does("run", start("level", "high"), "Run r running")
	c.does("wait", object{"id": "r"}, "all = 3 é 300000 high go,test")
}

func TestMCPLeavesDecisionsToThePerson(t *testing.T) {
	c := newMCPClient(t, "--max-calls=6", "--max-total-calls=5")
	c.refuses("run", object{"plan": "ship.plan.hcl"}, "budget")
	c.refuses("run", object{"plan": "ship.plan.hcl", "budget": -1}, "negative")
	c.refuses("run", object{"plan": "ship.plan.hcl", "budget": 7}, "at most 6 calls")
	c.refuses("run", object{"plan": "ship.plan.hcl", "budget": 5}, "own call budget is 4")
	c.refuses("run", object{"plan": "ship.plan.hcl", "budget": 3, "inputs": object{"approve": true}}, "only a person can answer")
	c.refuses("run", object{"plan": "ship.plan.hcl", "budget": 3, "allow_same_family_qe": true}, "allow_same_family_qe")
	debt := object{"plan": "std/converge", "budget": 5, "inputs": object{"task": "x", "test": "true", "same_family": "debt"}}
	c.refuses("run", debt, "only a person can allow that")
	c.does("status", nil, "no runs")

	c.does("run", object{"plan": "ship.plan.hcl", "budget": 3, "id": "r"})
	c.refuses("run", object{"plan": "ship.plan.hcl", "budget": 3}, "2 of its 5 calls left")
	c.does("wait", object{"id": "r", "seconds": 0.01}, "Run r running")
	c.does("steer", object{"id": "r", "stage": "code", "text": "--be brief"}, "next call of code")

	require.NoError(t, c.session.Close())
	c.shell("touch ../go")
	c.connect("--allow-debt")
	c.refuses("run", debt, "no backend is installed")
	c.does("wait", object{"id": "r"}, "only a person can continue it", "dzplan resume r --project", "--arg approve=yes")
	c.shell("dzplan answer r approve=yes")
	c.does("wait", object{"id": "r"}, "shipped = true")
	c.does("show", object{"id": "r"}, `steer code from MCP client "tester": --be brief`, "answer approve from Test")
	c.does("show", object{"id": "r", "stage": "code", "part": "reply"}, "Written.")
	c.does("render", object{"id": "r"}, "approve")
}

func TestMCPCancelsARun(t *testing.T) {
	c := newMCPClient(t)
	c.does("run", object{"plan": "ship.plan.hcl", "budget": 3, "id": "r"})
	c.does("cancel", object{"id": "r"}, "Run r interrupted")
	c.does("status", object{"id": "r"}, `cancel from MCP client "tester"`, "Only a person can resume")
}

func TestMCPStaysInsideTheProject(t *testing.T) {
	c := newMCPClient(t)
	c.shell("ln -s ../outside out && ln -s ../outside/private.plan.hcl link.plan.hcl && ln -s ../outside/private.test.hcl link.test.hcl")
	c.shell("mkdir -p .dzplan/runs && ln -s ../../../outside .dzplan/runs/linked")
	refuses := func(tool string, args object) {
		t.Helper()
		assert.NotContains(t, c.refuses(tool, args, "outside the project"), "walrus")
	}
	for _, path := range []string{"../outside/private.plan.hcl", "out/private.plan.hcl", "link.plan.hcl", "out/absent.plan.hcl",
		"std/../../outside/private", filepath.Join(c.root, "..", "outside", "private.plan.hcl")} {
		refuses("lint", object{"path": path})
		refuses("run", object{"plan": path, "budget": 1})
	}
	refuses("lint", nil)
	refuses("test", nil)
	assert.NotContains(t, c.does("plans", nil), "walrus")
	for _, id := range []string{"linked", "../../../outside"} {
		refuses("show", object{"id": id})
		refuses("render", object{"id": id})
		refuses("cancel", object{"id": id})
	}
	for _, text := range []string{
		`output "o" { value = file("../outside/private.plan.hcl") }`,
		`output "o" { value = fileexists("out/absent") }`,
		`output "o" { value = fileset(".", "../outside/*") }`,
		`call "c" { source = "out/private.plan.hcl" }`,
	} {
		testenv.WriteFile(t, filepath.Join(c.root, "reads.plan.hcl"), "plan \"reads\" {}\n"+text+"\n")
		refuses("run", object{"plan": "reads.plan.hcl", "budget": 1})
	}
	test := "test \"t\" {\n  plan = \"out/private.plan.hcl\"\n  expect { calls = 0 }\n}\n"
	testenv.WriteFile(t, filepath.Join(c.root, "other.test.hcl"), test)
	refuses("test", object{"path": "other.test.hcl"})

	// Settings above the project still apply.
	require.NoError(t, os.Rename(filepath.Join(c.root, "dzplan.hcl"), filepath.Join(c.root, "..", "dzplan.hcl")))
	c.does("lint", object{"path": "ship.plan.hcl"}, "clean")
}

func TestMCPOutlastsARunawayPlan(t *testing.T) {
	c := newMCPClient(t, "--timeout=300ms")
	c.shell("cp ../runaway.plan.cue .")
	c.refuses("lint", object{"path": "runaway.plan.cue"}, "was stopped after 300ms")
	c.does("guide", nil)
}

func TestMCPRefusesADebtInAGeneratedPlan(t *testing.T) {
	c := newMCPClient(t)
	c.shell(`echo 'same_family = "debt"' >>dzplan.hcl`)
	testenv.WriteFile(t, filepath.Join(c.root, "planned.plan.hcl"), `plan "planned" {}
agent "planner" {
  model  = "opus"
  prompt = "Plan."
  output = plan
}
call "work" {
  plan   = agent.planner.output
  models = ["opus"]
  budget { calls = 6 }
}
`)
	c.refuses("run", object{"plan": "planned.plan.hcl", "budget": 9}, `call work has same_family = "debt"`)
}
