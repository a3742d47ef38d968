// Package mock answers model calls from a script, in place of every backend.
//
// A script is a list of `mock "PATTERN"` blocks, each with a `reply` block for
// each call. [Decode] reads such blocks in any file, and [Script.Find]
// and [Reply.Answer] do no I/O, so that plan tests can use them too.
package mock

import (
	"fmt"
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
)

// A Script is a parsed mock file.
type Script struct {
	File   string
	Stages []Stage
}

// A Stage is the replies of the stages that a pattern names.
type Stage struct {
	Pattern ir.Pattern
	Replies []Reply // at least one
	Range   diag.Range
}

// A Reply is what one call does.
type Reply struct {
	Form     Form
	Text     string // JSON unless Form is FormText
	Changes  []Change
	Fault    *backend.Fault
	ResetsIn time.Duration // sets the fault's ResetsAt when the call is made
	Delay    time.Duration
	Model    string
	Usage    backend.Usage
	Range    diag.Range // of the text, output or verdict
}

// Form is the attribute that gave a reply its text.
type Form string

// The forms of reply. A reply that has none has the empty Form.
const (
	FormText    Form = "text"
	FormOutput  Form = "output"
	FormVerdict Form = "verdict"
)

// Find returns the reply to a stage's nth call, counted from 1. Of several
// blocks that name the stage the last is used, and its last reply repeats.
func (s *Script) Find(addr ir.Address, name string, nth int) (*Reply, error) {
	for _, stage := range slices.Backward(s.Stages) {
		if stage.Pattern.Match(addr, name) {
			return Nth(stage.Replies, nth), nil
		}
	}
	return nil, fmt.Errorf("%s has no reply for %s; add a block mock %q that holds a reply block "+
		"with text, output or verdict, and resume with --mock FILE",
		s.File, addr, name)
}

// Nth returns the entry of a script for a stage's nth call or command, counted
// from 1. The last entry repeats.
func Nth[T any](entries []T, n int) *T { return &entries[min(max(n, 1), len(entries))-1] }

// Answer is the reply as a backend would give it at that time.
func (r *Reply) Answer(now time.Time) backend.Reply {
	answer := backend.Reply{Text: r.Text, Model: r.Model, Usage: r.Usage}
	if r.Fault != nil {
		fault := *r.Fault
		if r.ResetsIn > 0 {
			fault.ResetsAt = now.Add(r.ResetsIn)
		}
		answer.Fault = &fault
	}
	return answer
}

// AnswerFrom is [Reply.Answer], and free unless the script or b's price says otherwise.
func (r *Reply) AnswerFrom(b *ir.Backend, now time.Time) backend.Reply {
	answer := r.Answer(now)
	if answer.Usage.USD == nil && b.Price == nil {
		answer.Usage.USD = new(0.0)
	}
	return answer
}

// Silence returns how long the call says nothing, and the fault in which it
// ends if its delay is longer than idle.
func (r *Reply) Silence(idle time.Duration) (time.Duration, *backend.Fault) {
	if 0 < idle && idle < r.Delay {
		detail := fmt.Sprintf("no progress for %s, the stage's idle_timeout", idle)
		return idle, &backend.Fault{Class: backend.Timeout, Detail: detail}
	}
	return r.Delay, nil
}

// Status returns the status of a backend under the script: installed, and costing
// nothing unless the script or the backend's price says so.
func (s *Script) Status(b *ir.Backend) backend.Status {
	costs := b.Price != nil || slices.ContainsFunc(s.Stages, func(stage Stage) bool {
		return slices.ContainsFunc(stage.Replies, func(r Reply) bool { return r.Usage.USD != nil })
	})
	return backend.Status{Installed: true, Priced: true, Metered: costs && b.Billing != "subscription"}
}
