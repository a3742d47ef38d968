//go:build unix

package drivers

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"dzplan/runtime/backend"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const printResult = `echo '{"type":"result","subtype":"success","result":"Done.","total_cost_usd":0.25}'` + "\n"

func TestHugeLineIsLoggedAndSkipped(t *testing.T) {
	req := scriptRequest(t, "claude", "head -c 100000000 /dev/zero; echo\n"+printResult)
	var logged int
	req.Log = writerFunc(func(p []byte) { logged += len(p) })
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reply := call(t, req)
	runtime.ReadMemStats(&after)

	assert.Equal(t, "Done.", reply.Text)
	assert.Greater(t, logged, 100_000_000)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(80_000_000), "bytes allocated in all")
}

func TestCLIThatDoesNotExitAfterItsResult(t *testing.T) {
	t.Parallel()
	reply := call(t, scriptRequest(t, "claude", printResult+"exec sleep 600"))
	assert.Equal(t, backend.Reply{Text: "Done.", Usage: backend.Usage{USD: new(0.25)}}, reply)
}

func TestRetriesAreNoProgress(t *testing.T) {
	req := scriptRequest(t, "codex", `while echo '{"type":"error","message":"Reconnecting... waiting for network"}'; do sleep 0.01; done`)
	req.Idle = 200 * time.Millisecond
	reply := call(t, req)
	requireFault(t, reply, backend.Timeout, "idle_timeout")
	assert.Zero(t, reply.Usage)
}

func TestResultOfBeingStoppedDoesNotCount(t *testing.T) {
	req := scriptRequest(t, "claude", "stopped() {\n"+printResult+"exit; }; trap stopped TERM; while :; do sleep 0.01; done")
	req.Idle = 200 * time.Millisecond
	requireFault(t, call(t, req), backend.Timeout, "idle_timeout")
}

func TestProgressKeepsACallAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatchdog(t.Context(), backend.Request{Idle: time.Minute})
		defer w.stop()
		for range 10 {
			time.Sleep(59 * time.Second)
			w.observe(activity{working: true})
		}
		require.NoError(t, w.ctx.Err())
		time.Sleep(61 * time.Second)
		reply := w.finalize(backend.Reply{Text: "half"}, "12345678")
		requireFault(t, reply, backend.Timeout, "1m0s")
		assert.Equal(t, backend.Usage{Input: 2}, reply.Usage, "work was done")
	})
}

func TestPlainPromptGoesOutAsWritten(t *testing.T) {
	for _, protocol := range []string{"claude", "codex", "gemini"} {
		req := scriptRequest(t, protocol, "cat >&2")
		var log bytes.Buffer
		req.ErrLog, req.Prompt = &log, "See a/b, me@example.com and\r\n@@ -1 +1 @@ "+strings.Repeat("é", 1<<19)
		requireFault(t, call(t, req), backend.Failed, "exit status 0")
		assert.True(t, log.String() == req.Prompt, protocol)
	}
}

func TestOversizedPromptIsRefused(t *testing.T) {
	for _, protocol := range []string{"codex", "gemini"} {
		req := scriptRequest(t, protocol, "")
		req.Prompt = strings.Repeat("x", 9<<20)
		requireFault(t, call(t, req), backend.Rejected, "attach")
	}
}

func TestEscapeMentions(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.go", "")
	for prompt, want := range map[string]string{
		"@a.go, @a.go. @a.go:12 @a.go#L3 x@a.go": `\@a.go, \@a.go. \@a.go:12 \@a.go#L3 x\@a.go`,
		"@b.go @Override @ @@ \\@a.go":           "@b.go @Override @ @@ \\@a.go",
		"@" + dir + " @. @..":                    `\@` + dir + ` \@. \@..`,
		`@"x y"@a.go @x...@a.go \@x@a.go`:        `\@"x y"\@a.go \@x...\@a.go \@x\@a.go`,
	} {
		assert.Equal(t, want, escapeMentions(prompt, dir))
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\n\nbc\nd", 2)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		var want, got []string
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				want = append(want, line)
			}
		}
		l := &lineWriter{handle: func(line []byte) { got = append(got, string(line)) }}
		cut = min(max(cut, 0), len(text))
		fmt.Fprint(l, text[:cut])
		fmt.Fprint(l, text[cut:])
		l.flush()
		require.Equal(t, want, got)
	})
}
