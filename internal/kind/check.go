package kind

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Check is the keyword of the stage kind defined in this file.
const Check Name = "check"

var checkDefinition = Definition{
	Kind:   Check,
	Doc:    "Runs a program for its verdict: a non-zero exit or a timeout is `ok = false`, not a failure.",
	traits: Traits{RunsCommand: true, Writes: true, Judges: true, Time: UpToTimeout, Shape: DoubleBox},
	Attrs: slices.Concat(commandAttrs, []Attr{
		{
			Name: AttrIdempotent, Type: types.Bool, Default: cty.True,
			Doc: "Whether the command may run again, unasked, after an interruption.",
		},
		coversAttr,
	}),
	Gives: commandFields,
}
