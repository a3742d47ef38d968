package local_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

// logGit has each git that this process starts append its arguments to the file that it returns.
func logGit(t *testing.T) string {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >> '%s'\nexec '%s' \"$@\"\n", log, testenv.Tool(t, "git"))
	testenv.WriteFile(t, filepath.Join(dir, "git"), script)
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return log
}

// These are the commands whose time grows with the repository. A snapshot is one listing.
func TestOneMoreWriterListsTheRepositoryFourTimes(t *testing.T) {
	var log string
	var logs []string // as each call found it
	driver := &fakeDriver{before: func(_ context.Context, req backend.Request) {
		text, err := os.ReadFile(log)
		assert.NoError(t, err)
		logs = append(logs, string(text))
		testenv.WriteFile(t, filepath.Join(req.Dir, "untracked.txt"), string(req.Stage))
		testenv.WriteFile(t, filepath.Join(req.Dir, "src", "tracked.txt"), string(req.Stage))
	}}
	root := testenv.Repo(t)
	testenv.WriteFile(t, filepath.Join(root, "src", "tracked.txt"), "committed")
	testenv.Git(t, root, "add", "--all")
	testenv.Git(t, root, "commit", "--message=Add a file")
	host := newHostIn(t, root, driver)
	program, faults := compiler.Compile("testdata/writers.plan.hcl", compiler.Options{Project: "."})
	require.Empty(t, faults)
	log = logGit(t)
	_, err := host.Start(t.Context(), run.Start{Program: program, Settings: run.Settings{ID: "r"}})
	require.NoError(t, err)
	require.Len(t, logs, 3)

	commands := strings.TrimPrefix(logs[2], logs[1])
	assert.Equal(t, 2, strings.Count(commands, "--stage --others"), "a snapshot before and after:\n%s", commands)
	assert.Equal(t, 2, strings.Count(commands, "--ignored"), "the ignored files before and after:\n%s", commands)
	assert.Equal(t, 4, strings.Count(commands, " ls-files "), commands)
	for _, wholeTree := range []string{" ls-tree -r ", " read-tree ", " write-tree", " status", string(git.EmptyTree)} {
		assert.NotContains(t, commands, wholeTree)
	}
}
