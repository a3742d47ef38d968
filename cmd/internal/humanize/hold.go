package humanize

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/lang/types"
	"dzplan/runtime/run"
)

// Holds returns a paragraph for each of the first few holds, with the commands that
// resume from it. Resume turns flags into such a command.
func Holds(holds []run.Hold, v *run.View, resume func(flags ...string) string) (paragraphs []string) {
	const limit = 5
	var printed []string
	for i, h := range holds {
		commands := Commands(slices.DeleteFunc(ResumeOptions(h, v), func(o ResumeOption) bool { return o.onlyAsks }), resume)
		if len(printed) == limit {
			return append(paragraphs, fmt.Sprintf("and %d more", len(holds)-i))
		}
		if !slices.Contains(printed, commands) { // one budget may block many stages
			printed = append(printed, commands)
			paragraph := fmt.Sprintf("%s at %s: %s%s", h.Reason, h.Stage, Question(h), commands)
			paragraphs = append(paragraphs, Join("\n\n", shownBriefly(h, v.ID), paragraph))
		}
	}
	return paragraphs
}

// A ResumeOption is one way to resume from a hold.
type ResumeOption struct {
	Flags   []string // of resume
	Comment string

	onlyAsks bool // it decides nothing, so it is for programs and is not printed
}

// Commands returns a line for each option, each after a line break.
func Commands(options []ResumeOption, resume func(flags ...string) string) (lines string) {
	for _, o := range options {
		lines += "\n  " + Join("  # ", resume(o.Flags...), o.Comment)
	}
	return lines
}

// optionFor returns the option that gives a flag for each of names, if there are any.
func optionFor[S ~string](flag string, names []S, comment string) []ResumeOption {
	if len(names) == 0 {
		return nil
	}
	option := ResumeOption{Comment: comment}
	for _, name := range names {
		option.Flags = append(option.Flags, flag, string(name))
	}
	return []ResumeOption{option}
}

// ResumeOptions returns the ways to resume from a hold. The first can always be run
// as it is: if only a person can choose the answer, it just asks again.
func ResumeOptions(h run.Hold, v *run.View) []ResumeOption {
	stage := string(h.Stage)
	switch h.Reason {
	case run.PlanPause:
		return answerOptions(h)
	case run.BudgetExhausted:
		return []ResumeOption{{Flags: extension(h.Limit, v)}}
	case run.RouteUnavailable:
		other := ResumeOption{Flags: []string{"--model", h.Name + "=ROUTE"}, Comment: "by another route"}
		if h.ResetsAt.IsZero() {
			options := []ResumeOption{{Comment: "once that is fixed"}, other}
			if h.SameFamily {
				options = append(options, ResumeOption{
					Flags: []string{"--allow-same-family-qe"}, Comment: "by an author's family, as a debt",
				})
			}
			return options
		}
		until := h.ResetsAt.Local().Format("Mon 2 Jan 15:04 MST")
		return []ResumeOption{{Flags: []string{"--wait"}, Comment: "sleeps until " + until}, other}
	case run.WorkMissing:
		return missingWorkOptions(h)
	case run.JudgeChanged:
		return []ResumeOption{
			{Flags: []string{"--accept", stage}, Comment: "once you have read the change, to use it"},
			{Comment: "once you have undone it"},
		}
	case run.TargetMoved:
		if h.Ref == "" {
			return []ResumeOption{{Comment: "once you have finished or aborted it"}}
		}
		return []ResumeOption{
			{Comment: "once you have switched back"},
			{Flags: []string{"--accept", stage}, Comment: "to commit on " + strings.TrimPrefix(h.Ref, "refs/heads/")},
		}
	case run.OutcomeUnknown:
		return []ResumeOption{
			{onlyAsks: true},
			{Flags: []string{"--redo", stage}, Comment: "if it did not take effect"},
			{Flags: []string{"--accept", stage}, Comment: "if it did"},
		}
	case run.WouldRepeat:
		return repeatOptions(h)
	case run.StaleEvidence:
		return slices.Concat(
			optionFor("--redo", h.Redo, "for new verdicts"),
			optionFor("--accept", h.Edits, "to keep your edits without them"),
			[]ResumeOption{{Comment: "once you have undone the change"}})
	}
	return []ResumeOption{{}}
}

func answerOptions(h run.Hold) []ResumeOption {
	if h.Answered {
		return []ResumeOption{{Comment: "goes on, or says why it cannot"}}
	}
	answer := func(text string) []string { return []string{"--arg", string(h.Stage) + "=" + text} }
	options := []ResumeOption{{Comment: "asks, on a terminal"}, {Flags: answer("ANSWER"), Comment: AnswerHint(h.Answer)}}
	if h.Answer.Kind == types.KindBool {
		options = []ResumeOption{{Flags: answer("yes")}, {Flags: answer("no")}}
	}
	if h.TakesComment {
		options[1].Flags = append(options[1].Flags, "--comment", "TEXT")
	}
	return options
}

func repeatOptions(h run.Hold) []ResumeOption {
	stage := []ir.Address{h.Stage}
	options := optionFor("--redo", stage, "to run it again")
	if !h.MustRun {
		options = append(optionFor("--accept", stage, "to keep its earlier result"), options...)
	}
	if len(h.Redo) > 1 {
		options = append(options, optionFor("--redo", h.Redo, "to run all such stages again")...)
	}
	return options
}

func missingWorkOptions(h run.Hold) []ResumeOption {
	restore := ResumeOption{Flags: []string{"--restore"}, Comment: "puts it back"}
	accept := ResumeOption{Flags: []string{"--accept-tree"}, Comment: "goes on without it"}
	if h.Redo == nil {
		return []ResumeOption{restore, accept}
	}
	redo := ResumeOption{Flags: []string{"--restore"}, Comment: "does that work again"}
	for _, stage := range h.Redo {
		redo.Flags = append(redo.Flags, "--redo", string(stage))
	}
	if slices.ContainsFunc(h.Missing, func(w run.MissingWork) bool { return w.Worktree != "" }) {
		return []ResumeOption{redo, accept}
	}
	restore.Comment = "once you have resolved that"
	return []ResumeOption{redo, restore, accept}
}

// extension returns the flag that extends a budget by its own size, or by what was
// spent if that is more.
func extension(limit run.Limit, v *run.View) []string {
	b, spent := v.Budget, v.Spent
	switch limit {
	case run.LimitUSD:
		cash, _ := spent.Cash()
		return []string{"--usd-extra", strconv.FormatFloat(math.Round(100*max(valueOf(b.USD), cash, 1))/100, 'f', -1, 64)}
	case run.LimitTokens:
		return []string{"--tokens-extra", strconv.FormatInt(max(valueOf(b.Tokens), spent.Tokens, 1000), 10)}
	case run.LimitTime:
		return []string{"--wall-clock-extra", Duration(max(valueOf(b.Time), v.Elapsed, time.Minute))}
	}
	return []string{"--budget-extra", strconv.Itoa(max(valueOf(b.Calls), spent.Calls, 1))}
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Hold says in a line what a stage waits for.
func Hold(h run.Hold) string {
	if h.Answered {
		return Join(": ", "answered", FirstLine(h.Detail))
	}
	if h.Reason == run.PlanPause {
		return FirstLine(h.Detail)
	}
	return string(h.Reason) + ": " + FirstLine(h.Detail)
}

// AnswerHint says what to type for a pause.
func AnswerHint(t *types.Type) string {
	switch t.Kind {
	case types.KindBool:
		return "yes/no"
	case types.KindEnum:
		return strings.Join(t.Values, "/")
	case types.KindString, types.KindNumber:
		return t.String()
	}
	return t.String() + " as JSON"
}
