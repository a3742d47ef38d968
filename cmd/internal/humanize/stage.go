package humanize

import (
	"fmt"
	"strings"

	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

// Outcome says in a line how a stage ended.
func Outcome(s *run.Stage) string {
	switch s.State {
	case run.StageSkipped:
		return "skipped: " + s.Why
	case run.StageFailed:
		return fmt.Sprintf("failed: %s: %s", s.Failure.Reason, FirstLine(s.Failure.Detail))
	}
	verdict, detail := "ok", ""
	if s.State == run.StageNo {
		verdict = negativeVerdict(kind.Of(s.Kind))
	}
	if s.Accepted {
		verdict = "accepted"
	}
	if s.State == run.StageWaived {
		verdict = "waived"
	}
	switch {
	case s.Verdict != nil:
		detail = "grade " + s.Verdict.Grade + " from " + s.Family
		if s.Verdict.Debt {
			detail += ", an author's own family"
		}
	case s.TimedOut:
		detail = "timed out, and took its default"
	case s.Comment != "":
		detail = FirstLine(s.Comment)
	case s.Exit != nil && s.Exit.TimedOut:
		detail = "timed out"
	case s.Exit != nil && s.Exit.Code != 0:
		detail = fmt.Sprintf("exit status %d", s.Exit.Code)
	case kind.Of(s.Kind).Body == kind.Repeated:
		detail = Plural(s.Count, "round")
	case kind.Of(s.Kind).Body == kind.PerItem:
		detail = fmt.Sprintf("%d of %s", s.Count, Plural(s.Total, "item"))
	case kind.Of(s.Kind).Background:
		detail = "stopped"
	case kind.Of(s.Kind).Polls && len(s.Files) > 0:
		detail = "found " + ShortList(s.Files)
	case len(s.Files) > 0:
		detail = "changed " + ShortList(s.Files)
	}
	if s.Exit != nil && len(s.Exit.Withheld) > 0 {
		detail += "; it may need " + strings.Join(s.Exit.Withheld, ", ") + " in `pass_env`"
	}
	if s.Branch != "" {
		detail += " on " + s.Branch
	}
	return Join(": ", verdict, detail)
}

// negativeVerdict returns the word for a stage that said no.
func negativeVerdict(t kind.Traits) string {
	switch {
	case t.Checks():
		return "red"
	case t.AsksPerson:
		return "declined"
	}
	return "rejected"
}

// Model names the route that answered a stage, with its family.
func Model(s *run.Stage) string { return s.Model + " (" + s.Family + ")" }

// Status returns a stage's state as one word, and the rest of a line about it.
func Status(s *run.Stage) (word, detail string) {
	switch {
	case s.State == run.StageFailed && s.Failure == nil: // a round or item in which a stage failed
	case kind.Of(s.Kind).AsksPerson && s.State == run.StageOK && !s.Accepted && !s.TimedOut:
		if s.Text != "true" {
			detail = "answered " + FirstLine(s.Text)
		}
	case s.State.Final():
		word, detail, _ = strings.Cut(Outcome(s), ": ")
		return word, detail
	case s.Hold != nil:
		detail = Hold(*s.Hold)
	case s.State == run.StagePending:
	case kind.Of(s.Kind).Body == kind.Repeated:
		detail = fmt.Sprintf("round %d of %d", max(len(s.Stages), 1), s.Total)
	case kind.Of(s.Kind).Body == kind.PerItem:
		ended := 0
		for _, item := range s.Stages {
			if item.State.Final() {
				ended++
			}
		}
		detail = fmt.Sprintf("%d of %s ended", ended, Plural(s.Total, "item"))
	}
	return string(s.State), detail
}

// Attempt says how one call of a model went.
func Attempt(a run.Attempt) string {
	route, outcome := a.Route, "replied"
	if a.Model != "" {
		route += " (" + a.Model + ")"
	}
	switch {
	case a.Interrupted:
		outcome = "cut short"
	case a.Fault != nil:
		outcome = Join(": ", string(a.Fault.Class), FirstLine(a.Fault.Detail))
	case a.EndedAt.IsZero():
		outcome = "under way"
	}
	return route + ": " + Join("; ", outcome, Between(a.StartedAt, a.EndedAt), Spend(a.Spent))
}

// Location writes where a finding is, as FILE:LINE, as far as that is known.
func Location(f run.Finding) string {
	if f.File == "" || f.Line <= 0 {
		return f.File
	}
	return fmt.Sprint(f.File, ":", f.Line)
}
