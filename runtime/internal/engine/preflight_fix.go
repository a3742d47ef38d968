package engine

// A plan may itself fix what the check finds, as by starting a server or logging in.

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/lazyregexp"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A fixChance says whether a fault may be gone by the time that its stage runs.
type fixChance int

const (
	noFix       fixChance = iota // the run pauses
	unlikelyFix                  // it pauses once
	likelyFix                    // it only warns
)

func (f *forecast) chanceOfFix(s modelStage, route ir.Route, fault *backend.Fault) fixChance {
	isLogin := fault.Class == backend.Login
	switch {
	case fault == customDriverFault:
		return noFix
	case isLogin && s.engine.program.Backend(route.Backend).KeyEnv != "": // no stage can set a variable of dzplan's own
		return noFix
	case isLogin && s.mayBringCredential():
		return likelyFix
	case !f.followsAny(s.task, mayFixBackends):
		return noFix
	case !isLogin, f.followsAny(s.task, seemsToLogIn), f.followsSetup(s.task):
		return likelyFix
	}
	return unlikelyFix
}

// mayFixBackends reports whether a stage may log in or start a server, or waits while a person can.
func mayFixBackends(s *ir.Stage) bool {
	traits := kind.Of(s.Kind)
	return traits.RunsCommand && !traits.Judges || traits.AsksPerson || traits.Polls
}

var (
	loginWords      = lazyregexp.New(`(?i)(log|sign)[-_ ]?in|\bauth\b`)
	credentialWords = lazyregexp.New(`KEY|TOKEN|_USE_|_URL$|HOME$|CONFIG`)
)

// seemsToLogIn reports whether such a stage speaks of a login, in its name or its attributes.
func seemsToLogIn(s *ir.Stage) bool {
	speaks := func(e *ir.Expr) bool { return e != nil && loginWords().MatchString(e.String()) }
	return mayFixBackends(s) && (loginWords().MatchString(s.Name) || slices.ContainsFunc(slices.Collect(maps.Values(s.Attrs)), speaks))
}

// followsSetup reports whether the task waits for a stage that may fix a fault, and that waits for no model.
func (f *forecast) followsSetup(t *task) bool {
	upstream := f.upstream(t)
	callsModel := func(s *ir.Stage) bool { return kind.Of(s.Kind).CallsModel }
	for _, setup := range f.tasks {
		if !mayFixBackends(setup.stage) || setup.isOver() || f.followsAny(setup, callsModel) {
			continue
		}
		for around := setup; around != nil; around = around.frame.owner {
			if slices.Contains(upstream, around) {
				return true
			}
		}
	}
	return false
}

// mayBringCredential reports whether the stage's `env`, which the check does not get, may choose a login.
func (t *task) mayBringCredential() bool {
	env, known := previewValue(t.frame, t.stage.Attrs[kind.AttrEnv])
	if !known || env.IsNull() || !env.CanIterateElements() {
		return !known
	}
	return env.ForEachElement(func(name, _ cty.Value) bool {
		return name.Type() == cty.String && credentialWords().MatchString(name.AsString())
	})
}

// hasPausedFor reports whether an earlier invocation ended with the same hold.
func (e *Engine) hasPausedFor(hold run.Hold) bool {
	isSame := func(old run.Hold) bool { return old.Name == hold.Name && old.Detail == hold.Detail }
	return e.history.HasFact(0, e.history.Seq, func(f history.Fact) bool {
		return f.Closed != nil && slices.ContainsFunc(f.Closed.Result.Holds, isSame)
	})
}
