package perform

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/lazyregexp"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/redact"
	"dzplan/runtime/run"
)

// An event is what a `notify` command reads. Its JSON is public: add to it, and never change it.
type event struct {
	Schema  string                     `json:"schema"`
	Event   run.Status                 `json:"event"`
	Run     string                     `json:"run"`
	Plan    string                     `json:"plan"`
	Summary string                     `json:"summary"`
	Failure *run.Failure               `json:"failure,omitempty"`
	Holds   []run.Hold                 `json:"holds,omitempty"`
	Stopped string                     `json:"stopped,omitempty"`
	Outputs map[string]json.RawMessage `json:"outputs,omitempty"`
	Spent   run.Spend                  `json:"spent"`
	Mocked  bool                       `json:"mocked,omitempty"`
}

func newEvent(plan string, r *run.Result) event {
	summary := fmt.Sprintf("run %s of %s %s", r.ID, plan, r.Status)
	switch {
	case r.Failure != nil:
		summary += ": " + r.Failure.Error()
	case len(r.Holds) > 0:
		summary += fmt.Sprintf(": %s at %s: %s", r.Holds[0].Reason, r.Holds[0].Stage, r.Holds[0].Detail)
	}
	return event{
		Schema: "dzplan-notification/1", Event: r.Status, Run: r.ID, Plan: plan, Summary: summary,
		Failure: r.Failure, Holds: r.Holds, Stopped: r.Stopped, Outputs: r.Outputs, Spent: r.Spent, Mocked: r.Mocked,
	}
}

// Notify runs some `notify` commands in cfg.Root, all at once, and returns a warning for each that did not succeed.
func Notify(ctx context.Context, cfg Config, notifiers []*ir.Notifier, plan string, result *run.Result) []run.Warning {
	problems := make([]error, len(notifiers))
	var running sync.WaitGroup
	for i, n := range notifiers {
		running.Go(func() { problems[i] = notify(ctx, cfg, n, newEvent(plan, result)) })
	}
	running.Wait()
	var warnings []run.Warning
	for i, problem := range problems {
		if problem != nil {
			detail := fmt.Sprintf("notify %q: %v", notifiers[i].Name, problem)
			warnings = append(warnings, run.Warning{Kind: run.NotifyFailed, Detail: detail})
		}
	}
	return warnings
}

func notify(ctx context.Context, cfg Config, n *ir.Notifier, e event) error {
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	timeout, err := time.ParseDuration(n.Timeout)
	if err != nil {
		return err
	}
	env := slices.Concat(proc.ToolEnv(cfg.Environ, n.PassEnv...), assignments(n.Env))
	secrets := runSecrets(cfg).With(credentials(env)...)
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	exit, output, err := runQuietly(ctx, proc.Cmd{
		Argv: n.Command, Dir: cfg.Root, Env: append(env, "DZPLAN_RUN_ID="+e.Run, "DZPLAN_EVENT="+string(e.Event)),
		Stdin: bytes.NewReader(append(redactJSON(encoded, secrets), '\n')),
	}, secrets)
	switch {
	case exit.Code != 0 && timedOut(ctx):
		return fmt.Errorf("%s did not end within %s", n.Command[0], timeout)
	case err == nil && exit.Code != 0:
		return fmt.Errorf("%s ended with %s%s", n.Command[0], exit, output)
	}
	return err
}

// jsonStrings matches each string of a JSON text.
var jsonStrings = lazyregexp.New(`"(?:[^"\\]|\\.)*"`)

// redactJSON redacts only inside strings, so that a secret such as "12" cannot break the syntax.
func redactJSON(text []byte, secrets redact.Set) []byte {
	return jsonStrings().ReplaceAllFunc(text, func(quoted []byte) []byte {
		var s string
		_ = json.Unmarshal(quoted, &s)              // it was just encoded
		quoted, _ = json.Marshal(secrets.String(s)) // a string always encodes
		return quoted
	})
}
