package released

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

var cases = []struct {
	name    string
	env     []string
	resume  string
	runs    []string // the stages that the resume must start, and no others
	outputs string
	calls   int               // of the whole run
	files   map[string]string // in the project afterwards
	debts   map[string]string // each stage's state afterwards
	prompts map[string]string // a part of each stage's prompt
}{
	{
		name:    "kinds",
		resume:  "resume stored --arg approve=yes",
		runs:    []string{"send"},
		outputs: `{"sent": "everyone: Hello\nRegards", "sizes": [2, 1]}`,
		calls:   5,
	},
	{
		name:    "workspace",
		resume:  "resume stored --arg approve=yes",
		runs:    []string{"second.join", "deliver"},
		outputs: `{"files": ["both.txt", "one.txt", "two.txt"]}`,
		calls:   1,
		files:   map[string]string{"both.txt": "one\ntwo\n"},
	},
	{
		name:    "paths",
		resume:  "resume stored --arg approve=yes",
		runs:    []string{"second.after", "deliver"},
		outputs: `{"files": ["all.txt", "one.txt", "two.txt"]}`,
		files:   map[string]string{"all.txt": "made\none\ntwo\n"},
	},
	{
		name:    "fanout",
		resume:  "resume stored",
		runs:    []string{"items[2].wait", "items[3].describe", "items[3].wait"},
		outputs: `{"described": ["a: a letter", "b: a letter", "c: a letter", "d: a letter"]}`,
		calls:   4,
	},
	{
		name:    "debt",
		resume:  "resume stored --arg approve=yes",
		outputs: `{"passed": true}`,
		calls:   3,
		debts:   map[string]string{"qe": "open", "style": "waived"},
	},
	{
		name:    "generated",
		resume:  "resume stored --arg approve=yes",
		runs:    []string{"work", "work.code", "work.read"},
		outputs: `{"seen": "Hello\n"}`,
		calls:   2,
		prompts: map[string]string{"work.code": "Be brief."},
	},
	{
		// This translates and compiles the plan again, so the plan's digest must not change either.
		name:    "loopplan",
		env:     []string{"DZ_WF_RUN_DISPATCH_SCRIPT=replies.json"},
		resume:  "run main.plan.json --resume stored --arg approved=yes",
		runs:    []string{"send"},
		outputs: `{"result": "canned reply of send"}`,
		calls:   5,
	},
	{
		// Likewise for HCL.
		name:    "kinds",
		resume:  "run main.plan.hcl --resume stored --arg approve=yes",
		runs:    []string{"send"},
		outputs: `{"sent": "everyone: Hello\nRegards", "sizes": [2, 1]}`,
		calls:   5,
	},
}

func TestResume(t *testing.T) {
	binary, tools := testenv.Build(t, "dzplan/cmd/dzplan"), testenv.Tools(t)
	t.Run("RepeatsNoFinishedStage", func(t *testing.T) { testResumeRepeatsNoFinishedStage(t, binary, tools) })
	t.Run("WithANewHome", func(t *testing.T) { testResumeWithANewHome(t, binary, tools) })
	t.Run("AsksOnlyForTheVerdictThatItCannotUse", func(t *testing.T) { testResumeAsksOnlyForTheVerdictThatItCannotUse(t, binary, tools) })
}

func testResumeRepeatsNoFinishedStage(t *testing.T, binary, tools string) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			root := restore(t, c.name)
			dzplan := func(args string, result any) {
				var stderr strings.Builder
				cmd := exec.CommandContext(t.Context(), binary, strings.Fields(args+" --json")...)
				cmd.Dir = filepath.Join(root, "project")
				cmd.Env = append(testenv.Sandbox(t, tools), "XDG_STATE_HOME="+filepath.Join(root, "home/.local/state"))
				cmd.Env = append(cmd.Env, c.env...)
				cmd.Stderr = &stderr
				out, err := cmd.Output()
				require.NoError(t, err, "dzplan %s\n%s", args, &stderr)
				require.NoError(t, json.Unmarshal(out, result))
			}

			stored := readJournal(t, root)
			var result struct {
				Status  string
				Outputs json.RawMessage
				Spent   struct{ Calls int }
			}
			dzplan(c.resume, &result)
			assert.Equal(t, "completed", result.Status)
			assert.JSONEq(t, c.outputs, string(result.Outputs))
			assert.Equal(t, c.calls, result.Spent.Calls)

			var started []string
			for _, f := range readJournal(t, root)[len(stored):] {
				endsIt := func(old fact) bool { return old.Stage == f.Stage && old.Ended != nil }
				finished := slices.ContainsFunc(stored, endsIt)
				// The authors of a command's inputs were not recorded, so a resume works them out.
				assert.False(t, finished && f.Given == nil, "the resume recorded more about %s, which had finished", f.Stage)
				if f.Started != nil {
					started = append(started, f.Stage)
				}
			}
			assert.Equal(t, c.runs, started, "the stages that the resume started")

			for name, want := range c.files {
				got, err := os.ReadFile(filepath.Join(root, "project", name))
				require.NoError(t, err)
				assert.Equal(t, want, string(got))
			}

			for stage, want := range c.prompts {
				var shown json.RawMessage
				dzplan("show stored "+stage, &shown)
				assert.Contains(t, string(shown), want)
			}

			var list struct {
				Debts []struct{ Stage, State string }
			}
			dzplan("debt list", &list)
			assert.Len(t, list.Debts, len(c.debts))
			for _, debt := range list.Debts {
				assert.Equal(t, c.debts[debt.Stage], debt.State, "the debt of %s", debt.Stage)
			}
		})
	}
}

func testResumeWithANewHome(t *testing.T, binary, tools string) {
	resume := func(root string, flags ...string) string {
		cmd := exec.CommandContext(t.Context(), binary, append([]string{"resume", "stored", "--json"}, flags...)...)
		cmd.Dir = filepath.Join(root, "project")
		cmd.Env = testenv.Sandbox(t, tools)
		cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+filepath.Join(root, "new"))
		require.NoError(t, os.RemoveAll(filepath.Join(root, "home")))
		out, _ := cmd.Output() // the output has the exit code
		return string(out)
	}
	assert.Contains(t, resume(restore(t, "workspace"), "--arg", "approve=yes"), `"files":["both.txt","one.txt","two.txt"]`)

	root := restore(t, "paths")
	paused := resume(root, "--arg", "approve=yes")
	assert.Contains(t, paused, `"missing":[{"stage":"second.extend","worktree":"second"}]`)
	assert.Contains(t, paused, "--redo second.extend")
	assert.Contains(t, resume(root, "--redo", "second.extend"), `"reason":"plan-pause"`)
	assert.Contains(t, resume(root, "--arg", "approve=yes"), `"files":["all.txt","one.txt","two.txt"]`)
}

func testResumeAsksOnlyForTheVerdictThatItCannotUse(t *testing.T, binary, tools string) {
	root := restore(t, "verdicts")
	resume := func(flags ...string) string {
		cmd := exec.CommandContext(t.Context(), binary, append([]string{"resume", "stored", "--json"}, flags...)...)
		cmd.Dir = filepath.Join(root, "project")
		cmd.Env = testenv.Sandbox(t, tools)
		out, _ := cmd.Output() // the output has the exit code
		return string(out)
	}
	paused := resume("--arg", "approve=yes")
	assert.Contains(t, paused, `"reason":"stale-evidence"`)
	assert.Contains(t, paused, `"redo":["qe"]`)
	assert.NotContains(t, paused, "report.txt changed")
	assert.Contains(t, resume("--redo", "qe"), `"reason":"plan-pause"`)
	assert.Contains(t, resume("--arg", "approve=yes"), `"status":"completed"`)
}

func TestEveryReleasedKindHasAFinishedStage(t *testing.T) {
	var kinds []string
	kindOf := map[string]string{}
	for _, f := range readJournal(t, restore(t, "kinds")) {
		if f.Started != nil {
			kindOf[f.Stage] = f.Started.Kind
		}
		if f.Ended != nil {
			kinds = append(kinds, kindOf[f.Stage], f.Ended.Kind)
		}
	}
	assert.Subset(t, kinds, strings.Fields(
		"agent review exec check barrier gate pause apply recall teach loop fanout workspace call"))
}

// recordedRoot is where record.sh makes its runs.
const recordedRoot = "/tmp/dzplan-released"

// restore unpacks a stored run and returns the directory that holds its project
// and its home. A worktree is found by its absolute path, so the files that name
// one are updated. The journal has checksums, and stays exactly as it was written.
func restore(t *testing.T, name string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	out, err := exec.Command(testenv.Tool(t, "tar"), "-xozf", "testdata/"+name+".tar.gz", "-C", root).CombinedOutput()
	require.NoError(t, err, "%s", out)

	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "journal.jsonl" {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(data, []byte(recordedRoot)) {
			return err
		}
		return os.WriteFile(path, bytes.ReplaceAll(data, []byte(recordedRoot), []byte(root)), 0o600)
	}))
	return root
}

// A fact is the part of a journal's entry that these tests read. They decode it
// themselves, so that a change to the runtime's types cannot hide a change of format.
type fact struct {
	Stage          string
	Started, Ended *struct{ Kind string }
	Given          *struct{}
}

func readJournal(t *testing.T, root string) []fact {
	data, err := os.ReadFile(filepath.Join(root, "project/.dzplan/runs/stored/journal.jsonl"))
	require.NoError(t, err)
	var facts []fact
	for line := range bytes.Lines(data) {
		var entry struct{ Record struct{ Facts []fact } }
		require.NoError(t, json.Unmarshal(line, &entry))
		facts = append(facts, entry.Record.Facts...)
	}
	return facts
}
