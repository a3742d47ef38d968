package kind

import "dzplan/internal/types"

// Gate is the keyword of the stage kind defined in this file.
const Gate Name = "gate"

var gateDefinition = Definition{
	Kind:   Gate,
	Doc:    "Fails unless a condition holds.",
	traits: Traits{Asserts: true, Time: NoTime, Shape: Hexagon},
	Attrs: []Attr{
		{Name: AttrRequire, Type: types.Bool, Required: true, Doc: "The condition."},
		{Name: AttrMessage, Type: types.String, content: true, Doc: "What to say if it does not hold."},
		{
			Name: AttrStop, Type: types.String, Phase: Constant, constraint: NotEmpty,
			Doc: "If set, the run ends as completed under this name instead of failing, " +
				"and unreached outputs are null.",
		},
	},
}
