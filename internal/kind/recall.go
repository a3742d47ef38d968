package kind

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Recall is the keyword of the stage kind defined in this file.
const Recall Name = "recall"

var recallDefinition = Definition{
	Kind:   Recall,
	Doc:    "Searches the brain for lessons that have any of the query's words, best first.",
	traits: Traits{ReadsBrain: true, Time: NoTime, Shape: Cylinder},
	Attrs: []Attr{
		{Name: AttrQuery, Type: types.String, Required: true, content: true, Doc: "Any text."},
		{
			Name: AttrLimit, Form: Count, Type: types.Number, Default: cty.NumberIntVal(5),
			Doc: "The most lessons to give.",
		},
	},
	Gives: []Field{
		{Name: FieldLessons, Type: types.List(lesson), Doc: "The lessons found."},
		{Name: FieldText, Type: types.String, Doc: "The same, a line each, for a prompt."},
	},
}
