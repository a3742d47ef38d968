package kind

import "dzplan/internal/types"

// Teach is the keyword of the stage kind defined in this file.
const Teach Name = "teach"

var teachDefinition = Definition{
	Kind:   Teach,
	Doc:    "Adds lessons to the brain. An identical text is stored once.",
	traits: Traits{WritesBrain: true, Time: NoTime, Shape: Cylinder},
	Attrs: []Attr{{
		Name: AttrLessons, Type: types.List(lesson), Required: true, content: true,
		Doc: "The lessons. `reward`, from 0 to 1, weights recall.",
	}},
	Gives: []Field{{Name: FieldStored, Type: types.Number, Doc: "How many were new."}},
}
