package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

const patience = 3 * time.Minute // for what takes a moment on an idle machine

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"dzplan-temporal": main}) }

// A team is a remote, a clone from which runs start, and a task queue. Its
// processes share one directory, $BOARD, where stages tell the test how far they are.
type team struct {
	testing.TB
	server                *testenv.Server
	queue                 string
	remote, clone, board  string
	program, tools, files string
}

// newTeam sets up the files of testdata/NAME.txtar: those under caller/ in the
// clone, and each other directory as a worker's project.
func newTeam(t testing.TB, server *testenv.Server, name string) *team {
	program, err := exec.LookPath("dzplan-temporal") // testscript.Main has put it first
	require.NoError(t, err)
	m := &team{
		TB: t, server: server, queue: filepath.Base(filepath.Dir(t.TempDir())), program: program, tools: testenv.Tools(t),
		remote: filepath.Join(t.TempDir(), "shared.git"), clone: testenv.Repo(t), board: t.TempDir(), files: t.TempDir(),
	}
	testenv.Git(t, m.clone, "init", "--quiet", "--bare", m.remote)
	testenv.Git(t, m.clone, "remote", "add", "origin", m.remote)
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	require.NoError(t, err)
	for _, f := range archive.Files {
		path := filepath.Join(m.files, f.Name)
		if inside, ok := strings.CutPrefix(f.Name, "caller/"); ok {
			path = filepath.Join(m.clone, inside)
		}
		testenv.WriteFile(t, path, string(f.Data))
	}
	return m
}

// A process is a command on a machine of its own, as far as HOME goes.
type process struct {
	testing.TB
	cmd            *exec.Cmd
	stdout, stderr string // files
}

func (m *team) spawn(dir string, env []string, argv ...string) *process {
	logs := m.TempDir()
	p := &process{TB: m.TB, cmd: exec.Command(argv[0], argv[1:]...), stdout: filepath.Join(logs, "out"), stderr: filepath.Join(logs, "err")}
	p.cmd.Dir, p.cmd.Env = dir, append(testenv.Sandbox(m, filepath.Dir(m.program), m.tools), env...)
	stdout, err := os.Create(p.stdout)
	require.NoError(m, err)
	defer stdout.Close()
	stderr, err := os.Create(p.stderr)
	require.NoError(m, err)
	defer stderr.Close()
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr
	require.NoError(m, p.cmd.Start())
	m.Cleanup(func() {
		if p.kill(); m.Failed() {
			m.Logf("%v:\n%s", argv[1:], read(p.stderr))
		}
	})
	return p
}

// start starts a command in the clone.
func (m *team) start(args ...string) *process {
	return m.spawn(m.clone, []string{"TEMPORAL_ADDRESS=" + m.server.Address}, append([]string{m.program, "--task-queue", m.queue}, args...)...)
}

// worker starts one in a directory of the archive, and returns when it is ready.
func (m *team) worker(name string, slots int, env ...string) *process {
	project := filepath.Join(m.files, name)
	require.NoError(m, os.MkdirAll(project, 0o700))
	p := m.spawn(project, append(env, "BOARD="+m.board, "WORKER="+name),
		m.program, "worker", "--address", m.server.Address, "--task-queue", m.queue, "--repo", m.remote, "--slots", fmt.Sprint(slots))
	m.await(p.stderr, "Worker ready")
	return p
}

// await waits until a file holds some text.
func (m *team) await(path, text string) {
	m.Helper()
	require.Eventually(m, func() bool { return strings.Contains(read(path), text) }, patience, 50*time.Millisecond, "%q in %s", text, path)
}

func (m *team) note(name string) string { return filepath.Join(m.board, name) }

func (m *team) git(args ...string) string { return testenv.Git(m, m.remote, args...) }

func read(path string) string {
	content, _ := os.ReadFile(path) // one that is absent has none
	return string(content)
}

func (p *process) kill() { _, _ = p.cmd.Process.Kill(), p.cmd.Wait() } // it may have ended

// stop ends a worker in good order.
func (p *process) stop() {
	require.NoError(p, p.cmd.Process.Signal(syscall.SIGTERM))
	p.exits(0)
}

// A line is the JSON that ends a command's output.
type line struct {
	Status, Reason, Detail, PauseState, ResumeCmd string
	ModelsUsed                                    map[string]string
	Outputs                                       map[string]any
	Spent                                         struct{ Calls int }
}

// exits waits for the process to end with a status, and returns its JSON, if any.
func (p *process) exits(code int) (last line) {
	p.Helper()
	limit := patience
	if _, benchmark := p.TB.(*testing.B); benchmark {
		limit = time.Hour
	}
	defer time.AfterFunc(limit, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // the status is checked next
	out := read(p.stdout)
	require.Equal(p, code, p.cmd.ProcessState.ExitCode(), out)
	if strings.HasPrefix(out, "{") {
		require.NoError(p, json.Unmarshal([]byte(out), &last))
	}
	return last
}

// history returns the events of a run's last execution.
func (m *team) history(id string, flags ...string) string {
	events, err := m.server.CLI(append([]string{"workflow", "show", "--workflow-id", id}, flags...)...)
	require.NoError(m, err)
	return string(events)
}

// histories returns the events of each of a run's executions, oldest first, as JSON.
func (m *team) histories(id string) (all []string) {
	for flags := []string{"--output", "json"}; ; {
		all = slices.Insert(all, 0, m.history(id, flags...))
		var history struct {
			Events []struct {
				WorkflowExecutionStartedEventAttributes struct{ ContinuedExecutionRunID string }
			}
		}
		require.NoError(m, json.Unmarshal([]byte(all[0]), &history))
		earlier := history.Events[0].WorkflowExecutionStartedEventAttributes.ContinuedExecutionRunID
		if earlier == "" {
			return all
		}
		flags = append(flags[:2], "--run-id", earlier)
	}
}
