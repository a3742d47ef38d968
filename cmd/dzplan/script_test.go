package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// scriptPrograms are on a script's PATH, and scriptCommands are built into its
// language. A test file may add to either from init.
var (
	scriptPrograms = map[string]func(){"dzplan": main}
	scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
		"exits": exits,
		"repo":  repo,
	}
)

func TestMain(m *testing.M) { testscript.Main(m, scriptPrograms) }

// TestScript runs testdata/script/TOPIC/NAME.txtar as TestScript/TOPIC/NAME.
//
// A script runs in a [testenv.Sandbox], where no real agent CLI can be found.
// $WORK/bin is first on its PATH, its files that start with "#!" are executable,
// and $SRC is this checkout. DZPLAN_UPDATE=1 rewrites the files given to cmp.
//
// A slow script skips itself, or its later part, unless the condition [ci] holds.
func TestScript(t *testing.T) {
	topics, err := os.ReadDir("testdata/script")
	require.NoError(t, err)
	for _, topic := range topics {
		t.Run(topic.Name(), func(t *testing.T) {
			t.Parallel()
			runScripts(t, filepath.Join("testdata/script", topic.Name()))
		})
	}
}

// runScripts runs a directory's scripts, with any further tools that they need on their PATH.
func runScripts(t *testing.T, dir string, tools ...string) {
	for _, tool := range tools {
		testenv.Tool(t, tool)
	}
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	dzplan, err := exec.LookPath("dzplan") // testscript.Main has put it first
	require.NoError(t, err)
	toolDir := testenv.Tools(t, tools...)

	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		Cmds:                scriptCommands,
		Condition:           scriptCondition,
		UpdateScripts:       testenv.Updating(),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			for _, v := range testenv.Sandbox(t, filepath.Join(env.WorkDir, "bin"), filepath.Dir(dzplan), toolDir) {
				name, value, _ := strings.Cut(v, "=")
				env.Setenv(name, value)
			}
			env.Setenv("SRC", checkout)
			return filepath.WalkDir(env.WorkDir, markExecutable)
		},
	})
}

// scriptCondition defines the condition "ci". It also holds under DZPLAN_UPDATE=1, which must reach every golden.
func scriptCondition(name string) (bool, error) {
	if name != "ci" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return os.Getenv("CI") != "" || testenv.Updating(), nil
}

func markExecutable(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil || !bytes.HasPrefix(content, []byte("#!")) {
		return err
	}
	return os.Chmod(path, 0o755)
}

// lastAdvice is the variable in which exits keeps what its program wrote to stderr.
const lastAdvice = "LAST_ADVICE"

// exits is exec for a program that must end with one exact code:
//
//	exits 75 dzplan run fix.plan.hcl
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...]")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)

	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	ts.Setenv(lastAdvice, ts.ReadFile("stderr"))
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// repo makes the current directory a git repository with all its files committed.
func repo(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 0 {
		ts.Fatalf("usage: repo")
	}
	ts.Check(ts.Exec("sh", "-c", "git init -q && git add -A && git commit -q --allow-empty -m Start"))
}
