//go:build linux || darwin

package perform_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	pin    = `s3cret "pin"` // a secret input
	apiKey = "dummy-api-key"
)

// A model is a driver that does what a test says.
type model func(context.Context, backend.Request) backend.Reply

func (model) Status(backend.Setup) backend.Status { return backend.Status{Installed: true} }

func (m model) Call(ctx context.Context, req backend.Request) backend.Reply { return m(ctx, req) }

// A rig is a performer on a fresh project.
type rig struct {
	*perform.Performer
	perform.Config
	t *testing.T
}

func newRig(t *testing.T, adjust ...func(*perform.Config)) *rig {
	cfg := perform.Config{
		Root: testenv.Repo(t), RunID: "test-1", Salt: "salt", Secrets: map[string]string{"pin": pin},
		Program: &ir.Program{Plan: &ir.Plan{Body: &ir.Block{}}, Backends: ir.Builtins()},
		Drivers: map[string]backend.Driver{},
		Environ: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(),
			"ANTHROPIC_API_KEY=" + apiKey, "DEPLOY_TOKEN=dummy-deploy-token", "GOFLAGS=-v",
		},
	}
	for _, f := range adjust {
		f(&cfg)
	}
	cfg.RunDir = filepath.Join(cfg.Root, ".dzplan", "runs", cfg.RunID)
	require.NoError(t, os.MkdirAll(cfg.RunDir, 0o700))
	testenv.WriteFile(t, filepath.Join(cfg.Root, ".dzplan", ".gitignore"), "*\n")
	p, err := perform.New(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	return &rig{p, cfg, t}
}

func (r *rig) path(name string) string    { return filepath.Join(r.Root, name) }
func (r *rig) write(name, content string) { testenv.WriteFile(r.t, r.path(name), content) }

func (r *rig) read(path string) string {
	data, err := os.ReadFile(path)
	require.NoError(r.t, err)
	return string(data)
}

func (r *rig) try(ctx context.Context, o effect.Order) effect.Outcome {
	if o.Stage == "" {
		o.Stage, o.Name, o.Try, o.Nth = "repair[1].code", "code", 1, 1
	}
	return r.Do(ctx, o)
}

// do carries out an order that must not fail.
func (r *rig) do(o effect.Order) effect.Outcome {
	r.t.Helper()
	out := r.try(r.t.Context(), o)
	require.Nil(r.t, out.Failure)
	require.False(r.t, out.Interrupted)
	return out
}

func (r *rig) fails(o effect.Order, reason run.Reason, detail string) effect.Outcome {
	r.t.Helper()
	out := r.try(r.t.Context(), o)
	require.NotNil(r.t, out.Failure)
	assert.Equal(r.t, reason, out.Failure.Reason)
	assert.Contains(r.t, out.Failure.Detail, detail)
	return out
}

// cancelAt returns a context that ends when a file of the project appears.
func (r *rig) cancelAt(name string) context.Context {
	ctx, cancel := context.WithCancel(r.t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(r.path(name)); err != nil && ctx.Err() == nil; _, err = os.Stat(r.path(name)) {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	return ctx
}

// stored returns all the text in the run's logs, each of which must be private.
func (r *rig) stored() (text string) {
	require.NoError(r.t, filepath.Walk(filepath.Join(r.RunDir, "logs"), func(path string, info fs.FileInfo, err error) error {
		require.NoError(r.t, err)
		assert.Zero(r.t, info.Mode().Perm()&0o077, path)
		if !info.IsDir() {
			text += r.read(path)
		}
		return nil
	}))
	return text
}

func files(names ...effect.FileName) []effect.FileName { return names }

func TestWorkspaceFromForkToApply(t *testing.T) {
	r := newRig(t)
	start := r.do(effect.Order{Snapshot: &effect.Snapshot{}}).Tree
	fork := r.do(effect.Order{Stage: "try", Fork: &effect.Fork{}})
	edit := shell("echo new > made.txt")
	edit.Workspace = "try"
	r.do(edit)
	assert.NoFileExists(t, r.path("made.txt"))

	captured := r.do(effect.Order{Workspace: "try", Capture: &effect.Capture{Base: fork.Before, Since: []effect.Tree{fork.Tree}}})
	assert.Equal(t, [][]effect.FileName{files("made.txt")}, captured.Diffs)
	r.do(effect.Order{Workspace: "try", Discard: &effect.Discard{}})
	r.do(r.call(effect.Call{Attach: []effect.Attachment{{Name: "a.patch", Patch: captured.Patch}}}, func(_ context.Context, req backend.Request) backend.Reply {
		assert.Contains(t, r.read(filepath.Join(req.Files, "a.patch")), "+new")
		return backend.Reply{}
	}))

	r.fails(effect.Order{Apply: &effect.Apply{Patches: []effect.Patch{*captured.Patch}, Mode: "tree", Protect: []string{"*.txt"}}}, run.ProtectedPath, "made.txt")
	applied := r.do(effect.Order{Apply: &effect.Apply{Patches: []effect.Patch{*captured.Patch}, Mode: "tree"}})
	assert.Equal(t, files("made.txt"), applied.Changed)
	now := r.do(effect.Order{Snapshot: &effect.Snapshot{Since: []effect.Tree{applied.Tree, start}}})
	assert.Equal(t, [][]effect.FileName{nil, files("made.txt")}, now.Diffs)
}

func TestBrainIsTheProjectsInEveryWorkspace(t *testing.T) {
	r := newRig(t)
	lessons := []effect.Lesson{{Text: "mind the gap", Reward: 1, Domain: "rail"}}
	assert.Equal(t, 1, r.do(effect.Order{Workspace: "try", Teach: &effect.Teach{Lessons: lessons}}).Stored)
	assert.FileExists(t, r.path(".dzplan/brain.db"))
	assert.Equal(t, lessons, r.do(effect.Order{Recall: &effect.Recall{Query: "gaps", Limit: 5}}).Lessons)
	r.fails(effect.Order{Teach: &effect.Teach{Lessons: []effect.Lesson{{Text: "x", Reward: 2}}}}, run.BadValue, "from 0 to 1")

	pinned := newRig(t, func(cfg *perform.Config) { cfg.Brain = r.path(".dzplan/brain.db") })
	assert.Zero(t, pinned.do(effect.Order{Teach: &effect.Teach{Lessons: lessons}}).Stored)
}
