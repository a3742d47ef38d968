package stdlib

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// The stage kinds.
const (
	Agent     Kind = "agent"
	Review    Kind = "review"
	Exec      Kind = "exec"
	Check     Kind = "check"
	Barrier   Kind = "barrier"
	Gate      Kind = "gate"
	Pause     Kind = "pause"
	Apply     Kind = "apply"
	Recall    Kind = "recall"
	Teach     Kind = "teach"
	Loop      Kind = "loop"
	Fanout    Kind = "fanout"
	Workspace Kind = "workspace"
	Call      Kind = "call"
)

var (
	texts   = types.List(types.String)
	grade   = types.Enum("A", "B", "C", "D", "E", "F")
	finding = types.Object(
		types.Field{Name: "severity", Type: types.Enum("blocker", "major", "minor", "nit")},
		types.Field{Name: "title", Type: types.String},
		types.Field{Name: "file", Type: types.String, Optional: true, Default: []byte(`""`)},
		types.Field{Name: "line", Type: types.Number, Optional: true, Default: []byte(`0`)},
	)
	lesson = types.Object(
		types.Field{Name: "text", Type: types.String},
		types.Field{Name: "reward", Type: types.Number, Optional: true, Default: []byte(`0.5`)},
		types.Field{Name: "domain", Type: types.String, Optional: true, Default: []byte(`""`)},
	)
	faultClass  = types.Enum("transient", "failed", "bad-output", "timeout", "rejected")
	itemFailure = types.Object(
		types.Field{Name: "key", Type: types.String},
		types.Field{Name: "reason", Type: types.String},
		types.Field{Name: "detail", Type: types.String},
	)
)

// Verdict is the type of a reviewer's reply.
var Verdict = types.Object(
	types.Field{Name: "grade", Type: grade},
	types.Field{Name: "summary", Type: types.String},
	types.Field{Name: "findings", Type: types.List(finding)},
)

// Attributes and fields that several kinds share.
var (
	everyStage = []Attr{
		{Name: "after", Form: Stages, Doc: "Stages that must come out ok first. If one does not, this stage is skipped."},
		{Name: "wait_for", Form: Stages, Doc: "Stages that must end first, however they come out."},
		{Name: "when", Type: types.Bool, Doc: "The stage is skipped if this is false."},
		{Name: "tags", Type: texts, Phase: Constant, Doc: "Labels for invariants to select by."},
		{Name: "description", Type: types.String, Phase: Constant, Doc: "Shown in diagrams and reports."},
		{Name: "timeout", Form: Duration, Type: types.String, Doc: "The longest that one model call, command or barrier may take (60m unless set), or that a container or inline pause may."},
		{Name: "allow_failure", Type: types.Bool, Phase: Constant, Doc: "If true, this stage's failure does not fail its block."},
	}
	everyStageGives = []Field{
		{Name: "ok", Type: types.Bool, Given: Always, Doc: "Whether the stage ran, did not fail, and, if it gives a verdict, said yes."},
		{Name: "skipped", Type: types.Bool, Given: Always, Doc: "Whether the stage was skipped."},
	}

	dispatching = []Attr{
		{Name: "attach", Type: types.Any, Doc: "File names mapped to texts or patches, which the model gets as read-only files."},
		{Name: "attempts", Form: Count, Type: types.Number, Phase: Bound, Default: cty.NumberIntVal(3), Doc: "The most calls the stage makes, counting retries, re-asks and fallbacks."},
		{Name: "retry_on", Type: types.List(faultClass), Doc: "The faults after which the same route is tried again. Unless set, all but \"timeout\" and \"rejected\"."},
		{Name: "idle_timeout", Form: Duration, Type: types.String, Default: cty.StringVal("15m"), Doc: "Ends a call that has made no progress for this long."},
		{Name: "max_usd", Type: types.Number, Phase: Bound, Doc: "The most that the stage's calls may cost together."},
	}
	answeredBy = []Field{
		{Name: "model", Type: types.String, Doc: "The route that answered."},
		{Name: "family", Type: types.String, Doc: "The family of the model that answered."},
	}
	covers = Attr{Name: "covers", Form: Globs, Type: texts, Default: cty.ListVal([]cty.Value{cty.StringVal("**")}), Doc: "The paths that the verdict is about."}
	result = Attr{Name: "result", Type: types.Any, Phase: Inside, Doc: "What the body hands out."}

	commanding = []Attr{
		{Name: "command", Type: texts, Required: true, Doc: "The program and its arguments. No shell is involved."},
		{Name: "stdin", Type: types.String, Doc: "Text for standard input, which is otherwise empty."},
		{Name: "env", Type: types.Map(types.String), Doc: "Variables to set."},
		{Name: "pass_env", Type: texts, Doc: "Variables to pass on from dzplan's own environment."},
		{Name: "dir", Type: types.String, Doc: "The working directory, relative to the workspace."},
		{Name: "output", Form: TypeExpr, Doc: "The type of standard output, read as JSON."},
		{Name: "writes", Form: Globs, Type: texts, Doc: "The paths that the command may change."},
	}
	commandGives = []Field{
		{Name: "exit_code", Type: types.Number, Doc: "The exit status; -1 after a timeout or signal."},
		{Name: "stdout", Type: types.String, Doc: "Standard output, as text."},
		{Name: "stderr", Type: types.String, Doc: "Standard error, as text."},
		{Name: "log", Type: types.String, Doc: "The tail of both streams."},
		{Name: "stdout_file", Type: types.String, Doc: "A file with the exact bytes of standard output."},
		{Name: "output", Given: IfOK, Doc: "Standard output as a value of the declared type."},
	}
)

var kinds = withCommonParts([]*Definition{
	{
		Kind: Agent,
		Doc:  "Dispatches a model. Without `writes` it can read the workspace and change nothing.",
		Attrs: slices.Concat([]Attr{
			{Name: "model", Type: types.String, OneOrMany: true, Phase: Bound, Doc: "A route, or routes to fall back on in order. Without one, every backend is a route."},
			{Name: "prompt", Type: types.String, Required: true, Doc: "What to ask."},
			{Name: "output", Form: TypeExpr, Doc: "The type of the reply. A reply that does not fit is asked for again."},
			{Name: "writes", Form: Globs, Type: texts, Doc: "The paths that the agent may change."},
			{Name: "must_write", Type: types.Bool, Default: cty.True, Doc: "Whether an agent with `writes` fails if it has changed nothing."},
			{Name: "landing", Form: Duration, Type: types.String, Doc: "How long to wait for the change to appear: 30s on Codex, else 0s."},
			{Name: "tools", Type: texts, Doc: "The tools that the agent may use, by its CLI's names."},
		}, dispatching),
		Gives: slices.Concat([]Field{
			{Name: "text", Type: types.String, Doc: "The reply."},
			{Name: "output", Doc: "The reply as a value of the declared type."},
			{Name: "files", Type: texts, Doc: "The files that the agent changed."},
			{Name: "usd", Type: types.Number, Doc: "What the stage cost in cash, or null if that is unknown."},
		}, answeredBy),
	},
	{
		Kind: Review,
		Doc:  "Has a model grade a change that no model of its family wrote. A bad grade is a value, not a failure.",
		Attrs: slices.Concat([]Attr{
			{Name: "of", Form: Stages, Doc: "The stages whose text and changes are reviewed. Without it, the workspace's whole change is."},
			covers,
			{Name: "prompt", Type: types.String, Doc: "What to look for."},
			{Name: "model", Type: types.String, OneOrMany: true, Phase: Bound, Doc: "A route, or routes to fall back on. Without one, the run picks a family that wrote nothing."},
			{Name: "min_grade", Type: grade, Default: cty.StringVal("B"), Doc: "The lowest grade that is ok."},
			{Name: "same_family", Type: types.Enum("refuse", "debt"), Phase: Bound, Default: cty.StringVal("refuse"), Doc: "With \"debt\", an author's family reviews if no other answers, and a debt is recorded."},
			{Name: "isolated", Type: types.Bool, Default: cty.False, Doc: "If true, the reviewer sees the subject and not the tree."},
			{Name: "since", Type: types.String, Doc: "A git revision from which to review, for work that is older than the run. With nothing to review, the stage fails."},
			{Name: "subject", Type: types.Map(types.String), Doc: "More to review: texts, by title."},
			{Name: "authors", Type: texts, Phase: Bound, Doc: "Families that wrote part of the subject outside this run."},
		}, dispatching),
		Gives: slices.Concat([]Field{
			{Name: "grade", Type: grade, Doc: "From A to F."},
			{Name: "summary", Type: types.String, Doc: "The reviewer's summary."},
			{Name: "findings", Type: types.List(finding), Doc: "What the reviewer found. `file` is empty and `line` is 0 where it gave none."},
			{Name: "report", Type: types.String, Doc: "Grade, summary and findings as text for a prompt or a person."},
			{Name: "debt", Type: types.Bool, Doc: "Whether the reviewer shared a family with an author."},
		}, answeredBy),
	},
	{
		Kind: Exec,
		Doc:  "Runs a program, and fails if it exits with anything but 0.",
		Attrs: slices.Concat(commanding, []Attr{
			{Name: "idempotent", Type: types.Bool, Default: cty.False, Doc: "Whether the command may run again, unasked, after an interruption."},
		}),
		Gives: commandGives,
	},
	{
		Kind: Check,
		Doc:  "Runs a program for its verdict: a non-zero exit or a timeout is `ok = false`, not a failure.",
		Attrs: slices.Concat(commanding, []Attr{
			{Name: "idempotent", Type: types.Bool, Default: cty.True, Doc: "Whether the command may run again, unasked, after an interruption."},
			covers,
		}),
		Gives: commandGives,
	},
	{
		Kind: Barrier,
		Doc:  "Waits until each glob matches a file, or until a command exits with 0.",
		Attrs: []Attr{
			{Name: "files", Form: Globs, Type: texts, Doc: "The globs to wait for. Give this or `command`."},
			{Name: "command", Type: texts, Doc: "The program to poll."},
			{Name: "interval", Form: Duration, Type: types.String, Default: cty.StringVal("1s"), Doc: "The time between looks."},
		},
		Gives: []Field{{Name: "files", Type: texts, Doc: "The files that matched."}},
	},
	{
		Kind: Gate,
		Doc:  "Fails unless a condition holds.",
		Attrs: []Attr{
			{Name: "require", Type: types.Bool, Required: true, Doc: "The condition."},
			{Name: "message", Type: types.String, Doc: "What to say if it does not hold."},
			{Name: "stop", Type: types.String, Phase: Constant, Doc: "If set, the run ends as completed under this name instead of failing, and unreached outputs are null."},
		},
	},
	{
		Kind: Pause,
		Doc:  "Asks a person: inline on a terminal, and otherwise by parking the run once nothing else can go on.",
		Attrs: []Attr{
			{Name: "message", Type: types.String, Doc: "The question."},
			{Name: "answer", Form: TypeExpr, Doc: "The type of the answer, bool unless set. A bool answer is also the stage's `ok`."},
		},
		Gives: []Field{{Name: "answer", Doc: "The answer."}},
	},
	{
		Kind: Apply,
		Doc:  "Lands patches, all or nothing. `dzplan revert` undoes it.",
		Attrs: []Attr{
			{Name: "patch", Type: types.Patch, OneOrMany: true, Required: true, Doc: "The patch or patches, in order."},
			{Name: "mode", Type: types.Enum("tree", "commit", "branch"), Phase: Bound, Default: cty.StringVal("tree"), Doc: "Change the files; also commit them; or commit to a new branch and leave the files alone."},
			{Name: "message", Type: types.String, Doc: "The commit's message."},
			{Name: "protect", Form: Globs, Type: texts, Doc: "Paths that the patches must not touch."},
		},
		Gives: []Field{
			{Name: "files", Type: texts, Doc: "The files that the patches touch."},
			{Name: "commit", Type: types.String, Doc: "The commit made; empty in mode \"tree\"."},
			{Name: "branch", Type: types.String, Doc: "The branch made in mode \"branch\"; otherwise empty."},
		},
	},
	{
		Kind: Recall,
		Doc:  "Searches the brain for lessons that have any of the query's words, best first.",
		Attrs: []Attr{
			{Name: "query", Type: types.String, Required: true, Doc: "Any text."},
			{Name: "limit", Form: Count, Type: types.Number, Default: cty.NumberIntVal(5), Doc: "The most lessons to give."},
		},
		Gives: []Field{
			{Name: "lessons", Type: types.List(lesson), Doc: "The lessons found."},
			{Name: "text", Type: types.String, Doc: "The same, a line each, for a prompt."},
		},
	},
	{
		Kind:  Teach,
		Doc:   "Adds lessons to the brain. An identical text is stored once.",
		Attrs: []Attr{{Name: "lessons", Type: types.List(lesson), Required: true, Doc: "The lessons. `reward`, from 0 to 1, weights recall."}},
		Gives: []Field{{Name: "stored", Type: types.Number, Doc: "How many were new."}},
	},
	{
		Kind:      Loop,
		Doc:       "Repeats its body, carrying `state` blocks from round to round.",
		Container: true,
		Attrs: []Attr{
			{Name: "max", Form: Count, Type: types.Number, Phase: Bound, Doc: "The most rounds. Required."},
			{Name: "until", Type: types.Bool, Phase: Inside, Doc: "Ends the loop after a round in which it holds. If it never does, the loop fails."},
			{Name: "stall", Type: types.Any, Phase: Inside, Doc: "The loop fails if this is equal two rounds running."},
			result,
		},
		Gives: []Field{
			{Name: "rounds", Type: types.Number, Given: IfRan, Doc: "How many rounds ran."},
			{Name: "result", Doc: "The last round's `result`. A loop that ran out or stalled under `allow_failure` has it too."},
		},
	},
	{
		Kind:      Fanout,
		Doc:       "Runs its body for each item and waits for all of them. A failed item never cancels another.",
		Container: true,
		Attrs: []Attr{
			{Name: "over", Type: types.Any, Required: true, Doc: "A list, set or map."},
			{Name: "max_items", Form: Count, Type: types.Number, Phase: Bound, Doc: "The most items. Required unless `over` is known before the run."},
			{Name: "parallel", Form: Count, Type: types.Number, Phase: Bound, Default: cty.NumberIntVal(4), Doc: "The most items under way at once."},
			{Name: "join", Type: types.String, Phase: Bound, Default: cty.StringVal("all"), Doc: "How many must succeed: \"all\", \"any\", \"quorum:N\", or \"settled\" for none."},
			result,
		},
		Gives: []Field{
			{Name: "results", Doc: "The `result` of each item that succeeded, in declared order."},
			{Name: "failures", Type: types.List(itemFailure), Doc: "The items that failed."},
		},
	},
	{
		Kind:      Workspace,
		Doc:       "Runs its body in a git worktree forked from the current tree, uncommitted files included.",
		Container: true,
		Attrs: []Attr{
			{Name: "from", Type: types.Patch, OneOrMany: true, Doc: "Patches to start from. They are part of this workspace's patch."},
			{Name: "carry", Form: Globs, Type: texts, Doc: "Ignored files to bring along, such as node_modules. They are never in the patch."},
			result,
		},
		Gives: []Field{
			{Name: "patch", Type: types.Patch, Doc: "The workspace's whole change."},
			{Name: "files", Type: texts, Doc: "The files that the patch touches."},
			{Name: "lines", Type: types.Number, Doc: "The lines that it adds and removes."},
			{Name: "result", Doc: "The body's `result`."},
		},
	},
	{
		Kind:      Call,
		Doc:       "Runs another plan.",
		Container: true,
		Attrs: []Attr{
			{Name: "source", Type: types.String, Phase: Constant, Required: true, Doc: "A path relative to this plan, or std/NAME."},
			{Name: "inputs", Type: types.Any, Doc: "The callee's inputs, by name."},
		},
		Gives: []Field{{Name: "outputs", Doc: "The callee's outputs, by name."}},
	},
})

func withCommonParts(defs []*Definition) []*Definition {
	for _, d := range defs {
		d.Attrs = slices.Concat(d.Attrs, everyStage)
		d.Gives = slices.Concat(d.Gives, everyStageGives)
	}
	return defs
}
