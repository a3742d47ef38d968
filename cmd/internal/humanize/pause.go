package humanize

import (
	"fmt"
	"strings"

	"dzplan/runtime/run"
)

// Answered is the advice for a pause that has its answer, in a run that has not gone on.
const Answered = "The answer is recorded; resume the run to use it."

// Question returns a hold's detail, and that it is answered or what happens if nobody answers.
func Question(h run.Hold) string {
	note := onTimeout(h)
	if h.Answered {
		note = Answered
	}
	return Join("\n", strings.TrimSpace(h.Detail), note)
}

// Prompt labels the line on which a question is answered.
func Prompt(h run.Hold) (label, hint string) {
	if h.IsComment {
		return "comment", "Enter for none"
	}
	return string(h.Stage), AnswerHint(h.Answer)
}

// shown returns the texts under their titles. Shorten, if not nil, is applied to each.
func shown(texts []run.Shown, shorten func(string) string) string {
	var parts []string
	for _, s := range texts {
		text := strings.TrimRight(s.Text, "\r\n")
		if shorten != nil {
			text = shorten(text)
		}
		if s.Title != "" {
			text = "== " + FirstLine(s.Title) + " ==\n" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n")
}

// Shown returns the texts that a pause displays, in full.
func Shown(h run.Hold) string { return shown(h.Show, nil) }

// shownBriefly returns the start of each text, and says how to see the rest.
func shownBriefly(h run.Hold, runID string) string {
	const limit = 200
	return shown(h.Show, func(text string) string {
		lines := strings.Split(text, "\n")
		if len(lines) <= limit {
			return text
		}
		return fmt.Sprintf("%s\n[%s; `show %s '%s'` prints all]",
			strings.Join(lines[:limit], "\n"), Plural(len(lines)-limit, "more line"), runID, h.Stage)
	})
}

func onTimeout(h run.Hold) string {
	if h.Default == "" {
		return ""
	}
	answer := FirstLine(h.Default)
	switch answer {
	case "true":
		answer = "yes"
	case "false":
		answer = "no"
	}
	return fmt.Sprintf("Without an answer by %s, the default is taken: %s", Timestamp(h.Deadline), answer)
}
