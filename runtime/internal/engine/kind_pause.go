package engine

import (
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type pauseArgs struct {
	Message string `attr:"message"`
}

func init() { register(kind.Pause, runPause, fieldFuncs{kind.FieldAnswer: decodedText}) }

func runPause(t *task, args pauseArgs) {
	if t.replay() {
		return
	}
	hold := t.hold(run.PlanPause, args.Message)
	hold.Answer = t.stage.Type
	ask := func() *wait { return awaitAnswer(t, hold) }
	if t.resumed {
		t.await(ask)
		return
	}
	delete(t.engine.answers, t.addr) // it was given to a question that no longer applies
	t.admitAttempt(func() *wait {
		t.next = ask // the rules are checked once, before the question
		return ask()
	})
}

func awaitAnswer(t *task, hold *run.Hold) *wait {
	if !t.underWay() {
		t.start()
	}
	if ended, ok := answeredResult(t); ok {
		t.end(ended)
		return nil
	}
	if t.timeout == 0 {
		return &wait{hold: hold}
	}
	deadline := t.instance().StartedAt.Add(t.timeout)
	if t.engine.now.Before(deadline) {
		return &wait{hold: hold, until: deadline}
	}
	t.fail(run.Failf(run.Timeout, "nobody answered within %v", t.timeout))
	return nil
}

// answerTo returns the answer given to this pause, or else the last that was given in advance.
func answerTo(t *task) (text string, found bool) {
	if text, ok := t.engine.answers[t.addr]; ok {
		return text, true
	}
	if t.instance().NamedByRedo { // the person wants to answer again
		return "", false
	}
	for _, a := range t.engine.history.Settings.Answers {
		if a.Pause.Match(t.addr, t.name) {
			text = a.Text
			found = true
		}
	}
	return text, found
}

// answeredResult returns the pause's result if it has an answer that fits.
func answeredResult(t *task) (history.Ended, bool) {
	text, found := answerTo(t)
	if !found {
		return history.Ended{}, false
	}
	v, err := values.ParseArg(t.stage.Type, text)
	if err != nil || v.IsNull() {
		return history.Ended{}, false
	}
	encoded, err := values.Encode(v)
	ended := history.Ended{State: history.OK, Text: string(encoded)}
	if t.stage.Type.Kind == types.KindBool && v.False() {
		ended.State = history.No
	}
	return ended, err == nil
}
