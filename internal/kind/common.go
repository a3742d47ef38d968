package kind

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Types that the definitions use.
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
	errorClass  = types.Enum("transient", "failed", "bad-output", "timeout", "rejected")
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

// The attributes and fields of every stage.
var (
	commonAttrs = []Attr{
		{
			Name: AttrAfter, Form: Stages,
			Doc: "Stages that must come out ok first. If one does not, this stage is skipped.",
		},
		{Name: AttrWaitFor, Form: Stages, Doc: "Stages that must end first, however they come out."},
		{
			Name: AttrUses, Form: Stages,
			Doc: "Services that must run while this stage, or any inside it, does. Reading a `port` or `log` implies it.",
		},
		{Name: AttrWhen, Type: types.Bool, notInKey: true, Doc: "The stage is skipped if this is false."},
		{
			Name: AttrTags, Type: texts, Phase: Constant, notInKey: true,
			Doc: "Labels for invariants to select by.",
		},
		{
			Name: AttrDescription, Type: types.String, Phase: Constant, notInKey: true,
			Doc: "Shown in diagrams and reports.",
		},
		{
			Name: AttrTimeout, Form: Duration, Type: types.String,
			Doc: "The longest that one model call, command or barrier may take (60m unless set), " +
				"or that a container or pause may.",
		},
		{
			Name: AttrAllowFailure, Type: types.Bool, Phase: Constant, notInKey: true,
			Doc: "If true, this stage's failure does not fail its block.",
		},
	}
	commonFields = []Field{
		{
			Name: FieldOK, Type: types.Bool, Given: Always,
			Doc: "Whether the stage ran, did not fail, and, if it gives a verdict, said yes.",
		},
		{Name: FieldSkipped, Type: types.Bool, Given: Always, Doc: "Whether the stage was skipped."},
	}
)

// The attributes and fields of a kind that calls a model.
var (
	modelAttrs = []Attr{
		{Name: AttrTools, Type: texts, Doc: "The tools that the model may use, by its CLI's names, in place of the default ones."},
		{Name: AttrExtraTools, Type: texts, Doc: "Tools that it may use besides."},
		{
			Name: AttrSession, Type: types.String, constraint: NotEmpty,
			Doc: "Calls that name one session continue one conversation.",
		},
		{Name: AttrSystem, Type: types.String, content: true, Doc: "Text to add to the system prompt, such as a role."},
		{Name: AttrMCP, Type: texts, Phase: Bound, Doc: "The `mcp` blocks whose tools the model may call."},
		{Name: AttrSkills, Type: texts, Doc: "Directories of the workspace, each with a SKILL.md."},
		{
			Name: AttrEnv, Type: types.Map(types.String), constraint: Variables, content: true,
			Doc: "Variables to set for the CLI and the commands that it runs.",
		},
		{Name: AttrMaxTurns, Form: Count, Type: types.Number, Doc: "The most requests to the model in one call."},
		{
			Name: AttrAttachFiles, Type: texts,
			Doc: "Files of the workspace, or a command's `stdout_file`, to attach byte for byte. Images go in as images.",
		},
		{
			Name: AttrAttach, Type: types.Any, constraint: FileNames, content: true,
			Doc: "File names mapped to texts or patches, which the model gets as read-only files.",
		},
		{
			Name: AttrAttempts, Form: Count, Type: types.Number, Phase: Bound, Default: cty.NumberIntVal(3),
			Doc: "The most calls the stage makes, counting retries, re-asks and fallbacks.",
		},
		{
			Name: AttrRetryOn, Type: types.List(errorClass),
			Doc: "The errors after which the same route is tried again. " +
				"Unless set, all but \"timeout\" and \"rejected\".",
		},
		{
			Name: AttrIdleTimeout, Form: Duration, Type: types.String, Default: cty.StringVal("15m"),
			Doc: "Ends a call that has made no progress for this long.",
		},
		{
			Name: AttrMaxUSD, Type: types.Number, Phase: Bound, constraint: Amount,
			Doc: "The most that the stage's calls may cost together.",
		},
	}
	modelFields = []Field{
		{Name: FieldModel, Type: types.String, Doc: "The route that answered."},
		{Name: FieldFamily, Type: types.String, Doc: "The family of the model that answered."},
	}
)

// diffField is the field of a kind that has a change of its own.
func diffField(given Given, doc string) Field {
	return Field{Name: FieldDiff, Type: types.String, Given: given, Doc: doc, byNameOnly: true}
}

// coversAttr is the attribute of a kind that judges.
var coversAttr = Attr{
	Name: AttrCovers, Form: Globs, Type: texts, Default: cty.ListVal([]cty.Value{cty.StringVal("**")}),
	Doc: "The paths that the verdict is about.",
}

// resultAttr is the attribute of a container whose body is in the same plan.
var resultAttr = Attr{
	Name: AttrResult, Type: types.Any, Phase: Inside, content: true,
	Doc: "The value that the body returns.",
}

// The attributes and fields of a kind that runs a command once.
var (
	commandAttrs = []Attr{
		{
			Name: AttrCommand, Type: texts, Required: true, constraint: Argv, content: true,
			Doc: "The program and its arguments. No shell is involved.",
		},
		{
			Name: AttrStdin, Type: types.String, content: true,
			Doc: "Text for standard input, which is otherwise empty.",
		},
		{
			Name: AttrEnv, Type: types.Map(types.String), constraint: Variables, content: true,
			Doc: "Variables to set.",
		},
		{
			Name: AttrPassEnv, Type: texts, constraint: VariableNames,
			Doc: "Variables to pass on from dzplan's own environment.",
		},
		{Name: AttrDir, Type: types.String, Doc: "The working directory, relative to the workspace."},
		{Name: AttrOutput, Form: TypeExpr, Doc: "The type of standard output, read as JSON."},
		{Name: AttrWrites, Form: Globs, Type: texts, Doc: "The paths that the command may change."},
	}
	commandFields = []Field{
		{Name: FieldExitCode, Type: types.Number, Doc: "The exit status; -1 after a timeout or signal."},
		{Name: FieldStdout, Type: types.String, Doc: "Standard output, as text."},
		{Name: FieldStderr, Type: types.String, Doc: "Standard error, as text."},
		{Name: FieldLog, Type: types.String, Doc: "About 16 KiB of both streams: any reported failures, and the end."},
		{Name: FieldStdoutFile, Type: types.String, Doc: "A file with the exact bytes of standard output."},
		{Name: FieldOutput, Given: IfOK, Doc: "Standard output as a value of the declared type."},
	}
)
