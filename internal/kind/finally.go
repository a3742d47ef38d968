package kind

import "slices"

// Finally is the keyword of the stage kind defined in this file.
const Finally Name = "finally"

var finallyDefinition = Definition{
	Kind:   Finally,
	Doc:    "Runs a program when its block ends in any way but a pause. It must be safe to run twice.",
	traits: Traits{RunsCommand: true, Writes: true, CleansUp: true, Time: UpToTimeout, Shape: Inverted},
	Attrs: slices.Concat(commandAttrs, []Attr{{
		Name: AttrUndoes, Form: Stages,
		Doc: "The `exec` stages of its block that it reverses. It is skipped if none has started, " +
			"and a resume that goes on in the block runs them again.",
	}}),
	Gives: commandFields,
}
