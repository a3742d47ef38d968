package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"dzplan/internal/glob"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/admission"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// untimedLimit limits a recall, a teach or a save, whose orders have no timeout.
const untimedLimit = time.Hour

// A handler carries out one order. It runs as a coroutine, so that its methods
// can wait for virtual time as a real host's do for real time.
type handler struct {
	*World
	effect.Header

	ends    time.Time // when the order is due to end
	poll    func()    // updates ends after the files may have changed
	outcome effect.Outcome

	suspend func(struct{}) bool // returns false if the order is cancelled
	resume  func() (struct{}, bool)
	stop    func()
}

// start runs an order until it ends or has to wait.
func (w *World) start(order effect.Order) *handler {
	if w.BeforeOrder != nil {
		w.BeforeOrder(order)
	}
	h := &handler{World: w, Header: order.Header, ends: w.Now, poll: func() {}}
	h.resume, h.stop = iter.Pull(func(suspend func(struct{}) bool) {
		h.suspend = suspend
		h.outcome = h.do(order)
		if w.AfterOrder != nil {
			w.AfterOrder(order, h.outcome)
		}
	})
	h.resume()
	return h
}

// finish ends an order whose time has come.
func (h *handler) finish() effect.Outcome {
	h.resume()
	return h.outcome
}

// cancel interrupts an order. One that never had to wait keeps its result.
func (h *handler) cancel() effect.Outcome {
	h.stop()
	return h.outcome
}

var errInterrupted = errors.New("interrupted")

// do passes the order and its outcome through JSON, as Temporal does, so that
// every test of the engine also shows that nothing is lost on the way.
func (h *handler) do(sent effect.Order) effect.Outcome {
	if h.SkipJSON {
		result, err := h.dispatch(sent)
		return effect.Outcome{Status: h.status(err), Result: result}
	}
	var order effect.Order
	if err := throughJSON(sent, &order); err != nil {
		return effect.Outcome{Status: h.status(err)}
	}
	h.Header = order.Header
	result, err := h.dispatch(order)
	received := sent.NewOutcome()
	if err := throughJSON(effect.Outcome{Status: h.status(err), Result: result}, &received); err != nil {
		return effect.Outcome{Status: h.status(err)}
	}
	return received
}

func throughJSON[T any](sent T, received *T) error {
	encoded, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, received)
}

func (h *handler) status(err error) effect.Status {
	status := effect.Status{ID: h.ID, Interrupted: errors.Is(err, errInterrupted)}
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		status.Failure = failure
	} else if err != nil && !status.Interrupted {
		status.Failure = run.Failf(run.HostFailed, "%v", err)
	}
	return status
}

// files returns the files of the order's workspace.
func (h *handler) files() (Files, error) {
	files := h.workspaces[h.Workspace]
	if files == nil {
		return nil, run.Failf(run.HostFailed, "no workspace %s", h.Workspace)
	}
	return files, nil
}

// play makes an act's changes and waits until it ends. The error is
// errInterrupted or the act's failure.
func (h *handler) play(act *Act, timeout time.Duration) (timedOut bool, _ error) {
	if !act.Late {
		h.workspaces[h.Workspace].change(act.Writes, act.Deletes)
	}
	began := h.Now
	timedOut = act.Takes > timeout
	h.ends = began.Add(min(act.Takes, timeout))
	if act.Until != nil && !timedOut {
		h.poll = func() {
			matches, met := act.Until(h.workspaces[h.Workspace])
			act.Matches = matches
			timedOut = !met
			h.ends = h.Now
			if timedOut {
				h.ends = began.Add(timeout)
			}
		}
	}
	resumed := h.suspend(struct{}{})
	if act.AtEnd != nil {
		act.AtEnd(resumed && !timedOut)
	}
	if !resumed {
		return false, errInterrupted
	}
	if act.Late && !timedOut {
		h.workspaces[h.Workspace].change(act.Writes, act.Deletes)
	}
	if act.Failure != nil {
		return timedOut, act.Failure
	}
	return timedOut, nil
}

// changeSince compares the workspace with an earlier tree.
func (h *handler) changeSince(before effect.Tree) effect.TreeChange {
	change := effect.TreeChange{Before: before, Tree: h.snapshot(h.Workspace)}
	change.SetFiles(h.Changes(before, change.Tree))
	return change
}

func (h *handler) Call(c *effect.Call) (effect.CallResult, error) {
	host := admission.Host{Program: h.program, Admit: h.Admit, InGit: true}
	return host.Call(context.Background(), c, h.callModel)
}

func (h *handler) callModel(c *effect.Call) (out effect.CallResult, _ error) {
	files, err := h.files()
	if err != nil {
		return out, err
	}
	if !c.AnsweredSince.IsZero() {
		out.TreeChange = h.changeSince(c.Before)
		out.Landed = glob.Within(c.Writes, h.diff(c.Baseline, out.Tree))
		return out, nil
	}
	before := h.snapshot(h.Workspace)
	act := h.script.Call(h.Header, c, files.clone())
	timedOut, err := h.play(&act, c.Timeout)
	out.TreeChange = h.changeSince(cmp.Or(c.Before, before))
	if h.Workspace == "" {
		out.Uncommitted = slices.DeleteFunc(h.Changes(h.AddTree(h.Committed), out.Before), func(f effect.FileChange) bool {
			return !slices.Contains(out.Changed, f.Path)
		})
	}
	out.Hidden = act.Hidden
	out.Conversation = act.Conversation
	out.Landed = glob.Within(c.Writes, h.diff(c.Baseline, out.Tree))
	if timedOut {
		detail := "no reply within " + c.Timeout.String()
		out.Reply = &backend.Reply{Fault: &backend.Fault{Class: backend.Timeout, Detail: detail}}
	} else if !errors.Is(err, errInterrupted) {
		out.Reply = &act.Reply
	}
	return out, err
}

func (h *handler) Command(c *effect.Command) (out effect.CommandResult, _ error) {
	files, err := h.files()
	if err != nil {
		return out, err
	}
	before := h.snapshot(h.Workspace)
	act := h.script.Command(h.Header, c, files.clone())
	timedOut, err := h.play(&act, c.Timeout)
	if timedOut {
		out.Exit = &effect.Exit{Code: -1, TimedOut: true}
	} else if !errors.Is(err, errInterrupted) {
		out.Exit = &act.Exit
	}
	if c.Watch {
		out.TreeChange = h.changeSince(before)
	}
	return out, err
}

func (h *handler) Save(s *effect.Save) (effect.SaveResult, error) {
	files, err := h.files()
	if err != nil {
		return effect.SaveResult{}, err
	}
	before := h.snapshot(h.Workspace)
	act := h.script.Save(h.Header, s, files.clone())
	_, err = h.play(&act, untimedLimit)
	return effect.SaveResult{TreeChange: h.changeSince(before)}, err
}

func (h *handler) Barrier(b *effect.Barrier) (effect.BarrierResult, error) {
	files, err := h.files()
	if err != nil {
		return effect.BarrierResult{}, err
	}
	act := h.script.Barrier(h.Header, b, files.clone())
	timedOut, err := h.play(&act, b.Timeout)
	if timedOut {
		err = run.Failf(run.BarrierTimeout, "not met within %s", b.Timeout)
	}
	return effect.BarrierResult{Matches: act.Matches}, err
}

func (h *handler) Recall(r *effect.Recall) (effect.RecallResult, error) {
	files, err := h.files()
	if err != nil {
		return effect.RecallResult{}, err
	}
	act := h.script.Recall(h.Header, r, files.clone())
	_, err = h.play(&act, untimedLimit)
	return effect.RecallResult{Lessons: act.Lessons}, err
}

func (h *handler) Teach(t *effect.Teach) (effect.TeachResult, error) {
	files, err := h.files()
	if err != nil {
		return effect.TeachResult{}, err
	}
	act := h.script.Teach(h.Header, t, files.clone())
	_, err = h.play(&act, untimedLimit)
	return effect.TeachResult{Stored: len(t.Lessons)}, err
}
