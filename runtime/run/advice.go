package run

import "slices"

// Advice explains a reason to the person who meets it.
type Advice struct {
	Reason  Reason
	Status  Status // in which it leaves a run; "" for a refusal, which changes nothing
	Meaning string
	Next    string // what to do
}

// Advice returns what the reason means and what to do about it.
func (r Reason) Advice() Advice {
	if i := slices.IndexFunc(advice, func(a Advice) bool { return a.Reason == r }); i >= 0 {
		return advice[i]
	}
	return Advice{r, Failed, "This dzplan does not know the reason.", "Use the dzplan that made the run."}
}

// AllAdvice returns the advice for every reason.
func AllAdvice() []Advice { return slices.Clone(advice) }

var advice = []Advice{
	{PlanInvalid, "", "The plan has errors, as it stands or with these inputs and routes.",
		"Fix what the diagnostics name; `dzplan lint` checks a plan without running it."},
	{BadUsage, "", "A flag, input, answer, secret or mock script is missing or wrong.",
		"Correct it and try again; `--help` lists the flags."},
	{NoRouteInstalled, "", "A stage has no backend that is installed on this machine.",
		"Install one, pick another with `--model STAGE=ROUTE`, or try the plan on scripted replies with `--mock FILE`."},
	{SandboxUnavailable, "", "A stage is confined, and the sandbox cannot start on this machine.",
		"Do what the message says, such as installing bubblewrap; `dzplan doctor` tests the sandbox."},
	{NotARepository, "", "The plan has a `workspace` or `apply`, and the project is not in a git repository.",
		"Run `git init` there, or name a repository with `--project`."},
	{RunNotFound, "", "The project has no run with this id.",
		"Check the id, and name the run's project with `--project`."},
	{RunExists, "", "A run with this id has already begun.",
		"Continue it with `resume`, or choose another `--run-id`."},
	{RunLocked, "", "Another process is working on the run.",
		"Wait until it pauses or ends, or stop it."},
	{JournalDamaged, "", "The run's records were changed, are incomplete, or come from a newer dzplan.",
		"Restore the run's directory from a backup, or start a new run; " +
			"the files that the run changed are as it left them."},
	{AlreadyCompleted, "", "The run has completed, so there is nothing to resume.",
		"Start a new run, or repeat part of this one with `--redo STAGE`."},
	{StaleInputRefused, "", "The plan or an input is not the one that the run began with.",
		"Go on as the run began with a plain `resume`. A changed plan needs `--replan`, and a changed input a new run."},

	{PlanPause, Paused, "A `pause` stage waits for an answer.",
		"Resume with `--arg PAUSE=ANSWER`, or on a terminal to be asked."},
	{BudgetExhausted, Paused,
		"The next step would go over a budget. A container's own budget fails that container instead.",
		"Resume with `--budget-extra`, `--usd-extra`, `--tokens-extra` or `--wall-clock-extra`; " +
			"raise a container's budget in the plan and use `--replan`."},
	{RouteUnavailable, Paused, "Every route of a stage is at a usage limit, logged out or missing.",
		"Resume after the reset or once logged in, sleep until the reset with `--wait`, or pick another route with `--model`."},
	{OutcomeUnknown, Paused, "A command that is not idempotent was interrupted, and may or may not have had its effect.",
		"Find out which, then resume with `--redo STAGE` to run it again or `--accept STAGE` to count it as done."},
	{StaleEvidence, Paused, "Files changed after a verdict that a `fresh` invariant requires.",
		"Get a new verdict with `--redo STAGE`, keep your own edit without one by `--accept FILE`, or undo the change and resume."},
	{WouldRepeat, Paused, "A redo has changed what a command that is not idempotent, or an `apply`, has already acted on.",
		"Resume with `--accept STAGE` to keep its earlier result, or with `--redo STAGE` to run it again."},
	{WorkMissing, Paused,
		"The project no longer has files or commits that the run made, as after a stash, a switch of branch or a fresh clone.",
		"Resume with `--restore` to put them back, or with `--accept-tree` to go on without them."},
	{JudgeChanged, Paused, "A stage changed a program that one of the run's backends executes, `dzplan.hcl`, or a file that it includes.",
		"Read the change and resume with `--accept STAGE` or `--accept FILE`, or undo it and resume."},
	{TargetMoved, Paused,
		"A commit is due, but another branch is checked out than at the start, or a rebase, merge or the like is under way.",
		"Finish or abort that operation, or switch back, and resume; `--accept STAGE` commits on the current branch instead."},

	{CallFailed, Failed, "A stage used all its attempts without getting a reply.",
		"Read the last error, then resume for fresh attempts, with `--model` if the route is to blame."},
	{PlanRejected, Failed, "No plan that a planner wrote could be admitted, or a generated stage went outside its call's limits.",
		"Read the diagnostics, then resume for fresh attempts, or widen the call's limits and use `--replan`."},
	{ContextExhausted, Failed, "The model's context filled up, and again in a fresh conversation.",
		"Split the task and use `--replan`, or resume with a larger model by `--model`."},
	{InvalidOutput, Failed, "A reply, verdict or command's output did not fit its type.",
		"Resume to ask again, or make the prompt and the type agree and use `--replan`."},
	{Timeout, Failed, "A call, command or container ran past its `timeout`, or a call was silent past its `idle_timeout`.",
		"Resume to try again, or raise the limit in the plan and use `--replan`."},
	{DeliverableNotLanded, Failed, "An agent with `writes` replied but changed none of those files.",
		"Look for a denied tool in the detail and resume; set `must_write = false` if changing nothing is acceptable."},
	{UndeclaredWrite, Failed, "Files outside an agent's `writes` changed while it ran.",
		"Keep those changes with `--accept STAGE`, or undo them and resume."},
	{UserWorkLost, Failed,
		"While an agent ran, a file with your uncommitted edits went back to its last commit, or an untracked file was deleted.",
		"In a local run, `--restore` puts your files back and goes on; `--accept STAGE` keeps the result as it is."},
	{SameFamilyQE, Failed, "The model that answered a review is of a family that wrote the change.",
		"Record a debt with `--allow-same-family-qe`, or resume with another reviewer by `--model`."},
	{SubjectTooLarge, Failed, "The change is too large to send to this reviewer.",
		"Narrow the review's `covers` and use `--replan`, or pick a backend that can read files by `--model`."},
	{CommandFailed, Failed, "A command could not start, or an `exec` exited with a status other than 0.",
		"Fix the cause and resume to run it again."},
	{ServiceFailed, Failed, "A `service` could not start, was not ready in time, or ended while a stage needed it.",
		"Read its log, fix the cause, and resume to start it again."},
	{BarrierTimeout, Failed, "A `barrier` did not see its files, or its command succeed, in time.",
		"Resume to wait again."},
	{GateFailed, Failed, "A `gate`'s `require` was false.",
		"Fix the cause, then resume with `--redo STAGE` for the stage that the gate reads, or waive a verdict with `--accept STAGE`."},
	{NotConverged, Failed, "A loop ran `max` rounds and `until` never held.",
		"Have the last round done again with `--redo`, or raise `max` and use `--replan`, which keeps the rounds so far."},
	{NoProgress, Failed, "A loop's `stall` was the same in two consecutive rounds.",
		"Read the last round, then resume with `--redo STAGE`, perhaps with another `--model`."},
	{TooManyItems, Failed, "A fanout got more items than it allows, and started none.",
		"Raise `max_items` and use `--replan`, or `--redo` the stage that made the list."},
	{BadDependencies, Failed, "A fanout's `needs` has a cycle, or a key that no item has. No item was started.",
		"Resume with `--redo` for the stage that made the items, or fix the plan and use `--replan`."},
	{JoinUnmet, Failed, "Too few of a fanout's items succeeded.",
		"Resume with `--retry-failed` to start the failed items afresh; the others are kept. " +
			"A plain resume goes on from where they failed, which helps only if a call or a command could not do its work."},
	{PatchConflict, Failed, "A patch does not apply to the tree as it now is. Nothing was changed.",
		"Resume with `--redo` for the workspace, which starts from the current tree, or undo the conflicting edits and resume."},
	{UnresolvedConflict, Failed, "A workspace with `conflict_markers` ended with markers left in its files, and gave no patch.",
		"Resume with `--redo` for the workspace, or resolve the conflicts in its worktree and resume."},
	{ProtectedPath, Failed, "A patch touches a path under `protect`. Nothing was changed.",
		"Resume with `--redo` for the workspace, or relax `protect` and use `--replan`."},
	{HookRefused, Failed, "A commit hook failed, or changed what was to be committed. Nothing was changed.",
		"Resume once the hook can pass, with `--redo` for the workspace if its patch is at fault."},
	{SecretInPatch, Failed, "A patch holds a new credential, and was quarantined.",
		"Revoke the credential if it is real and `--redo` the workspace; " +
			"allow a fixture's path in `dzplan.hcl` and use `--replan`."},
	{PathEscape, Failed, "A path, or a symbolic link on it, leads out of the workspace.",
		"Remove the link and resume, or `--redo` the stage that gave the path."},
	{InvariantBroken, Failed, "A stage would act on files or patches that lack a verdict which an invariant requires, or an agent pushed.",
		"Resume with `--redo` for the verdict or for the stage that chose the patch, or change the plan and use `--replan`. " +
			"After a push, check the remote first."},
	{ValueTooLarge, Failed, "An expression read a value of more than 16 MiB.",
		"Pass the data as a file, such as `stdout_file`, and use `--replan`."},
	{InexactFileName, Failed,
		"An expression read a file name that is not UTF-8 in normal form C, which a string cannot hold exactly.",
		"Rename the file and `--redo` the stage, or pass the change as a patch."},
	{MissingValue, Failed, "An expression read a stage that gave no value.",
		"Guard the read with `try` or a condition, and use `--replan`."},
	{BadValue, Failed, "An expression could not be evaluated, or gave a value that its attribute does not allow.",
		"Fix the expression and use `--replan`, or `--redo` the stage that gave the value."},
	{HostFailed, Failed, "The machine could not do what a stage needs, such as running git or opening the brain.",
		"Fix what the detail names, then resume the run if it has begun."},

	{Signalled, Interrupted, "A signal or `cancel` stopped the run.",
		"Resume; no finished stage runs again."},
	{StorageFailed, Interrupted,
		"The run's directory, or the git remote of a run on Temporal, could not be written or read, as on a full disk.",
		"Free some space, or fix the permissions or the connection, then resume the run if it has begun; no recorded stage runs again."},
}
