package perform

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"dzplan/internal/glob"
	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/admission"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/sandbox"
	"dzplan/runtime/run"
)

// fileClockLag is how far the clock for file times may be behind ours.
const fileClockLag = 10 * time.Millisecond

const landingInterval = 250 * time.Millisecond

func (h *handler) Call(c *effect.Call) (effect.CallResult, error) {
	host := admission.Host{Program: h.cfg.Program, Admit: h.cfg.Admit, InGit: h.InGit()}
	return host.Call(h.ctx, c, h.callModel)
}

func (h *handler) callModel(c *effect.Call) (effect.CallResult, error) {
	closeInbox := h.openInbox(c)
	defer closeInbox()
	if h.Workspace != "" || !h.InGit() {
		return h.call(c)
	}
	head, err := h.HeadCommit(h.ctx) // the agent may commit
	if err != nil {
		return effect.CallResult{}, err
	}
	out, err := h.call(c)
	var lookErr error
	out.Uncommitted, lookErr = h.trees.Uncommitted(context.WithoutCancel(h.ctx), head, out.Files)
	return out, cmp.Or(err, lookErr)
}

func (h *handler) call(c *effect.Call) (out effect.CallResult, err error) {
	ctx := h.ctx
	req, err := h.request(c)
	if err != nil {
		return out, err
	}
	endWatch, err := h.watchAgent(c)
	if err != nil {
		return out, err
	}
	defer func() {
		var watchErr error
		out.Warnings, watchErr = endWatch()
		out.Warnings = h.withRefusals(out.Warnings)
		err = cmp.Or(err, watchErr)
	}()
	out.Before = c.Before
	if out.Before == "" {
		out.Before, err = h.trees.Snapshot(ctx, h.Workspace)
		if err != nil {
			return out, err
		}
	}
	if !c.AnsweredSince.IsZero() {
		err = h.measure(c, c.AnsweredSince, &out)
		return out, err
	}
	// A change that lands late may be the work of a process that the backend
	// left behind, so those are not killed while we wait for one.
	killOrphans := func() bool { return false }
	if len(c.Writes) > 0 && c.Landing > 0 {
		ctx, killOrphans = proc.KeepOrphans(ctx)
	}
	defer killOrphans()

	if err := h.traceGit(&req); err != nil {
		return out, err
	}
	endPushWatch := h.watchPushes()
	defer func() { out.Pushed = h.mergePushes(endPushWatch(), h.takeTracedPushes()) }()

	began := time.Now().Add(-fileClockLag)
	inputs := &callInputs{h: h, ctx: ctx, record: h.newCallRecord(req.Backend.Name)}
	out.Reply, err = h.runCall(ctx, c, req, inputs)
	out.Hidden = inputs.hidden
	out.Conversation = inputs.conversation
	if err == nil && out.Reply.Fault == nil && h.cfg.Replied != nil {
		h.cfg.Replied(h.ID, out)
	}
	if err != nil || out.Reply.Fault != nil || len(c.Writes) == 0 {
		killOrphans()
		err = cmp.Or(err, h.measure(c, began, &out))
		return out, err
	}
	err = h.awaitLanding(c, began, &out)
	if killOrphans() {
		err = cmp.Or(err, h.measure(c, began, &out))
	}
	return out, err
}

// awaitLanding measures until a change has landed, or c.Landing has passed.
func (h *handler) awaitLanding(c *effect.Call, began time.Time, out *effect.CallResult) error {
	deadline := time.Now().Add(c.Landing)
	for {
		if err := h.measure(c, began, out); err != nil {
			return err
		}
		if len(out.Landed) > 0 || !time.Now().Before(deadline) {
			return nil
		}
		if !sleep.For(h.ctx, min(landingInterval, time.Until(deadline))) {
			return errInterrupted
		}
	}
}

// measure records what a call has changed so far.
func (h *handler) measure(c *effect.Call, began time.Time, out *effect.CallResult) error {
	ctx := context.WithoutCancel(h.ctx)
	if err := h.recordChange(&out.TreeChange); err != nil {
		return err
	}
	if len(c.Writes) == 0 {
		if !h.InGit() { // only paths that other stages write are tracked
			out.Changed, out.Added = nil, nil
		}
		return nil
	}
	landed := out.Changed
	if c.Baseline != "" && c.Baseline != out.Before {
		var err error
		landed, err = h.changes(ctx, c.Baseline, out.Tree)
		if err != nil {
			return asFailure(err)
		}
	}
	out.Landed = glob.Within(c.Writes, landed)
	if h.Workspace != "" { // a patch would not carry an ignored file
		return nil
	}
	unseen, err := h.trees.IgnoredWrites(ctx, c.Writes, began)
	out.Landed = append(out.Landed, unseen...)
	out.Changed = append(out.Changed, unseen...)
	return err
}

// request returns the part of a call's request that needs no files.
func (h *handler) request(c *effect.Call) (backend.Request, error) {
	b := h.cfg.Program.Backend(c.Route.Backend)
	if b == nil {
		return backend.Request{}, fmt.Errorf("the plan has no backend %q", c.Route.Backend)
	}
	req := backend.Request{
		Setup: h.cfg.setup(b), Stage: h.Stage, Model: c.Route.Model, Effort: c.Route.Effort,
		Output: c.Output, Writes: c.Writes, Tools: c.Tools, MaxUSD: c.MaxUSD, Idle: c.Idle,
		Scratch: h.logPath("scratch"),
		Progress: func(action string) {
			if h.cfg.Progress != nil {
				h.cfg.Progress(h.Stage, h.sanitize(action))
			}
		},
	}
	switch {
	case c.Subject != nil && c.Subject.Isolated:
		req.Access = backend.Isolated
	case c.Subject != nil:
		req.Access = backend.Review
	case len(c.Writes) > 0:
		req.Access = backend.Write
	}
	var err error
	req.Dir, err = h.trees.Dir(h.Workspace)
	if err != nil {
		return req, err
	}
	err = cmp.Or(confineGlobs(req.Dir, c.Writes), h.addFeatures(c, &req))
	return req, err
}

// runCall prepares the call's files, makes the call, and logs it. The reply is
// nil if the call was never made.
func (h *handler) runCall(
	ctx context.Context, c *effect.Call, req backend.Request, inputs *callInputs,
) (*backend.Reply, error) {
	defer inputs.remove()
	continuation, c := h.continueFrom(c, req.Backend.Name, req.Backend.Protocol, inputs)
	if err := inputs.prepare(c, &req); err != nil {
		return nil, err
	}
	if err := h.writeLog(promptLog, req.Prompt); err != nil { // a full disk is found before the call counts
		return nil, err
	}
	if err := cmp.Or(os.RemoveAll(req.Scratch), os.MkdirAll(req.Scratch, 0o700)); err != nil {
		return nil, storageFailed(err)
	}
	defer os.Remove(req.Scratch) // it stays if the driver used it

	ctx, cancel := withTimeout(ctx, c.Timeout)
	defer cancel()
	stream := newLog(h.logPath(streamLog), h.secrets.redactor)
	req.Log = stream
	req.ErrLog = secondStream{stream}
	stream.failed = cancel
	reply, err := continuation.send(drivers.WithLeftovers(ctx, inputs.recordLeftovers), &req)
	switch {
	case reply.Fault == nil: // a complete reply is kept, even if the call was then cancelled
	case diskIsFull(reply.Fault.Cause):
		err = storageFailed(reply.Fault.Cause)
	case timedOut(ctx):
		detail := fmt.Sprintf("no reply within %s, the stage's timeout", c.Timeout)
		reply.Fault = &backend.Fault{Class: backend.Timeout, Detail: detail}
	case ctx.Err() != nil:
		err = errInterrupted
	}
	err = cmp.Or(stream.Close(), h.writeLog(replyLog, reply.Text), err)

	if line := invalidLine(reply.Text); line > 0 && c.Output != nil && reply.Fault == nil {
		detail := fmt.Sprintf("the reply is not valid UTF-8 in line %d", line)
		reply.Fault = &backend.Fault{Class: backend.BadOutput, Detail: detail}
	}
	reply = h.sanitizeReply(reply)
	var storeErr error
	inputs.conversation, storeErr = continuation.store(req, reply)
	err = cmp.Or(err, storeErr)
	if len(reply.Text) > effect.MaxValue {
		reply.Text = ""
		err = cmp.Or[error](err, run.Failf(run.ValueTooLarge, "the reply is over the limit of %d MiB; it is in %s",
			effect.MaxValue>>20, h.logPath(replyLog)))
	}
	return &reply, err
}

func (h *handler) send(ctx context.Context, req backend.Request, record *callRecord) (backend.Reply, error) {
	if h.cfg.Mock != nil {
		reply, err := h.cfg.Mock.Play(ctx, req, h.Name, h.Nth)
		if err != nil {
			return reply, run.Failf(run.CallFailed, "%v", err)
		}
		return reply, nil
	}
	driver := h.cfg.driver(req.Backend)
	if driver == nil {
		return backend.Reply{Fault: &backend.Fault{Class: backend.NotInstalled, Detail: noDriver(req.Backend)}}, nil
	}
	confined := req
	callCtx, release, err := h.confineBackend(ctx, driver, &confined)
	if err != nil {
		return backend.Reply{}, err
	}
	if box := sandbox.From(callCtx); box != nil {
		record.Sandbox = box.Dir()
		record.save()
	}
	reply := driver.Call(callCtx, confined)
	if err := release(); err != nil {
		reply.Notices = append(reply.Notices, err.Error())
	}
	if reply.Fault != nil {
		if err := sandboxFailure(reply.Fault.Cause); err != nil {
			return reply, err
		}
	}
	h.rememberLimits(ctx, req, reply)
	return reply, nil
}

func (p *Performer) sanitizeReply(r backend.Reply) backend.Reply {
	r.Text = p.sanitize(r.Text)
	r.Model = p.sanitize(r.Model)
	r.Denials = slices.Clone(r.Denials)
	for i, denial := range r.Denials {
		r.Denials[i] = p.sanitize(denial)
	}
	r.Notices = slices.Clone(r.Notices)
	for i, notice := range r.Notices {
		r.Notices[i] = p.sanitize(notice)
	}
	if r.Fault != nil {
		r.Fault = new(*r.Fault)
		r.Fault.Detail = p.sanitize(r.Fault.Detail)
	}
	return r
}
