//go:build unix

package crash

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

var (
	every = testenv.SamplesFlag("every", 20, 3, "cut the run at every Nth record, and tear every Nth")
	kills = testenv.SamplesFlag("kills", 2, 16, "how many runs to kill at random")
	disks = testenv.SamplesFlag("disks", 1, 6, "how many runs to stop with a full disk")
	seed  = flag.Uint64("seed", 1, "decides where runs are killed and records are torn")
)

// dieVariable makes the test binary run the plan and die at that record.
const dieVariable = "DZPLAN_DIE_AT_RECORD"

func TestMain(m *testing.M) {
	if record, err := strconv.Atoi(os.Getenv(dieVariable)); err == nil {
		if err := runAndDie(record); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// A campaign is what its trials share.
type campaign struct {
	dzplan, tools string

	// Of the undisturbed run:
	want        outcome
	records     int
	journalSize int
	took        time.Duration
}

func TestCampaign(t *testing.T) {
	if inMountNamespace(t) {
		return
	}
	c := newCampaign(t, testenv.Build(t, "dzplan/cmd/dzplan"))
	c.runUndisturbed(c.newTrial(t, t.TempDir()))

	for record := 1; record <= c.records; record++ {
		if record%every() == 0 {
			c.try(t, "cut", record, func(tr *trial, _ *rand.Rand) { tr.dieAt(record) })
		}
		if (record-1)%every() == 0 {
			c.try(t, "tear", record, func(tr *trial, r *rand.Rand) { tr.tearAt(record, r) })
		}
	}
	for n := 1; n <= kills(); n++ {
		c.try(t, "kill", n, (*trial).killAtRandom)
	}
	for n := 1; n <= disturbed(); n++ {
		c.runTrial(t, "disturb", n, func(tr *trial, r *rand.Rand) { tr.tryDisturbed(n, r) })
	}
	t.Run("disk", c.fillDisks)
}

func newCampaign(t *testing.T, dzplan string) *campaign {
	return &campaign{dzplan: dzplan, tools: testenv.Tools(t)}
}

// runUndisturbed finishes a new trial, and keeps its outcome for judging the others.
func (c *campaign) runUndisturbed(tr *trial) {
	began := time.Now()
	tr.finish()
	c.want, c.records, c.took = tr.outcome(), tr.recorded(), time.Since(began)
	c.journalSize = len(tr.journal())

	require.JSONEq(tr, "2", string(c.want.outputs["rounds"]))
	require.JSONEq(tr, "true", string(c.want.outputs["deployed"]))
	require.Equal(tr, run.Spend{Calls: 6, Tokens: 600, Reported: 1.25, Unpriced: 1}, c.want.spent)
	require.Contains(tr, c.want.files, "./notes/2.txt:idea:notes/1.txt\n")
	require.Contains(tr, c.want.files, "\n M part.plan.hcl\n")
}

// try crashes a run, and requires that a resume ends as the undisturbed run did.
func (c *campaign) try(t *testing.T, kind string, n int, crash func(*trial, *rand.Rand)) {
	c.runTrial(t, kind, n, func(tr *trial, r *rand.Rand) {
		crash(tr, r)
		tr.judge()
	})
}

// runTrial runs the trial KIND/N, whose chances depend only on N and the seed.
func (c *campaign) runTrial(t *testing.T, kind string, n int, body func(*trial, *rand.Rand)) {
	t.Run(fmt.Sprint(kind, "/", n), func(t *testing.T) {
		t.Parallel()
		body(c.newTrial(t, t.TempDir()), rand.New(rand.NewPCG(*seed, uint64(n))))
	})
}

func (tr *trial) recorded() int { return strings.Count(tr.journal(), "\n") }

// dieAt leaves the run as a crash would just after a record was stored, before
// any of its orders were carried out.
func (tr *trial) dieAt(record int) {
	tr.runUntil(record)
	tr.noteCrash()
}

// tearAt leaves the run as a crash would while a record was being stored: all
// that it tells of has happened, and only some of its bytes are on disk.
func (tr *trial) tearAt(record int, r *rand.Rand) {
	tr.runUntil(record)
	journal := strings.TrimSuffix(tr.journal(), "\n")
	start := strings.LastIndexByte(journal, '\n') + 1
	require.NoError(tr, os.Truncate(tr.host.Journal(runID), int64(start+r.IntN(len(journal)-start))))
	tr.noteCrash()
}

func (tr *trial) runUntil(record int) {
	self, err := os.Executable()
	require.NoError(tr, err)
	cmd := tr.command(self)
	cmd.Env = append(cmd.Env, fmt.Sprint(dieVariable, "=", record))
	out, err := cmd.CombinedOutput()
	require.True(tr, wasKilled(err), "%v: %s", err, out)
	tr.Logf("died after record %d", tr.recorded())
}

func wasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// runAndDie runs the plan as dzplan would. Nothing outside a process can stop it
// between a record and that record's orders, but an observer is told just then.
func runAndDie(record int) error {
	project, err := os.Getwd()
	if err != nil {
		return err
	}
	program, diags := compiler.Compile(planFile, compiler.Options{Project: project})
	if len(diags) > 0 {
		return fmt.Errorf("%v", diags)
	}
	host := local.New(project, local.Options{})
	start := run.Start{Program: program, Settings: run.Settings{ID: runID}}
	start.Observer = assassin{host.Journal(runID), record}
	_, err = host.Start(context.Background(), start)
	return err
}

// An assassin kills its own process at a record. Parallel stages may share a
// record, so a run can have fewer than another; then it strikes at the last.
type assassin struct {
	journal string
	record  int
}

func (assassin) Attach(func() *run.View) {}

func (a assassin) Observe(e run.Event) {
	if e.Kind == run.ModelActed { // told at any time, and not of a record
		return
	}
	data, _ := os.ReadFile(a.journal)
	if e.Kind == run.RunEnded || strings.Count(string(data), "\n") >= a.record {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

// killAtRandom kills dzplan, and one time in three kills its resume as well.
func (tr *trial) killAtRandom(r *rand.Rand) {
	for !tr.kill(r) { // it completed first, which would prove nothing
		*tr = *tr.newTrial(tr.T, tr.TempDir())
	}
	for r.IntN(3) == 0 && tr.kill(r) {
		tr.Log("killed the resume too")
	}
}

// kill sends SIGKILL a while after some record, or after the start. Counting
// from a record spreads the kills over the whole run however busy the machine is.
// Half of them take dzplan's process group, as a closed terminal or a CI job's
// timeout does.
func (tr *trial) kill(r *rand.Rand) bool {
	done := tr.recorded()
	record := done + r.IntN(max(1, tr.records-done))
	delay := time.Duration(r.Float64() * r.Float64() * 3 * float64(tr.took) / float64(tr.records))
	group := r.IntN(2) == 0

	cmd := tr.command(tr.dzplan, tr.goOn()...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(tr, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(ended) == 0 && tr.recorded() < record {
		time.Sleep(3 * time.Millisecond)
	}
	select {
	case err := <-ended:
		status := tr.view().Status
		if status != run.Paused && status != run.Completed && (status != run.Failed || !tr.mayStop) {
			require.NoError(tr, err)
		}
		return false
	case <-time.After(delay):
	}
	target := cmd.Process.Pid
	if group {
		target = -target
	}
	_ = syscall.Kill(target, syscall.SIGKILL) // it may have ended just now
	if !wasKilled(<-ended) {
		return false
	}
	tr.Logf("killed %v after record %d, with %d on disk; its group too: %t", delay, record, tr.recorded(), group)
	tr.noteCrash()
	return true
}
