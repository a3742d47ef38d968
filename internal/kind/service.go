package kind

import (
	"slices"

	"dzplan/internal/types"
)

// Service is the keyword of the stage kind defined in this file.
const Service Name = "service"

var serviceDefinition = Definition{
	Kind: Service,
	Doc: "Keeps a program running, from before the first stage that uses it until after the last. " +
		"Its `timeout` is for getting ready, 2m unless set.",
	traits: Traits{RunsCommand: true, Writes: true, Background: true, Time: UpToTimeout, Shape: Ellipse},
	Attrs: slices.Concat(
		commandAttrsNamed(AttrCommand, AttrEnv, AttrPassEnv, AttrDir, AttrWrites),
		[]Attr{
			{
				Name: AttrReady, Type: texts, constraint: Argv, content: true,
				Doc: "A program to poll until it exits with 0. Without one, the service is ready once it has started.",
			},
			{
				Name: AttrRestartOn, Form: Globs, Type: texts,
				Doc: "If these paths have changed, it restarts before its next user. " +
					"Unless set, it restarts only for a verdict that a `fresh` invariant needs, if what that covers has changed.",
			},
		},
	),
	Gives: []Field{
		{Name: FieldPort, Type: types.Number, Doc: "The free port that it was given as PORT."},
		{Name: FieldLog, Type: types.String, Doc: "The last 16 KiB of its output when the stage that reads this starts."},
	},
}

// commandAttrsNamed returns some of commandAttrs.
func commandAttrsNamed(names ...string) []Attr {
	return slices.DeleteFunc(slices.Clone(commandAttrs), func(a Attr) bool { return !slices.Contains(names, a.Name) })
}
