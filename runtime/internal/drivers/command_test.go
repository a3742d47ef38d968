//go:build unix

package drivers

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
)

// scriptRequest returns a request to a backend whose program is the shell script.
func scriptRequest(t *testing.T, protocol, script string) backend.Request {
	t.Helper()
	root := t.TempDir()
	write(t, filepath.Join(root, "agent.sh"), script)
	return backend.Request{
		Setup: backend.Setup{
			Backend: &ir.Backend{Name: "it", Protocol: protocol, Command: []string{"sh", filepath.Join(root, "agent.sh")}},
			Root:    root,
			Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()},
		},
		Stage: "repair[2].code", Prompt: "Say hello.", Dir: t.TempDir(), Scratch: t.TempDir(),
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
}

func call(t *testing.T, req backend.Request) backend.Reply {
	t.Helper()
	return Builtin()[req.Backend.Protocol].Call(t.Context(), req)
}

func requireFault(t *testing.T, reply backend.Reply, class backend.Class, detail string) {
	t.Helper()
	require.NotNil(t, reply.Fault, "the reply was %q", reply.Text)
	require.Equal(t, class, reply.Fault.Class, reply.Fault.Detail)
	require.Contains(t, reply.Fault.Detail, detail)
	require.Empty(t, reply.Text)
}

func TestCommandGetsThePromptAsWritten(t *testing.T) {
	req := scriptRequest(t, "command", `printf '%s|%s|%s|' "$DZPLAN_STAGE" "$DZPLAN_MODEL" "${DZPLAN_SCHEMA-unset}"; cat; echo note >&2; : > here`)
	var log bytes.Buffer
	req.Model, req.ErrLog = "qwen3:32b", &log
	req.Prompt = "/cost @file `x` $(y)\r\n" + strings.Repeat("é", 1<<20)
	reply := call(t, req)
	require.Nil(t, reply.Fault)
	assert.True(t, reply.Text == "repair[2].code|qwen3:32b|unset|"+req.Prompt)
	assert.Positive(t, reply.Usage.Input, "estimated, so that a budget of tokens binds")
	assert.Contains(t, log.String(), "note\n")
	assert.FileExists(t, filepath.Join(req.Dir, "here"))
}

func TestCommandTypedReply(t *testing.T) {
	req := scriptRequest(t, "command", "grep -qF \"$(cat \"$DZPLAN_SCHEMA\")\" && printf '```json\\n[1]\\n```\\n'")
	req.Output = types.List(types.Number)
	assert.Equal(t, "[1]", call(t, req).Text)
}

func TestCommandExitCodes(t *testing.T) {
	req := scriptRequest(t, "command", "echo 'try again in 2 hours' >&2; exit 75")
	req.Backend.Price = &ir.Price{Input: 1}
	reply := call(t, req)
	requireFault(t, reply, backend.UsageLimit, "exit status 75")
	assert.WithinDuration(t, time.Now().Add(2*time.Hour), reply.Fault.ResetsAt, 10*time.Minute)
	assert.Zero(t, reply.Usage)

	requireFault(t, call(t, scriptRequest(t, "command", "echo half; echo 'usage limit' >&2; exit 3")), backend.Failed, "exit status 3: usage limit")
	assert.Equal(t, backend.Reply{Usage: backend.Usage{Input: 3}}, call(t, scriptRequest(t, "command", "")))
	requireFault(t, call(t, scriptRequest(t, "command", "head -c 17000000 /dev/zero")), backend.BadOutput, "16 MiB")
	requireFault(t, call(t, scriptRequest(t, "command", "exec yes")), backend.BadOutput, "16 MiB")
}

func TestCommandWithAPriceEstimatesTokens(t *testing.T) {
	req := scriptRequest(t, "command", "printf 12345678")
	req.Backend.Price = &ir.Price{Input: 1, Output: 2}
	assert.Equal(t, backend.Usage{Input: 3, Output: 2}, call(t, req).Usage)
}

func TestCommandIsStopped(t *testing.T) {
	req := scriptRequest(t, "command", "echo half; exec sleep 600")
	req.Idle = 50 * time.Millisecond
	requireFault(t, call(t, req), backend.Timeout, "no progress for 50ms")

	req.Idle = 0
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	requireFault(t, command{}.Call(ctx, req), backend.Timeout, "deadline")
}

func TestRelativeCommand(t *testing.T) {
	req := scriptRequest(t, "command", "")
	req.Backend.Command, req.Backend.Dir = []string{"./ask.sh"}, "plans é"
	write(t, filepath.Join(req.Dir, "ask.sh"), "#!/bin/sh\nprintf workspace")
	requireFault(t, call(t, req), backend.NotInstalled, "ask.sh")
	assert.False(t, command{}.Status(req.Setup).Installed)

	write(t, filepath.Join(req.Root, "ask.sh"), "#!/bin/sh\nprintf root")
	assert.Equal(t, "root", call(t, req).Text)
	write(t, filepath.Join(req.Root, "plans é", "ask.sh"), "#!/bin/sh\nprintf beside")
	assert.Equal(t, "beside", call(t, req).Text)
	assert.Equal(t, backend.Status{Installed: true, Metered: true}, command{}.Status(req.Setup))
}

func TestCommandFeatures(t *testing.T) {
	req := scriptRequest(t, "command", `printf '%s|' "$BASE_URL"; echo "$DZPLAN_IMAGES" | while read -r f; do cat "$f"; done; cat`)
	req.System = "Be brief."
	req.Env = []string{"BASE_URL=here"}
	for _, name := range []string{"a b.png", "c.png"} {
		path := filepath.Join(req.Scratch, name)
		write(t, path, "\x89PNG\xff"+name+"|")
		req.Images = append(req.Images, backend.Image{Path: path, MediaType: "image/png"})
	}
	assert.Equal(t, "here|\x89PNG\xffa b.png|\x89PNG\xffc.png|Be brief.\n\nSay hello.", call(t, req).Text)
}
