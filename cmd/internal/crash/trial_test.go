//go:build unix

package crash

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

const (
	planFile = "campaign.plan.hcl"
	runID    = "r"
)

// A trial is one run of the campaign's plan, in a project of its own.
type trial struct {
	*testing.T
	*campaign
	dir, project string
	environ      []string
	host         *local.Host
	mayStop      bool // it has been disturbed, so it may fail and say why

	// What was on record after each crash, for judging what came of it.
	finished map[string]int  // a stage that had ended, and how often it had run
	repeats  map[string]int  // a stage that was under way, and in how many crashes
	lost     map[string]bool // the calls that were in flight
}

// newTrial lays out the project in dir, with an edit that is not committed.
func (c *campaign) newTrial(t *testing.T, dir string) *trial {
	dir, err := filepath.EvalSymlinks(dir)
	require.NoError(t, err)
	tr := &trial{
		T: t, campaign: c, dir: dir, project: filepath.Join(dir, "project"),
		environ:  append(testenv.Sandbox(t, filepath.Join(dir, "bin"), c.tools), "ANTHROPIC_API_KEY=dummy-key"),
		finished: map[string]int{}, repeats: map[string]int{}, lost: map[string]bool{},
	}
	tr.host = local.New(tr.project, local.Options{Environ: tr.environ})

	archive, err := txtar.ParseFile("testdata/campaign.txtar")
	require.NoError(t, err)
	for _, f := range archive.Files {
		testenv.WriteFile(t, filepath.Join(dir, f.Name), string(f.Data))
	}
	testenv.WriteFile(t, filepath.Join(dir, "ran"), "")
	tr.shell("git init -q --template= && git add -A && git commit -qm Start && echo '# Edited.' >>part.plan.hcl")
	return tr
}

func (tr *trial) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = tr.project, tr.environ
	return cmd
}

func (tr *trial) shell(script string) string {
	out, err := tr.command("/bin/sh", "-c", script).CombinedOutput()
	require.NoError(tr, err, "%s", out)
	return string(out)
}

// An ending is the last line that run or resume printed.
type ending struct {
	Status     run.Status
	Reason     run.Reason
	PauseState string
}

// sit runs dzplan to its end.
func (tr *trial) sit(args ...string) ending { return tr.sitAs(tr.command(tr.dzplan, args...)) }

func (tr *trial) sitAs(cmd *exec.Cmd) (end ending) {
	var stderr strings.Builder
	cmd.Args, cmd.Stderr = append(cmd.Args, "--json"), &stderr
	stdout, err := cmd.Output()
	tr.Logf("%s: %v\n%s", cmd, err, &stderr)
	require.NoError(tr, json.Unmarshal(stdout, &end), "%s", stdout)
	return end
}

// goOn returns the command that takes the run further: a resume, unless the run
// never came to exist.
func (tr *trial) goOn() []string {
	if strings.Contains(tr.journal(), "\n") {
		return []string{"resume", runID}
	}
	return []string{"run", planFile, "--run-id", runID}
}

// finish takes the run to its end. Asked whether the deploy took effect, it
// looks for the command's mark.
func (tr *trial) finish() {
	end := tr.sit(tr.goOn()...)
	if end.Reason == run.OutcomeUnknown {
		require.Equal(tr, "deploy", end.PauseState)
		answer := "--redo"
		if tr.ran()["deploy"] > 0 {
			answer = "--accept"
		}
		end = tr.sit("resume", runID, answer, "deploy")
	}
	if end.Reason != run.AlreadyCompleted {
		require.Equal(tr, ending{Status: run.Completed}, end)
	}
}

func (tr *trial) journal() string {
	data, err := os.ReadFile(tr.host.Journal(runID))
	if !os.IsNotExist(err) {
		require.NoError(tr, err)
	}
	return string(data)
}

func (tr *trial) view() *run.View {
	v, err := tr.host.Inspect(runID)
	require.NoError(tr, err)
	return v
}

// ran counts, by the stages' own marks, how often each has run.
func (tr *trial) ran() map[string]int {
	data, err := os.ReadFile(filepath.Join(tr.dir, "ran"))
	require.NoError(tr, err)
	counts := map[string]int{}
	for stage := range strings.FieldsSeq(string(data)) {
		counts[stage]++
	}
	return counts
}

// noteCrash remembers what the journal says after a crash.
func (tr *trial) noteCrash() {
	if tr.goOn()[0] == "run" {
		require.Empty(tr, tr.ran(), "nothing may run before the first record")
		return
	}
	// A child that was between fork and exec holds the run's lock a moment longer.
	v := tr.view()
	for deadline := time.Now().Add(time.Minute); v.Status == run.Running; v = tr.view() {
		require.True(tr, time.Now().Before(deadline), "a dead run looks alive")
		time.Sleep(10 * time.Millisecond)
	}
	require.True(tr, v.Status != run.Failed || tr.mayStop, "the run failed")
	ran := tr.ran()
	for s := range v.All() {
		stage := string(s.Address)
		if _, known := tr.finished[stage]; s.State.Final() && s.State != run.StageFailed && !known {
			tr.finished[stage] = ran[stage]
		} else if !known && s.Tries > 0 {
			tr.repeats[stage]++
		}
		if n := len(s.Attempts); n > 0 && s.Attempts[n-1].EndedAt.IsZero() && !tr.hasReplyOf(stage) {
			tr.lost[fmt.Sprint(stage, " call ", n)] = true
		}
	}
}

// hasReplyOf reports whether a whole record has the reply to a stage's latest call, which must then not be made again.
func (tr *trial) hasReplyOf(stage string) bool {
	journal := tr.journal()
	journal = journal[:strings.LastIndexByte(journal, '\n')+1]
	last := func(fact string) int { return strings.LastIndex(journal, fmt.Sprintf(`{"stage":%q,%q:`, stage, fact)) }
	return last("replied") > last("calling")
}

// An outcome is all that a completed run leaves.
type outcome struct {
	outputs map[string]json.RawMessage
	spent   run.Spend
	ran     map[string]int
	files   string
}

// describeFiles prints the commits, the index, every file, and what is left of
// worktrees and of git's locks.
const describeFiles = `git fsck --no-dangling --no-progress && git log --all --format='%s %T %D' && git status --porcelain --ignored &&
	find . -name .git -prune -o -name .dzplan -prune -o -type f -exec grep '' {} + | sort &&
	find .git -name '*.lock' && find "$HOME" -path '*/dzplan/workspaces/*/*'`

func (tr *trial) outcome() outcome {
	v := tr.view()
	require.Equal(tr, run.Completed, v.Status)
	return outcome{v.Result.Outputs, v.Result.Spent, tr.ran(), tr.shell(describeFiles)}
}

// judge finishes the run and compares it with the undisturbed one.
func (tr *trial) judge() {
	tr.finish()
	got := tr.outcome()
	require.Equal(tr, tr.want.outputs, got.outputs)
	require.Equal(tr, tr.want.files, got.files)

	require.Equal(tr, slices.Sorted(maps.Keys(tr.want.ran)), slices.Sorted(maps.Keys(got.ran)))
	require.Equal(tr, 1, got.ran["deploy"], "the command that is not idempotent runs once")
	for stage, times := range tr.finished {
		require.Equal(tr, times, got.ran[stage], "%s had finished, and ran again", stage)
	}
	for stage, times := range got.ran {
		require.LessOrEqual(tr, times, 1+tr.repeats[stage], "%s ran more often than it was interrupted", stage)
	}
	tr.judgeSpend(got.spent)
}

// judgeSpend requires that each answer is paid for once, and that each call that
// a crash lost counts as a call of unknown cost.
func (tr *trial) judgeSpend(got run.Spend) {
	want := tr.want.spent
	want.Calls += len(tr.lost)
	want.Unpriced += len(tr.lost)
	v := tr.view()
	for s := range v.All() {
		for _, a := range s.Attempts {
			if a.Interrupted && !tr.lost[fmt.Sprint(s.Address, " call ", a.Try)] {
				want = want.Plus(a.Spent) // stopped in good order, and settled then
			}
		}
	}
	require.Equal(tr, want, got)
}
