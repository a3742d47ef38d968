package kind

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Name is the keyword of a stage block.
type Name string

// A Definition describes a stage kind.
type Definition struct {
	Kind      Name
	Doc       string
	Attrs     []Attr  // its own, then those of every stage
	Gives     []Field // its own fields, then those of every stage
	Container bool    // runs other stages, and may hold a budget block

	traits Traits
}

// An Attr describes an attribute of a block.
type Attr struct {
	Name      string
	Form      Form
	Type      *types.Type // of a Value; the element's if OneOrMany
	OneOrMany bool        // a list, or one element standing for a list of one
	Phase     Phase
	Required  bool
	Default   cty.Value // cty.NilVal if there is none
	Doc       string

	// Attr is public through stdlib. These fields are not part of that API, so
	// functions read them, not methods.
	constraint  Constraint
	content     bool
	notInKey    bool
	hasLintRule bool
}

// IsContent reports whether the attribute is text or data that the stage works
// on, such as a prompt, as opposed to a setting that steers it.
func IsContent(a *Attr) bool { return a.content }

// InKey reports whether a change to the attribute makes a resumed run repeat the stage.
func InKey(a *Attr) bool { return !a.notInKey }

// HasLintRule reports whether a Bound attribute that is not known before the run
// is reported by a lint rule (dynamic-model or unbounded), and not by the compiler.
func HasLintRule(a *Attr) bool { return a.hasLintRule }

// Form says how an attribute is written.
type Form int

// The forms of attribute. All but the last two are expressions.
const (
	Value    Form = iota
	Duration      // a string such as "90s", above zero unless its constraint is MayBeZero
	Count         // a whole number from 1
	Globs         // path patterns inside the workspace
	Stages        // a list of references to stages
	TypeExpr      // a type constraint
)

// Phase says when an attribute's value must be known.
type Phase int

// The phases.
const (
	AtStart     Phase = iota // when the stage starts; it may read what the stage waits for
	Constant                 // at compile time
	Bound                    // once inputs are bound, before the run
	Inside                   // after a container's body, whose stages it may read
	ForEachItem              // once for each item of a fanout, before any starts; it may read `each`
)

// A Field is one value that a stage gives.
type Field struct {
	Name  string
	Type  *types.Type // nil if it follows from the stage's own attributes
	Given Given
	Doc   string

	nullable   bool
	byNameOnly bool
	inBody     bool
	onlyWith   string
}

// IsReadableInBody reports whether a container has the field's value before its
// body runs, so that the body may read it.
func IsReadableInBody(f *Field) bool { return f.inBody }

// RequiredAttr returns the attribute without which a stage lacks the field, or "".
func RequiredAttr(f *Field) string { return f.onlyWith }

// IsReadByNameOnly reports whether the field is left out of the object that stands for the whole stage.
func IsReadByNameOnly(f *Field) bool { return f.byNameOnly }

// IsNullable reports whether the field may be null although the stage gave it.
func IsNullable(f *Field) bool { return f.nullable }

// Given says when a field has a value. Reading one that may have none needs a guard.
type Given int

// When a field has a value.
const (
	IfAnswered Given = iota // neither skipped nor failed; a check that did not pass, or a "no", is an answer
	Always
	IfRan // not skipped
	IfOK
)

// Attr returns the kind's attribute of that name, or nil.
func (d *Definition) Attr(name string) *Attr {
	if i := slices.IndexFunc(d.Attrs, func(a Attr) bool { return a.Name == name }); i >= 0 {
		return &d.Attrs[i]
	}
	return nil
}

// Field returns the field of that name that the kind gives, or nil.
func (d *Definition) Field(name string) *Field {
	if i := slices.IndexFunc(d.Gives, func(f Field) bool { return f.Name == name }); i >= 0 {
		return &d.Gives[i]
	}
	return nil
}
