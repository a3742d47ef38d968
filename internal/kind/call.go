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
			Name: AttrSource, Type: types.String, Phase: Constant, Required: true, constraint: NotEmpty,
			Doc: "A path relative to this plan, std/NAME, or git::URL//PATH?ref=REF.",
		},
		{Name: AttrInputs, Type: types.Any, Doc: "The callee's inputs, by name."},
	},
	Gives: []Field{{Name: FieldOutputs, Doc: "The callee's outputs, by name."}},
}
