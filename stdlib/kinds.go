// Package stdlib is what the plan language has built in: the stage kinds, the
// functions, and the plans called as std/NAME.
package stdlib

import "dzplan/internal/kind"

type (
	// Kind is the keyword of a stage block.
	Kind = kind.Name

	// A Definition describes a stage kind: its Doc, its Attrs, the fields that it
	// Gives, and whether it is a Container of other stages.
	Definition = kind.Definition

	// An Attr describes an attribute of a block: its Name, Form, Type, Phase,
	// Default and Doc, and whether it is Required or takes OneOrMany values.
	Attr = kind.Attr

	// A Field is one value that a stage gives: its Name, Type and Doc, and when it is Given.
	Field = kind.Field

	// Form says how an attribute is written.
	Form = kind.Form

	// Phase says when an attribute's value must be known.
	Phase = kind.Phase

	// Given says when a field has a value. Reading one that may have none needs a guard.
	Given = kind.Given
)

// Names for some stage kinds. [Kinds] lists them all.
const (
	Agent     = kind.Agent
	Review    = kind.Review
	Exec      = kind.Exec
	Check     = kind.Check
	Barrier   = kind.Barrier
	Gate      = kind.Gate
	Pause     = kind.Pause
	Apply     = kind.Apply
	Recall    = kind.Recall
	Teach     = kind.Teach
	Loop      = kind.Loop
	Fanout    = kind.Fanout
	Workspace = kind.Workspace
	Call      = kind.Call
)

// The forms of attribute. All but the last two are expressions.
const (
	Value    = kind.Value
	Duration = kind.Duration // a string such as "90s"
	Count    = kind.Count    // a whole number from 1
	Globs    = kind.Globs    // path patterns inside the workspace
	Stages   = kind.Stages   // a list of references to stages
	TypeExpr = kind.TypeExpr // a type constraint
)

// The phases.
const (
	AtStart  = kind.AtStart  // when the stage starts; it may read what the stage waits for
	Constant = kind.Constant // at compile time
	Bound    = kind.Bound    // once inputs are bound, before the run
	Inside   = kind.Inside   // after a container's body, whose stages it may read

	ForEachItem = kind.ForEachItem // once for each item of a fanout, before any starts; it may read `each`
)

// When a field has a value.
const (
	IfAnswered = kind.IfAnswered // neither skipped nor failed; a check that did not pass, or a "no", is an answer
	Always     = kind.Always
	IfRan      = kind.IfRan // not skipped
	IfOK       = kind.IfOK
)

// Verdict is the type of a reviewer's reply.
var Verdict = kind.Verdict

// Lookup returns the definition of a kind, or nil.
func Lookup(name Kind) *Definition { return kind.Lookup(name) }

// Kinds returns every definition, in the manual's order. Do not change them.
func Kinds() []*Definition { return kind.All() }
