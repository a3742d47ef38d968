package kind

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Barrier is the keyword of the stage kind defined in this file.
const Barrier Name = "barrier"

var barrierDefinition = Definition{
	Kind:   Barrier,
	Doc:    "Waits until each glob matches a file, or until a command exits with 0.",
	traits: Traits{RunsCommand: true, Polls: true, Time: UpToTimeout, Shape: Flag},
	Attrs: []Attr{
		{
			Name: AttrFiles, Form: Globs, Type: texts, constraint: NotEmpty,
			Doc: "The globs to wait for. Give this or `command`.",
		},
		{Name: AttrCommand, Type: texts, constraint: Argv, content: true, Doc: "The program to poll."},
		{
			Name: AttrInterval, Form: Duration, Type: types.String, Default: cty.StringVal("1s"),
			Doc: "The time between looks.",
		},
	},
	Gives: []Field{{Name: FieldFiles, Type: texts, Doc: "The files that matched."}},
}
