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
		{
			Name: AttrShow, Type: types.Any, content: true,
			Doc: "What to display with the question: a text such as a `diff`, a list of texts, or texts by title.",
		},
		{
			Name: AttrDefault, Type: types.Any,
			Doc: "The answer to take when `timeout` passes. No invariant counts it as a person's.",
		},
	},
	Gives: []Field{
		{Name: FieldAnswer, Doc: "The answer."},
		{Name: FieldComment, Type: types.String, byNameOnly: true, Doc: "What the person added to the answer; empty if nothing."},
		{Name: FieldBy, Type: types.String, byNameOnly: true, Doc: "Who answered; empty if the `default` was taken."},
		{Name: FieldTimedOut, Type: types.Bool, byNameOnly: true, Doc: "Whether the `default` was taken."},
	},
}
