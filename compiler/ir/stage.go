package ir

import (
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// A Stage is one stage block. What its kind allows is in [stdlib.Kinds].
type Stage struct {
	Kind stdlib.Kind `json:"kind"`
	Name string      `json:"name"` // unique in its plan

	// Attrs holds every attribute that is an expression and was written or has
	// a default. A default's Range is zero. One that stdlib marks Constant is an
	// OpConst. A OneOrMany attribute is always a list here, or null.
	Attrs map[string]*Expr `json:"attrs,omitempty"`

	After   []Ref `json:"after,omitempty"` // each list is sorted by name
	WaitFor []Ref `json:"wait_for,omitempty"`
	Of      []Ref `json:"of,omitempty"`
	Uses    []Ref `json:"uses,omitempty"`
	Undoes  []Ref `json:"undoes,omitempty"`

	// Needs names, sorted, the stages of the same block that must end first:
	// all that this stage or anything inside it refers to, through locals too.
	// So when a container starts, all that it reads from outside has ended.
	Needs []string `json:"needs,omitempty"`

	Type *types.Type `json:"type,omitempty"` // of `output` (nil if untyped) or `answer`

	WritesPlan bool `json:"writes_plan,omitempty"` // its `output` is `plan`, and it has no Type

	Body   *Block   `json:"body,omitempty"`   // loop, fanout, workspace
	States []*State `json:"states,omitempty"` // loop, by name
	Callee *Plan    `json:"callee,omitempty"` // call; empty if it has a [Stage.Planner]
	Budget *Budget  `json:"budget,omitempty"` // any container

	Sandbox *SandboxBlock `json:"sandbox,omitempty"` // its own; see [Program.SandboxOf]

	Range diag.Range `json:"range,omitzero"` // the block's header
}

// A Ref names a stage of the same or an enclosing block.
type Ref struct {
	Name  string     `json:"name"`
	Range diag.Range `json:"range,omitzero"`
}

// A State is a value that a loop carries from round to round.
type State struct {
	Name    string     `json:"name"`
	Initial *Expr      `json:"initial"` // evaluated outside the loop
	Next    *Expr      `json:"next"`    // evaluated inside, after a round that is not the last
	Range   diag.Range `json:"range,omitzero"`
}

// Flag returns a constant bool attribute, such as allow_failure.
func (s *Stage) Flag(name string) bool {
	e := s.Attrs[name]
	return e != nil && e.Op == OpConst && !e.Value.IsNull() && e.Value.True()
}

// Text returns a constant string attribute, such as description.
func (s *Stage) Text(name string) string {
	if e := s.Attrs[name]; e != nil && e.Op == OpConst && !e.Value.IsNull() {
		return e.Value.AsString()
	}
	return ""
}

// Tags returns the stage's tags.
func (s *Stage) Tags() []string {
	e := s.Attrs[kind.AttrTags]
	if e == nil || e.Op != OpConst || e.Value.IsNull() {
		return nil
	}
	var tags []string
	for _, v := range e.Value.AsValueSlice() {
		tags = append(tags, v.AsString())
	}
	return tags
}

// Inner returns the block that a container runs, and nil for any other stage.
func (s *Stage) Inner() *Block {
	if s.Callee != nil {
		return s.Callee.Body
	}
	return s.Body
}

// Walk visits the block's stages and all inside them, callees included,
// each container before its body.
func (b *Block) Walk(visit func(*Stage)) {
	if b == nil {
		return
	}
	for _, s := range b.Stages {
		visit(s)
		s.Inner().Walk(visit)
	}
}
