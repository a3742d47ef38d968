//go:build unix

package crash

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

var disturbed = testenv.SamplesFlag("disturbed", 2, 14, "how many runs to disturb between a stop and its resume")

// A disturbedTrial is a trial whose surroundings change while it is stopped.
type disturbedTrial struct {
	*trial
	rand  *rand.Rand
	count int // of disturbances so far

	edits     []userEdit
	untouched map[string]string // the contents of other projects and their worktrees, by directory
}

// A userEdit is a line that the user added to a file and never committed.
type userEdit struct {
	file, line string
	stashed    bool
}

var disturbances = []struct {
	name  string
	apply func(*disturbedTrial)
}{
	{"new home", (*disturbedTrial).newHome},
	{"move", (*disturbedTrial).move},
	{"copy", (*disturbedTrial).copyProject},
	{"fresh clone", (*disturbedTrial).clone},
	{"other branch", (*disturbedTrial).switchBranch},
	{"stash", (*disturbedTrial).stash},
	{"edit", (*disturbedTrial).edit},
}

// tryDisturbed stops a run one or more times, and disturbs it after each. The first
// disturbance follows from n, so that a few trials have every kind.
func (tr *trial) tryDisturbed(n int, r *rand.Rand) {
	for !tr.stop(r) {
		*tr = *tr.newTrial(tr.T, tr.TempDir())
	}
	d := &disturbedTrial{
		trial: tr, rand: r, untouched: map[string]string{},
		edits: []userEdit{{file: "part.plan.hcl", line: "# Edited."}},
	}
	d.disturb(n)
	for r.IntN(2) == 0 && d.count < 3 && tr.kill(r) && !tr.completed() {
		d.disturb(r.Int())
	}
	d.followAdvice()
	d.judge()
}

// stop reports whether it left a run that has begun and not completed.
func (tr *trial) stop(r *rand.Rand) bool {
	switch record := 1 + r.IntN(tr.records); r.IntN(3) {
	case 0:
		tr.dieAt(record)
	case 1:
		tr.tearAt(record, r)
	default:
		tr.kill(r)
	}
	return tr.goOn()[0] == "resume" && !tr.completed()
}

func (tr *trial) completed() bool { return tr.view().Status == run.Completed }

func (d *disturbedTrial) disturb(n int) {
	d.awaitOrphans()
	d.count++
	d.mayStop = true
	disturbance := disturbances[n%len(disturbances)]
	d.Logf("disturbance: %s", disturbance.name)
	disturbance.apply(d)
	d.host = local.New(d.project, local.Options{Environ: d.environ})
}

// awaitOrphans waits for the processes of a killed dzplan, which would race with a disturbance.
func (d *disturbedTrial) awaitOrphans() {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		cmd := d.command("/bin/sh", "-c", "readlink /proc/[0-9]*/cwd")
		cmd.Dir = "/"
		out, _ := cmd.Output() // without /proc there is nothing to wait for
		if !strings.Contains(string(out), d.project) && !strings.Contains(string(out), d.home()) {
			return
		}
	}
	d.Fatal("the processes of a killed run are still there")
}

func (d *disturbedTrial) home() string {
	for _, v := range d.environ {
		if home, ok := strings.CutPrefix(v, "HOME="); ok {
			return home
		}
	}
	return ""
}

func (d *disturbedTrial) newHome() {
	d.environ = append(testenv.Sandbox(d.T, filepath.Join(d.dir, "bin"), d.tools), "ANTHROPIC_API_KEY=dummy-key")
}

func (d *disturbedTrial) newDirectory() string {
	return filepath.Join(d.dir, fmt.Sprint("project", d.count))
}

func (d *disturbedTrial) move() {
	moved := d.newDirectory()
	require.NoError(d, os.Rename(d.project, moved))
	d.project = moved
}

func (d *disturbedTrial) copyProject() {
	d.shell("cp -a . " + d.newDirectory())
	d.leaveProject()
}

// clone goes on as another CI job would, without the user's uncommitted work.
func (d *disturbedTrial) clone() {
	d.shell(d.dzplan + " runs export r ../run.tar.gz && git clone -q --no-local --template= . " + d.newDirectory())
	d.judgeEdits()
	d.edits = nil
	d.leaveProject()
	if d.rand.IntN(2) == 0 {
		d.shell("git reset -q --hard $(git rev-list --max-parents=0 HEAD) && git remote remove origin && " +
			"git reflog expire --expire=now --all && git gc -q --prune=now") // the run's commit was never pushed
	}
	if d.rand.IntN(2) == 0 {
		d.newHome()
	}
	d.shell(d.dzplan + " runs import ../run.tar.gz")
}

// leaveProject goes on in the new directory. Nothing may touch the old one or its worktrees again.
func (d *disturbedTrial) leaveProject() {
	worktrees, err := filepath.Glob(filepath.Join(d.home(), ".local/state/dzplan/workspaces/*"))
	require.NoError(d, err)
	for _, dir := range append(worktrees, d.project) {
		if _, known := d.untouched[dir]; !known {
			d.untouched[dir] = d.contents(dir)
		}
	}
	d.project = d.newDirectory()
}

func (d *disturbedTrial) contents(dir string) string {
	return d.shell("find " + dir + " -type f | sort | git hash-object --no-filters --stdin-paths")
}

func (d *disturbedTrial) switchBranch() {
	command := fmt.Sprintf("git switch -q -c other%d $(git rev-list --max-parents=0 HEAD)", d.count)
	if d.command("/bin/sh", "-c", command).Run() != nil { // git refuses to overwrite an edit
		d.stash()
		d.shell(command)
	}
}

func (d *disturbedTrial) stash() {
	d.shell("git stash -q --include-untracked")
	for i := range d.edits {
		d.edits[i].stashed = true
	}
}

// edit changes a file of the user's own, or adds to one that the run has delivered.
func (d *disturbedTrial) edit() {
	files := []string{"part.plan.hcl", "mine.md"}
	api, _ := os.ReadFile(filepath.Join(d.project, "api.txt"))
	if _, landed := d.finished["land"]; landed && strings.HasPrefix(string(api), "built\n") {
		files = append(files, "api.txt", "api.txt")
	}
	edit := userEdit{file: files[d.rand.IntN(len(files))], line: fmt.Sprint("# Edit ", d.count, ".")}
	d.shell(fmt.Sprintf("echo '%s' >>%s", edit.line, edit.file))
	d.edits = append(d.edits, edit)
}

// followAdvice resumes until the run completes, doing what each stop advises.
func (d *disturbedTrial) followAdvice() {
	var flags []string
	for range 12 {
		stop := d.resume(flags)
		if stop.Status == run.Completed || stop.Reason == run.AlreadyCompleted {
			return
		}
		stage := stop.PauseState + stop.Stage
		switch stop.Reason {
		case run.WorkMissing:
			require.Contains(d, stop.ResumeCmd, " --restore")
			require.NotContains(d, stop.ResumeCmd, "--redo", "no disturbance makes a conflicting edit")
			flags = []string{"--restore"}
		case run.OutcomeUnknown:
			require.Equal(d, "deploy", stage)
			flags = []string{"--redo", stage}
			if d.ran()["deploy"] > 0 {
				flags = []string{"--accept", stage}
			}
		case run.TargetMoved:
			flags = []string{"--accept", stage}
		case run.UndeclaredWrite, run.UserWorkLost:
			// Nobody can tell a person's change from what the interrupted agent did.
			require.Positive(d, d.repeats[stage], "%s was blamed, and was not interrupted", stage)
			d.repeats[stage]++
			flags = []string{"--accept", stage}
		default:
			d.Fatalf("the run stopped as %s at %s", stop.Reason, stage)
		}
		if d.count < 4 && d.rand.IntN(3) == 0 {
			d.noteCrash()
			d.disturb(d.rand.Int())
		}
	}
	d.Fatal("following the advice does not complete the run")
}

// A stopLine is the last line that a resume printed.
type stopLine struct {
	ending
	Stage, ResumeCmd string
}

func (d *disturbedTrial) resume(flags []string) (stop stopLine) {
	var stderr strings.Builder
	cmd := d.command(d.dzplan, append([]string{"resume", runID, "--json"}, flags...)...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	d.Logf("%s: %v\n%s", cmd, err, &stderr)
	require.NoError(d, json.Unmarshal(stdout, &stop), "%s", stdout)
	return stop
}

// delivered is what an undisturbed run commits.
var delivered = map[string]string{
	"api.txt": "built\n", "web.txt": "built\n", "notes/1.txt": "idea\n", "notes/2.txt": "idea:notes/1.txt\n",
}

func (d *disturbedTrial) judge() {
	v := d.view()
	require.Equal(d, d.want.outputs, v.Result.Outputs)
	require.Empty(d, v.Evidence.Dropped)
	for file, content := range delivered {
		require.Equal(d, content, d.shell("git show HEAD:"+file))
		require.Equal(d, content, d.shell("git show :"+file), "in the index")
		require.Equal(d, content, d.shell("grep -v '^# Edit' "+file))
	}
	require.Equal(d, "api.txt+notes/1.txt+notes/2.txt+web.txt\n", d.shell("cat CHANGES.txt"))
	require.Equal(d, "2\n", d.shell("git fsck --no-dangling --no-progress && git rev-list --count HEAD"))

	ran := d.ran()
	require.Equal(d, 1, ran["deploy"], "the command that is not idempotent runs once")
	for stage, times := range d.finished {
		require.Equal(d, times, ran[stage], "%s had finished, and ran again", stage)
	}
	d.judgeEdits()
	for dir, contents := range d.untouched {
		require.Equal(d, contents, d.contents(dir), "%s belongs to another project", dir)
	}
}

// judgeEdits requires each of the user's edits to be where the user left it.
func (d *disturbedTrial) judgeEdits() {
	for _, edit := range d.edits {
		where := "cat " + edit.file
		if edit.stashed {
			where = "git log --format= -p -m $(git stash list --format=%H) -- " + edit.file
		}
		require.Contains(d, d.shell(where), edit.line)
	}
	require.NotContains(d, d.shell("git log --format= -p --branches"), "# Edit", "the user's edit was committed")
}
