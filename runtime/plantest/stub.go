package plantest

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/types"
)

// A stubbed call keeps its place in the plan, and its callee becomes a single
// command that is given the inputs and prints the outputs. So the engine needs
// no notion of a stub, and each item or round can have a result of its own.

// stubStage is that command's name, which no plan can give to a stage.
const stubStage = "(stub)"

// stubbed returns a copy of the program without the callees that stubs name.
// It has no invariants either: lint has judged those on the whole plan, and the
// run would miss the checks and reviews that a stub stands for.
func stubbed(program *ir.Program, stubs []script) *ir.Program {
	if len(stubs) == 0 {
		return program
	}
	p := *program
	p.Plan = stubPlan(p.Plan, "", "", stubs)
	p.Invariants = nil
	return &p
}

func stubPlan(plan *ir.Plan, addr ir.Address, calls string, stubs []script) *ir.Plan {
	p := *plan
	p.Body = stubBlock(p.Body, addr, calls, stubs)
	p.Invariants = nil
	return &p
}

func stubBlock(block *ir.Block, addr ir.Address, calls string, stubs []script) *ir.Block {
	b := *block
	b.Stages = slices.Clone(b.Stages)
	for i, original := range b.Stages {
		s := *original
		at := addr.Child(original.Name)
		name := calls + original.Name
		switch {
		case s.Callee != nil && find(stubs, at, name, 1) != nil:
			s.Callee = stubCallee(s.Callee)
		case s.Callee != nil:
			s.Callee = stubPlan(s.Callee, at, name+".", stubs)
		case s.Body != nil:
			s.Body = stubBlock(s.Body, at, calls, stubs)
		}
		b.Stages[i] = &s
	}
	return &b
}

func stubCallee(callee *ir.Plan) *ir.Plan {
	text := func(s string) *ir.Expr { return &ir.Expr{Op: ir.OpConst, Value: cty.StringVal(s)} }
	inputs := &ir.Expr{Op: ir.OpObject}
	for _, in := range callee.Inputs {
		inputs.Args = append(inputs.Args, text(in.Name), &ir.Expr{Op: ir.OpInput, Name: in.Name})
	}
	command := &ir.Stage{Kind: kind.Exec, Name: stubStage, Type: types.Any, Attrs: map[string]*ir.Expr{
		kind.AttrCommand: {Op: ir.OpTuple, Args: []*ir.Expr{text(callee.Name)}},
		kind.AttrStdin:   {Op: ir.OpCall, Name: "jsonencode", Args: []*ir.Expr{inputs}},
		kind.AttrTimeout: text("876000h"), // a call has no limit but its own
	}}
	plan := &ir.Plan{Name: callee.Name, Inputs: callee.Inputs, Body: &ir.Block{Stages: []*ir.Stage{command}}}
	printed := &ir.Expr{Op: ir.OpStage, Name: stubStage, Field: kind.FieldOutput}
	for _, out := range callee.Outputs {
		given := &ir.Expr{Op: ir.OpAttr, Name: out.Name, Args: []*ir.Expr{printed}}
		null := &ir.Expr{Op: ir.OpConst, Value: cty.NullVal(cty.DynamicPseudoType)}
		value := &ir.Expr{Op: ir.OpTry, Args: []*ir.Expr{given, null}}
		plan.Outputs = append(plan.Outputs, &ir.Binding{Name: out.Name, Value: value})
	}
	return plan
}
