package action

// This file stands in for GitHub's runner. It runs the steps of action.yml, with
// as much of the expression language as that file uses, and keeps artifacts in a directory.

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"dzplan/test/testenv"
)

type definition struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []step }
}

type step struct {
	ID, If, Uses, Run string
	With, Env         map[string]string
}

func checkout(t *testing.T) string {
	dir, err := filepath.Abs("../..")
	require.NoError(t, err)
	return dir
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func load(t *testing.T) (d definition) {
	require.NoError(t, yaml.Unmarshal([]byte(read(t, filepath.Join(checkout(t), "action.yml"))), &d))
	return d
}

// A job has a home, a clone and a temporary directory of its own.
type job struct {
	*testing.T
	clone, temp, artifacts string
	workflowRun            string
	environ, path          []string
}

func newJob(t *testing.T, origin, artifacts string, path ...string) *job {
	j := &job{T: t, clone: filepath.Join(t.TempDir(), "my projét"), temp: t.TempDir(), artifacts: artifacts, workflowRun: "42"}
	testenv.Git(t, t.TempDir(), "clone", "--quiet", origin, j.clone)
	// Without a C compiler or the same flags, Go would miss the build cache.
	j.path = append(path, testenv.Tools(t, "jq", "gcc", "clang", "as", "ld"))
	j.environ = append(testenv.Sandbox(t), "GOFLAGS="+os.Getenv("GOFLAGS"),
		"GITHUB_ACTION_PATH="+checkout(t), "RUNNER_TEMP="+j.temp)
	return j
}

// An outcome is what one use of the action did.
type outcome struct {
	failed       bool
	log, summary string
	outputs      map[string]string
}

// use runs the action with some inputs.
func (j *job) use(with map[string]string) outcome {
	action := load(j.T)
	context := map[string]string{"runner.temp": j.temp, "github.run_id": j.workflowRun, "github.token": "dummy"}
	for name, input := range action.Inputs {
		context["inputs."+name] = expand(input.Default, context)
	}
	for name, value := range with {
		require.Contains(j, action.Inputs, name)
		context["inputs."+name] = value
	}
	o := outcome{outputs: map[string]string{}}
	for _, s := range action.Runs.Steps {
		if o.failed && !strings.Contains(s.If, "always()") || s.If != "" && evaluate(s.If, context) == "" {
			continue
		}
		if s.Uses != "" {
			j.transfer(s, context)
		} else {
			maps.Copy(context, j.script(s, context, &o))
		}
	}
	for name, output := range action.Outputs {
		o.outputs[name] = expand(output.Value, context)
	}
	return o
}

// transfer uploads or downloads an artifact.
func (j *job) transfer(s step, context map[string]string) {
	// As on GitHub, another workflow run's artifacts need a token.
	workflowRun := j.workflowRun
	if expand(s.With["github-token"], context) != "" {
		workflowRun = expand(s.With["run-id"], context)
	}
	artifact := filepath.Join(j.artifacts, workflowRun, expand(s.With["name"], context))
	path := expand(s.With["path"], context)
	if strings.HasPrefix(s.Uses, "actions/upload-artifact@") {
		require.NoError(j, os.RemoveAll(artifact))
		testenv.WriteFile(j, filepath.Join(artifact, filepath.Base(path)), read(j.T, path))
		return
	}
	require.Contains(j, s.Uses, "actions/download-artifact@")
	require.NoError(j, os.CopyFS(path, os.DirFS(artifact)))
}

// script runs a step's script, and returns the step's outputs by their names in expressions.
func (j *job) script(s step, context map[string]string, o *outcome) map[string]string {
	cmd := exec.Command(testenv.Tool(j, "bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", s.Run)
	cmd.Dir = j.clone
	cmd.Env = append(cmd.Env, j.environ...)
	cmd.Env = append(cmd.Env, "PATH="+strings.Join(j.path, ":"), "GITHUB_RUN_ID="+j.workflowRun)
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+expand(value, context))
	}
	files := j.TempDir()
	for _, name := range []string{"GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"} {
		testenv.WriteFile(j, filepath.Join(files, name), "")
		cmd.Env = append(cmd.Env, name+"="+filepath.Join(files, name))
	}
	out, err := cmd.CombinedOutput()
	o.failed = o.failed || err != nil
	o.log += string(out)
	o.summary += read(j.T, filepath.Join(files, "GITHUB_STEP_SUMMARY"))
	for dir := range strings.Lines(read(j.T, filepath.Join(files, "GITHUB_PATH"))) {
		j.path = append([]string{strings.TrimSpace(dir)}, j.path...)
	}
	outputs := map[string]string{}
	for line := range strings.Lines(read(j.T, filepath.Join(files, "GITHUB_OUTPUT"))) {
		name, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		require.True(j, ok, line)
		outputs["steps."+s.ID+".outputs."+name] = value
	}
	return outputs
}

// commands returns the lines of the log that the runner would act on.
func (o outcome) commands() (lines []string) {
	resume := ""
	for line := range strings.SplitSeq(o.log, "\n") {
		line = strings.TrimSpace(line)
		token, stops := strings.CutPrefix(line, "::stop-commands::")
		switch {
		case resume != "" && line == resume:
			resume = ""
		case resume != "":
		case stops:
			resume = "::" + token + "::"
		case strings.HasPrefix(line, "::"):
			lines = append(lines, line)
		}
	}
	return lines
}

var placeholder = regexp.MustCompile(`\$\{\{(.*?)\}\}`)

func expand(text string, context map[string]string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		return evaluate(placeholder.FindStringSubmatch(match)[1], context)
	})
}

// evaluate computes an expression. False is the empty string.
func evaluate(expr string, context map[string]string) string {
	for _, operator := range []string{"||", "&&", "==", "!="} {
		left, right, found := strings.Cut(expr, operator)
		if !found {
			continue
		}
		a, b := evaluate(left, context), evaluate(right, context)
		switch {
		case operator == "||" && a != "":
			return a
		case operator == "||", operator == "&&" && a != "":
			return b
		case operator == "==" && a == b, operator == "!=" && a != b:
			return "true"
		}
		return ""
	}
	expr = strings.TrimSpace(expr)
	switch {
	case expr == "always()":
		return "true"
	case strings.HasPrefix(expr, "'"):
		return strings.Trim(expr, "'")
	}
	return context[expr]
}
