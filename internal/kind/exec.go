package kind

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Exec is the keyword of the stage kind defined in this file.
const Exec Name = "exec"

var execDefinition = Definition{
	Kind:   Exec,
	Doc:    "Runs a program, and fails if it exits with anything but 0.",
	traits: Traits{RunsCommand: true, Writes: true, Time: UpToTimeout, Shape: Box},
	Attrs: slices.Concat(commandAttrs, []Attr{
		{
			Name: AttrIdempotent, Type: types.Bool, Default: cty.False,
			Doc: "Whether the command may run again, unasked, after an interruption.",
		},
		{
			Name: AttrAttempts, Form: Count, Type: types.Number, Phase: Bound,
			Doc: "The most times that an idempotent command runs until it succeeds; 1 unless set.",
		},
		{
			Name: AttrSensitive, Type: types.Bool, Phase: Constant,
			Doc: "If true, `stdout` is a secret, and no output is stored. The command must be idempotent, and counts as such.",
		},
	}),
	Gives: commandFields,
}
