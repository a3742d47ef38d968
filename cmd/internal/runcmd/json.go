package runcmd

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"time"

	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint/output"
	"dzplan/runtime/run"
)

// A resultLine ends stdout under --json, unless the run paused.
type resultLine struct {
	Schema     string                     `json:"schema"`
	RunID      string                     `json:"runId"`
	Status     run.Status                 `json:"status"`
	ExitCode   int                        `json:"exitCode"`
	Outputs    map[string]json.RawMessage `json:"outputs"`
	ModelsUsed map[string]string          `json:"modelsUsed"`
	Spent      spentJSON                  `json:"spent"`
	Debts      []run.Debt                 `json:"debts"`
	Skipped    []run.Skip                 `json:"skipped,omitempty"`
	Stopped    string                     `json:"stopped,omitempty"`
	Warnings   []run.Warning              `json:"warnings,omitempty"`
	Evidence   *run.Evidence              `json:"evidence,omitempty"`
	Accepted   []ir.Address               `json:"accepted,omitempty"`

	Reason    run.Reason `json:"reason,omitempty"`
	Stage     ir.Address `json:"stage,omitempty"`
	Detail    string     `json:"detail,omitempty"`
	Source    string     `json:"source,omitempty"`  // file:line:column
	Refused   bool       `json:"refused,omitempty"` // nothing was spent or changed
	Next      string     `json:"next,omitempty"`
	ResumeCmd string     `json:"resumeCmd,omitempty"`
	Mocked    bool       `json:"mocked,omitempty"`

	Diagnostics json.RawMessage `json:"diagnostics,omitempty"` // of an invalid plan, as lint prints them
}

// A pauseLine ends the stdout of every run that pauses.
type pauseLine struct {
	Schema       string     `json:"schema"`
	RunID        string     `json:"runId"`
	ExitCode     int        `json:"exitCode"`
	PauseState   string     `json:"pauseState"`
	Reason       run.Reason `json:"reason"`
	RunStatePath string     `json:"runStatePath"`
	ResumeCmd    string     `json:"resumeCmd"`

	Holds  []holdJSON `json:"holds"`
	Spent  spentJSON  `json:"spent"`
	Next   string     `json:"next"`
	Mocked bool       `json:"mocked,omitempty"`

	Warnings []run.Warning `json:"warnings,omitempty"`
	Evidence *run.Evidence `json:"evidence,omitempty"`
	Accepted []ir.Address  `json:"accepted,omitempty"`
}

type holdJSON struct {
	Reason   run.Reason   `json:"reason"`
	Stage    ir.Address   `json:"stage"`
	Detail   string       `json:"detail"`
	Answer   string       `json:"answer,omitempty"` // its type
	Limit    run.Limit    `json:"limit,omitempty"`
	ResetsAt time.Time    `json:"resetsAt,omitzero"`
	Redo     []ir.Address `json:"redo,omitempty"`
	Edits    []string     `json:"edits,omitempty"`

	Missing []run.MissingWork `json:"missing,omitempty"`

	Show         []run.Shown     `json:"show,omitempty"`
	Deadline     time.Time       `json:"deadline,omitzero"`
	Default      json.RawMessage `json:"default,omitempty"`
	TakesComment bool            `json:"takesComment,omitempty"`
	Answered     bool            `json:"answered,omitempty"`
}

type spentJSON struct {
	Calls  int      `json:"calls"`
	Tokens int64    `json:"tokens"`
	USD    *float64 `json:"usd"` // null if the cost of any call is unknown

	Reported     float64 `json:"usdReported,omitempty"`
	Estimated    float64 `json:"usdEstimated,omitempty"`
	Unpriced     int     `json:"unpricedCalls,omitempty"`
	Subscription float64 `json:"usdSubscription,omitempty"`
}

func newResultLine(r *run.Result, exitCode int) resultLine {
	line := resultLine{
		Schema: "wf-run-result/1", RunID: r.ID, Status: r.Status, ExitCode: exitCode,
		Outputs: r.Outputs, ModelsUsed: r.Models, Spent: newSpentJSON(r.Spent), Debts: append([]run.Debt{}, r.Debts...),
		Skipped: r.Skipped, Stopped: r.Stopped, Mocked: r.Mocked, Evidence: evidenceJSON(r.Evidence),
		Warnings: r.Warnings,
		Accepted: r.Accepted,
	}
	if line.Outputs == nil {
		line.Outputs = map[string]json.RawMessage{}
	}
	if line.ModelsUsed == nil {
		line.ModelsUsed = map[string]string{}
	}
	if f := r.Failure; f != nil {
		line.Reason = f.Reason
		line.Stage = f.Stage
		line.Detail = f.Detail
		line.Source = f.Range.String()
		line.Next = f.Reason.Advice().Next
	}
	return line
}

// evidenceJSON leaves the key out for a run that has nothing to report.
func evidenceJSON(e *run.Evidence) *run.Evidence {
	if e == nil || len(e.Files)+len(e.Unheeded)+len(e.MaybeOwnWork)+len(e.Dropped) == 0 {
		return nil
	}
	return e
}

func newPauseLine(r *run.Result, statePath, resumeCmd string) pauseLine {
	first := r.Holds[0]
	line := pauseLine{
		Schema: "wf-pause-envelope/1", RunID: r.ID, ExitCode: ExitPaused,
		PauseState: string(first.Stage), Reason: first.Reason,
		RunStatePath: statePath, ResumeCmd: resumeCmd, Spent: newSpentJSON(r.Spent),
		Next: first.Reason.Advice().Next, Mocked: r.Mocked, Evidence: evidenceJSON(r.Evidence),
		Warnings: r.Warnings, Accepted: r.Accepted,
	}
	if first.Answered {
		line.Next = humanize.Answered
	}
	for _, h := range r.Holds {
		line.Holds = append(line.Holds, holdJSON{
			h.Reason, h.Stage, h.Detail, typeName(h.Answer), h.Limit, h.ResetsAt, h.Redo, h.Edits, h.Missing,
			h.Show, h.Deadline, json.RawMessage(h.Default), h.TakesComment, h.Answered,
		})
	}
	return line
}

func diagnosticsJSON(diags diag.List) json.RawMessage {
	var text bytes.Buffer
	var report struct{ Diagnostics json.RawMessage }
	if output.Write(&text, diags, output.Options{Format: output.JSON}) != nil ||
		json.Unmarshal(text.Bytes(), &report) != nil {
		return nil
	}
	return report.Diagnostics
}

func typeName(t *types.Type) string {
	if t == nil {
		return ""
	}
	return t.String()
}

func newSpentJSON(s run.Spend) spentJSON {
	round := func(usd float64) float64 { return math.Round(usd*1e9) / 1e9 } // 0.1 + 0.2 is 0.3
	spent := spentJSON{s.Calls, s.Tokens, nil, round(s.Reported), round(s.Estimated), s.Unpriced, round(s.Subscription)}
	if cash, complete := s.Cash(); complete {
		spent.USD = new(round(cash))
	}
	return spent
}

// An eventLine is one line of --events.
type eventLine struct {
	Schema string `json:"schema"`
	run.Event
}

// EventLines returns the observer that writes each event as a line of JSON.
func EventLines(out io.Writer) run.Observer { return eventLines{out} }

type eventLines struct{ out io.Writer }

func (eventLines) Attach(func() *run.View) {}

func (l eventLines) Observe(e run.Event) {
	// A failed write must not stop the run. Writing the result line will report it.
	_ = safetext.WriteJSON(l.out, eventLine{"dzplan-event/1", e})
}
