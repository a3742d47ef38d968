package engine

import (
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/reads"
	"dzplan/runtime/run"
)

// maxShown limits each text that a pause displays, since every record of its hold has a copy.
const maxShown = 1 << 20

type pauseArgs struct {
	Message string     `attr:"message"`
	Show    *cty.Value `attr:"show"`
	Default *cty.Value `attr:"default"`
}

func init() {
	register(kind.Pause, runPause, fieldFuncs{
		kind.FieldAnswer:   decodedText,
		kind.FieldComment:  stringField(func(e *history.Ended) string { return e.Comment }),
		kind.FieldBy:       stringField(func(e *history.Ended) string { return e.AnsweredBy }),
		kind.FieldTimedOut: func(t *task) (cty.Value, error) { return cty.BoolVal(t.ended.TimedOut), nil },
	})
}

func runPause(t *task, args pauseArgs) {
	if t.replay() {
		return
	}
	hold, err := questionOf(t, args)
	if err != nil {
		t.fail(run.Failf(run.BadValue, "%v", err))
		return
	}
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

func questionOf(t *task, args pauseArgs) (*run.Hold, error) {
	hold := t.hold(run.PlanPause, args.Message)
	hold.Answer = t.stage.Type
	hold.TakesComment = reads.Stages(t.frame.plan, kind.FieldComment)[t.stage.Name]
	var err error
	if args.Show != nil {
		hold.Show, err = shownTexts(*args.Show)
	}
	if err != nil {
		return nil, fmt.Errorf("`show` takes a text, or a list or map of texts: %w", err)
	}
	if args.Default == nil || t.timeout == 0 {
		return hold, nil
	}
	encoded, err := values.Encode(*args.Default)
	hold.Default = string(encoded)
	return hold, err
}

// shownTexts leaves out the texts that are null or empty.
func shownTexts(show cty.Value) ([]run.Shown, error) {
	titles := []string{""}
	texts := []cty.Value{show}
	if show.CanIterateElements() {
		texts = show.AsValueSlice()
		titles = make([]string, len(texts))
	}
	if values.IsMapping(show) {
		titles = values.Keys(show)
	}
	var shown []run.Shown
	for i, v := range texts {
		text, err := values.Convert(v, types.String)
		if err != nil {
			return nil, err
		}
		if !text.IsNull() && text.AsString() != "" {
			shown = append(shown, run.Shown{Title: titles[i], Text: limitShown(text.AsString())})
		}
	}
	return shown, nil
}

func limitShown(text string) string {
	if len(text) <= maxShown {
		return text
	}
	return fmt.Sprintf("%s\n[%d more bytes are not shown]", strings.ToValidUTF8(text[:maxShown], ""), len(text)-maxShown)
}

// awaitAnswer prefers a person's answer to the default, even if it comes late.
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
	hold.Deadline = t.instance().StartedAt.Add(t.timeout)
	switch {
	case t.engine.now.Before(hold.Deadline):
		return &wait{hold: hold, until: hold.Deadline}
	case hold.Default != "":
		ended := resultOfAnswer(t, hold.Default)
		ended.TimedOut = true
		t.end(ended)
	default:
		t.fail(run.Failf(run.Timeout, "nobody answered within %v", t.timeout))
	}
	return nil
}

// answerTo returns the answer given to this pause, or else the last that was given in advance.
func answerTo(t *task) (answer run.Answer, found bool) {
	if given, ok := t.engine.answers[t.addr]; ok {
		return given, true
	}
	if sent := t.instance().Answer; sent != nil {
		return *sent, true
	}
	if t.instance().NamedByRedo { // the person wants to answer again
		return answer, false
	}
	for _, a := range t.engine.history.Settings.Answers {
		if a.Pause.Match(t.addr, t.name) {
			answer = a
			found = true
		}
	}
	return answer, found
}

// answeredResult returns the pause's result if it has an answer that fits.
func answeredResult(t *task) (history.Ended, bool) {
	answer, found := answerTo(t)
	if !found {
		return history.Ended{}, false
	}
	v, err := values.ParseArg(t.stage.Type, answer.Text)
	if err != nil || v.IsNull() {
		return history.Ended{}, false
	}
	encoded, err := values.Encode(v)
	ended := resultOfAnswer(t, string(encoded))
	ended.Comment = strings.ToValidUTF8(strings.TrimSpace(answer.Comment), "\uFFFD")
	ended.AnsweredBy = strings.ToValidUTF8(answer.By, "\uFFFD")
	return ended, err == nil
}

func resultOfAnswer(t *task, encoded string) history.Ended {
	if t.stage.Type.Kind == types.KindBool && encoded == "false" {
		return history.Ended{State: history.No, Text: encoded}
	}
	return history.Ended{State: history.OK, Text: encoded}
}
