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

// A fakeDriver is a driver that does what a test says.
type fakeDriver func(context.Context, backend.Request) backend.Reply

func (fakeDriver) Status(backend.Setup) backend.Status { return backend.Status{Installed: true} }

func (m fakeDriver) Call(ctx context.Context, req backend.Request) backend.Reply { return m(ctx, req) }

// A fixture is a performer on a fresh project.
type fixture struct {
	*perform.Performer
	perform.Config
	t      *testing.T
	header effect.Header
}

func newFixture(t *testing.T, adjust ...func(*perform.Config)) *fixture {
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
	return &fixture{p, cfg, t, effect.Header{Stage: "repair[1].code", Name: "code", Try: 1, Nth: 1}}
}

func (r *fixture) path(name string) string    { return filepath.Join(r.Root, name) }
func (r *fixture) write(name, content string) { testenv.WriteFile(r.t, r.path(name), content) }

func (r *fixture) read(path string) string {
	data, err := os.ReadFile(path)
	require.NoError(r.t, err)
	return string(data)
}

// at returns the rig for orders with another header.
func (r *fixture) at(header effect.Header) *fixture {
	moved := *r
	moved.header = header
	return &moved
}

// try carries out an effect, however that goes.
func try[R any](ctx context.Context, r *fixture, e effect.Yielding[R]) (R, effect.Status) {
	out := r.Do(ctx, effect.Order{Header: r.header, Effect: e})
	return effect.ResultOf(e, out), out.Status
}

// do carries out an effect that must not fail.
func do[R any](r *fixture, e effect.Yielding[R]) R {
	r.t.Helper()
	result, status := try(r.t.Context(), r, e)
	require.Nil(r.t, status.Failure)
	require.False(r.t, status.Interrupted)
	return result
}

func fails[R any](r *fixture, e effect.Yielding[R], reason run.Reason, detail string) R {
	r.t.Helper()
	result, status := try(r.t.Context(), r, e)
	require.NotNil(r.t, status.Failure)
	assert.Equal(r.t, reason, status.Failure.Reason)
	assert.Contains(r.t, status.Failure.Detail, detail)
	return result
}

// cancelAt returns a context that ends when a file of the project appears.
func (r *fixture) cancelAt(name string) context.Context {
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
func (r *fixture) stored() (text string) {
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
	r := newFixture(t)
	start := do(r, &effect.Snapshot{}).Tree
	fork := do(r.at(effect.Header{Stage: "try"}), &effect.Fork{})
	inside := r.at(effect.Header{Stage: "try.edit", Workspace: "try"})
	do(inside, shell("echo new > made.txt"))
	assert.NoFileExists(t, r.path("made.txt"))

	captured := do(inside, &effect.Capture{Base: fork.Before, Since: []effect.Tree{fork.Tree}})
	assert.Equal(t, [][]effect.FileName{files("made.txt")}, captured.Diffs)
	do(inside, &effect.Discard{})
	do(r, r.call(effect.Call{Attach: []effect.Attachment{{Name: "a.patch", Patch: captured.Patch}}}, func(_ context.Context, req backend.Request) backend.Reply {
		assert.Contains(t, r.read(filepath.Join(req.Files, "a.patch")), "+new")
		return backend.Reply{}
	}))

	fails(r, &effect.Apply{Patches: []effect.Patch{*captured.Patch}, Mode: "tree", Protect: []string{"*.txt"}}, run.ProtectedPath, "made.txt")
	applied := do(r, &effect.Apply{Patches: []effect.Patch{*captured.Patch}, Mode: "tree"})
	assert.Equal(t, files("made.txt"), applied.Changed)
	now := do(r, &effect.Snapshot{Since: []effect.Tree{applied.Tree, start}})
	assert.Equal(t, [][]effect.FileName{nil, files("made.txt")}, now.Diffs)
}

func TestBrainIsTheProjectsInEveryWorkspace(t *testing.T) {
	r := newFixture(t)
	lessons := []effect.Lesson{{Text: "mind the gap", Reward: 1, Domain: "rail"}}
	assert.Equal(t, 1, do(r.at(effect.Header{Workspace: "try"}), &effect.Teach{Lessons: lessons}).Stored)
	assert.FileExists(t, r.path(".dzplan/brain.db"))
	assert.Equal(t, lessons, do(r, &effect.Recall{Query: "gaps", Limit: 5}).Lessons)
	fails(r, &effect.Teach{Lessons: []effect.Lesson{{Text: "x", Reward: 2}}}, run.BadValue, "from 0 to 1")

	pinned := newFixture(t, func(cfg *perform.Config) { cfg.Brain = r.path(".dzplan/brain.db") })
	assert.Zero(t, do(pinned, &effect.Teach{Lessons: lessons}).Stored)
}
