//go:build linux || darwin

package perform_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/run"
)

func shell(script string, adjust ...func(*effect.Command)) *effect.Command {
	c := &effect.Command{Argv: []string{"sh", "-c", script}}
	for _, f := range adjust {
		f(c)
	}
	return c
}

func TestCommandOutput(t *testing.T) {
	r := newFixture(t)
	exit := do(r, shell(`echo oops >&2; printf 'a\377b'; exit 3`)).Exit
	assert.Equal(t, "a\xffb", r.read(exit.StdoutFile))
	assert.Equal(t, &effect.Exit{
		Code: 3, Stdout: effect.Stream{Text: "a\uFFFDb", InvalidLine: 1}, Stderr: effect.Stream{Text: "oops\n"},
		Log: "a\uFFFDb\noops\n", StdoutFile: exit.StdoutFile,
	}, exit)

	big := strings.Repeat("a line\n", 300_000)
	exit = do(r, shell("cat; echo why >&2", func(c *effect.Command) { c.Stdin = big })).Exit
	assert.True(t, exit.Stdout.Text == big)
	assert.Regexp(t, `^\[earlier output left out\]\n(a line\n)+why\n$`, exit.Log)
	assert.InDelta(t, 16<<10, len(exit.Log), 40)

	exit = do(r, shell("kill -KILL $$")).Exit
	assert.Equal(t, -1, exit.Code)
	assert.Equal(t, "[ended by signal: killed]\n", exit.Log)
}

func TestSilentCommandLeavesNoLog(t *testing.T) {
	r := newFixture(t)
	assert.Empty(t, r.read(do(r, shell(":")).Exit.StdoutFile))
	assert.NoDirExists(t, filepath.Join(r.RunDir, "logs", "repair[1].code"))
}

func TestHugeLineIsNeverInMemory(t *testing.T) {
	r := newFixture(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	exit := do(r, shell("head -c 100000000 /dev/zero")).Exit
	runtime.ReadMemStats(&after)
	assert.Equal(t, effect.Stream{TooLarge: true}, exit.Stdout)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10<<20))
	info, err := os.Stat(exit.StdoutFile)
	require.NoError(t, err)
	assert.EqualValues(t, 100_000_000, info.Size())
}

func TestCommandEnvironmentAndSecrets(t *testing.T) {
	r := newFixture(t)
	ref := effect.SecretRef(r.Salt, "pin")
	script := `echo "$DZPLAN_STAGE $DZPLAN_RUN_ID $GOFLAGS <$ANTHROPIC_API_KEY> $DEPLOY_TOKEN"
		printf '%s ' "$PIN" | tee seen; cat | tee -a seen >&2`
	exit := do(r, shell(script, func(c *effect.Command) {
		c.Env, c.Stdin, c.PassEnv = map[string]string{"PIN": ref}, ref, []string{"DEPLOY_TOKEN"}
	})).Exit
	assert.Equal(t, pin+" "+pin, r.read(r.path("seen")))
	assert.Equal(t, "repair[1].code test-1 -v <> [redacted]\n[redacted] \n[redacted]", exit.Log)
	assert.NotContains(t, r.stored(), "s3cret")
}

func TestCommandEndings(t *testing.T) {
	r := newFixture(t)
	fails(r, &effect.Command{Argv: []string{"no-such-program"}}, run.CommandFailed, "install it")
	fails(r, shell(":", func(c *effect.Command) { c.Dir = "gone" }), run.CommandFailed, "no directory")

	for _, limit := range []time.Duration{time.Nanosecond, 50 * time.Millisecond} {
		exit := do(r, shell("trap 'exit 0' TERM; sleep 600 & wait", func(c *effect.Command) { c.Timeout = limit })).Exit
		assert.True(t, exit.TimedOut)
		assert.Equal(t, -1, exit.Code)
	}

	out, status := try(r.cancelAt("half"), r, shell("touch half; exec sleep 600", func(c *effect.Command) { c.Watch = true }))
	assert.True(t, status.Interrupted)
	assert.Nil(t, out.Exit)
	assert.Equal(t, files("half"), out.Added)
}

func TestUnwritableLogIsAStorageFailure(t *testing.T) {
	r := newFixture(t)
	require.NoError(t, os.WriteFile(filepath.Join(r.RunDir, "logs", "repair[1].code"), nil, 0o600))
	fails(r, shell("echo hello; exec sleep 600"), run.StorageFailed, "repair[1].code")
	fails(r, r.call(effect.Call{Prompt: "hello"}, nil), run.StorageFailed, "repair[1].code")
}

func TestEveryAddressHasLogsOfItsOwn(t *testing.T) {
	r := newFixture(t)
	long := strings.Repeat("k", 300)
	keys := []string{"api", "API", "a/../../b", "a_.._.._b", "é\x00\n", long, long + "2"}
	for _, key := range keys {
		for _, try := range []int{10, 2} {
			o := shell("cat", func(c *effect.Command) { c.Stdin = key })
			do(r.at(effect.Header{Stage: ir.Address("scan").At(key).Child("read"), Try: try}), o)
		}
	}
	for _, key := range keys {
		logs, err := perform.Logs(r.RunDir, ir.Address("scan").At(key).Child("read"))
		require.NoError(t, err)
		require.Len(t, logs, 2)
		assert.Equal(t, perform.Log{Try: 2, Stdout: logs[0].Stdout}, logs[0])
		assert.Equal(t, key, r.read(logs[1].Stdout))
		assert.Equal(t, filepath.Join(r.RunDir, "logs"), filepath.Dir(filepath.Dir(logs[1].Stdout)))
	}
}

func TestPathsCannotLeaveThroughLinks(t *testing.T) {
	r, outside := newFixture(t), t.TempDir()
	r.write("src/main.go", "")
	require.NoError(t, os.WriteFile(filepath.Join(outside, "done"), nil, 0o600))
	for link, target := range map[string]string{
		"out": outside, "in": "src", "dangling.md": filepath.Join(outside, "new.md"), "src/up": "../..", "src/far": filepath.Join(outside, "done"),
	} {
		require.NoError(t, os.Symlink(target, r.path(link)))
	}
	in := func(dir string) *effect.Command { return shell(":", func(c *effect.Command) { c.Dir = dir }) }
	writing := func(globs ...string) *effect.Command { return shell(":", func(c *effect.Command) { c.Writes = globs }) }

	for _, dir := range []string{"out", "src/up", "../x", outside} {
		fails(r, in(dir), run.PathEscape, dir)
	}
	for _, glob := range []string{"out/**", "out/", "./out/new/file", "{src,out}/x", "dangling.md", "*.md", "*/x", "in/up/**", "../x", "/etc/**"} {
		fails(r, writing(glob), run.PathEscape, "workspace")
	}
	fails(r, writing("[a"), run.BadValue, "not a glob")
	fails(r, r.call(effect.Call{Writes: []string{"out/**"}}, nil), run.PathEscape, `"out"`)
	fails(r, &effect.Barrier{Files: []string{"out/done"}}, run.PathEscape, `"out"`)
	fails(r, &effect.Barrier{Files: []string{"**/far"}}, run.PathEscape, `"src/far"`)

	do(r, in("in"))
	do(r, writing("**"))
	do(r, writing("in/*.go", "new/directory/**"))
	do(r, writing("*/x", "!out/**", "!dangling.md/**"))
}

func TestBarrier(t *testing.T) {
	r := newFixture(t)
	wait := func(timeout time.Duration, globs ...string) *effect.Barrier {
		return &effect.Barrier{Files: globs, Interval: time.Millisecond, Timeout: timeout}
	}
	r.write("out/a.txt", "")
	r.write("out/skip.txt", "")
	fails(r, wait(5*time.Millisecond, "out/", "*.done"), run.BarrierTimeout, `no file matches "*.done"`)
	fails(r, wait(5*time.Millisecond, "**/HEAD"), run.BarrierTimeout, "HEAD")
	fails(r, wait(5*time.Millisecond, "**/.gitignore"), run.BarrierTimeout, ".gitignore")

	time.AfterFunc(20*time.Millisecond, func() { r.write("b.done", "") })
	assert.Equal(t, files("b.done", "out/a.txt"), do(r, wait(time.Minute, "out/", "./*.done", "out/*", "!**/skip.txt")).Matches)

	poll := func(timeout time.Duration, script string) *effect.Barrier {
		return &effect.Barrier{Argv: []string{"sh", "-c", script}, Interval: time.Millisecond, Timeout: timeout}
	}
	do(r, poll(time.Minute, `printf x >> count; test "$(cat count)" = xxx`))
	fails(r, poll(20*time.Millisecond, "exec sleep 600"), run.BarrierTimeout, `after 20ms, "sh" had not ended`)
	_, status := try(r.cancelAt("polled"), r, poll(time.Minute, "touch polled; false"))
	assert.True(t, status.Interrupted)
}
