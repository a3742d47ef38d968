package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

func (e *Engine) agent(t *task) {
	d, err := e.newDispatch(t)
	var routes []ir.Route
	if err == nil {
		routes, err = e.namedRoutes(t)
	}
	if err != nil {
		e.fail(t, failureOf(err))
		return
	}
	if len(routes) == 0 {
		routes = e.everyRoute(t)
	}
	d.add(routes, false)
	d.call.Output, d.call.Writes, d.call.Tools = t.stage.Type, t.claim.writes, t.args.texts("tools")
	d.judge = func(r reply) (history.Ended, *run.Failure) { return e.delivered(t, r), nil }
	e.admit(t, d.next)
}

// delivered is the result of an agent that has replied: ok only if it also did
// the work.
func (e *Engine) delivered(t *task, r reply) history.Ended {
	ended := history.Ended{State: history.OK, Tree: r.Tree}
	for _, call := range e.instance(t).Calls {
		ended.Files = append(ended.Files, call.Called.Wrote...)
	}
	slices.Sort(ended.Files)
	ended.Files = slices.Compact(ended.Files)

	if len(t.claim.writes) > 0 && t.args.flag("must_write") && len(r.Landed) == 0 {
		ended.State, ended.IfAccepted = history.Failed, history.OK
		ended.Failure = run.Failf(run.DeliverableNotLanded, "the agent replied, but changed nothing in %s", some(t.claim.writes))
		if denials := r.Reply.Denials; len(denials) > 0 {
			ended.Failure.Detail += "; it was denied " + some(denials)
		}
		if said := lastLines(r.Reply.Text); said != "" {
			ended.Failure.Detail += "; its reply ended" + said
		}
	}
	return ended
}

// landing is how long to look for a change that has yet to appear.
func (e *Engine) landing(t *task, route ir.Route) time.Duration {
	switch {
	case t.args.has("landing"):
		return t.args.duration("landing")
	case e.program.Backend(route.Backend).Protocol == "codex" && t.args.flag("must_write") && !e.history.Settings.Mocked:
		return 30 * time.Second // its edits have been seen to land after it exits
	}
	return 0
}

// stray returns the changed files that neither t, nor anything that has run
// beside it since the given fact, had leave to change.
func (e *Engine) stray(t *task, changed []effect.FileName, since history.Seq) []effect.FileName {
	stray := glob.Outside(t.claim.writes, changed)
	for _, a := range slices.Backward(e.history.Workspace(t.frame.space.addr).Activity) {
		if len(stray) == 0 {
			break
		}
		if a.Address == t.addr || a.To != 0 && a.To <= since {
			continue
		}
		if len(a.Writes) == 0 {
			return nil // a command that declares nothing may have changed anything
		}
		stray = glob.Outside(a.Writes, stray)
	}
	return stray
}

func undeclaredWrite(t *task, stray []effect.FileName) *run.Failure {
	if len(t.claim.writes) == 0 {
		return run.Failf(run.UndeclaredWrite, "it has no `writes`, but these changed while it ran: %s", some(stray))
	}
	failure := run.Failf(run.UndeclaredWrite, "it may write %s, but these changed while it ran: %s", some(t.claim.writes), some(stray))
	for _, pattern := range t.claim.writes {
		if strings.HasPrefix(string(stray[0]), pattern+"/") {
			failure.Detail += fmt.Sprintf("; for all that is in the directory, write %q", pattern+"/**")
		}
	}
	return failure
}
