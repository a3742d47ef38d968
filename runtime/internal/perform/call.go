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
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/run"
)

// fileClockLag is how far the clock that stamps files may be behind ours.
const fileClockLag = 10 * time.Millisecond

const landingInterval = 250 * time.Millisecond

func (p *Performer) call(ctx context.Context, o effect.Order, out *effect.Outcome) error {
	c := o.Call
	req, err := p.request(o)
	if err != nil {
		return err
	}
	if out.Before = c.Before; out.Before == "" {
		if out.Before, err = p.trees.Snapshot(ctx, o.Workspace); err != nil {
			return err
		}
	}
	// A change that lands late may be the work of a process that the backend
	// left behind, so those are spared for as long as we wait for one.
	sweep := func() bool { return false }
	if len(c.Writes) > 0 && c.Landing > 0 {
		ctx, sweep = proc.KeepOrphans(ctx)
	}
	defer sweep()

	began := time.Now().Add(-fileClockLag)
	out.Reply, err = p.converse(ctx, o, req)
	look := func() error { return p.measure(ctx, o, began, out) }
	if err != nil || out.Reply.Fault != nil || len(c.Writes) == 0 {
		sweep()
		return cmp.Or(err, look())
	}
	for deadline := time.Now().Add(c.Landing); ; {
		if err = look(); err != nil || len(out.Landed) > 0 || !time.Now().Before(deadline) {
			break
		}
		if !sleep.For(ctx, min(landingInterval, time.Until(deadline))) {
			err = errInterrupted
			break
		}
	}
	if sweep() {
		return cmp.Or(err, look())
	}
	return err
}

// measure records what a call has changed so far.
func (p *Performer) measure(ctx context.Context, o effect.Order, began time.Time, out *effect.Outcome) error {
	c := o.Call
	if err := p.lookAfter(ctx, o.Workspace, out); err != nil {
		return err
	}
	if len(c.Writes) == 0 {
		if !p.InGit() { // the few paths tracked are other stages' business
			out.Changed, out.Added = nil, nil
		}
		return nil
	}
	landed := out.Changed
	if c.Baseline != "" && c.Baseline != out.Before {
		var err error
		if landed, _, err = p.changes(context.WithoutCancel(ctx), c.Baseline, out.Tree); err != nil {
			return named(err)
		}
	}
	out.Landed = glob.Within(c.Writes, landed)
	if o.Workspace != "" { // a patch would not carry an ignored file
		return nil
	}
	unseen, err := p.trees.IgnoredWrites(context.WithoutCancel(ctx), c.Writes, began)
	out.Landed, out.Changed = append(out.Landed, unseen...), append(out.Changed, unseen...)
	return err
}

// request returns the part of a call's request that needs no files.
func (p *Performer) request(o effect.Order) (backend.Request, error) {
	c := o.Call
	b := p.cfg.Program.Backend(c.Route.Backend)
	if b == nil {
		return backend.Request{}, fmt.Errorf("the plan has no backend %q", c.Route.Backend)
	}
	req := backend.Request{
		Setup: p.cfg.setup(b), Stage: o.Stage, Model: c.Route.Model, Effort: c.Route.Effort,
		Output: c.Output, Writes: c.Writes, Tools: c.Tools, MaxUSD: c.MaxUSD, Idle: c.Idle,
		Scratch: p.logPath(o, "scratch"),
		Progress: func(action string) {
			if p.cfg.Progress != nil {
				p.cfg.Progress(o.Stage, p.clean(action))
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
	if req.Dir, err = p.trees.Dir(o.Workspace); err != nil {
		return req, err
	}
	return req, confineGlobs(req.Dir, c.Writes)
}

// converse prepares the call's files, makes the call, and logs it. The reply is
// nil if the call was never made.
func (p *Performer) converse(ctx context.Context, o effect.Order, req backend.Request) (*backend.Reply, error) {
	papers := &papers{p: p, workspace: o.Workspace}
	defer papers.remove()
	if err := papers.prepare(ctx, o.Call, &req); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.record(o, promptLog, req.Prompt), storageFailed(cmp.Or(os.RemoveAll(req.Scratch), os.MkdirAll(req.Scratch, 0o700)))); err != nil {
		return nil, err
	}
	defer os.Remove(req.Scratch) // it stays if the driver used it

	ctx, cancel := withTimeout(ctx, o.Call.Timeout)
	defer cancel()
	stream := newLog(p.logPath(o, streamLog), p.secrets)
	req.Log, req.ErrLog, stream.failed = stream, asideLog{stream}, cancel
	reply, err := p.ask(ctx, o, req)
	switch {
	case reply.Fault == nil: // a reply stands, whatever came after it
	case diskIsFull(reply.Fault.Cause):
		err = storageFailed(reply.Fault.Cause)
	case timedOut(ctx):
		reply.Fault = &backend.Fault{Class: backend.Timeout, Detail: fmt.Sprintf("no reply within %s, the stage's timeout", o.Call.Timeout)}
	case ctx.Err() != nil:
		err = errInterrupted
	}
	err = cmp.Or(stream.Close(), p.record(o, replyLog, reply.Text), err)

	if reply = p.cleanReply(reply); len(reply.Text) > effect.MaxValue {
		reply.Text = ""
		err = cmp.Or[error](err, run.Failf(run.ValueTooLarge, "the reply is over the limit of %d MiB; it is in %s", effect.MaxValue>>20, p.logPath(o, replyLog)))
	}
	return &reply, err
}

func (p *Performer) ask(ctx context.Context, o effect.Order, req backend.Request) (backend.Reply, error) {
	if p.cfg.Mock != nil {
		reply, err := p.cfg.Mock.Play(ctx, req, o.Name, o.Nth)
		if err != nil {
			return reply, run.Failf(run.CallFailed, "%v", err)
		}
		return reply, nil
	}
	driver := p.cfg.driver(req.Backend)
	if driver == nil {
		return backend.Reply{Fault: &backend.Fault{Class: backend.NotInstalled, Detail: noDriver(req.Backend)}}, nil
	}
	return driver.Call(ctx, req), nil
}

func (p *Performer) cleanReply(r backend.Reply) backend.Reply {
	r.Text, r.Model, r.Denials = p.clean(r.Text), p.clean(r.Model), slices.Clone(r.Denials)
	for i, denial := range r.Denials {
		r.Denials[i] = p.clean(denial)
	}
	if r.Fault != nil {
		r.Fault = new(*r.Fault)
		r.Fault.Detail = p.clean(r.Fault.Detail)
	}
	return r
}
