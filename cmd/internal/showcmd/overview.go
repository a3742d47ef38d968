package showcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/safetext"
	"dzplan/internal/values"
	"dzplan/runtime/run"
)

// maxItems is how many of a fanout's successful items are listed, unless the fanout
// itself was asked for.
const maxItems = 20

const maxLeftFiles = 50 // listed for one place

func (s *show) writeOverview(w io.Writer, v *run.View) {
	result := run.Result{ID: v.ID, Status: v.Status, Mocked: v.Settings.Mocked}
	if v.Result != nil {
		result = *v.Result
	}
	result.Spent = v.Spent
	result.Debts = v.Debts
	say(w, humanize.Summary(&result, v))
	say(w, humanize.Entry("plan", v.Plan))
	say(w, humanize.Entry("started", humanize.Timestamp(v.StartedAt)+", and worked for "+humanize.Duration(v.Elapsed)))
	if caps := humanize.Budget(v.Budget); caps != "" {
		say(w, humanize.Entry("budget", caps))
	}
	if inputs := describeInputs(v); len(inputs) > 0 {
		say(w, "\nInputs:\n"+humanize.Indent(strings.Join(inputs, "\n")))
	}
	if len(v.Stages) > 0 {
		fmt.Fprintln(w)
		s.writeTree(w, v, v.Stages, nil)
	}
	if len(result.Outputs) > 0 {
		say(w, "\nOutputs:\n"+humanize.Indent(humanize.Outputs(result.Outputs)))
	}
	if v.Status == run.Failed || v.Status == run.Interrupted {
		writeLeftFiles(w, v)
	}
	for _, paragraph := range s.next(v) {
		say(w, "\n"+paragraph)
	}
}

// describeInputs returns a line for each input, with the start of its value.
func describeInputs(v *run.View) (lines []string) {
	if v.Program == nil {
		return nil
	}
	for _, input := range v.Program.Plan.Inputs {
		value := v.Settings.Inputs[input.Name]
		if value == nil && input.Default != nil {
			value, _ = values.Encode(input.Default.Value) // a constant of the plan can be encoded
		}
		var text string
		switch {
		case input.Secret:
			text = "(secret)"
		case string(value) == `""` || string(value) == "null" || json.Unmarshal(value, &text) != nil:
			text = string(value)
		}
		lines = append(lines, input.Name+" = "+humanize.FirstLine(strings.Join(strings.Fields(text), " ")))
	}
	return lines
}

// writeLeftFiles lists the changes of a run that did not complete, by where they are.
func writeLeftFiles(w io.Writer, v *run.View) {
	list := func(place string, files []string) {
		if len(files) == 0 {
			return
		}
		say(w, "\nLeft "+safetext.Line(place)+":")
		for _, name := range files[:min(len(files), maxLeftFiles)] {
			say(w, "  "+safetext.Line(name))
		}
		if more := len(files) - maxLeftFiles; more > 0 {
			say(w, fmt.Sprintf("  and %d more, which --json lists", more))
		}
	}
	byBranch := map[string][]string{}
	if v.Evidence != nil {
		for _, f := range v.Evidence.Files {
			byBranch[f.Branch] = append(byBranch[f.Branch], f.Path)
		}
	}
	for _, branch := range slices.Sorted(maps.Keys(byBranch)) {
		if branch == "" {
			list("in the project", byBranch[branch])
		} else {
			list("on the branch "+branch, byBranch[branch])
		}
	}
	for stage := range v.All() {
		if stage.Patch != "" && !stage.Applied {
			list(fmt.Sprintf("in the patch of %s (%s)", stage.Address, stage.Patch), stage.Files)
		}
	}
}

// next returns paragraphs on what stopped a run, and how to resume it.
func (s *show) next(v *run.View) []string {
	resume := func(flags ...string) string { return s.command("resume", v.ID, flags...) }
	var failure *run.Failure
	if v.Result != nil {
		failure = v.Result.Failure
	}
	switch {
	case v.Status == run.Completed:
		return nil
	case v.Status == run.Paused:
		return humanize.Holds(v.Holds, v, resume)
	case v.Status == run.Running:
		return []string{"To watch it:\n  " + s.command("show", v.ID, "--follow")}
	case failure != nil:
		cause := humanize.Join(": ", failure.Range.String(), strings.TrimSpace(failure.Error()))
		cause += s.describeAttempts(v, failure.Stage)
		return []string{cause, failure.Reason.Advice().Next + humanize.FailureCommands(v.Result, v, resume)}
	}
	return []string{
		humanize.Join(": ", "The run was interrupted", humanize.StopReason(v)) +
			". No finished stage runs again:\n  " + resume(),
	}
}

// describeAttempts returns lines on a failed stage's earlier faults, since its failure has only the last, and on its logs.
func (s *show) describeAttempts(v *run.View, failed ir.Address) string {
	var b strings.Builder
	for stage := range v.All() {
		if stage.Address != failed || stage.Tries == 0 {
			continue
		}
		for _, a := range stage.Attempts {
			if a.Fault != nil && a.Try < stage.Tries {
				fmt.Fprintf(&b, "\n  try %d, %s: %s: %s", a.Try, a.Route, a.Fault.Class, humanize.FirstLine(a.Fault.Detail))
			}
		}
		b.WriteString("\nTo see its logs:\n  " + s.command("show", v.ID, string(failed)))
	}
	return b.String()
}

// writeTree lists stages and all inside them. Whole, if set, is the fanout of
// which no item is left out.
func (s *show) writeTree(w io.Writer, v *run.View, stages []*run.Stage, whole *run.Stage) {
	t := table{heading: []string{"STAGE", "STATE", "MODEL", "TIME", "CALLS", "CASH", "SUBSCRIPTION", "NOTE"}}
	var add func(stages []*run.Stage, margin string)
	add = func(stages []*run.Stage, margin string) {
		for _, stage := range stages {
			if (stage.Kind == run.Round || stage.Kind == run.Item) && stage.Failure == nil && len(stage.Stages) > 0 {
				add(stage.Stages, margin) // their addresses show the round or item
				continue
			}
			word, detail := humanize.Status(stage)
			spent := stage.Spent
			t.add(stage.State, margin+string(stage.Address), word, stage.Model,
				took(v, stage), calls(spent), humanize.Cash(spent), humanize.Subscription(spent), detail)

			inside := stage.Stages
			if kind.Of(stage.Kind).Body == kind.PerItem && stage != whole {
				inside = itemsToList(inside)
			}
			add(inside, margin+"  ")
			if rest := len(stage.Stages) - len(inside); rest > 0 {
				t.add("", fmt.Sprintf("%s  and %d more that went well: %s",
					margin, rest, s.command("show", v.ID, string(stage.Address))))
			}
		}
	}
	add(stages, "")
	t.write(w, s.colour())
}

// itemsToList returns the first maxItems successful items, and all the others.
func itemsToList(items []*run.Stage) []*run.Stage {
	passed := 0
	return slices.DeleteFunc(slices.Clone(items), func(item *run.Stage) bool {
		failed := func(s *run.Stage) bool { return s.State == run.StageNo || s.State == run.StageFailed }
		if item.State != run.StageOK || slices.ContainsFunc(item.Stages, failed) {
			return false
		}
		passed++
		return passed > maxItems
	})
}

func took(v *run.View, s *run.Stage) string {
	if s.State == run.StageRunning {
		return humanize.Between(s.StartedAt, v.UpdatedAt)
	}
	return humanize.Between(s.StartedAt, s.EndedAt)
}

// say prints a line, or several, made safe for a terminal.
func say(w io.Writer, text string) { fmt.Fprintln(w, safetext.Block(text)) }
