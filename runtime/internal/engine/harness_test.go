package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

// A script gives each stage, by address or else by name, its acts in turn. The
// last repeats. An unscripted command succeeds, and an unscripted review passes.
type script map[string][]sim.Act

// A trial is a run in a simulated world.
type trial struct {
	*sim.World
	t        *testing.T
	program  *ir.Program
	script   script
	backends map[string]backend.Status
	played   map[string]int

	orders  []effect.Order // the calls and commands of the latest invocation
	started []time.Time
}

// try compiles a plan, given without its plan block unless it has a budget.
// The lint rules are not applied, so the engine's own guards can be tested.
func try(t *testing.T, plan string, s script, callees ...string) *trial {
	t.Helper()
	tr := &trial{t: t, script: s, played: map[string]int{}}
	tr.World = sim.New(sim.Files{"README": "hello\n"}, tr.act)
	tr.replan(plan, callees...)
	tr.backends = sim.Installed(tr.program)
	return tr
}

// replan swaps the plan. Callees are sub1.plan.hcl, sub2.plan.hcl and so on.
func (tr *trial) replan(plan string, callees ...string) {
	tr.t.Helper()
	files := map[string]string{}
	for i, source := range append([]string{plan}, callees...) {
		if len(source) < 5 || source[:5] != "plan " {
			source = "plan \"p\" {}\n" + source
		}
		files[fmt.Sprintf("sub%d.plan.hcl", i)] = source
	}
	program, faults := compiler.Compile("sub0.plan.hcl", compiler.Options{ReadFile: func(path string) ([]byte, error) {
		if source, ok := files[filepath.Base(path)]; ok {
			return []byte(source), nil
		}
		return nil, fs.ErrNotExist
	}})
	require.Empty(tr.t, faults)
	tr.program = program
}

func (tr *trial) act(o effect.Order, _ sim.Files) sim.Act {
	tr.orders, tr.started = append(tr.orders, o), append(tr.started, tr.Now)
	for _, key := range []string{string(o.Stage), o.Name} {
		if acts := tr.script[key]; acts != nil {
			tr.played[key]++
			return acts[min(tr.played[key], len(acts))-1]
		}
	}
	if call := callOf(o); call != nil && call.Subject != nil {
		return grades("A")
	}
	return says("done")
}

// callOf returns the order's effect if that is a call, and commandOf if it is a command.
func callOf(o effect.Order) *effect.Call {
	call, _ := o.Effect.(*effect.Call)
	return call
}

func commandOf(o effect.Order) *effect.Command {
	command, _ := o.Effect.(*effect.Command)
	return command
}

func (tr *trial) invoke(begin engine.Begin) (run.Result, error) {
	tr.orders, tr.started = nil, nil
	begin.Settings.ID, begin.Backends = cmp.Or(begin.Settings.ID, "r1"), tr.backends
	return tr.Invoke(tr.program, begin)
}

func (tr *trial) start(settings run.Settings) run.Result {
	tr.t.Helper()
	result, err := tr.invoke(engine.Begin{Settings: settings})
	require.NoError(tr.t, err)
	return result
}

func (tr *trial) run() run.Result {
	tr.t.Helper()
	return tr.start(run.Settings{})
}

func (tr *trial) resume(changes run.Changes) run.Result {
	tr.t.Helper()
	result, err := tr.invoke(engine.Begin{Changes: changes})
	require.NoError(tr.t, err)
	return result
}

// killAfter runs until the stage's call or command has begun, and dies there.
func (tr *trial) killAfter(stage ir.Address) {
	tr.t.Helper()
	tr.Watch = func(step engine.Step) bool {
		for _, o := range step.Orders {
			if o.Stage == stage && (callOf(o) != nil || commandOf(o) != nil) {
				for path, content := range tr.act(o, nil).Writes {
					tr.Files(o.Workspace)[path] = content
				}
				return false
			}
		}
		return true
	}
	_, err := tr.invoke(engine.Begin{})
	require.ErrorIs(tr.t, err, sim.ErrKilled)
	tr.Watch = nil
}

// ran lists the latest invocation's calls and commands, a call with its route.
func (tr *trial) ran() []string {
	ran := []string{}
	for _, o := range tr.orders {
		if call := callOf(o); call != nil && call.AnsweredSince.IsZero() {
			ran = append(ran, fmt.Sprintf("%s %s", o.Stage, call.Route))
		} else {
			ran = append(ran, string(o.Stage))
		}
	}
	return ran
}

// at is when the nth call or command began, from the first.
func (tr *trial) at(n int) time.Duration { return tr.started[n].Sub(tr.started[0]) }

// ending is a result in a few words, such as "failed gate-failed at g".
func ending(r run.Result) string {
	switch {
	case r.Failure != nil:
		return fmt.Sprintf("%s %s at %s", r.Status, r.Failure.Reason, r.Failure.Stage)
	case len(r.Holds) > 0:
		return fmt.Sprintf("%s %s at %s", r.Status, r.Holds[0].Reason, r.Holds[0].Stage)
	}
	return string(r.Status)
}

func outputs(t *testing.T, r run.Result) string {
	t.Helper()
	require.Equal(t, "completed", ending(r), "%+v", r.Failure)
	text, err := json.Marshal(r.Outputs)
	require.NoError(t, err)
	return string(text)
}

func says(text string) sim.Act { return sim.Act{Reply: backend.Reply{Text: text}} }

func grades(grade string) sim.Act {
	return says(`{"grade": "` + grade + `", "summary": "so it is", "findings": []}`)
}

func writes(path, content string) sim.Act {
	act := says("done")
	act.Writes = sim.Files{path: content}
	return act
}

func faults(class backend.Class) sim.Act {
	return sim.Act{Reply: backend.Reply{Fault: &backend.Fault{Class: class, Detail: "no"}}}
}

func exits(code int) sim.Act { return sim.Act{Exit: effect.Exit{Code: code, Log: "the log"}} }

func prints(text string) sim.Act {
	return sim.Act{Exit: effect.Exit{Stdout: effect.Stream{Text: text}}}
}

func taking(d time.Duration, act sim.Act) sim.Act {
	act.Takes = d
	return act
}

func costing(usd float64, act sim.Act) sim.Act {
	act.Reply.Usage = backend.Usage{Input: 90, Output: 10, USD: &usd}
	return act
}

func answer(pause, text string) []run.Answer {
	return []run.Answer{{Pause: ir.Pattern(pause), Text: text}}
}
