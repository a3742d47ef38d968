package kind

import "dzplan/internal/types"

// Loop is the keyword of the stage kind defined in this file.
const Loop Name = "loop"

var loopDefinition = Definition{
	Kind:   Loop,
	Doc:    "Repeats its body, carrying `state` blocks from round to round.",
	traits: Traits{Body: Repeated, Time: OfBody, Shape: Group},
	Attrs: []Attr{
		{
			Name: AttrMax, Form: Count, Type: types.Number, Phase: Bound, hasLintRule: true,
			Doc: "The most rounds. Required.",
		},
		{
			Name: AttrUntil, Type: types.Bool, Phase: Inside,
			Doc: "Ends the loop after a round in which it holds. If it never does, the loop fails.",
		},
		{
			Name: AttrStall, Type: types.Any, Phase: Inside,
			Doc: "The loop fails if this is equal two rounds running.",
		},
		resultAttr,
	},
	Gives: []Field{
		{Name: FieldRounds, Type: types.Number, Given: IfRan, Doc: "How many rounds ran."},
		diffField(IfRan, "What all its rounds changed in the tree where it stands, as a unified diff."),
		{
			Name: FieldResult,
			Doc:  "The last round's `result`. A loop that ran out or stalled under `allow_failure` has it too.",
		},
	},
}
