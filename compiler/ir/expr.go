package ir

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// An Expr is a node of a checked expression. Op says which fields it uses.
// Sugar is gone: splats and template directives are OpFor and OpCond, `file` is
// a constant, `templatefile` is a template, and a whole stage is an OpObject.
type Expr struct {
	Op    Op
	Name  string
	Field string
	Scope string    // the container that binds Name; "" is the plan itself
	Value cty.Value // of an OpConst, and otherwise cty.NilVal
	Args  []*Expr
	Type  *types.Type // of an OpConvert, and of an OpAsList whose operand is known to be a list
	Range diag.Range
}

// Op is the operation of an Expr.
type Op string

// References. An Env gives their values.
const (
	OpInput     Op = "input"      // input.Name
	OpLocal     Op = "local"      // local.Name, declared in Scope
	OpStage     Op = "stage"      // Field of the stage Name, which is declared in Scope
	OpState     Op = "state"      // state.Name of the loop Scope
	OpRound     Op = "round"      // of the loop Scope
	OpEachKey   Op = "each.key"   // of the fanout Scope
	OpEachValue Op = "each.value" // of the fanout Scope
	OpRunID     Op = "run.id"
	OpRunModels Op = "run.models" // the --model flags that the run began with
)

// Everything else.
const (
	OpBad      Op = "bad"      // did not compile; its value is unknown
	OpConst    Op = "const"    // Value
	OpTemplate Op = "template" // Args, as text, joined
	OpTuple    Op = "tuple"    // [Args...]
	OpObject   Op = "object"   // {Args[0] = Args[1], ...}, constant keys sorted
	OpAttr     Op = "attr"     // Args[0].Name
	OpIndex    Op = "index"    // Args[0][Args[1]]
	OpCond     Op = "cond"     // Args[0] ? Args[1] : Args[2], one branch evaluated
	OpCall     Op = "call"     // Name(Args...)
	OpSpread   Op = "spread"   // Args[0]..., as a call's last argument
	OpTry      Op = "try"      // the first of Args that has a value
	OpCan      Op = "can"      // whether Args[0] has a value
	OpConvert  Op = "convert"  // Args[0] as Type
	OpAsList   Op = "list"     // Args[0] if it is a list or set, [] if it is null, and else [Args[0]]

	// The comprehensions bind the key to Field ("" for none) and the element to
	// Name, as OpVar reads them. Args are collection, condition, value and key.
	OpFor      Op = "for"       // [for Field, Name in Args[0] : Args[2] if Args[1]]
	OpForMap   Op = "for.map"   // {for Field, Name in Args[0] : Args[3] => Args[2] if Args[1]}
	OpForGroup Op = "for.group" // the same, with Args[2]... gathered by key
	OpVar      Op = "var"       // the innermost comprehension variable called Name

	OpNot Op = "!"
	OpNeg Op = "neg"
	OpAnd Op = "&&" // && and || do not evaluate Args[1] if Args[0] decides
	OpOr  Op = "||"
	OpEq  Op = "=="
	OpNe  Op = "!="
	OpLt  Op = "<"
	OpLe  Op = "<="
	OpGt  Op = ">"
	OpGe  Op = ">="
	OpAdd Op = "+"
	OpSub Op = "-"
	OpMul Op = "*"
	OpDiv Op = "/"
	OpMod Op = "%"
)

// IsRef reports whether the expression is a reference that an Env resolves.
func (e *Expr) IsRef() bool {
	switch e.Op {
	case OpInput, OpLocal, OpStage, OpState, OpRound, OpEachKey, OpEachValue, OpRunID, OpRunModels:
		return true
	}
	return false
}

// Walk visits e and, while visit returns true, the expressions inside it.
// A nil e is not visited.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}
