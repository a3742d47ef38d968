package kind

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Agent is the keyword of the stage kind defined in this file.
const Agent Name = "agent"

var agentDefinition = Definition{
	Kind:   Agent,
	Doc:    "Dispatches a model. Without `writes` it can read the workspace and change nothing.",
	traits: Traits{CallsModel: true, Writes: true, Time: UpToTimeout, Shape: Rounded},
	Attrs: slices.Concat([]Attr{
		{
			Name: AttrModel, Type: types.String, OneOrMany: true, Phase: Bound,
			constraint: NotEmpty, hasLintRule: true,
			Doc: "A route, or routes to fall back on in order. Without one, every backend is a route. " +
				"Any expression will do whose possible values lint can list.",
		},
		{Name: AttrPrompt, Type: types.String, Required: true, content: true, Doc: "What to ask."},
		{
			Name: AttrOutput, Form: TypeExpr,
			Doc: "The type of the reply. A reply that does not fit is asked for again. With `plan`, the agent writes a plan for a `call`.",
		},
		{Name: AttrWrites, Form: Globs, Type: texts, Doc: "The paths that the agent may change."},
		{
			Name: AttrShared, Form: Globs, Type: texts,
			Doc: "Entries of `writes` that do not make it wait for another agent of the run that shares them too.",
		},
		{
			Name: AttrMustWrite, Type: types.Bool, Default: cty.True,
			Doc: "Whether an agent with `writes` fails if it has changed nothing.",
		},
		{
			Name: AttrLanding, Form: Duration, Type: types.String, constraint: MayBeZero,
			Doc: "How long to wait for the change to appear: 30s on Codex, else 0s.",
		},
	}, modelAttrs),
	Gives: slices.Concat([]Field{
		{Name: FieldText, Type: types.String, Doc: "The reply."},
		{Name: FieldOutput, Doc: "The reply as a value of the declared type."},
		{Name: FieldFiles, Type: texts, Doc: "The files that the agent changed."},
		diffField(IfAnswered, "Its change to those files, as a unified diff."),
		{
			Name: FieldPreview, Type: types.String, byNameOnly: true,
			Doc: "With `output = plan`, the admitted plan's diagram and worst case; otherwise empty.",
		},
		{
			Name: FieldUSD, Type: types.Number, nullable: true,
			Doc: "What the stage cost in cash, or null if that is unknown.",
		},
	}, modelFields),
}
