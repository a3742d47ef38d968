package local_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fakeDriver is a backend that shouts its prompt back, and passes the second draft.
type fakeDriver struct {
	before func(context.Context, backend.Request)

	mu     sync.Mutex
	called []ir.Address
}

func (*fakeDriver) Status(backend.Setup) backend.Status { return backend.Status{Installed: true} }

func (p *fakeDriver) Call(ctx context.Context, req backend.Request) backend.Reply {
	p.mu.Lock()
	p.called = append(p.called, req.Stage)
	p.mu.Unlock()
	if p.before != nil {
		p.before(ctx, req)
	}
	switch {
	case ctx.Err() != nil:
		return backend.Reply{Fault: &backend.Fault{Class: backend.Failed, Detail: "cancelled"}}
	case req.Stage == "polish[1].qe":
		return backend.Reply{Text: `{"grade": "D", "summary": "Thin.", "findings": [{"severity": "major", "title": "No examples"}]}`}
	case req.Stage == "polish[2].qe":
		return backend.Reply{Text: `{"grade": "A", "summary": "Good.", "findings": []}`}
	}
	return backend.Reply{Text: strings.ToUpper(req.Prompt), Usage: backend.Usage{Input: 7, Output: 3}}
}

func newHost(t *testing.T, p backend.Driver) *local.Host { return newHostIn(t, testenv.Repo(t), p) }

func newHostIn(t *testing.T, root string, p backend.Driver) *local.Host {
	return local.New(root, local.Options{
		Environ: testenv.Sandbox(t, testenv.Tools(t)),
		Drivers: map[string]backend.Driver{"command": p},
	})
}

func survey(t *testing.T, id string) run.Start {
	program, faults := compiler.Compile("testdata/survey.plan.hcl", compiler.Options{Project: "."})
	require.Empty(t, faults)
	return run.Start{Program: program, Settings: run.Settings{ID: id}}
}

func approve(id string) run.Resume {
	return run.Resume{ID: id, Changes: run.Changes{Answers: []run.Answer{{Pause: "approve", Text: "yes"}}}}
}

func inspect(t *testing.T, host *local.Host, id string) *run.View {
	v, err := host.Inspect(id)
	require.NoError(t, err)
	return v
}

// outline gives a line for each stage of a view.
func outline(v *run.View) string {
	var b strings.Builder
	for s := range v.All() {
		fmt.Fprintf(&b, "%s %s %s %d\n", s.Kind, s.Address, s.State, s.Spent.Calls)
	}
	return b.String()
}

// A recorder is an observer that keeps what it is told.
type recorder struct {
	view   func() *run.View
	events []string
	seen   func(run.Event)
}

func (r *recorder) Attach(view func() *run.View) { r.view = view }

func (r *recorder) Observe(e run.Event) {
	r.events = append(r.events, fmt.Sprint(e.Kind, " ", e.Address))
	if r.seen != nil {
		r.seen(e)
	}
}

// The run in testdata/paused was stored by an earlier dzplan, and every later
// one must be able to take it up. To store another, remove the directory and set
// DZPLAN_UPDATE=1.
func TestAStoredRunResumes(t *testing.T) {
	const stored = "testdata/paused"
	if _, err := os.Stat(stored); err != nil && testenv.Updating() {
		host := newHost(t, &fakeDriver{})
		_, err := host.Start(t.Context(), survey(t, "old"))
		require.NoError(t, err)
		files, _ := filepath.Glob(filepath.Join(host.Dir("old"), "*.json*"))
		for _, file := range files {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			testenv.WriteFile(t, filepath.Join(stored, filepath.Base(file)), string(data))
		}
	}
	p := &fakeDriver{}
	host := newHost(t, p)
	require.NoError(t, os.CopyFS(host.Dir("old"), os.DirFS(stored)))

	v := inspect(t, host, "old")
	require.Equal(t, run.Paused, v.Status)
	require.Equal(t, 20, *v.Budget.Calls)
	require.Equal(t, `fanout scan ok 2
item scan[0] ok 1
agent scan[0].read ok 1
item scan[1] ok 1
agent scan[1].read ok 1
loop polish ok 4
round polish[1] ok 2
agent polish[1].draft ok 1
review polish[1].qe no 1
round polish[2] ok 2
agent polish[2].draft ok 1
review polish[2].qe ok 1
pause approve waiting 0
agent publish pending 0
`, outline(v))
	require.Equal(t, &run.Verdict{
		Grade: "D", Summary: "Thin.", Findings: []run.Finding{{Severity: "major", Title: "No examples"}}, Authors: []string{"one"},
	}, v.Find("qe")[0].Verdict)

	result, err := host.Resume(t.Context(), approve("old"))
	require.NoError(t, err)
	require.Equal(t, `"API+WEB TAKE 2"`, string(result.Outputs["text"]))
	require.Equal(t, []ir.Address{"publish"}, p.called)
}

func TestReadersTellRunningFromKilled(t *testing.T) {
	p := &fakeDriver{}
	host := newHost(t, p)
	var during *run.View
	var resumeErr error
	p.before = func(ctx context.Context, req backend.Request) {
		if req.Stage == "polish[2].draft" {
			during, _ = host.Inspect("r")
			_, resumeErr = host.Resume(ctx, run.Resume{ID: "r"})
			journal, _ := os.ReadFile(host.Journal("r"))
			_ = os.WriteFile(host.Journal("r")+".then", journal, 0o600)
		}
	}
	_, err := host.Start(t.Context(), survey(t, "r"))
	require.NoError(t, err)
	require.ErrorContains(t, resumeErr, "run-locked")
	require.Equal(t, run.Running, during.Status)
	require.Contains(t, outline(during), "round polish[2] running 1\nagent polish[2].draft running 1\nreview polish[2].qe pending 0\n")

	require.NoError(t, os.Rename(host.Journal("r")+".then", host.Journal("r"))) // as a kill would have left it
	killed := inspect(t, host, "r")
	require.Equal(t, run.Interrupted, killed.Status)
	require.Equal(t, strings.ReplaceAll(outline(during), "running", "interrupted"), outline(killed))
	require.True(t, killed.Find("polish[2].draft")[0].Attempts[0].Interrupted)
}

func TestReadersNeverLockAWriterOut(t *testing.T) {
	host := newHost(t, &fakeDriver{})
	_, err := host.Start(t.Context(), survey(t, "r"))
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	readers.Go(func() {
		for ctx.Err() == nil {
			if v, err := host.Inspect("r"); err != nil || v.Status == run.Interrupted {
				t.Errorf("a reader saw %+v, %v", v, err)
			}
		}
	})
	for range 20 {
		result, err := host.Resume(ctx, run.Resume{ID: "r"})
		require.NoError(t, err)
		require.Equal(t, run.Paused, result.Status)
	}
}

func TestAFollowerGetsTheSameEventsAsAnObserver(t *testing.T) {
	p := &fakeDriver{}
	host := newHost(t, p)
	following := make(chan struct{})
	follower := &recorder{seen: func(e run.Event) {
		if e.Kind == run.RunStarted {
			close(following)
		}
	}}
	var followed sync.WaitGroup
	p.before = func(_ context.Context, req backend.Request) {
		if req.Stage == "polish[1].qe" {
			followed.Go(func() { _, _ = host.Follow(t.Context(), "r", follower) })
			<-following
		}
	}
	observer := &recorder{}
	start := survey(t, "r")
	start.Observer, start.Ask = observer, func(context.Context, run.Hold) (string, error) { return "yes", nil }
	result, err := host.Start(t.Context(), start)
	require.NoError(t, err)
	followed.Wait()

	require.Equal(t, run.Completed, result.Status)
	require.Subset(t, observer.events, []string{"run-started ", "call-ended scan[1].read", "stage-held approve", "stage-ended publish", "run-ended "})
	require.Equal(t, observer.events, follower.events)
	require.Equal(t, outline(observer.view()), outline(follower.view()))
}

func TestCancellingInterrupts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := &fakeDriver{before: func(call context.Context, req backend.Request) {
		if req.Stage == "polish[2].draft" {
			cancel()
			<-call.Done()
		}
	}}
	host := newHost(t, p)
	result, err := host.Start(ctx, survey(t, "r"))
	require.NoError(t, err)
	require.Equal(t, run.Interrupted, result.Status)

	p.before, p.called = nil, nil
	_, err = host.Resume(t.Context(), run.Resume{ID: "r"})
	require.NoError(t, err)
	require.Equal(t, []ir.Address{"polish[2].draft", "polish[2].qe"}, p.called)
}

// A fullDisk is a driver that cannot write.
type fullDisk struct{ fakeDriver }

func (*fullDisk) Call(context.Context, backend.Request) backend.Reply {
	return backend.Reply{Fault: &backend.Fault{Class: backend.Failed, Cause: syscall.ENOSPC}}
}

func TestAFullDiskInterruptsAndIsRecorded(t *testing.T) {
	host := newHost(t, &fullDisk{})
	result, err := host.Start(t.Context(), survey(t, "r"))
	require.NoError(t, err)
	require.Equal(t, run.Interrupted, result.Status)
	require.Equal(t, run.Failf(run.StorageFailed, "%v", syscall.ENOSPC), result.Failure)
	require.Equal(t, result.Failure, inspect(t, host, "r").Result.Failure)
}

func TestAnAnswerOfTheWrongTypePausesTheRun(t *testing.T) {
	start := survey(t, "")
	start.Ask = func(context.Context, run.Hold) (string, error) { return "perhaps", nil }
	host := newHost(t, &fakeDriver{})
	result, err := host.Start(t.Context(), start)
	require.NoError(t, err)
	require.Equal(t, run.Paused, result.Status)
	require.Regexp(t, `^survey-[0-9a-f]{4}$`, result.ID)
	ids, err := host.List()
	require.NoError(t, err)
	require.Equal(t, []string{result.ID}, ids)
}

func TestACrashBeforeTheFirstRecordLeavesTheIDFree(t *testing.T) {
	host := newHost(t, &fakeDriver{})
	testenv.WriteFile(t, host.Journal("r"), `{"sum":"1f`)
	_, err := host.Resume(t.Context(), run.Resume{ID: "r"})
	require.ErrorContains(t, err, "run-not-found")
	_, err = host.Start(t.Context(), survey(t, "r"))
	require.NoError(t, err)
	require.Equal(t, run.Paused, inspect(t, host, "r").Status)
}

func TestACrashInAChangeOfPlanLeavesAWholePlan(t *testing.T) {
	host := newHost(t, &fakeDriver{})
	start := survey(t, "r")
	_, err := host.Start(t.Context(), start)
	require.NoError(t, err)
	before, err := os.ReadFile(host.Journal("r"))
	require.NoError(t, err)

	changed := *start.Program
	changed.SameFamily = "debt"
	changed.Digest = changed.Sum()
	_, err = host.Resume(t.Context(), run.Resume{ID: "r", Program: &changed})
	require.ErrorContains(t, err, "stale-input-refused")
	_, err = host.Resume(t.Context(), run.Resume{ID: "r", Program: &changed, Replan: true})
	require.NoError(t, err)
	require.Equal(t, changed.Digest, inspect(t, host, "r").Program.Digest)

	require.NoError(t, os.WriteFile(host.Journal("r"), before, 0o600)) // the new plan is stored, and its record is not
	require.Equal(t, start.Program.Digest, inspect(t, host, "r").Program.Digest)
}
