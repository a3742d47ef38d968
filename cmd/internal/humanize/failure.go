package humanize

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// FailureCommands returns the lines that follow a failure's advice.
func FailureCommands(r *run.Result, v *run.View, resume func(flags ...string) string) string {
	options := FailureOptions(r, v)
	plan := v.Origin.Plan
	if r.Remedy == nil || !r.Remedy.Replan || !slices.Contains(stdlib.PlanSources(), plan) {
		return Commands(options, resume)
	}
	options = slices.DeleteFunc(options, func(o ResumeOption) bool { return slices.Contains(o.Flags, "--replan") })
	return Commands(options, resume) + fmt.Sprintf(
		"\n%[1]s is built in. To change it, copy it with `dzplan init %[1]s`, and give the copy to `run` with `--resume %[2]s --replan`.",
		plan, r.ID)
}

// FailureOptions returns the ways to go on with a run that failed or was
// interrupted. The first is the one that its reason's advice names first.
func FailureOptions(r *run.Result, v *run.View) []ResumeOption {
	reason := r.Failure.Reason
	if reason == run.SameFamilyQE {
		return []ResumeOption{{Flags: []string{"--allow-same-family-qe"}}}
	}
	var retry []ResumeOption
	if reason == run.JoinUnmet {
		retry = []ResumeOption{{Flags: []string{"--retry-failed"}, Comment: "to start the failed items afresh"}}
	}
	if r.Remedy == nil {
		return append([]ResumeOption{{}}, retry...)
	}
	redo := optionFor("--redo", r.Remedy.Redo, "to have that done again")
	again := "once you have fixed what it found"
	if slices.ContainsFunc(r.Remedy.Verdicts, func(stage ir.Address) bool { return inWorkspace(v, stage) }) {
		again = "to try it again; a workspace does not see your later edits to the project"
	}
	verdicts := optionFor("--redo", r.Remedy.Verdicts, again)
	accept := optionFor("--accept", r.Remedy.Accept, "to go on all the same")
	waive := optionFor("--accept", r.Remedy.Verdicts, "to go on without it, on the record")
	replan := optionFor("--redo", r.Remedy.Planners, "to have a new plan written")
	var plain []ResumeOption
	if r.Remedy.Replan {
		replan = append(replan, ResumeOption{Flags: []string{"--replan"}, Comment: "once you have changed the plan"})
	}
	if r.Remedy.Restore { // also as the cause of a fanout's failure
		restore := []ResumeOption{{Flags: []string{"--restore"}, Comment: "puts your files back"}}
		return slices.Concat(restore, redo, verdicts, accept, replan, waive)
	}
	switch reason {
	case run.GateFailed, run.InvariantBroken:
		return slices.Concat(verdicts, redo, waive, accept, replan)
	case run.TooManyItems, run.ValueTooLarge, run.MissingValue, run.BadValue:
		return slices.Concat(replan, redo, verdicts, waive, accept)
	case run.JoinUnmet:
		if len(redo)+len(verdicts) > 0 {
			return slices.Concat(retry, redo, verdicts, accept, replan, waive)
		}
		if len(accept) > 0 { // a retry would find the same undeclared files
			return slices.Concat(accept, retry, replan)
		}
	case run.UnresolvedConflict:
		plain = []ResumeOption{{Comment: "once you have resolved the conflicts"}}
	case run.CommandFailed:
		plain = []ResumeOption{{Comment: "if the cause was not in the plan"}}
	case run.PathEscape:
		return slices.Concat([]ResumeOption{{Comment: "once you have removed the link"}}, redo, replan)
	case run.UndeclaredWrite, run.PatchConflict:
		plain = []ResumeOption{{Comment: "once you have undone the changes"}}
	}
	return slices.Concat(redo, verdicts, accept, replan, waive, plain)
}

func inWorkspace(v *run.View, stage ir.Address) bool {
	for s := range v.All() {
		if kind.Of(s.Kind).Body == kind.InWorktree && s.Address.Contains(stage) {
			return true
		}
	}
	return false
}
