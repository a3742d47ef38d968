package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func TestOnAServer(t *testing.T) {
	t.Parallel()
	server := testenv.Temporal(t)
	// Two cases mostly wait, for timeouts that are under test. With t.Parallel they
	// would keep the others from the processors meanwhile.
	var waiting sync.WaitGroup
	defer waiting.Wait()
	start := func(name string, test func(*team)) {
		t.Run(name, func(t *testing.T) { test(newTeam(t, server, name)) })
	}
	waiting.Go(func() { start("killed", killed) })
	waiting.Go(func() { start("fallback", fallback) })
	waiting.Go(func() {
		start("remote", remote)
		start("cancel", cancel)
	})
	start("receipt", receipt)
	start("pushed", pushed)
	start("race", race)
	start("workspace", workspace)
	start("pause", pause)
	start("secrets", secrets)
	start("sandbox", sandbox)
	start("checks", checks)
	start("control", control)
	start("cancel_finally", cancelFinally)
	start("shared", shared)
}

func checks(m *team) {
	m.worker("north", 1)
	paused := m.start("run", "review.plan.hcl", "--json")
	assert.Equal(m, "route-unavailable", paused.exits(75).Reason)
	assert.Contains(m, read(paused.stderr), "LOCAL_KEY is not set")
	assert.Empty(m, read(m.note("calls")), "the author is not paid")

	m.start("run", "limit.plan.hcl").exits(0)
	later := m.start("run", "limit.plan.hcl")
	later.exits(0)
	assert.Equal(m, []string{"alpha", "beta", "beta"}, strings.Fields(read(m.note("calls"))))
	assert.Contains(m, read(later.stderr), "beta is tried first, because alpha reached its usage limit")
}

func shared(m *team) {
	source, _ := testenv.PinModule(m, m.clone, "lib.plan.hcl", read(filepath.Join(m.files, "lib.plan.hcl")))
	require.Contains(m, read(filepath.Join(m.clone, "plan.hcl")), source)
	m.worker("north", 1)
	assert.Equal(m, "from the project\n", m.start("run", "plan.hcl", "--json").exits(0).Outputs["text"])
}

func race(m *team) {
	m.worker("north", 2)
	m.worker("south", 2)
	result := m.start("run", "std/race", "--run-id", "race", "--json",
		"--arg", "task=Answer.", "--arg", `test=["grep","-q","42","answer.txt"]`, "--arg", `models=["alpha","beta","gemini"]`).exits(0)

	assert.Equal(m, "2-beta", result.Outputs["winner"])
	assert.Len(m, result.Outputs["dropped"], 1, "no worker has gemini")
	assert.Equal(m, "42", m.git("show", "dzplan/race:answer.txt"))
	assert.ElementsMatch(m, []string{"north:code", "south:code", "north:qe"}, strings.Fields(read(m.note("calls"))))
	assert.NoFileExists(m, filepath.Join(m.clone, "answer.txt"))
	history := m.history("race", "--detailed")
	assert.Contains(m, history, "alpha")
	assert.NotContains(m, history, "only-the-caller")
	assert.NotContains(m, history, "ask.sh")
}

func workspace(m *team) {
	project := filepath.Join(m.files, "north")
	testenv.Git(m, project, "init", "--quiet")
	testenv.WriteFile(m, filepath.Join(project, ".venv/m.pth"), project+"\n")
	require.NoError(m, os.Symlink(filepath.Join(project, "notes.txt"), filepath.Join(m.clone, "link.txt")))
	m.worker("north", 1)
	run := m.start("run", "plan.hcl", "--json")
	result := run.exits(0)
	assert.Equal(m, []any{"notes.txt"}, result.Outputs["files"])
	assert.Equal(m, "mine\nagent\n{}\n M notes.txt\n", result.Outputs["seen"])
	assert.NoFileExists(m, filepath.Join(project, "notes.txt"))
	assert.Contains(m, read(run.stderr), "no patch or diff has: lib/u.sh")
}

func sandbox(m *team) {
	bwrap := testenv.Bubblewrap(m)
	key := filepath.Join(m.files, "north", "key")
	args := []string{"run", "plan.hcl", "--json", "--arg", "key=" + key}
	without := m.worker("north", 1)
	assert.Equal(m, "sandbox-unavailable", m.start(append(args, "--sandbox")...).exits(2).Reason)
	assert.Equal(m, "planted\nplanted\n", m.start(args...).exits(0).Outputs["seen"])
	without.stop()

	require.NoError(m, os.Symlink(bwrap, filepath.Join(m.tools, "bwrap")))
	m.worker("north", 1)
	assert.Equal(m, "hidden\nhidden\n", m.start(append(args, "--sandbox")...).exits(0).Outputs["seen"])
}

func killed(m *team) {
	doomed := m.worker("north", 2)
	run := m.start("run", "plan.hcl", "--run-id", "killed", "--json")
	m.await(m.note("calls"), "north")
	m.await(m.note("deploys"), "north")
	doomed.kill()
	m.worker("south", 2)

	paused := run.exits(75)
	assert.Equal(m, "outcome-unknown at deploy", paused.Reason+" at "+paused.PauseState)
	assert.Equal(m, "north\nsouth\n", read(m.note("calls")))
	result := m.start("resume", "killed", "--accept", "deploy", "--json").exits(0)
	assert.Equal(m, 2, result.Spent.Calls)
	assert.Equal(m, "south", m.git("show", "dzplan/killed:work.txt"))
	assert.Equal(m, "north\n", read(m.note("deploys")))
}

func fallback(m *team) {
	m.worker("north", 1).kill() // the server goes on listing it
	m.worker("south", 1)
	result := m.start("run", "plan.hcl", "--json").exits(0)
	assert.Equal(m, map[string]string{"ask": "beta"}, result.ModelsUsed)
	assert.Equal(m, 1, result.Spent.Calls)
}

func pause(m *team) {
	worker := m.worker("north", 4)
	assert.Equal(m, "running", m.start("run", "plan.hcl", "--mock", "mock.hcl", "--run-id", "pause", "--detach", "--json").exits(0).Status)
	require.Eventually(m, func() bool { return m.start("show", "pause", "--json").exits(0).Status == "paused" }, patience, 1)
	paused := m.start("resume", "pause", "--json").exits(75)
	worker.stop()
	assert.Equal(m, "paused", m.start("show", "pause", "--json").exits(0).Status, "a paused run needs no worker")
	m.worker("north", 4)

	// Somebody looks at the work so far, and adds to it.
	other := testenv.Repo(m)
	testenv.Git(m, other, "fetch", m.remote, "dzplan/pause")
	testenv.Git(m, other, "checkout", "FETCH_HEAD")
	assert.Equal(m, "one", read(filepath.Join(other, "one.txt")))
	testenv.WriteFile(m, filepath.Join(other, "three.txt"), "three")
	testenv.Git(m, other, "add", ".")
	testenv.Git(m, other, "commit", "--message", "A third")
	testenv.Git(m, other, "push", m.remote, "HEAD:dzplan/pause")

	result := m.spawn(m.TempDir(), nil, "sh", "-c", paused.ResumeCmd).exits(0)
	assert.Equal(m, "onetwothree", result.Outputs["all"])
	assert.Contains(m, m.git("log", "--format=%s", "dzplan/pause"), "A third")
	assert.Equal(m, "A fourth", m.git("log", "-1", "--format=%s", result.Outputs["branch"].(string)))
	assert.Equal(m, "resume-already-completed", m.start("resume", "pause", "--json").exits(1).Reason)

	if testenv.Updating() {
		m.store("pause", "../../runtime/temporal/internal/flow/testdata/pause")
	}
}

// store keeps a run's histories for the replay test. To overwrite any would hide
// what that test is there to catch.
func (m *team) store(id, dir string) {
	if _, err := os.Stat(dir); err == nil {
		return
	}
	host, _ := os.Hostname()
	anonymous := strings.NewReplacer("@"+host, "@host", host+":", "host:", m.queue, "dzplan")
	for i, history := range m.histories(id) {
		testenv.WriteFile(m, filepath.Join(dir, fmt.Sprint(i+1, ".json")), strings.Join(strings.Fields(anonymous.Replace(history)), " ")+"\n")
	}
}

func secrets(m *team) {
	const token = "open-sesame-7391"
	m.worker("north", 2, "DZPLAN_INPUT_TOKEN="+token)
	failed := m.start("run", "plan.hcl", "--run-id", "secrets", "--json").exits(1)
	assert.Equal(m, "secret-in-patch", failed.Reason)
	assert.Contains(m, failed.Detail, `"leak.txt"`)
	history := m.history("secrets", "--detailed")
	assert.Contains(m, history, "the token is")
	assert.NotContains(m, history, token)
	assert.Len(m, strings.Fields(m.git("for-each-ref", "--format=%(refname)", "refs/dzplan/secrets/trees")), 1, "only the caller's tree was sent")

	assert.Equal(m, "got [redacted]\n", m.start("run", "sensitive.plan.hcl", "--run-id", "sensitive", "--json").exits(0).Outputs["said"])
	history = m.history("sensitive", "--detailed")
	assert.Contains(m, history, "123456788")
	assert.NotContains(m, history, "123456789")

	testenv.WriteFile(m, filepath.Join(m.clone, "key.txt"), "ghp_"+"Zq8vK2mX9rT4bN7cW1yH5jL3pD6sF0gA2eUi\n")
	assert.Equal(m, "secret-in-patch", m.start("run", "plan.hcl", "--run-id", "key", "--json").exits(1).Reason)
	assert.Empty(m, m.git("for-each-ref", "refs/dzplan/key"))
}

func remote(m *team) {
	nowhere := testenv.FreeAddress(m)
	refused := m.start("run", "plan.hcl", "--address", nowhere, "--json").exits(1)
	assert.Contains(m, refused.Detail, "cannot use the Temporal server at "+nowhere)
	m.start("show", "nobody").exits(2)

	worker := m.worker("north", 1)
	assert.Contains(m, m.start("run", "hooks.plan.hcl", "--json").exits(2).Detail, "apply.land has `hooks = true`")
	refused = m.start("run", "plan.hcl", "--repo", "http://me:hunter2@"+nowhere+"/r.git", "--json").exits(1)
	assert.Contains(m, refused.Detail, "cannot use the git remote http://"+nowhere)
	assert.NotContains(m, refused.Detail, "hunter2")

	// The remote goes away while a stage works, and again before the branch is made.
	run := m.start("run", "plan.hcl", "--run-id", "remote", "--json")
	away := func(stage string) {
		m.await(m.note("begun"), stage)
		require.NoError(m, os.Rename(m.remote, m.remote+".away"))
		testenv.WriteFile(m, m.note(stage), "")
	}
	away("write")
	m.await(worker.stderr, "trying again")
	m.await(run.stderr, "cannot use the git remote")
	require.NoError(m, os.Rename(m.remote+".away", m.remote))
	away("last")
	assert.Equal(m, "storage-failed", run.exits(1).Reason)
	require.NoError(m, os.Rename(m.remote+".away", m.remote))

	m.start("resume", "remote").exits(0)
	assert.Equal(m, "kept", m.git("show", "dzplan/remote:work.txt"))
	assert.Equal(m, "write\nlast\n", read(m.note("begun")))
}

func cancel(m *team) {
	worker := m.worker("north", 1)
	run := m.start("run", "plan.hcl", "--run-id", "cancel", "--json")
	m.await(m.note("begun"), "\n")
	assert.Equal(m, "run-locked", m.start("resume", "cancel", "--json").exits(1).Reason)
	stop := m.start("cancel", "cancel")
	stop.exits(0)
	assert.Equal(m, "Run cancel interrupted\n", read(stop.stdout))
	assert.Equal(m, "interrupted", run.exits(130).Status)

	// Of the three commands, only the one that had the slot is in doubt.
	testenv.WriteFile(m, m.note("go"), "")
	paused := m.start("resume", "cancel", "--json").exits(75)
	assert.Equal(m, "outcome-unknown", paused.Reason)
	assert.ElementsMatch(m, []string{"a", "b", "c"}, strings.Fields(read(m.note("begun"))))
	assert.Equal(m, "paused", m.start("show", "cancel", "--json").exits(0).Status)

	m.start("cancel", "cancel").exits(0)
	worker.stop()
	assert.Equal(m, "interrupted", m.start("show", "cancel", "--json").exits(0).Status, "a closed run needs no worker")
}

func TestARunOutlivesItsServer(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testenv.Temporal(t), "restart")
	m.worker("north", 1)
	run := m.start("run", "plan.hcl", "--run-id", "restart", "--json")
	m.await(m.note("begun"), "second")
	m.server.Kill()
	testenv.WriteFile(t, m.note("go"), "")
	m.server.Start()

	assert.Equal(t, "first\nsecond\n", run.exits(0).Outputs["all"])
	assert.Equal(t, 1, strings.Count(read(m.note("begun")), "first"))
}
