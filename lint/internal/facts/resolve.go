package facts

// This file is the only place that decides what a reference refers to. Three
// analyses use it, and differ only in what they compute from the answer:
// value.go a concrete value, interpret.go a symbol, and package origin the
// expressions that a value is made from.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
)

// A Referent is what a reference refers to.
type Referent struct {
	Kind  RefKind
	Scope *Scope    // the scope that declares the name; nil if Unresolved
	Input *ir.Input // of a RunInput or an Argument
	Stage *Node     // of a StageField, Result, Results or Outputs

	name string
}

// A RefKind says how the value of a reference follows from [Referent.Sources].
type RefKind int

// The kinds of referent.
const (
	Unresolved RefKind = iota // not a reference, or one that did not compile
	RunValue                  // set by the run, such as a loop's round; no sources
	RunInput                  // an input of the root plan; no sources
	StageField                // a field that the stage itself produces; no sources
	Local                     // equal to its source
	Argument                  // a callee's input: its source, or the default if that is null
	ItemKey                   // a key of its source, the fanout's `over`
	ItemValue                 // an element of that
	State                     // one of its sources: the state's `initial` and `next`
	Result                    // equal to its source, the container's `result`
	Results                   // a list of its sources: the `result` of each item that succeeded
	Outputs                   // an object of its sources: the callee's outputs
)

// A Definition is one of the expressions that a referent's value is taken from.
// Expr is nil if the plan leaves it out.
type Definition struct {
	Source
	Output string // of Outputs: the output's name
	Field  string // of an Argument: if set, Expr is all of the call's `inputs`, and this field is meant
}

// Resolve returns what a reference in s refers to. It takes constant time
// however many items a fanout has.
func (s *Scope) Resolve(ref *ir.Expr) Referent {
	if !ref.IsRef() {
		return Referent{}
	}
	if ref.Op == ir.OpRunID || ref.Op == ir.OpRunModels {
		return Referent{Kind: RunValue, Scope: s.Graph.Root}
	}
	declaring := s.declaringScope(ref)
	if declaring == nil {
		return Referent{}
	}
	to := Referent{Kind: RunValue, Scope: declaring, name: ref.Name}
	switch {
	case ref.Op == ir.OpLocal:
		if declaring.layout.locals[ref.Name] != nil {
			to.Kind = Local
		}
	case ref.Op == ir.OpStage:
		to.Stage = declaring.Stage(ref.Name)
		if to.Stage != nil {
			to.Kind = to.Stage.fieldKind(ref.Field)
		}
	case ref.Op == ir.OpInput:
		to.Input = declaring.input(ref.Name)
		if to.Input != nil && declaring.Owner == nil {
			to.Kind = RunInput
		} else if to.Input != nil {
			to.Kind = Argument
		}
	case declaring.Owner == nil:
	case ref.Op == ir.OpEachKey:
		to.Kind = ItemKey
	case ref.Op == ir.OpEachValue:
		to.Kind = ItemValue
	case ref.Op == ir.OpState:
		to.Kind = State
	}
	return to
}

// Sources returns the expressions that the referent's value is taken from.
func (to Referent) Sources() []Definition {
	var sources []Definition
	add := func(e *ir.Expr, in *Scope) { sources = append(sources, Definition{Source: Source{e, in}}) }
	switch s := to.Scope; to.Kind {
	case Unresolved, RunValue, RunInput, StageField:
	case Local:
		add(s.layout.locals[to.name].Value, s)
	case Argument:
		sources = append(sources, s.argument(to.Input))
	case ItemKey, ItemValue:
		add(s.Owner.Attrs[kind.AttrOver], s.Parent())
	case State:
		for _, state := range s.Owner.States {
			if state.Name == to.name {
				add(state.Initial, s.Parent())
				add(state.Next, s)
			}
		}
	case Result, Results:
		for _, body := range to.Stage.Bodies {
			add(to.Stage.Attrs[kind.AttrResult], body)
		}
	case Outputs:
		for _, body := range to.Stage.Bodies {
			for _, output := range to.Stage.Callee.Outputs {
				sources = append(sources, Definition{Source: Source{output.Value, body}, Output: output.Name})
			}
		}
	}
	return sources
}

// Source returns the only source of a Local, Argument, ItemKey or ItemValue.
func (to Referent) Source() Definition { return to.Sources()[0] }

// declaringScope returns the scope that declares what a reference in s names, or nil.
func (s *Scope) declaringScope(ref *ir.Expr) *Scope {
	for ; !s.IsTop(); s = s.Parent() {
		if ref.Op != ir.OpInput && s.Owner.Name == ref.Scope {
			return s
		}
	}
	if ref.Op == ir.OpInput || ref.Scope == "" {
		return s
	}
	return nil
}

// input returns the declaration of an input of the scope's plan, or nil.
func (s *Scope) input(name string) *ir.Input {
	for _, in := range s.Plan.Inputs {
		if in.Name == name {
			return in
		}
	}
	return nil
}

// fieldKind tells the fields that a container passes on from those that a stage produces.
func (n *Node) fieldKind(field string) RefKind {
	switch {
	case n.Traits.Body == kind.NoBody, n.Planner() != "":
	case field == kind.FieldResult:
		return Result
	case field == kind.FieldResults:
		return Results
	case field == kind.FieldOutputs:
		return Outputs
	}
	return StageField
}

// argument returns what the call passes for one input of the callee s: the field
// of that name in `inputs`, or else the input's default.
func (s *Scope) argument(in *ir.Input) Definition {
	inputs := s.Owner.Attrs[kind.AttrInputs]
	all := Definition{Source: Source{inputs, s.Parent()}, Field: in.Name}
	if inputs != nil {
		arg, isLiteral := literalField(inputs, in.Name)
		if !isLiteral {
			return all
		}
		if arg != nil {
			return Definition{Source: Source{arg, s.Parent()}}
		}
	} else if in.Default == nil {
		return all // the call did not compile
	}
	return Definition{Source: Source{in.Default, s}}
}

// literalField returns one field of an object literal, or nil if it has none.
// It returns false if e is not an object literal with constant keys.
func literalField(e *ir.Expr, name string) (value *ir.Expr, isLiteral bool) {
	for e.Op == ir.OpConvert {
		e = e.Args[0]
	}
	if e.Op != ir.OpObject {
		return nil, false
	}
	for pair := range slices.Chunk(e.Args, 2) {
		key, ok := values.Text(pair[0].Value)
		if !ok {
			return nil, false
		}
		if key == name {
			value = pair[1]
		}
	}
	return value, true
}
