package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// TestPreCommit has the real pre-commit build the hooks from this checkout,
// and then commits through them.
func TestPreCommit(t *testing.T) {
	preCommit := testenv.Tool(t, "pre-commit")
	hooks, bin := hookRepository(t)
	// Without a C compiler Go would switch cgo off, and miss much of the build cache.
	project, environ := testenv.Repo(t), testenv.Sandbox(t, bin, testenv.Tools(t, "gcc", "clang", "as", "ld"))
	write := func(name, content string) { testenv.WriteFile(t, filepath.Join(project, name), content) }
	run := func(name string, args ...string) (string, error) {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env = project, environ
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	commit := func() (string, error) { return run("sh", "-c", "git add --all && git commit --message=Change") }

	write(".pre-commit-config.yaml", "repos:\n- repo: "+hooks+"\n  rev: "+testenv.Git(t, hooks, "rev-parse", "HEAD")+
		"\n  hooks:\n  - id: dzplan-fmt\n  - id: dzplan-lint\n")
	out, err := run(preCommit, "install", "--install-hooks")
	require.NoError(t, err, out)

	write("package.json", "{}\n")
	write("prompt.md", "Tell me about ${topic}.\n")
	write("ask.plan.hcl", "plan \"ask\" {}\n\nagent \"ask\" {\nmodel=\"opus\"\nprompt=templatefile(\"prompt.md\", { topic = \"Go\" })\n}\n")
	out, err = commit()
	require.Error(t, err, out)
	assert.Regexp(t, `(?s)dzplan fmt\.+Failed.*files were modified.*dzplan lint\.+Passed`, out)
	out, err = commit()
	require.NoError(t, err, out)

	write("prompt.md", "Tell me about ${topik}.\n")
	out, err = commit()
	require.Error(t, err, out)
	assert.Regexp(t, `(?s)dzplan lint\.+Failed.*prompt.md:1:\d+: error`, out)
}

// hookRepository returns a repository for pre-commit to clone, and a directory with
// a go command that works in the checkout whichever clone it is run in. Go's
// build cache goes by directory, so in a clone every package would be compiled again.
func hookRepository(t *testing.T) (repo, bin string) {
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	manifest, err := os.ReadFile(filepath.Join(checkout, ".pre-commit-hooks.yaml"))
	require.NoError(t, err)
	repo, bin = testenv.Repo(t), t.TempDir()
	testenv.WriteFile(t, filepath.Join(repo, ".pre-commit-hooks.yaml"), string(manifest))
	testenv.Git(t, repo, "add", "--all")
	testenv.Git(t, repo, "commit", "--quiet", "--message=Hooks")

	flags := os.Getenv("GOFLAGS") + " -buildvcs=false" // the cache also goes by flags
	script := fmt.Sprintf("#!/bin/sh\nGOFLAGS=%q exec %q -C %q \"$@\"\n", flags, testenv.Tool(t, "go"), checkout)
	require.NoError(t, os.WriteFile(filepath.Join(bin, "go"), []byte(script), 0o755))
	return repo, bin
}
