package kind

import "dzplan/internal/types"

// Pause is the keyword of the stage kind defined in this file.
const Pause Name = "pause"

var pauseDefinition = Definition{
	Kind:   Pause,
	Doc:    "Asks a person: inline on a terminal, and otherwise by parking the run once nothing else can go on.",
	traits: Traits{AsksPerson: true, Time: NoTime, Shape: Octagon},
	Attrs: []Attr{
		{Name: AttrMessage, Type: types.String, content: true, Doc: "The question."},
		{
			Name: AttrAnswer, Form: TypeExpr,
			Doc: "The type of the answer, bool unless set. A bool answer is also the stage's `ok`.",
		},
	},
	Gives: []Field{{Name: FieldAnswer, Doc: "The answer."}},
}
