package action

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

type with = map[string]string

func TestNoExpressionIsPartOfAScript(t *testing.T) {
	steps := load(t).Runs.Steps
	require.NotEmpty(t, steps)
	for _, s := range steps {
		assert.NotContains(t, s.Run, "${{")
	}
}

// The workflows are those that the manual shows, with this checkout as the action.
func TestActionlint(t *testing.T) {
	actionlint := testenv.Tool(t, "actionlint")
	repo := testenv.Repo(t)
	action := read(t, filepath.Join(checkout(t), "action.yml"))
	testenv.WriteFile(t, filepath.Join(repo, "action.yml"), action)
	lint := func(workflow string) (string, error) {
		testenv.WriteFile(t, filepath.Join(repo, ".github/workflows/w.yml"), strings.ReplaceAll(workflow, "OWNER/dzplan@REF", "./"))
		cmd := exec.Command(actionlint, "-no-color", "-shellcheck=", "-pyflakes=")
		cmd.Dir = repo
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	workflows := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, filepath.Join(checkout(t), "docs/ci.md")), -1)
	require.Len(t, workflows, 4)
	for _, workflow := range workflows {
		out, err := lint(workflow[1])
		require.NoError(t, err, out)
	}
	out, _ := lint(strings.Replace(workflows[0][1], "flags:", "flag:", 1))
	assert.Contains(t, out, `input "flag" is not defined in action "dzplan"`)

	// actionlint does not read an action's steps, so it gets them as a job with the same inputs.
	_, steps, _ := strings.Cut(action, "\n  steps:\n")
	workflow := "on:\n  workflow_call:\n    inputs:\n"
	for name := range load(t).Inputs {
		workflow += "      " + name + ": {type: string}\n"
	}
	out, err := lint(workflow + "jobs:\n  steps:\n    runs-on: ubuntu-latest\n    steps:\n" + steps)
	require.NoError(t, err, out)
}

// repository commits the files of one directory of testdata/repositories.txtar.
func repository(t *testing.T, name string, replacements ...string) string {
	archive, err := txtar.ParseFile("testdata/repositories.txtar")
	require.NoError(t, err)
	dir := testenv.Repo(t)
	for _, f := range archive.Files {
		if path, ok := strings.CutPrefix(f.Name, name+"/"); ok {
			testenv.WriteFile(t, filepath.Join(dir, path), strings.NewReplacer(replacements...).Replace(string(f.Data)))
		}
	}
	testenv.Git(t, dir, "add", "--all")
	testenv.Git(t, dir, "commit", "--quiet", "--message=Files")
	return dir
}

func encode(t *testing.T, inputs with) string {
	data, err := json.Marshal(inputs)
	require.NoError(t, err)
	return string(data)
}

func TestJobs(t *testing.T) {
	testenv.Tool(t, "jq")
	testenv.DependOnSource(t)
	origin := repository(t, "project", "LIBRARY", repository(t, "library"))

	// One job builds dzplan, and the others are given that program.
	builder := newJob(t, origin, t.TempDir())
	o := builder.use(with{"plan": "fix.plan.hcl"})
	require.True(t, o.failed, o.log)
	require.Contains(t, o.summary, "is not pinned in dzplan.lock", o.log)
	bin := builder.path[0]
	dzplan := func(dir string, args ...string) {
		cmd := exec.Command(filepath.Join(bin, "dzplan"), args...)
		cmd.Dir = dir
		cmd.Env = testenv.Sandbox(t, testenv.Tools(t, "ssh-keygen"))
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	dzplan(origin, "get", "fix.plan.hcl")
	testenv.Git(t, origin, "add", "dzplan.lock")
	testenv.Git(t, origin, "commit", "--quiet", "--message=Pin")
	use := func(j *job, inputs with) outcome {
		inputs["install"] = "false"
		return j.use(inputs)
	}

	t.Run("a run parks in one job and completes in another", func(t *testing.T) {
		artifacts := t.TempDir()
		const task = "$(touch injected) `touch injected` \"'\n::warning::from the task\n--arg=approve=yes\n```\n# Heading\n"
		first := newJob(t, origin, artifacts, bin)
		o := use(first, with{
			"command": "run", "plan": "fix.plan.hcl", "inputs": encode(t, with{"task": task}), "flags": "--mock\r\nfix.mock.hcl\r\n",
		})
		require.False(t, o.failed, o.log)
		assert.Equal(t, "paused", o.outputs["status"])
		assert.Equal(t, "plan-pause", o.outputs["reason"])
		assert.Equal(t, "75", o.outputs["exit-code"])
		assert.Contains(t, o.log, "::warning::from the task")
		assert.Empty(t, o.commands())
		assert.Contains(t, o.summary, "### dzplan run: paused\n")
		assert.Contains(t, o.summary, "# Heading")
		assert.NotRegexp(t, "(?m)^ {0,3}(# Heading|```)", o.summary)
		assert.Equal(t, "?? fix.txt", testenv.Git(t, first.clone, "status", "--porcelain"))
		require.NoError(t, os.RemoveAll(first.clone))

		second := newJob(t, origin, artifacts, bin)
		resumed := use(second, with{"command": "resume", "inputs": `{"approve": true}`, "comment": "-- Fine; $HOME"})
		require.False(t, resumed.failed, resumed.log)
		assert.Equal(t, "completed", resumed.outputs["status"])
		assert.Equal(t, o.outputs["run-id"], resumed.outputs["run-id"])
		assert.JSONEq(t, encode(t, with{"task": task, "comment": "-- Fine; $HOME", "shipped": "fixed"}), resumed.outputs["outputs"])
		assert.Contains(t, resumed.summary, "### dzplan resume: completed\n")
		assert.Equal(t, "fixed", read(t, filepath.Join(second.clone, "fix.txt")))

		again := use(newJob(t, origin, artifacts, bin), with{"command": "resume", "inputs": `{"approve": true}`})
		assert.True(t, again.failed)
		assert.Contains(t, again.summary, "has completed")
	})

	t.Run("another workflow run resumes it, and leaves its artifact alone", func(t *testing.T) {
		testenv.OnlyInCI(t)
		artifacts := t.TempDir()
		o := use(newJob(t, origin, artifacts, bin), with{
			"command": "run", "plan": "fix.plan.hcl", "inputs": `{"task": "Fix it"}`, "flags": "--mock=fix.mock.hcl",
		})
		require.Equal(t, "paused", o.outputs["status"], o.log)
		parked := filepath.Join(artifacts, "42", "dzplan-run", "run.tar.gz")
		before := read(t, parked)

		later := newJob(t, origin, artifacts, bin)
		later.workflowRun = "43"
		o = use(later, with{"command": "resume", "workflow-run": "42", "inputs": `{"approve": true}`})
		assert.Equal(t, "completed", o.outputs["status"], o.log)
		assert.Equal(t, before, read(t, parked))
		assert.FileExists(t, filepath.Join(artifacts, "43", "dzplan-run", "run.tar.gz"))
	})

	t.Run("a pause that is no question draws a warning", func(t *testing.T) {
		o := use(newJob(t, origin, t.TempDir(), bin), with{
			"command": "run", "plan": "fix.plan.hcl", "inputs": `{"task": "Fix it"}`, "flags": "--mock=limit.mock.hcl",
		})
		require.False(t, o.failed, o.log)
		assert.Equal(t, "route-unavailable", o.outputs["reason"])
		require.Len(t, o.commands(), 1, o.log)
		assert.Contains(t, o.commands()[0], "::warning title=dzplan::the run paused as route-unavailable;")
	})

	t.Run("a failed run fails the step and is kept", func(t *testing.T) {
		artifacts := t.TempDir()
		o := use(newJob(t, origin, artifacts, bin), with{"command": "run", "project": "svc", "plan": "fail.plan.hcl", "artifact": "mine"})
		assert.True(t, o.failed)
		assert.Equal(t, "failed", o.outputs["status"], o.log)
		assert.FileExists(t, filepath.Join(artifacts, "42", "mine", "run.tar.gz"))
	})

	t.Run("lint", func(t *testing.T) {
		j := newJob(t, origin, t.TempDir(), bin)
		o := use(j, with{"flags": "--strict", "plan": "fix.plan.hcl"})
		require.False(t, o.failed, o.log)
		assert.Contains(t, o.summary, "### dzplan lint: passed\n")

		testenv.WriteFile(t, filepath.Join(j.clone, "svc/bad.plan.hcl"), "plan \"bad\" {}\noutput \"o\" { value = input.absent }\n")
		o = use(j, with{"project": "svc"})
		assert.True(t, o.failed)
		require.Len(t, o.commands(), 1, o.log)
		assert.Contains(t, o.commands()[0], "::error file=svc/bad.plan.hcl,line=2,")
		assert.Contains(t, o.summary, "    bad.plan.hcl:2:")
	})

	t.Run("verify", func(t *testing.T) {
		origin := repository(t, "attested")
		dzplan(origin, "run", "greet.plan.hcl", "--run-id", "greet")
		testenv.Git(t, origin, "add", "--all")
		testenv.Git(t, origin, "commit", "--quiet", "--message=Greet")
		dzplan(origin, "attest", "greet")

		j := newJob(t, origin, t.TempDir(), bin)
		o := use(j, with{"command": "verify", "range": "HEAD~..HEAD", "require": "check"})
		require.False(t, o.failed, o.log)
		assert.Contains(t, o.summary, "1 of 1 changed file verified")

		o = use(j, with{"command": "verify", "range": "HEAD~..HEAD"})
		assert.True(t, o.failed, "it has no review")
		assert.Contains(t, o.summary, "### dzplan verify: failed\n")
		require.Len(t, o.commands(), 1, o.log)
		assert.Contains(t, o.commands()[0], "::error file=greeting.txt")

		o = use(j, with{"command": "verify", "range": "HEAD~..HEAD", "require": "check", "signers": "no signers"})
		assert.True(t, o.failed)
		assert.Contains(t, o.summary, "no signers")

		key := filepath.Join(t.TempDir(), "key")
		require.NoError(t, exec.Command(testenv.Tool(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
		signers := filepath.Join(j.temp, "allowed signers")
		testenv.WriteFile(t, signers, "ci@example.com "+read(t, key+".pub"))
		j.path = append(j.path, testenv.Tools(t, "ssh-keygen"))
		signed := with{"command": "verify", "range": "HEAD~..HEAD", "require": "check", "signers": signers}
		o = use(j, signed)
		assert.True(t, o.failed)
		assert.Contains(t, o.summary, "[unsigned]")

		dzplan(origin, "attest", "greet", "--key", key)
		o = use(j, signed)
		assert.False(t, o.failed, o.log)
		assert.Contains(t, o.summary, "1 of 1 changed file verified (check)\n")
	})

	t.Run("bad inputs", func(t *testing.T) {
		testenv.OnlyInCI(t)
		artifacts := t.TempDir()
		j := newJob(t, origin, artifacts, bin)
		for want, inputs := range map[string]with{
			"must be lint, run, resume or verify": {"command": "clean"},
			"needs the input plan":                {"command": "run"},
			"needs the input range":               {"command": "verify"},
			"is not a directory":                  {"project": "absent"},
			"must be a JSON object":               {"inputs": `["task=x"]`},
			"no NUL character":                    {"inputs": `{"task": "x\u0000approve=yes"}`},
			"chooses the run's id":                {"command": "run", "plan": "fix.plan.hcl", "flags": "--run-id=x"},
			"needs input that was not given":      {"command": "run", "plan": "fix.plan.hcl"},
			`there is no file "--help"`:           {"command": "run", "plan": "--help"},
		} {
			o := use(j, inputs)
			assert.True(t, o.failed, want)
			assert.Contains(t, o.log, want)
		}
		assert.NoDirExists(t, filepath.Join(artifacts, "42", "dzplan-run"))
	})
}
