package kind

import "dzplan/internal/types"

// Call is the keyword of the stage kind defined in this file.
const Call Name = "call"

var callDefinition = Definition{
	Kind:   Call,
	Doc:    "Runs another plan.",
	traits: Traits{Body: Callee, Time: OfBody, Shape: Group},
	Attrs: []Attr{
		{
			Name: AttrSource, Type: types.String, Phase: Constant, constraint: NotEmpty,
			Doc: "A path relative to this plan, std/NAME, or git::URL//PATH?ref=REF. Give this or `plan`.",
		},
		{Name: AttrInputs, Type: types.Any, Doc: "The callee's inputs, by name."},
		{
			Name: AttrPlan, Type: types.String, content: true,
			Doc: "The `output` of an agent with `output = plan`. The call then needs a `budget` of `calls`.",
		},
		{
			Name: AttrModels, Type: texts, Phase: Bound, hasLintRule: true,
			Doc: "With `plan`, the only routes that it may use.",
		},
		{Name: AttrWrites, Form: Globs, Type: texts, Phase: Bound, Doc: "With `plan`, the only paths that it may change."},
		{Name: AttrCommands, Type: types.List(texts), Phase: Bound, Doc: "With `plan`, the only commands that it may run."},
	},
	Gives: []Field{{Name: FieldOutputs, Doc: "The callee's outputs, by name. Those of a generated plan are strings."}},
}
