// Package hosttest is the test suite that every host of the engine must pass. Each
// case is a plan in the cases directory, with scripted replies and real commands,
// and a function that runs it.
package hosttest

import (
	"context"
	"embed"
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

// The secret input that a host's stages must find in its environment.
const (
	SecretVariable = "DZPLAN_INPUT_TOKEN"
	Secret         = "open-sesame-7391"
)

//go:embed cases
var archives embed.FS

// A Host is one under test.
type Host interface {
	Start(context.Context, run.Start) (*run.Result, error)
	Resume(context.Context, run.Resume) (*run.Result, error)
	Inspect(ctx context.Context, id string) (*run.View, error)

	// File returns a file as a run has left it.
	File(id, name string) string
}

// Run runs the suite. Open returns the host of a git repository.
func Run(t *testing.T, open func(t *testing.T, root string) Host) {
	for name, check := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			archive, err := archives.ReadFile("cases/" + name + ".txtar")
			require.NoError(t, err)
			c := &runningCase{T: t, id: name, root: testenv.Repo(t)}
			for _, f := range txtar.Parse(archive).Files {
				testenv.WriteFile(t, filepath.Join(c.root, f.Name), string(f.Data))
				if f.Name == "mock.hcl" {
					c.mock = &run.Script{Name: f.Name, Source: f.Data}
				}
			}
			c.host = open(t, c.root)
			check(c)
		})
	}
}

// A runningCase is the state of one case. All its files are uncommitted.
type runningCase struct {
	*testing.T
	id, root string
	host     Host
	mock     *run.Script
}

func (c *runningCase) compile(file string) *ir.Program {
	program, diags := compiler.Compile(file, compiler.Options{Dir: c.root, Project: c.root})
	require.False(c, diags.Has(diag.Error), "%v", diags)
	return program
}

func (c *runningCase) request() run.Start {
	return run.Start{Program: c.compile("plan.hcl"), Settings: run.Settings{ID: c.id}, Mock: c.mock}
}

func (c *runningCase) start() result { return c.result(c.host.Start(c.Context(), c.request())) }

func (c *runningCase) resume(changes run.Changes) result {
	return c.result(c.host.Resume(c.Context(), run.Resume{ID: c.id, Changes: changes}))
}

func (c *runningCase) file(name string) string { return c.host.File(c.id, name) }

// refused returns why a request was refused.
func (c *runningCase) refused(_ *run.Result, err error) run.Reason {
	var failure *run.Failure
	require.ErrorAs(c, err, &failure)
	return failure.Reason
}

type result struct {
	*run.Result
	t *testing.T
}

func (c *runningCase) result(r *run.Result, err error) result {
	c.Helper()
	require.NoError(c, err)
	return result{r, c.T}
}

func (r result) is(status run.Status) {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "failure: %v; holds: %v", r.Failure, r.Holds)
}

func (r result) completes(outputs string) result {
	r.t.Helper()
	r.is(run.Completed)
	got, err := json.Marshal(r.Outputs)
	require.NoError(r.t, err)
	require.JSONEq(r.t, outputs, string(got))
	return r
}

func (r result) fails(reason run.Reason, stage ir.Address) result {
	r.t.Helper()
	r.is(run.Failed)
	require.Equal(r.t, reason, r.Failure.Reason, "at %s: %s", r.Failure.Stage, r.Failure.Detail)
	require.Equal(r.t, stage, r.Failure.Stage, r.Failure.Detail)
	return r
}

func (r result) pauses(reason run.Reason, stage ir.Address) result {
	r.t.Helper()
	r.is(run.Paused)
	hold := r.Holds[0]
	require.Equal(r.t, reason, hold.Reason, "at %s: %s", hold.Stage, hold.Detail)
	require.Equal(r.t, stage, hold.Stage, hold.Detail)
	return r
}
