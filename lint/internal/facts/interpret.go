package facts

import (
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// An interpreter evaluates expressions to symbols. It follows locals, arguments, outputs and
// results. What it cannot follow becomes an opaque symbol.
type interpreter struct {
	*Reasoner
	scope *Scope
	vars  []variable // of the comprehensions around the expression, innermost last
}

type variable struct {
	name   string
	symbol *symbol
}

func (r *Reasoner) in(s *Scope) interpreter { return interpreter{Reasoner: r, scope: s} }

func (r *Reasoner) symbolOf(src Source) *symbol { return r.in(src.Scope).eval(src.Expr) }

// Fixed reports whether an expression has the same value in every run.
func (r *Reasoner) Fixed(src Source) bool {
	for s := range r.symbolOf(src).walk(nil) {
		if s.shape != constant && s.shape != list && s.shape != object || len(s.filters) > 0 || s.sampled {
			return false
		}
	}
	return true
}

// Truth returns the formula of a condition. An absent condition is true.
func (r *Reasoner) Truth(condition Source) logic.Formula {
	if condition.Expr == nil {
		return logic.True
	}
	return r.truth(r.symbolOf(condition))
}

func (in interpreter) eval(e *ir.Expr) *symbol {
	switch {
	case e == nil:
		return in.constant(cty.NullVal(cty.DynamicPseudoType))
	case e.IsRef():
		return in.reference(e)
	}
	switch e.Op {
	case ir.OpConst:
		return in.constant(e.Value)
	case ir.OpVar:
		for _, v := range slices.Backward(in.vars) {
			if v.name == e.Name {
				return v.symbol
			}
		}
		fallthrough
	case ir.OpBad:
		return in.fresh(symbol{depth: in.scope.repeats, broken: true})
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		return in.comprehension(e)
	case ir.OpTry:
		return in.try(e.Args)
	case ir.OpCan:
		return in.boolean(in.has(e.Args[0]), in.eval(e.Args[0]), in.here())
	}
	args := make([]*symbol, len(e.Args))
	for i, arg := range e.Args {
		args[i] = in.eval(arg)
	}
	if !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Op == ir.OpSpread }) && e.Op != ir.OpSpread {
		if v, ok := fold(e, args...); ok {
			return in.constant(v)
		}
	}
	if s := in.operate(e, args); s != nil {
		return s
	}
	return in.intern(string(e.Op)+" "+e.Name, symbol{parts: args, computed: e})
}

// operate returns nil for an operation that it cannot analyse.
func (in interpreter) operate(e *ir.Expr, args []*symbol) *symbol {
	switch e.Op {
	case ir.OpAttr:
		return in.attr(args[0], e.Name)
	case ir.OpIndex:
		return in.index(args[0], args[1])
	case ir.OpConvert:
		return in.convert(args[0], e.Type)
	case ir.OpAsList:
		if args[0].shape == list {
			return args[0]
		}
		return in.opaque("as list", e.Type, args...)
	case ir.OpCond:
		return in.choose(in.truth(args[0]), args[1], args[2], args[0])
	case ir.OpTuple:
		return in.list(symbol{parts: args, guards: slices.Repeat([]logic.Formula{logic.True}, len(args))})
	case ir.OpObject:
		fields := map[string]*symbol{}
		for i := 0; i < len(args); i += 2 {
			name, ok := values.Text(e.Args[i].Value)
			if !ok {
				return nil
			}
			fields[name] = args[i+1]
		}
		return in.object(fields)
	case ir.OpAdd, ir.OpSub:
		return in.shifted(e.Op, args[0], args[1])
	case ir.OpCall:
		return in.call(e.Name, args)
	}
	if f, ok := in.compare(e.Op, args); ok {
		return in.boolean(f, args...)
	}
	return nil
}

func (in interpreter) try(args []*ir.Expr) *symbol {
	first := in.eval(args[0])
	if len(args) == 1 {
		return first
	}
	return in.choose(in.has(args[0]), first, in.try(args[1:]), in.here())
}

// here returns a symbol with the scope's depth. A symbol that has it as a part may differ
// between the scope's rounds and items.
func (in interpreter) here() *symbol {
	return in.intern("depth "+strconv.Itoa(in.scope.repeats), symbol{depth: in.scope.repeats})
}

// bind returns the interpreter for the inside of a comprehension.
func (in interpreter) bind(e *ir.Expr, key, element *symbol) interpreter {
	in.vars = append(slices.Clip(in.vars), variable{e.Field, key}, variable{e.Name, element})
	return in
}

// anyElement binds a comprehension's variables to an arbitrary element.
func (in interpreter) anyElement(e *ir.Expr, collection *symbol) interpreter {
	level := strconv.Itoa(len(in.vars))
	return in.bind(e, in.opaque("key "+level, nil, collection),
		in.opaque("element "+level, collection.elementType(), collection))
}

func (in interpreter) comprehension(e *ir.Expr) *symbol {
	if len(in.vars) == 0 {
		if v := (env{in.scope, in.knowledge}).value(e); v.IsWhollyKnown() {
			return in.constant(v)
		}
	}
	collection := in.eval(e.Args[0])
	if e.Op == ir.OpFor && e.Field == "" {
		if l, ok := in.asList(collection); ok {
			out := symbol{sampled: l.sampled, depth: collection.depth}
			for i, element := range l.parts {
				inner := in.bind(e, nil, element)
				filter := inner.condition(e.Args[1])
				out.parts = append(out.parts, inner.eval(e.Args[2]))
				out.guards = append(out.guards, in.And(l.guards[i], in.truth(filter)))
				out.filters = append(out.filters, filter)
			}
			out.filters = slices.DeleteFunc(out.filters, func(s *symbol) bool { return s.shape == constant })
			out.filters = append(out.filters, l.filters...)
			return in.list(out)
		}
	}
	parts := []*symbol{collection}
	inner := in.anyElement(e, collection)
	for _, arg := range e.Args[1:] {
		parts = append(parts, inner.eval(arg))
	}
	return in.opaque(string(e.Op), nil, parts...)
}

func (in interpreter) condition(e *ir.Expr) *symbol {
	if e == nil {
		return in.constant(cty.True)
	}
	return in.eval(e)
}

func (in interpreter) reference(ref *ir.Expr) *symbol {
	to := in.scope.Resolve(ref)
	if to.Kind == Unresolved {
		return in.eval(&ir.Expr{Op: ir.OpBad})
	}
	key := boundKey{to.Scope, ref.Op, ref.Name, ref.Field}
	if known := in.bound[key]; known != nil {
		return known
	}
	unknown := in.fresh(symbol{depth: to.Scope.repeats, origin: Source{ref, to.Scope}, node: to.Stage})
	return memo(in.bound, key, unknown, func() *symbol { return in.in(to.Scope).referent(ref, to, unknown) })
}

// referent returns the symbol for what a reference refers to. If that cannot be
// analysed, it returns the opaque symbol `unknown`, with its type filled in.
func (in interpreter) referent(ref *ir.Expr, to Referent, unknown *symbol) *symbol {
	switch to.Kind {
	case Unresolved, State:
	case RunValue:
		if loop := to.Scope.Owner; ref.Op == ir.OpRound && loop != nil {
			unknown.numeric = in.roundNumbers(loop)
		}
	case Local:
		return in.symbolOf(to.Source().Source)
	case RunInput, Argument:
		return in.input(ref, to, unknown)
	case ItemKey, ItemValue:
		return in.item(ref, to, unknown)
	case StageField:
		return in.field(to.Stage, ref.Field, unknown)
	case Result:
		if sources := to.Sources(); len(sources) == 1 {
			return in.symbolOf(sources[0].Source)
		}
	case Results:
		results := symbol{depth: to.Stage.Scope.repeats}
		for _, result := range to.Sources() {
			results.parts = append(results.parts, in.symbolOf(result.Source))
			results.guards = append(results.guards, in.succeeds(result.Scope))
			results.sampled = result.Scope.Folded
		}
		return in.list(results)
	case Outputs:
		unknown.broken = to.Stage.calleeIsBroken()
		if !unknown.broken && len(to.Stage.Bodies) == 1 {
			outputs := map[string]*symbol{}
			for _, output := range to.Sources() {
				outputs[output.Output] = in.symbolOf(output.Source)
			}
			return in.object(outputs)
		}
	}
	return unknown
}

func (in interpreter) item(ref *ir.Expr, to Referent, unknown *symbol) *symbol {
	if v := (env{in.scope, in.knowledge}).value(ref); v.IsWhollyKnown() {
		return in.constant(v)
	}
	over := in.symbolOf(to.Source().Source)
	unknown.parts = []*symbol{over}
	if to.Kind == ItemKey {
		return unknown
	}
	unknown.typ = over.elementType()
	if in.scope.isItem() && in.knowledge != Nothing {
		return in.index(over, in.constant(in.scope.key))
	}
	return unknown
}

func (in interpreter) input(ref *ir.Expr, to Referent, unknown *symbol) *symbol {
	if v := (env{in.scope, in.knowledge}).value(ref); v.IsWhollyKnown() {
		return in.constant(v)
	}
	declared := to.Input
	unknown.typ = declared.Type
	unknown.nullable = declared.Default != nil && declared.Default.Value.IsNull()
	if to.Kind == RunInput || in.knowledge == Nothing {
		return unknown
	}
	arg := to.Source()
	given := in.symbolOf(arg.Source)
	switch {
	case arg.Field == "":
	case given.shape == object && !slices.Contains(given.names, arg.Field):
		given = in.eval(nil)
	default:
		given = in.attr(given, arg.Field)
	}
	if declared.Default != nil && given.mayBeNull() {
		given = in.choose(in.equal(given, in.eval(nil)), in.eval(declared.Default), given)
	}
	return in.convert(given, declared.Type)
}

func (s *symbol) mayBeNull() bool {
	return s.nullable || s.shape == constant && s.value.IsNull() ||
		s.shape == choice && slices.ContainsFunc(s.parts[:2], (*symbol).mayBeNull)
}

// field returns the symbol for a field that the stage itself produces.
func (in interpreter) field(n *Node, name string, unknown *symbol) *symbol {
	field := n.Definition().Field(name)
	switch {
	case field == nil:
	case name == kind.FieldOK:
		return in.boolean(in.OK(n), unknown)
	case name == kind.FieldSkipped:
		return in.boolean(in.skipped(n), unknown)
	case name == kind.FieldAnswer && n.MaySayNo():
		return in.boolean(in.freeVar(n, factYes), unknown)
	case name == kind.FieldTimedOut && n.Traits.AsksPerson:
		return in.boolean(in.timedOut(n), unknown)
	case name == kind.FieldExitCode && n.Traits.Checks():
		unknown.numeric = in.exitCodes(n)
	case name == kind.FieldExitCode, name == kind.FieldRounds:
		unknown.typ = field.Type
		unknown.whole = true
	case field.Type == nil: // the stage declares the type
		unknown.typ = n.Type
	case field.Type.Kind == types.KindPatch && n.IsWorkspace():
		unknown.shape = patch
	default:
		unknown.typ = field.Type
		unknown.nullable = kind.IsNullable(field)
	}
	return unknown
}
