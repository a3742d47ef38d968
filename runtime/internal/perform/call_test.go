//go:build linux || darwin

package perform_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/prompt"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

// call returns a call that m is to answer.
func (r *fixture) call(c effect.Call, m fakeDriver) *effect.Call {
	r.Drivers["claude"] = m
	c.Route = ir.Route{Backend: "claude", Model: "opus"}
	return &c
}

// writes is a model that makes files.
func (r *fixture) writes(names ...string) fakeDriver {
	return func(context.Context, backend.Request) backend.Reply {
		for _, name := range names {
			r.write(name, "written\n")
		}
		return backend.Reply{Text: "done"}
	}
}

func hangs(ctx context.Context, _ backend.Request) backend.Reply {
	<-ctx.Done()
	return backend.Reply{Usage: backend.Usage{Input: 7}, Fault: &backend.Fault{Class: backend.Failed}}
}

func TestCallIsLoggedWithoutSecrets(t *testing.T) {
	var action string
	r := newFixture(t, func(cfg *perform.Config) { cfg.Progress = func(_ ir.Address, a string) { action = a } })
	out := do(r, r.call(effect.Call{Prompt: "/say hi "}, func(_ context.Context, req backend.Request) backend.Reply {
		assert.Equal(t, "/say hi ", req.Prompt)
		assert.Equal(t, backend.ReadOnly, req.Access)
		assert.DirExists(t, req.Scratch)
		event, _ := json.Marshal([]string{pin, apiKey})
		for i := range event {
			_, _ = req.Log.Write(event[i : i+1])
		}
		req.Progress("cat " + pin)
		return backend.Reply{Text: "hi \xff" + pin, Denials: []string{pin}, Fault: &backend.Fault{Detail: "bad key " + apiKey}}
	}))
	assert.Equal(t, &backend.Reply{Text: "hi \uFFFD[redacted]", Denials: []string{"[redacted]"}, Fault: &backend.Fault{Detail: "bad key [redacted]"}}, out.Reply)
	assert.Equal(t, "cat [redacted]", action)

	logs, err := perform.Logs(r.RunDir, "repair[1].code")
	require.NoError(t, err)
	require.Len(t, logs, 1)
	assert.Equal(t, "/say hi ", r.read(logs[0].Prompt))
	assert.Equal(t, "hi \xff[redacted]", r.read(logs[0].Reply))
	assert.Equal(t, `["[redacted]","[redacted]"]`, r.read(logs[0].Stream))
	assert.NotContains(t, r.stored(), "s3cret")
}

func TestWhatLanded(t *testing.T) {
	r := newFixture(t)
	first := do(r, r.call(effect.Call{Writes: []string{"src/**"}}, r.writes("src/a.go", "stray.txt")))
	assert.Equal(t, files("src/a.go", "stray.txt"), first.Changed)
	assert.Equal(t, files("src/a.go"), first.Landed)

	again := do(r, r.call(effect.Call{Writes: []string{"src/**"}, Baseline: first.Before, Landing: time.Hour}, r.writes()))
	assert.Empty(t, again.Changed)
	assert.Equal(t, files("src/a.go"), again.Landed)

	none := do(r, r.call(effect.Call{Writes: []string{"**"}, Landing: 10 * time.Millisecond}, r.writes(".git/note", ".dzplan/note", "sub/.dzplan/note")))
	assert.Empty(t, none.Landed)
}

func TestLateWriteByALeftoverProcessLands(t *testing.T) {
	r := newFixture(t)
	out := do(r, r.call(effect.Call{Writes: []string{"late"}, Landing: time.Minute}, func(ctx context.Context, req backend.Request) backend.Reply {
		script := `(sleep 0.2; echo noise; touch late; exec sleep 600) &`
		_, err := proc.Run(ctx, proc.Cmd{Argv: []string{"sh", "-c", script}, Dir: req.Dir, Stdout: req.Log})
		assert.NoError(t, err)
		return backend.Reply{Text: "done"}
	}))
	assert.Equal(t, files("late"), out.Landed)
}

func TestCallEndings(t *testing.T) {
	r := newFixture(t)
	out := do(r, r.call(effect.Call{Timeout: time.Millisecond}, hangs))
	assert.Equal(t, &backend.Fault{Class: backend.Timeout, Detail: "no reply within 1ms, the stage's timeout"}, out.Reply.Fault)

	out, status := try(r.cancelAt("half"), r, r.call(effect.Call{Writes: []string{"**"}}, func(ctx context.Context, req backend.Request) backend.Reply {
		r.write("half", "")
		return hangs(ctx, req)
	}))
	assert.True(t, status.Interrupted)
	assert.Equal(t, files("half"), out.Changed)
	assert.EqualValues(t, 7, out.Reply.Usage.Input)

	// A reply that has come stands, unless its change is still awaited.
	for _, written := range [][]string{{"whole"}, nil} {
		ctx, cancel := context.WithCancel(t.Context())
		out, status = try(ctx, r, r.call(effect.Call{Writes: []string{"**"}, Landing: time.Hour}, func(ctx context.Context, req backend.Request) backend.Reply {
			cancel()
			return r.writes(written...)(ctx, req)
		}))
		assert.Equal(t, written == nil, status.Interrupted)
		assert.Len(t, out.Landed, len(written))
		assert.Equal(t, "done", out.Reply.Text)
	}

	out = fails(r, r.call(effect.Call{}, func(context.Context, backend.Request) backend.Reply {
		return backend.Reply{Text: strings.Repeat("x", effect.MaxValue+1), Usage: backend.Usage{Output: 9}}
	}), run.ValueTooLarge, "1.reply")
	assert.Equal(t, &backend.Reply{Usage: backend.Usage{Output: 9}}, out.Reply)

	fails(r, r.call(effect.Call{}, func(context.Context, backend.Request) backend.Reply {
		return backend.Reply{Fault: &backend.Fault{Class: backend.Failed, Cause: os.NewSyscallError("write", syscall.ENOSPC)}}
	}), run.StorageFailed, "no space")

	assert.False(t, r.Statuses()["codex"].Installed)
	assert.Equal(t, backend.NotInstalled, do(r, &effect.Call{Route: ir.Route{Backend: "codex"}}).Reply.Fault.Class)
}

func TestAttachmentsAreReadOnlyFilesOutsideTheTree(t *testing.T) {
	r := newFixture(t)
	var directory string
	do(r, r.call(effect.Call{Attach: []effect.Attachment{{Name: "../spec.md", Text: "the spec"}}}, func(_ context.Context, req backend.Request) backend.Reply {
		directory = req.Files
		path := filepath.Join(directory, "_spec.md")
		assert.Contains(t, req.Prompt, path)
		assert.Equal(t, "the spec", r.read(path))
		info, _ := os.Stat(path)
		assert.EqualValues(t, 0o400, info.Mode())
		return backend.Reply{}
	}))
	assert.NotContains(t, directory, r.Root)
	assert.NoDirExists(t, filepath.Dir(directory))
}

func TestReviewSubject(t *testing.T) {
	r := newFixture(t)
	from := do(r, &effect.Snapshot{}).Tree
	r.write("src/a.go", "covered "+pin+"\n")
	r.write("notes.txt", "uncovered\n")
	subject := effect.Subject{Since: "HEAD", Covers: []string{"src/**"}, Texts: []effect.Attachment{{Name: "code", Text: "I did it"}}, Isolated: true}
	do(r, r.call(effect.Call{Subject: &subject}, func(_ context.Context, req backend.Request) backend.Reply {
		assert.Equal(t, backend.Isolated, req.Access)
		entries, err := os.ReadDir(req.Dir)
		assert.NoError(t, err)
		assert.Empty(t, entries)
		assert.Contains(t, req.Prompt, "I did it")
		assert.Contains(t, req.Prompt, "+covered [redacted]")
		assert.NotContains(t, req.Prompt, "uncovered")
		return backend.Reply{}
	}))

	r.write("src/big.go", strings.Repeat("0123456\n", prompt.MaxInline/8)+"the very end\n")
	subject.From, subject.Since = from, ""
	fails(r, r.call(effect.Call{Subject: &subject}, nil), run.SubjectTooLarge, "narrow its covers")
	subject.Isolated = false
	do(r, r.call(effect.Call{Subject: &subject}, func(_ context.Context, req backend.Request) backend.Reply {
		path := filepath.Join(req.Files, "changes.diff")
		assert.Equal(t, backend.Review, req.Access)
		assert.Contains(t, req.Prompt, path)
		assert.True(t, strings.HasSuffix(r.read(path), "+the very end\n"))
		return backend.Reply{}
	}))
}

func TestOutsideGitOnlyDeclaredPathsAreTracked(t *testing.T) {
	text := func(s string) *ir.Expr { return &ir.Expr{Op: ir.OpConst, Value: cty.StringVal(s)} }
	perItem := &ir.Expr{Op: ir.OpTemplate, Args: []*ir.Expr{text("out/part-"), {Op: ir.OpEachKey}}}
	r := newFixture(t, func(cfg *perform.Config) {
		cfg.Root = t.TempDir()
		cfg.Program.Plan.Body.Stages = []*ir.Stage{{Attrs: map[string]*ir.Expr{"writes": {Op: ir.OpTuple, Args: []*ir.Expr{text("a.md"), perItem}}}}}
	})
	require.False(t, r.InGit())
	out := do(r, r.call(effect.Call{Writes: []string{"out/part-1"}}, r.writes("out/part-1", "elsewhere.txt")))
	assert.Equal(t, files("out/part-1"), out.Changed)
	assert.Equal(t, files("out/part-1"), out.Landed)
	assert.Empty(t, do(r, r.call(effect.Call{}, r.writes("a.md"))).Changed)
}

func TestMockTakesTheDriversPlace(t *testing.T) {
	script, diags := mock.Parse("replies.hcl", []byte(`mock "code" {
		reply {
			text = "scripted"
			write "a.txt" { content = "hello" }
		}
	}`))
	require.Empty(t, diags)
	r := newFixture(t, func(cfg *perform.Config) { cfg.Mock = script })
	assert.True(t, r.Statuses()["gemini"].Installed)
	o := r.call(effect.Call{Writes: []string{"**"}}, nil)
	out := do(r, o)
	assert.Equal(t, "scripted", out.Reply.Text)
	assert.Equal(t, files("a.txt"), out.Landed)
	assert.Equal(t, "?? a.txt", testenv.Git(t, r.Root, "status", "--porcelain"))

	qe := r.at(effect.Header{Stage: "repair[1].qe", Name: "qe", Try: 1, Nth: 1})
	fails(qe, o, run.CallFailed, `replies.hcl has no reply for repair[1].qe; add a block mock "qe"`)
}
