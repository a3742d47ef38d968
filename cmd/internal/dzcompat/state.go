package dzcompat

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/internal/atomicfile"
	"dzplan/internal/kind"
	"dzplan/internal/loopplan"
	"dzplan/runtime/run"
)

// The files of a directory of records.
const (
	StateFile  = "run-state.json"
	traceFile  = "trace.jsonl"
	budgetFile = "budget.jsonl"
	ownerFile  = "run-owner.json"
	stateDir   = ".fa-state" // for checkpoints and the debt
)

// DefaultDir returns the directory of a run's records, from the project's root.
func DefaultDir(id string) string { return filepath.Join(".dz", "loop-trace", id) }

type state struct {
	Schema         string            `json:"schema"`
	Owner          map[string]string `json:"owner"`
	Status         run.Status        `json:"status"`
	RunID          string            `json:"runId"`
	PlanDigest     string            `json:"planDigest"`
	ExecFp         string            `json:"execFp"`
	CompletedSteps []string          `json:"completedSteps"`
	ResolvedModels map[string]string `json:"resolvedModels"`
	Budget         struct {
		Total *int `json:"total"`
		Spent int  `json:"spent"`
	} `json:"budget"`
	WallClock struct {
		CeilingMs *int64 `json:"ceilingMs"`
		SpentMs   int64  `json:"spentMs"`
	} `json:"wallClock"`
	Waivers     []waiver          `json:"waivers"`
	ResumeArgs  map[string]string `json:"resumeArgs"`
	CoderFamily *string           `json:"coderFamily"`
	StartedAt   time.Time         `json:"startedAt"`
	UpdatedAt   time.Time         `json:"updatedAt"`
	Pause       *pauseState       `json:"pause,omitempty"`
	Failure     *failureState     `json:"failure,omitempty"`
	TraceSha256 string            `json:"traceSha256"`
	TraceLines  int               `json:"traceLines"`
	Canned      bool              `json:"dispatcherOverride,omitempty"`
}

type waiver struct {
	Kind         string `json:"kind"`
	Step         string `json:"step"`
	RecordedDebt bool   `json:"recordedDebt"`
}

type pauseState struct {
	State          string          `json:"state"`
	ResumeArg      *string         `json:"resumeArg"`
	PayloadSchema  json.RawMessage `json:"payloadSchema"`
	RemainingSteps []string        `json:"remainingSteps"`
}

type failureState struct {
	Reason run.Reason `json:"reason"`
	Detail string     `json:"detail"`
}

// CheckDir refuses a directory that holds the records of a run other than id, which
// is empty for a new run.
func CheckDir(dir, id string) error {
	data, err := os.ReadFile(filepath.Join(dir, StateFile))
	if errors.Is(err, fs.ErrNotExist) {
		for _, name := range []string{traceFile, budgetFile} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && id == "" {
				return refuse(run.RunExists, nil, "%s already holds a %s; choose another --run-dir or --run-id",
					dir, name)
			}
		}
		return nil
	}
	var stored state
	switch {
	case err != nil:
		return refuse(run.BadUsage, nil, "the run's records cannot go in %s: %v", dir, err)
	case id == "":
		return refuse(run.RunExists, nil, "%s already holds the records of a run; choose another --run-dir or --run-id",
			dir)
	case json.Unmarshal(data, &stored) != nil || stored.RunID != id || stored.Owner["host"] != host:
		return refuse(ForeignRunRefused, nil, "%s holds the records of another run; name the --run-dir of %s", dir, id)
	}
	return nil
}

const host = "dzplan"

// Export writes a run's records into dir. They are copies: a run never reads them.
func (p *Plan) Export(dir string, v *run.View) error {
	var trace, budget bytes.Buffer
	if err := errors.Join(WriteTrace(&trace, v), WriteBudget(&budget, v)); err != nil {
		return err
	}
	s := p.state(v)
	s.TraceSha256 = fmt.Sprintf("%x", sha256.Sum256(trace.Bytes()))
	s.TraceLines = bytes.Count(trace.Bytes(), []byte("\n"))

	if _, err := hideRecords(dir); err != nil {
		return err
	}
	return errors.Join(
		p.writeCheckpoints(dir, v),
		p.writeDebt(dir, v),
		atomicfile.Write(filepath.Join(dir, traceFile), trace.Bytes()),
		atomicfile.Write(filepath.Join(dir, budgetFile), budget.Bytes()),
		atomicfile.WriteJSON(filepath.Join(dir, StateFile), s),
	)
}

func hideRecords(dir string) (hidden bool, err error) {
	return hideFromGit(dir, StateFile, traceFile, budgetFile, ownerFile, stateDir)
}

// hideFromGit has git ignore files in dir, or else an agent would be blamed for writing
// them. It reports false if dir has a .gitignore of the user's, which it leaves alone.
func hideFromGit(dir string, names ...string) (hidden bool, err error) {
	const ours = "/.gitignore\n"
	path := filepath.Join(dir, ".gitignore")
	patterns := ours + "/" + strings.Join(names, "\n/") + "\n"
	old, err := os.ReadFile(path)
	isOurs := bytes.HasPrefix(old, []byte(ours)) && strings.HasPrefix(patterns, string(old)) // an earlier release listed fewer
	if !errors.Is(err, fs.ErrNotExist) && !isOurs {
		return false, nil
	}
	return true, atomicfile.Write(path, []byte(patterns))
}

func (p *Plan) state(v *run.View) state {
	s := state{
		Schema: "wf-run-state/1", Owner: map[string]string{"host": host}, Status: v.Status, RunID: v.ID,
		PlanDigest: p.Digest(), ExecFp: execFp(v), CompletedSteps: []string{}, ResolvedModels: map[string]string{},
		Waivers: []waiver{}, ResumeArgs: p.ResumeArgs(v),
		CoderFamily: orNull(family(p.setting(v.Settings, loopplan.InputCoderFamily))),
		StartedAt:   v.StartedAt, UpdatedAt: v.UpdatedAt, Canned: v.Settings.Mocked,
	}
	s.Budget.Total = v.Budget.Calls
	s.Budget.Spent = v.Spent.Calls
	s.WallClock.SpentMs = v.Elapsed.Milliseconds()
	if v.Budget.Time != nil {
		s.WallClock.CeilingMs = new(v.Budget.Time.Milliseconds())
	}
	for stage, step := range p.agents(v) {
		for _, a := range stage.Attempts {
			s.ResolvedModels[step.ID] = p.model(a)
		}
	}
	for stage, step := range p.agents(v) {
		if slices.ContainsFunc(v.Debts, func(d run.Debt) bool { return d.Stage == stage.Address }) {
			s.Waivers = append(s.Waivers, waiver{"same-family-qe", step.ID, true})
		}
	}
	remaining := []string{}
	done := p.done(v)
	for _, b := range p.Boundaries {
		if done[b.Step.Stage] || b.Asks != nil && done[b.Asks.Stage] && len(remaining) == 0 {
			s.CompletedSteps = append(s.CompletedSteps, b.Step.ID)
		} else {
			remaining = append(remaining, b.Step.ID)
		}
	}
	if r := v.Result; r != nil && r.Failure != nil {
		f := p.Failure(v, *r.Failure)
		s.Failure = &failureState{f.Reason, f.Detail}
	}
	switch v.Status {
	case run.Interrupted:
		s.Status = run.Failed // the format has no status for it
	case run.Paused:
		name, row := p.pause(v.Result.Holds[0])
		s.Pause = &pauseState{State: name, RemainingSteps: remaining}
		if row != nil {
			s.Pause.ResumeArg = &row.ResumeArg
			s.Pause.PayloadSchema = row.PayloadSchema()
		}
	default:
	}
	return s
}

// done reports, for each step's stage, whether it succeeded and passed its checks.
func (p *Plan) done(v *run.View) map[string]bool {
	done := map[string]bool{}
	unchecked := map[string]bool{}
	for s := range v.All() {
		if s.Kind != run.Round && s.Kind != run.Item {
			done[s.Name] = s.State == run.StageOK
		}
	}
	for name, check := range p.checks {
		unchecked[check.Agent] = unchecked[check.Agent] || !done[name]
	}
	for name, is := range unchecked {
		done[name] = done[name] && !is
	}
	return done
}

// ResumeArgs returns the pauses' arguments that a run has been given so far.
func (p *Plan) ResumeArgs(v *run.View) map[string]string {
	answers := map[string]string{} // by stage
	for _, a := range v.Settings.Answers {
		answers[string(a.Pause)] = a.Text
	}
	for _, s := range v.Stages {
		var text string
		if kind.Of(s.Kind).AsksPerson && json.Unmarshal([]byte(s.Text), &text) == nil {
			answers[s.Name] = text
		}
	}
	args := map[string]string{}
	for _, b := range p.Boundaries {
		if text, ok := answers[b.Step.Stage]; ok && b.Pause != nil {
			args[b.Pause.ResumeArg] = text
		}
	}
	return args
}
